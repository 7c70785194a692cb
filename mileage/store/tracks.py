"""Each key's points for a day, in insert-only chunks that keep the order of first arrival."""

from collections.abc import Iterator
from operator import itemgetter

import sqlalchemy as sa

from mileage.point import LATEST_MS, Point
from mileage.store import chunk, schema
from mileage.store.database import BY_KEY, batched, insert, select
from mileage.store.day import Day, DayKey
from mileage.store.dialects import BLOB_BYTES

ChunkRow = tuple[str, str, str, int, int, int, bytes]

MAX_CHUNK_POINTS = 20_000
TRACKS_PER_QUERY = 20

_READ = (
    f"SELECT seq, data FROM mileage_track {BY_KEY}"
    " WHERE stat_date = ? AND source = ? AND vehicle_key = ? AND last_ms >= ? AND first_ms <= ?"
)


def read(connection: sa.Connection, key: DayKey, from_ms: int = 0, to_ms: int = LATEST_MS) -> list[Point]:
    """The points of every chunk that overlaps these times."""
    rows = select(connection, _READ, key.date.isoformat(), key.source, key.vehicle, from_ms, to_ms)
    return [point for seq, data in sorted(rows, key=itemgetter(0)) for point in _unpacked(key, seq, data)]


def read_many(connection: sa.Connection, spans: dict[DayKey, tuple[int, int]]) -> Iterator[tuple[DayKey, list[Point]]]:
    """Like `read` for each key and its two times, in that order, with few queries and few tracks in memory."""
    for some in batched(list(spans), TRACKS_PER_QUERY):
        sql = " UNION ALL ".join(_READ.replace("SELECT", f"SELECT {index},") for index in range(len(some)))
        values = [value for key in some for value in (key.date.isoformat(), key.source, key.vehicle, *spans[key])]
        chunks: list[list[tuple[int, bytes]]] = [[] for _ in some]
        for index, seq, data in sorted(select(connection, sql, *values), key=itemgetter(1)):
            chunks[index].append((seq, data))
        for key, packed in zip(some, chunks, strict=True):
            yield key, [point for seq, data in packed for point in _unpacked(key, seq, data)]


def counted_keys(key: DayKey, day: Day) -> list[DayKey]:
    """The tracks that are billed to this day: its own, unless it counts elsewhere, and its bound phones'."""
    return [key.of(vehicle) for vehicle in (day.members if day.counted_in else (key.vehicle, *day.members))]


def counted(connection: sa.Connection, key: DayKey, day: Day) -> list[Point]:
    return [point for each in counted_keys(key, day) for point in read(connection, each)]


def extend(key: DayKey, day: Day, points: list[Point], compress: bool = False) -> list[ChunkRow]:
    """Count the points into the day, and return the rows that `write` must store."""
    rows = []
    start, size = 0, MAX_CHUNK_POINTS
    while some := points[start : start + size]:
        times = [point.time_ms for point in some]
        last_ms, data = max(times), chunk.compress(some) if compress else chunk.pack(some)
        if len(data) > BLOB_BYTES:
            size = len(some) // 2
            continue
        start += size
        rows.append((key.date.isoformat(), key.source, key.vehicle, last_ms, day.chunks, min(times), data))
        day.chunks += 1
        day.newest_ms = max(day.newest_ms, last_ms)
    day.points += len(points)
    return rows


def write(connection: sa.Connection, rows: list[ChunkRow]) -> None:
    insert(connection, schema.chunks, schema.chunks.columns.keys(), rows)


def delete(connection: sa.Connection, key: DayKey) -> None:
    connection.execute(schema.chunks.delete().filter_by(stat_date=key.date, source=key.source, vehicle_key=key.vehicle))


def _unpacked(key: DayKey, seq: int, data: bytes) -> list[Point]:
    try:
        return chunk.unpack(data)
    except chunk.DAMAGE as error:
        raise chunk.Unreadable(f"chunk {seq} of {key.vehicle} on {key.date} in mileage_track", error) from None
