"""Each key's points for a day, in insert-only chunks that keep the order of first arrival."""

from operator import itemgetter

import sqlalchemy as sa

from mileage.point import LATEST_MS, Point
from mileage.store import chunk, schema
from mileage.store.database import insert, select
from mileage.store.day import Day, DayKey

ChunkRow = tuple[str, str, str, int, int, int, bytes]

MAX_CHUNK_POINTS = 20_000

_READ = (
    "SELECT seq, data FROM mileage_track"
    " WHERE stat_date = ? AND source = ? AND vehicle_key = ? AND last_ms >= ? AND first_ms <= ?"
)


def read(connection: sa.Connection, key: DayKey, from_ms: int = 0, to_ms: int = LATEST_MS) -> list[Point]:
    """The points of every chunk that overlaps these times."""
    rows = select(connection, _READ, key.date.isoformat(), key.source, key.vehicle, from_ms, to_ms)
    return [point for _, data in sorted(rows, key=itemgetter(0)) for point in chunk.unpack(data)]


def counted(connection: sa.Connection, key: DayKey, day: Day) -> list[Point]:
    """The points that are billed to this day: its own, unless they count elsewhere, and its bound phones'."""
    vehicles = day.members if day.counted_in else (key.vehicle, *day.members)
    return [point for vehicle in vehicles for point in read(connection, key.of(vehicle))]


def extend(key: DayKey, day: Day, points: list[Point], compress: bool = False) -> list[ChunkRow]:
    """Count the points into the day, and return the rows that `write` must store."""
    rows = []
    for start in range(0, len(points), MAX_CHUNK_POINTS):
        some = points[start : start + MAX_CHUNK_POINTS]
        times = [point.time_ms for point in some]
        last_ms, data = max(times), chunk.compress(some) if compress else chunk.pack(some)
        rows.append((key.date.isoformat(), key.source, key.vehicle, last_ms, day.chunks, min(times), data))
        day.chunks += 1
        day.newest_ms = max(day.newest_ms, last_ms)
    day.points += len(points)
    return rows


def write(connection: sa.Connection, rows: list[ChunkRow]) -> None:
    insert(connection, schema.chunks, schema.chunks.columns.keys(), rows)


def delete(connection: sa.Connection, key: DayKey) -> None:
    connection.execute(schema.chunks.delete().filter_by(stat_date=key.date, source=key.source, vehicle_key=key.vehicle))
