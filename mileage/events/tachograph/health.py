"""Whether the tachograph database can be imported, for `mileage doctor`. Nothing is written to either database."""

from contextlib import closing
from typing import Any

import sqlalchemy as sa
from msgspec import json

from mileage.core import clock
from mileage.core.errors import Busy, MileageError
from mileage.core.messages import Message, counted
from mileage.core.settings import Settings
from mileage.events import event_schema
from mileage.events.tachograph import plan, runs
from mileage.events.tachograph.source import Source
from mileage.inputs.documents.packages import ImportRequest


def check(settings: Settings, ours: sa.Connection) -> str:
    """Say which database answers, how many queries fit it, and how the last run went. Raises at the first fault.

    The queries that are tried are those of the last run, or before the first run all that the file has.
    """
    run = _last_run(ours)
    with closing(Source(settings)) as source:
        if run:
            parts = plan.parts(json.decode(run.request, type=ImportRequest))
        else:
            parts = [part for part in plan.every_part() if source.has_query(part.table)]
        if not parts:
            raise MileageError(Message("TACHOGRAPH_QUERIES_FILE has no query under a line such as `-- name: VUPlaces`"))
        try:
            for part in parts:
                source.check(part)
            source.master_data()
        except Busy as error:
            raise MileageError(Message("{error}: start it, or check TACHOGRAPH_DATABASE_URL", error=error)) from None
    tables = counted(len({part.table for part in parts}), "table")
    return f"{source.name}: the queries fit {tables}; {_how_it_went(run, settings) if run else 'no run yet'}"


def _last_run(connection: sa.Connection) -> Any:
    """Give the row of the run that moved last. There is none before our tables are made."""
    if not sa.inspect(connection).has_table(event_schema.runs.name):
        return None
    columns = event_schema.runs.c
    latest_first = sa.select(event_schema.runs).order_by(columns.touched_ms.desc(), columns.id.desc())
    return connection.execute(latest_first.limit(1)).first()


def _how_it_went(run: Any, settings: Settings) -> str:
    """Raises if the run has failed, or has lost its worker."""
    when = settings.calendar().show(run.touched_ms // 1000 * 1000)
    if run.status == runs.FAILED:
        message = Message(
            "the queries fit, but run {run} failed at {when} ({cause}): start it again, and it resumes",
            run=run.id,
            when=when,
            cause=runs.failure_in(json.decode(run.notes)),
        )
        raise MileageError(message)
    if run.status == runs.RUNNING and clock.now_ms() - run.touched_ms > runs.STALLED_MS:
        message = Message(
            "the queries fit, but run {run} has stood still since {when}: start it again, and it resumes",
            run=run.id,
            when=when,
        )
        raise MileageError(message)
    rejected = f", with {counted(run.rejected, 'row')} rejected" if run.rejected else ""
    return f"run {run.id} was {run.status} at {when}{rejected}"
