"""Every write to the tables that answers are worked out from goes to the change queue, in its own transaction.

It listens on the engine, so an update or a delete by any condition is caught, and SQL that it cannot see into is
refused. Days are not among these tables: `DayTransaction` is their only writer, and queues them itself.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema
from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.core.errors import Busy
from mileage.corrections import correction_schema, correction_table
from mileage.db import labels, schema
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.jobs import job_schema

READINGS_REACH_MS = 35 * 86_400_000
"""A reading may pin the one before it, a month earlier, inside its silence."""


class _Watched(NamedTuple):
    columns: tuple[str, ...]
    """Its key first."""
    note: Callable[..., Note | None]


def _of_job(_: str, vehicle: str, started_ms: int, ended_ms: int | None) -> Note:
    return Note(About.JOBS, vehicle, min(started_ms, ended_ms or started_ms))


def _of_label(_: int, kind: str, vehicle: str) -> Note | None:
    return Note(About.TIMELINE, vehicle, 0) if kind == labels.LabelKind.PRIORITY else None


def _of_correction(_: int, kind: str, vehicle: str, from_ms: int) -> Note | None:
    return (
        Note(About.TIMELINE, vehicle, from_ms - READINGS_REACH_MS)
        if kind == correction_table.CorrectionKind.READING
        else None
    )


WATCHED: dict[object, _Watched] = {
    job_schema.jobs: _Watched(("id", "vehicle_key", "started_ms", "ended_ms"), _of_job),
    schema.labels: _Watched(("id", "kind", "vehicle_key"), _of_label),
    correction_schema.corrections: _Watched(("entry", "kind", "billed_to", "from_ms"), _of_correction),
    billing_schema.closes: _Watched(("month",), lambda month: Note(About.STATEMENTS, month, 0)),
}
_NAMES = "|".join(map(str, WATCHED))
_WRITING = rf"(?i)\s*(insert|replace|update|delete)\b[^(=]*?\b(?P<table>{_NAMES})\b"
_WRITES: dict[type, re.Pattern[Any]] = {str: re.compile(_WRITING), bytes: re.compile(_WRITING.encode())}


def listen(engine: sa.Engine) -> None:
    sa.event.listen(engine, "before_execute", _before)
    sa.event.listen(engine, "after_execute", _after)
    sa.event.listen(engine, "before_cursor_execute", _refuse_text)


def _before(connection: sa.Connection, statement: Any, many: list[Any], one: Mapping[str, Any], _: object) -> None:
    if isinstance(statement, sa.Update | sa.Delete) and (watched := WATCHED.get(statement.table)):
        query = sa.select(*(statement.table.c[name] for name in watched.columns)).with_for_update()
        query = query if statement.whereclause is None else query.where(statement.whereclause)
        connection.info["captured"] = [row for values in many or [one] for row in connection.execute(query, values)]


def _after(connection: sa.Connection, statement: Any, _: object, __: object, ___: object, result: Any) -> None:
    if not (isinstance(statement, sa.Insert | sa.Update | sa.Delete) and (watched := WATCHED.get(statement.table))):
        return None
    if isinstance(statement, sa.Insert):
        given = result.context.compiled_parameters
        rows = [tuple(map(each.get, watched.columns)) for each in given]
        if any(row[min(1, len(row) - 1)] is None for row in rows):
            raise TypeError(f"give the rows of {statement.table} as parameters, so that they can be queued")
        return _queue(connection, watched, rows)
    rows = connection.info.pop("captured")
    if result.rowcount > len(rows):  # READ COMMITTED lets a row come to match between the two statements
        raise Busy("another write came between: try again")
    if isinstance(statement, sa.Update):  # a row may now concern another vehicle or time, so read it again
        key_column, *other_columns = (statement.table.c[name] for name in watched.columns)
        for keys in batched([key for key, *_ in rows], KEYS_PER_QUERY):
            rows += connection.execute(sa.select(key_column, *other_columns).where(key_column.in_(keys)))
    return _queue(connection, watched, rows)


def _queue(connection: sa.Connection, watched: _Watched, rows: Iterable[Any]) -> None:
    change_queue.put_notes(connection, sorted({note for row in rows if (note := watched.note(*row))}))


def _refuse_text(_: object, __: object, sql: str | bytes, ___: object, context: Any, ____: object) -> None:
    is_seen = context is not None and (context.isinsert or context.isupdate or context.isdelete)
    if not is_seen and (found := _WRITES[type(sql)].match(sql[:120])):
        raise TypeError(f"write to {found['table']!s} through its table, so that the change is queued")
