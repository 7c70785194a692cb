"""The log as people read it."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mileage.changes import change_schema, log
from mileage.corrections import correction_schema
from mileage.corrections.correction_table import CorrectionKind
from mileage.days.day import DayKey
from mileage.days.imports import import_table
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, batched, snapshot

Row = dict[str, Any]

COLUMNS = ["id", "time", "who", "action", "vehicle", "before_km", "after_km", "what", "reason", "import_id", "undoes"]
DAY_COLUMNS = ["date", "vehicle", "source", "before_km", "after_km"]
IMPORT_COLUMNS = ["id", "started", "status", "source", "from", "until", *vars(import_table.Counts()), "input"]

_LINE, _DAY = change_schema.log.c, change_schema.log_days.c


def lines(
    store: Store, vehicles: Sequence[str] | None = None, after: int = 0, limit: int | None = None, newest: bool = False
) -> list[Row]:
    """The km are those of the days that each changed, and of only these vehicles."""
    query = (
        sa.select(change_schema.log)
        .where(_LINE.id > after)
        .order_by(_LINE.id.desc() if newest else _LINE.id)
        .limit(limit)
    )
    own = sa.true() if vehicles is None else _DAY.vehicle_key.in_(vehicles)
    if vehicles is not None:
        query = query.where(_LINE.vehicle_key.in_(vehicles) | _LINE.id.in_(sa.select(_DAY.entry).where(own)))
    with snapshot(store.engine) as connection:
        return _rows(store, connection, query, own)


def days_of(store: Store, entry: int) -> list[Row]:
    """With those of a file's rows, if it is the line of the file."""
    with snapshot(store.engine) as connection:
        entries = sa.select(_LINE.id).where((_LINE.id == log.line(connection, entry).id) | (_LINE.part_of == entry))
        columns = _DAY.vehicle_key, _DAY.source, _DAY.stat_date, _DAY.before_m, _DAY.after_m
        found = connection.execute(sa.select(*columns).where(_DAY.entry.in_(entries)).order_by(_DAY.entry))
        return [change.as_row() for change in log.merged(log.Change(*row) for row in found)]


def about_day(store: Store, connection: sa.Connection, key: DayKey, members: Sequence[str]) -> list[Row]:
    """Whatever has corrected this day, or stands on it. Plain imports are left out, and their undoing is not."""
    row, names = correction_schema.corrections.c, [key.vehicle, *members]
    own = sa.and_(_DAY.vehicle_key == key.vehicle, _DAY.stat_date == key.date, _DAY.source == key.source)
    start_ms, end_ms = store.calendar.midnight_ms(key.date), store.calendar.end_ms(key.date)
    standing = sa.select(row.entry).where(row.billed_to.in_(names), row.source.in_(["", key.source]))
    standing = standing.where(
        ((row.kind == CorrectionKind.READING.value) & row.from_ms.between(start_ms, end_ms))
        | ((row.kind != CorrectionKind.SERVICE.value) & (row.from_ms < end_ms) & (row.until_ms > start_ms))
    )
    entries = {*connection.scalars(sa.select(_DAY.entry).where(own)), *connection.scalars(standing)}
    query = sa.select(change_schema.log).where(_LINE.id.in_(entries), _LINE.action != "import").order_by(_LINE.id)
    return _rows(store, connection, query, own)


def reasons(connection: sa.Connection, entries: Sequence[int]) -> dict[int, str]:
    """For each, a phrase that says what booked its km."""
    verbs = {"adjust": "adjustment {}", "settle": "settled by the dashboard reading {}"}
    found = connection.execute(sa.select(change_schema.log).where(_LINE.id.in_(entries)))
    return {row.id: verbs[row.action].format(row.id) + f": {row.reason}" * bool(row.reason) for row in found}


def latest_imports(store: Store, limit: int) -> list[Row]:
    rows = []
    for row in import_table.latest(store.engine, limit):
        times = {
            name: (ms := row[f"{name}_ms"]) and store.calendar.show(ms - ms % 1000)
            for name in ("started", "from", "until")
        }
        whole = {**row, **times, "status": row["fate"] or row["status"]}
        rows.append({name: whole[name] for name in IMPORT_COLUMNS})
    return rows


def _rows(
    store: Store, connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], own: sa.ColumnElement[bool]
) -> list[Row]:
    found, metres = connection.execute(query).all(), dict[int, tuple[int, int]]()
    sums = sa.select(_DAY.entry, sa.func.sum(_DAY.before_m), sa.func.sum(_DAY.after_m)).where(own).group_by(_DAY.entry)
    for some in batched([line.id for line in found], KEYS_PER_QUERY):
        metres |= {
            entry: (int(before), int(after))
            for entry, before, after in connection.execute(sums.where(_DAY.entry.in_(some)))
        }
    rows = []
    for line in found:
        km = (part / 1000 for part in metres.get(line.id, (0, 0)))
        time = store.calendar.show(line.at_ms)
        values = (
            line.id,
            time,
            line.who,
            line.action,
            line.vehicle_key,
            *km,
            line.what,
            line.reason,
            line.import_id,
            line.undoes,
        )
        rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows
