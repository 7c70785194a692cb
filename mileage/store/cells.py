"""The speed map's tables: each track's passes, their sums by cell and hour, and the passes that were far too fast."""

import zlib
from datetime import date, timedelta

import sqlalchemy as sa
from msgspec import msgpack
from pygeohash import decode_exactly

from mileage.distance.passes import Pass, Tally
from mileage.errors import LaterRelease
from mileage.store import schema
from mileage.store.database import insert, merge, select_in, upsert
from mileage.store.day import DayKey

HISTORY_DAYS = 28

_FORMAT = b"\x01"
_SUMS = Tally.__struct_fields__
_decode = msgpack.Decoder(list[Pass]).decode


def read_passes(connection: sa.Connection, key: DayKey) -> tuple[int | None, list[Pass]]:
    """With the token that the day had when they were found."""
    table = schema.passes.c
    row = connection.execute(sa.select(table.token, table.data).filter_by(**_of(key))).first()
    if row and row.data[:1] != _FORMAT:
        raise LaterRelease(f"the speed map has format {row.data[0]}")
    return (row.token, _decode(zlib.decompress(row.data[1:]))) if row else (None, [])


def write_passes(connection: sa.Connection, key: DayKey, token: int, now_s: int, passes: list[Pass]) -> None:
    row = (key.date.isoformat(), *key[1:], token, now_s, False, _FORMAT + zlib.compress(msgpack.encode(passes)))
    columns = schema.passes.columns.keys()
    upsert(connection, schema.passes, columns[:3], columns[3:], [row])


def forget(connection: sa.Connection, key: DayKey) -> None:
    """Remove what tells where this vehicle was. The cells' sums stay."""
    for table in (schema.passes, schema.fast_passes):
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
    connection.execute(schema.passes.update().filter_by(**_of(key)).values(judged=True))


def _of(key: DayKey) -> dict[str, object]:
    return {"stat_date": key.date, "source": key.source, "vehicle_key": key.vehicle}
