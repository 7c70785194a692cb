"""Runs of tachograph imports: how far each has come, and which are due.

A job is a source, a scope and some families of events. Its first run is a backfill, and its later runs are updates.
"""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json, structs

from mileage.changes import log
from mileage.core import clock
from mileage.core.errors import NotFound
from mileage.core.messages import Message
from mileage.days.imports import import_table
from mileage.days.store import Store
from mileage.db.database import add_row, transaction
from mileage.events import event_schema, event_table, free_text
from mileage.events.erasure import Erased
from mileage.events.tachograph.source import Key
from mileage.inputs.documents.packages import ImportRequest, digest

RUNNING = "running"
DONE = import_table.DONE
PARTIAL = import_table.PARTIAL
FAILED = import_table.FAILED
BACKFILL = "INITIAL_BACKFILL"
UPDATE = "INCREMENTAL_UPDATE"
STALLED_MS = 300_000
"""A run that has not moved for this long has lost its worker."""
COLUMNS = ["runId", "status", "mode", "source", "started", *event_schema.COUNTS, "rejected", "importId", "notes"]

_FAILURE = "Failed: "
"""The start of the note that says why a run has failed."""
_RUNS = event_schema.runs
_RUN = event_schema.runs.c


class Watermark(Struct):
    """A place in one table, as a download and as a time. Everything before it is stored."""

    download: Key
    time_ms: int


class Progress(Struct):
    """How far a run has come. It is stored, so fields are only ever added, with a default."""

    is_prepared: bool = False
    """Whether its queries are checked and its master data entered."""
    part: int = 0
    """The index of the `plan.Part` that it is reading."""
    mark: Watermark | None = None
    """What the part's watermark will be, found before its first row was read."""
    after: Key = None
    """The id of the part's last row that was read."""


def begin(store: Store, request: ImportRequest, who: str) -> int:
    """Give the number of a run to take forward: an unfinished run of the very same request, or else a new one."""
    job = _job(request)
    now_ms = clock.now_ms()
    with transaction(store.engine) as connection:
        event_table.admit(connection, request.tenant_key)
        request_json = free_text.cleaned_request(json.encode(request).decode(), Erased(connection).mentions)
        unfinished = sa.select(_RUNS).filter_by(job=job).where(_RUN.status.in_([RUNNING, FAILED]))
        for run in connection.execute(unfinished.order_by(_RUN.id.desc())).all():
            if run.request == request_json and not is_undone(connection, run):
                change(connection, run.id, status=RUNNING)
                return int(run.id)
        return add_row(
            connection,
            _RUNS,
            job=job,
            who=who,
            request=request_json,
            status=RUNNING,
            started_ms=now_ms,
            touched_ms=now_ms,
            progress="{}",
            notes="[]",
            received=0,
            stored=0,
            repeated=0,
            rejected=0,
        )


def read(connection: sa.Connection, number: int) -> Any:
    """Give the run's row, or raise `NotFound`."""
    run = connection.execute(sa.select(_RUNS).filter_by(id=min(number, log.MAX_ID))).first()
    if run is None:
        message = Message(
            "there is no run {number}: `mileage tachograph runs` lists them",
            on_web="there is no run {number}: see the list of tachograph runs",
            number=number,
        )
        raise NotFound(message)
    return run


def change(connection: sa.Connection, number: int, **values: object) -> None:
    """Set columns of the run's row, and note that it has moved just now."""
    connection.execute(_RUNS.update().filter_by(id=number).values(touched_ms=clock.now_ms(), **values))


def fail(store: Store, number: int, why: str) -> None:
    """Mark a running run as failed. The reason takes the place of any earlier failure's in its notes."""
    with transaction(store.engine) as connection:
        event_table.lock(connection)
        run = read(connection, number)
        if run.status == RUNNING:
            notes = [*without_failures(json.decode(run.notes)), _FAILURE + why]
            change(connection, number, status=FAILED, notes=json.encode(notes).decode())


def failure_in(notes: list[str]) -> str:
    """Give the reason for which a run has failed."""
    return " ".join(note.removeprefix(_FAILURE) for note in notes if note.startswith(_FAILURE))


def without_failures(notes: list[str]) -> list[str]:
    return [note for note in notes if not note.startswith(_FAILURE)]


def is_undone(connection: sa.Connection, run: Any) -> bool:
    """Whether the run's import is taken out, or being taken out. It locks that import's row."""
    return bool(run.import_id and import_table.locked(connection, run.import_id).fate)


def due(store: Store, now_ms: int) -> list[int]:
    """Begin what is due, and give the numbers of those runs. Only each job's newest run counts.

    A stalled run is carried on. A job whose period has no end is due again once its newest run is old enough: that run
    is carried on if it has failed, and else an update begins.
    """
    if store.settings.tachograph_database_url is None:
        return []
    every = store.settings.tachograph_update_every
    with store.engine.connect() as connection:
        newest_ids = list(connection.scalars(sa.select(sa.func.max(_RUN.id)).group_by(_RUN.job)))
        newest_runs = connection.execute(sa.select(_RUNS).where(_RUN.id.in_(newest_ids))).all()

    numbers = []
    for run in newest_runs:
        request = json.decode(run.request, type=ImportRequest)
        idle_ms = abs(now_ms - run.touched_ms)  # a time in the future is from a wrong clock, and is not waited for
        if run.status == RUNNING:
            if idle_ms > STALLED_MS:
                numbers.append(begin(store, request, run.who))
            continue
        is_old_enough = every and idle_ms >= every.total_seconds() * 1000
        if not is_old_enough or request.import_scope.occurred_to:
            continue
        if run.status == FAILED:
            numbers.append(begin(store, request, run.who))
        else:
            numbers.append(begin(store, structs.replace(request, mode=UPDATE), "schedule"))
    return numbers


def listed(store: Store, number: int | None = None, limit: int = 50) -> list[dict[str, Any]]:
    """Give that run as a row of `COLUMNS`, or else the latest runs, oldest first."""
    with store.engine.connect() as connection:
        if number is not None:
            return [_as_row(store, read(connection, number))]
        newest_first = connection.execute(sa.select(_RUNS).order_by(_RUN.id.desc()).limit(limit)).all()
    return [_as_row(store, run) for run in reversed(newest_first)]


def scope_key(request: ImportRequest) -> tuple[object, ...]:
    """Give what tells the request's scope from another. It goes into stored digests, so its form must stay."""
    scope = request.import_scope
    root = scope.root()
    has_children = bool(root and scope.include_children)
    return root, has_children, *scope.period_ms()


def _as_row(store: Store, run: Any) -> dict[str, Any]:
    request = json.decode(run.request, type=ImportRequest)
    return {
        "runId": run.id,
        "status": run.status,
        "mode": request.mode,
        "source": request.event_source.source_instance_key,
        "started": store.calendar.show(run.started_ms // 1000 * 1000),
        "received": run.received,
        "stored": run.stored,
        "repeated": run.repeated,
        "rejected": run.rejected,
        "importId": run.import_id,
        "notes": json.decode(run.notes),
    }


def _job(request: ImportRequest) -> str:
    """The job's key, which is the same for a backfill and its updates."""
    return digest(*request.event_source.identity(), scope_key(request), sorted(set(request.event_families)))
