"""The record of each import: what it read, its scope, how it ended, and which days it brought points to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.changes import change_schema, log
from mileage.core import clock
from mileage.core.errors import NotFound
from mileage.core.messages import Message
from mileage.days import day_schema
from mileage.days.day import DayKey, TrackState
from mileage.db.database import add_row, merge

# The column `status` says how an import's own run ended.
UNFINISHED = "unfinished"
DONE = "done"
PARTIAL = "partial"
FAILED = "failed"

# The column `fate` says what was done to it afterwards. It is NULL while the import stands in whole.
UNDOING = "undoing"
UNDONE = "undone"
REPLACING = "replacing"
REPLACED = "replaced"

DAYS_PER_QUERY = 5000

_IMPORT = day_schema.imports.c
_DAYS = day_schema.import_days.c


class ImportPeriod(NamedTuple):
    """The times that an import takes. `from_ms` is included and `until_ms` is not. None is no bound."""

    from_ms: int | None = None
    until_ms: int | None = None


@dataclass
class Counts:
    new: int = 0
    repeated: int = 0
    out_of_scope: int = 0
    rejected: int = 0


class Begun(NamedTuple):
    id: int
    entry: int
    """Its line in the log."""


class ImportedDay(NamedTuple):
    key: DayKey
    points: int


def begin(
    connection: sa.Connection,
    author: log.Author,
    source: str,
    name: str,
    scope: ImportPeriod,
    job: str | None = None,
    replaces: int | None = None,
    digest: str | None = None,
) -> Begun:
    """Put a new import on record and in the log, as unfinished.

    `job` ties together the runs of one SQL query. By `digest`, `unfinished` finds it again if it is cut short.
    """
    storable_name = name.encode(errors="replace").decode()[:255]  # a file's name may be no valid text
    if storable_name != name:
        name = storable_name
    number = add_row(
        connection,
        day_schema.imports,
        source=source,
        input=storable_name,
        job=job,
        digest=digest,
        from_ms=scope.from_ms,
        until_ms=scope.until_ms,
        status=UNFINISHED,
        started_ms=clock.now_ms(),
        **vars(Counts()),
    )
    if replaces:
        action = "replace"
        what = Message(
            "import {number}, to replace import {replaced}, as source {source}: {input}",
            number=number,
            replaced=replaces,
            source=source,
            input=name,
        )
    else:
        action = "import"
        what = Message("import {number}, as source {source}: {input}", number=number, source=source, input=name)
    entry = log.append(connection, author, action, what, import_id=number)
    change(connection, number, entry=entry)
    return Begun(number, entry)


def unfinished(connection: sa.Connection, digest: str) -> Begun | None:
    """Return the import with this digest that has not stored all of its points, unless it is undone or replaced."""
    query = sa.select(_IMPORT.id, _IMPORT.entry).where(_IMPORT.digest == digest, _IMPORT.fate.is_(None))
    row = connection.execute(query.order_by(_IMPORT.id).limit(1)).first()
    return Begun(row.id, row.entry) if row else None


def locked(connection: sa.Connection, number: int) -> Any:
    """Return the import's row, which nobody else can change until the transaction ends. Raises `NotFound`."""
    wanted_id = number if 0 < number <= log.MAX_ID else 0  # no import has 0, and the driver may refuse a huge number
    row = connection.execute(sa.select(day_schema.imports).filter_by(id=wanted_id).with_for_update()).first()
    if row is None:
        message = Message(
            "there is no import {number}: `mileage imports` lists them",
            on_web="there is no import {number}",
            number=number,
        )
        raise NotFound(message)
    return row


def change(connection: sa.Connection, number: int, **values: object) -> None:
    connection.execute(day_schema.imports.update().filter_by(id=number).values(values))


def replacing(connection: sa.Connection, number: int) -> list[Any]:
    """Return the rows of the imports that were made in this one's place and have not been undone, oldest first."""
    query = sa.select(day_schema.imports).filter_by(replaces=number).order_by(_IMPORT.id)
    return [row for row in connection.execute(query) if row.fate != UNDONE]


def add_days(connection: sa.Connection, number: int, points: dict[DayKey, int]) -> None:
    """Note that the import has touched these days. The numbers are added to what is noted already."""
    rows = [(number, key.vehicle, key.source, key.date.isoformat(), count) for key, count in points.items()]
    merge(connection, day_schema.import_days, sorted(rows), ["points = points + new(points)"])


def days_of(engine: sa.Engine, number: int) -> Iterator[ImportedDay]:
    """Yield the import's days in order of vehicle, source and date. No connection is held while the caller works."""
    order = _DAYS.vehicle_key, _DAYS.source, _DAYS.stat_date
    first_page = sa.select(*order, _DAYS.points).filter_by(import_id=number).order_by(*order).limit(DAYS_PER_QUERY)
    page = first_page
    while True:
        with engine.connect() as connection:
            rows = connection.execute(page).all()
        for row in rows:
            yield ImportedDay(DayKey(row.stat_date, row.source, row.vehicle_key), row.points)
        if len(rows) < DAYS_PER_QUERY:
            return
        last = rows[-1]
        is_after_last = sa.tuple_(*order) > sa.tuple_(last.vehicle_key, last.source, last.stat_date)
        page = first_page.where(_DAYS.vehicle_key >= last.vehicle_key, is_after_last)


def count_days(engine: sa.Engine, numbers: Sequence[int]) -> int:
    """Count the days of each of these imports together. The sign of an id is ignored."""
    query = sa.select(sa.func.count()).where(_DAYS.import_id.in_([abs(number) for number in numbers]))
    with engine.connect() as connection:
        return connection.execute(query).scalar_one()


def days_of_vehicles(connection: sa.Connection, numbers: Sequence[int], vehicles: list[str]) -> list[DayKey]:
    """Return those of the vehicles' days that any of these imports brought points to."""
    query = sa.select(_DAYS.stat_date, _DAYS.source, _DAYS.vehicle_key).distinct()
    query = query.where(_DAYS.import_id.in_(numbers), _DAYS.vehicle_key.in_(vehicles))
    return [DayKey(*row) for row in connection.execute(query)]


def without_track(connection: sa.Connection, number: int) -> DayKey | None:
    """Return one of the import's days whose track has been deleted, or None if all still have theirs."""
    day = day_schema.days.c
    same_day = sa.and_(*(column == _DAYS[column.name] for column in day_schema.days.primary_key))
    query = sa.select(_DAYS.stat_date, _DAYS.source, _DAYS.vehicle_key).outerjoin(day_schema.days, same_day)
    gone = day.track_state.is_(None) | (day.track_state == TrackState.SEALED.value)
    row = connection.execute(query.where(_DAYS.import_id == number, gone).limit(1)).first()
    return DayKey(*row) if row else None


def forget_watermarks(connection: sa.Connection, number: int) -> None:
    """Clear the import's watermark and those of its query's later runs, so that the next run reads its rows again."""
    job = locked(connection, number).job
    if job:
        this_and_later_runs = day_schema.imports.update().where(_IMPORT.job == job, _IMPORT.id >= number)
        connection.execute(this_and_later_runs.values(watermark=None))


def count_new(connection: sa.Connection, number: int, points: int) -> None:
    """Call this in the transaction that stores the points, so that each is counted once however often it is run."""
    change(connection, number, new=_IMPORT.new + points)


def update(connection: sa.Connection, number: int, counts: Counts, status: str) -> None:
    """Store how far a run has come. An import that another run has finished meanwhile stays as it is.

    What an earlier run of the same import stored is a repeat to this one, but stays new on the record.
    """
    row = locked(connection, number)
    if row.status in (UNFINISHED, FAILED):
        repeated = max(0, counts.new + counts.repeated - row.new)
        left_out = {"out_of_scope": counts.out_of_scope, "rejected": counts.rejected}
        change(connection, number, repeated=repeated, status=status, **left_out)


def finish(connection: sa.Connection, number: int, counts: Counts, status: str, watermark: str | None) -> None:
    """Record that the import has stored all that it read. The same input is then a new import."""
    update(connection, number, counts, status)
    change(connection, number, watermark=watermark, digest=None)


def watermark(engine: sa.Engine, job: str) -> str | None:
    """Return where the query's latest run that still stands left off. Only a run that read to its end counts."""
    query = sa.select(_IMPORT.watermark).where(
        _IMPORT.job == job, _IMPORT.watermark.is_not(None), _IMPORT.fate.is_(None)
    )
    with engine.connect() as connection:
        found: str | None = connection.scalar(query.order_by(_IMPORT.id.desc()).limit(1))
    return found


def latest(engine: sa.Engine, limit: int) -> list[dict[str, Any]]:
    """Return the rows of the newest imports, oldest first. An `input` that is in our own words is a message."""
    line = change_schema.log.c
    with_line = day_schema.imports.outerjoin(change_schema.log, line.id == _IMPORT.entry)
    query = sa.select(day_schema.imports, line.what, line.what_message).select_from(with_line)
    with engine.connect() as connection:
        rows = connection.execute(query.order_by(_IMPORT.id.desc()).limit(limit)).all()
    return [row._asdict() | {"input": _input_of(row)} for row in reversed(rows)]


def input_of(connection: sa.Connection, row: Any) -> str:
    """What an import read, as a message if that is one of our own, such as "a package of 3 events"."""
    return _as_given(row.input, log.line(connection, row.entry).what)


def _as_given(stored: str, what: Message) -> str:
    """The import's line in the log keeps its input as `begin` was given it. An erasure may have changed it since."""
    given = what.values.get("input")
    return given if isinstance(given, Message) and given == stored else stored


def _input_of(row: Any) -> str:
    """The same for a row that has its line's columns too."""
    stored: str = row.input
    return stored if row.what_message is None else _as_given(stored, log.what_of(row))
