"""The speed map's tables: each track's passes, their sums by cell and hour, and the passes that were far too fast."""

from datetime import date, timedelta

import sqlalchemy as sa
from pygeohash import decode_exactly

from mileage.days import day_rows
from mileage.days.day import Day, DayKey
from mileage.db import blobs
from mileage.db.database import insert, merge, select_in, upsert
from mileage.distance.passes import Pass, Tally
from mileage.speed_map import map_schema

HISTORY_DAYS = 28

_SUMS = Tally.__struct_fields__
CODEC = blobs.Codec[list[Pass]](list[Pass], blobs.Format("the speed map", 1, is_compressed=True))


def read_passes(connection: sa.Connection, keys: list[DayKey]) -> dict[DayKey, list[Pass]]:
    stored: dict[DayKey, bytes] = dict(day_rows.select(connection, map_schema.passes, "data", keys))
    long = [key for key, data in stored.items() if len(data) == blobs.PART_BYTES]
    for key, _, data in sorted(day_rows.select(connection, map_schema.passes_parts, "seq, data", long)):
        stored[key] += data
    return {key: _unpacked(key, stored[key]) if key in stored else [] for key in keys}


def write_passes(connection: sa.Connection, found: dict[DayKey, tuple[int, list[Pass]]], now_s: int) -> None:
    """Each with its day's token."""
    rows, parts, columns = [], [], map_schema.passes.columns.keys()
    for key, (token, passes) in sorted(found.items()):
        names = key.date.isoformat(), key.source, key.vehicle
        first, *further = blobs.split(CODEC.pack(passes))
        rows.append((*names, token, now_s, True, first.data))
        parts += [(*names, part.start, part.data) for part in further]
    upsert(connection, map_schema.passes, columns[:3], columns[3:], rows)
    day_rows.delete(connection, map_schema.passes_parts, found)
    insert(connection, map_schema.passes_parts, map_schema.passes_parts.columns.keys(), parts)


def outdated(connection: sa.Connection, days: dict[DayKey, Day]) -> list[DayKey]:
    rows = day_rows.select(connection, map_schema.passes, "token, judged", days)
    current = {key for key, token, judged in rows if judged and token == days[key].token}
    return [key for key in days if key not in current]


def ask_for_rebuild(connection: sa.Connection, keys: list[DayKey]) -> None:
    """Even in a round of upkeep that leaves the days that are due."""
    rows = [(key.date.isoformat(), *key[1:], 0, 0, False, CODEC.pack([])) for key in sorted(keys)]
    merge(connection, map_schema.passes, rows, ["judged = new(judged)"])


def mark_due(connection: sa.Connection, due_s: dict[tuple[str, str, str], int]) -> None:
    """Have these days' passes found again. One that is waiting already keeps the earlier time."""
    rows = [(*key, seconds) for key, seconds in sorted(due_s.items())]
    merge(connection, map_schema.map_due, rows, ["due_s = CASE WHEN new(due_s) < due_s THEN new(due_s) ELSE due_s END"])


def clear_due(connection: sa.Connection, keys: list[DayKey]) -> None:
    day_rows.delete(connection, map_schema.map_due, keys)


def forget(connection: sa.Connection, keys: list[DayKey]) -> None:
    """Remove what tells where these vehicles were. The cells' sums stay."""
    for table in (map_schema.passes, map_schema.passes_parts, map_schema.fast_passes):
        day_rows.delete(connection, table, keys)


def add(connection: sa.Connection, day: date, changes: dict[tuple[str, int], Tally]) -> None:
    """`changes` is by cell and hour, and may be negative."""
    text = day.isoformat()
    rows = [
        (text, cell, hour, change.passes, change.speed_sum, change.square_sum, *decode_exactly(cell)[:2])
        for cell, hour in sorted(changes)
        if (change := changes[cell, hour]).passes or change.speed_sum or change.square_sum
    ]
    merge(connection, map_schema.cells, rows, (f"{name} = {name} + new({name})" for name in _SUMS))


def history(connection: sa.Connection, day: date, cells: list[str], over: int = 0) -> dict[str, Tally]:
    """Over the four weeks that end with this day, for the cells that have more passes than `over`."""
    dates = [(day - timedelta(back)).isoformat() for back in range(HISTORY_DAYS)]
    sql = f"SELECT cell, {', '.join(f'SUM({name})' for name in _SUMS)} FROM mileage_cell"
    sql += f" WHERE stat_date IN ({','.join('?' * len(dates))}) AND cell IN ({{keys}}) GROUP BY cell"
    sql += f" HAVING SUM(passes) > {over}"
    return {cell: Tally(*map(int, sums)) for cell, *sums in select_in(connection, sql, *dates, keys=cells)}


def write_fast(connection: sa.Connection, fast: dict[DayKey, list[tuple[Pass, Tally]]]) -> None:
    day_rows.delete(connection, map_schema.fast_passes, fast)
    rows = [
        (key.date.isoformat(), *key[1:], one.time_ms, one.cell, one.speed / 10, round(usual.mean_kmh, 1), usual.passes)
        for key, some in fast.items()
        for one, usual in some
    ]
    insert(connection, map_schema.fast_passes, map_schema.fast_passes.columns.keys(), rows)


def _unpacked(key: DayKey, data: bytes) -> list[Pass]:
    try:
        return CODEC.unpack(data)
    except blobs.DAMAGE as error:
        raise blobs.Unreadable(f"the row of {key.vehicle} in mileage_passes", error) from None
