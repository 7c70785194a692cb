"""The record of each import: what it read, its scope, how it ended, and which days it brought points to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core import clock
from mileage.core.errors import NotFound
from mileage.days import day_schema
from mileage.days.day import DayKey, TrackState
from mileage.db.database import add_row, merge, transaction

UNFINISHED, DONE, PARTIAL, FAILED = "unfinished", "done", "partial", "failed"
UNDOING, UNDONE, REPLACING, REPLACED = "undoing", "undone", "replacing", "replaced"
"""Its fate, once it no longer stands in whole."""
DAYS_PER_QUERY = 5000

_IMPORT, _DAYS = day_schema.imports.c, day_schema.import_days.c


class ImportPeriod(NamedTuple):
    """`from_ms` is included and `until_ms` is not. None is no bound."""

    from_ms: int | None = None
    until_ms: int | None = None


@dataclass
class Counts:
    new: int = 0
    repeated: int = 0
    out_of_scope: int = 0
    rejected: int = 0


def begin(
    connection: sa.Connection,
    author: log.Author,
    source: str,
    name: str,
    scope: ImportPeriod,
    job: str | None = None,
    replaces: int | None = None,
) -> tuple[int, int]:
    """Returns its id, and that of its line in the log. `job` ties together the runs of one SQL query."""
    name = name.encode(errors="replace").decode()[:255]
    row = {"source": source, "input": name, "job": job, **scope._asdict(), **vars(Counts())}
    number = add_row(connection, day_schema.imports, **row, status=UNFINISHED, started_ms=clock.now_ms())
    what = f"import {number}{f', to replace import {replaces}' * bool(replaces)}, as source {source}: {name}"
    entry = log.append(connection, author, "replace" if replaces else "import", what, import_id=number)
    change(connection, number, entry=entry)
    return number, entry


def locked(connection: sa.Connection, number: int) -> Any:
    """Its row, which nobody else can change until the transaction ends."""
    query = sa.select(day_schema.imports).filter_by(id=number if 0 < number <= log.MAX_ID else 0).with_for_update()
    if (row := connection.execute(query).first()) is None:
        raise NotFound(f"there is no import {number}: `mileage imports` lists them")
    return row


def change(connection: sa.Connection, number: int, **values: object) -> None:
    connection.execute(day_schema.imports.update().filter_by(id=number).values(values))


def replacing(connection: sa.Connection, number: int) -> list[Any]:
    """The imports that were made in its place, and have not been undone."""
    query = sa.select(day_schema.imports).filter_by(replaces=number).order_by(_IMPORT.id)
    return [row for row in connection.execute(query) if row.fate != UNDONE]


def add_days(connection: sa.Connection, number: int, points: dict[DayKey, int]) -> None:
    rows = [(number, key.vehicle, key.source, key.date.isoformat(), count) for key, count in points.items()]
    merge(connection, day_schema.import_days, sorted(rows), ["points = points + new(points)"])


def days_of(engine: sa.Engine, number: int) -> Iterator[tuple[DayKey, int]]:
    """Each with its number of points, by vehicle. No connection is held in between."""
    key = _DAYS.vehicle_key, _DAYS.source, _DAYS.stat_date
    query = sa.select(*key, _DAYS.points).filter_by(import_id=number).order_by(*key).limit(DAYS_PER_QUERY)
    page = query
    while True:
        with engine.connect() as connection:
            rows = connection.execute(page).all()
        yield from ((DayKey(day, source, vehicle), points) for vehicle, source, day, points in rows)
        if len(rows) < DAYS_PER_QUERY:
            return
        page = query.where(_DAYS.vehicle_key >= rows[-1][0], sa.tuple_(*key) > sa.tuple_(*rows[-1][:3]))


def count_days(engine: sa.Engine, numbers: Sequence[int]) -> int:
    with engine.connect() as connection:
        return connection.execute(
            sa.select(sa.func.count()).where(_DAYS.import_id.in_(list(map(abs, numbers))))
        ).scalar_one()


def days_of_vehicles(connection: sa.Connection, numbers: Sequence[int], vehicles: list[str]) -> list[DayKey]:
    query = sa.select(_DAYS.stat_date, _DAYS.source, _DAYS.vehicle_key).distinct()
    query = query.where(_DAYS.import_id.in_(numbers), _DAYS.vehicle_key.in_(vehicles))
    return [DayKey(*row) for row in connection.execute(query)]


def without_track(connection: sa.Connection, number: int) -> DayKey | None:
    """One of its days whose track has been deleted."""
    day = day_schema.days.c
    same_day = sa.and_(*(column == _DAYS[column.name] for column in day_schema.days.primary_key))
    query = sa.select(_DAYS.stat_date, _DAYS.source, _DAYS.vehicle_key).outerjoin(day_schema.days, same_day)
    gone = day.track_state.is_(None) | (day.track_state == TrackState.SEALED.value)
    row = connection.execute(query.where(_DAYS.import_id == number, gone).limit(1)).first()
    return DayKey(*row) if row else None


def forget_watermarks(connection: sa.Connection, number: int) -> None:
    """Its own and those of its query's later runs, so that the next run reads its rows again."""
    if job := locked(connection, number).job:
        connection.execute(
            day_schema.imports.update().where(_IMPORT.job == job, _IMPORT.id >= number).values(watermark=None)
        )


def update(engine: sa.Engine, number: int, counts: Counts, status: str, watermark: str | None = None) -> None:
    with transaction(engine) as connection:
        change(connection, number, **vars(counts), status=status, watermark=watermark)


def watermark(engine: sa.Engine, job: str) -> str | None:
    """Only a run that read to its end leaves one."""
    query = sa.select(_IMPORT.watermark).where(
        _IMPORT.job == job, _IMPORT.watermark.is_not(None), _IMPORT.fate.is_(None)
    )
    with engine.connect() as connection:
        found: str | None = connection.scalar(query.order_by(_IMPORT.id.desc()).limit(1))
    return found


def latest(engine: sa.Engine, limit: int) -> Sequence[sa.RowMapping]:
    with engine.connect() as connection:
        query = sa.select(day_schema.imports).order_by(_IMPORT.id.desc()).limit(limit)
        return connection.execute(query).mappings().all()[::-1]
