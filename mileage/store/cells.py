"""The speed map's tables: each track's passes, their sums by cell and hour, and the passes that were far too fast."""

import zlib
from datetime import date, timedelta

import sqlalchemy as sa
from msgspec import msgpack
from pygeohash import decode_exactly

from mileage.distance.passes import Pass, Tally
from mileage.store import chunk, schema
from mileage.store.database import insert, merge, select_in, upsert
from mileage.store.day import DayKey
from mileage.store.dialects import BLOB_BYTES

HISTORY_DAYS = 28

_FORMAT = b"\x01"
_SUMS = Tally.__struct_fields__
_decode = msgpack.Decoder(list[Pass]).decode


def read_passes(connection: sa.Connection, key: DayKey) -> tuple[int | None, list[Pass]]:
    """With the token that the day had when they were found."""
    table = schema.passes.c
    row = connection.execute(sa.select(table.token, table.data).filter_by(**_of(key))).first()
    if row is None:
        return None, []
    data, parts = row.data, schema.passes_parts.c
    if len(data) == BLOB_BYTES:
        data += b"".join(connection.scalars(sa.select(parts.data).filter_by(**_of(key)).order_by(parts.seq)))
    try:
        chunk.check_format(data, _FORMAT, "the speed map")
        return row.token, _decode(zlib.decompress(data[1:]))
    except chunk.DAMAGE as error:
        raise chunk.Unreadable(f"the row of {key.vehicle} in mileage_passes", error) from None


def write_passes(connection: sa.Connection, key: DayKey, token: int, now_s: int, passes: list[Pass]) -> None:
    data, names, columns = _packed(passes), (key.date.isoformat(), *key[1:]), schema.passes.columns.keys()
    upsert(connection, schema.passes, columns[:3], columns[3:], [(*names, token, now_s, True, data[:BLOB_BYTES])])
    connection.execute(schema.passes_parts.delete().filter_by(**_of(key)))
    parts = [(*names, start, data[start : start + BLOB_BYTES]) for start in range(BLOB_BYTES, len(data), BLOB_BYTES)]
    insert(connection, schema.passes_parts, schema.passes_parts.columns.keys(), parts)


def is_current(connection: sa.Connection, key: DayKey, token: int) -> bool:
    query = sa.select(schema.passes.c.judged).filter_by(**_of(key), token=token)
    return bool(connection.scalar(query))


def ask_for_rebuild(connection: sa.Connection, keys: list[DayKey]) -> None:
    """Even in a round of upkeep that leaves the days that are due."""
    rows = [(key.date.isoformat(), *key[1:], 0, 0, False, _packed([])) for key in sorted(keys)]
    merge(connection, schema.passes, rows, ["judged = new(judged)"])


def mark_due(connection: sa.Connection, due_s: dict[tuple[str, str, str], int]) -> None:
    """Have these days' passes found again. One that is waiting already keeps the earlier time."""
    rows = [(*key, seconds) for key, seconds in sorted(due_s.items())]
    merge(connection, schema.map_due, rows, ["due_s = CASE WHEN new(due_s) < due_s THEN new(due_s) ELSE due_s END"])


def clear_due(connection: sa.Connection, key: DayKey) -> None:
    connection.execute(schema.map_due.delete().filter_by(**_of(key)))


def forget(connection: sa.Connection, key: DayKey) -> None:
    """Remove what tells where this vehicle was. The cells' sums stay."""
    for table in (schema.passes, schema.passes_parts, schema.fast_passes):
        connection.execute(table.delete().filter_by(**_of(key)))


def add(connection: sa.Connection, day: date, changes: dict[tuple[str, int], Tally]) -> None:
    """`changes` is by cell and hour, and may be negative."""
    rows = [
        (day.isoformat(), cell, hour, change.passes, change.speed_sum, change.square_sum, *decode_exactly(cell)[:2])
        for (cell, hour), change in sorted(changes.items(), key=lambda item: item[0])
        if change != Tally()
    ]
    merge(connection, schema.cells, rows, (f"{name} = {name} + new({name})" for name in _SUMS))


def history(connection: sa.Connection, day: date, cells: list[str]) -> dict[str, Tally]:
    """Over the four weeks that end with this day."""
    dates = [(day - timedelta(back)).isoformat() for back in range(HISTORY_DAYS)]
    sql = f"SELECT cell, {', '.join(f'SUM({name})' for name in _SUMS)} FROM mileage_cell"
    sql += f" WHERE stat_date IN ({','.join('?' * len(dates))}) AND cell IN ({{keys}}) GROUP BY cell"
    return {cell: Tally(*map(int, sums)) for cell, *sums in select_in(connection, sql, *dates, keys=cells)}


def write_fast(connection: sa.Connection, key: DayKey, fast: list[tuple[Pass, Tally]]) -> None:
    connection.execute(schema.fast_passes.delete().filter_by(**_of(key)))
    rows = [
        (key.date.isoformat(), *key[1:], one.time_ms, one.cell, one.speed / 10, round(usual.mean_kmh, 1), usual.passes)
        for one, usual in fast
    ]
    insert(connection, schema.fast_passes, schema.fast_passes.columns.keys(), rows)


def _packed(passes: list[Pass]) -> bytes:
    return _FORMAT + zlib.compress(msgpack.encode(passes))


def _of(key: DayKey) -> dict[str, object]:
    return {"stat_date": key.date, "source": key.source, "vehicle_key": key.vehicle}
