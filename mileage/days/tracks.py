"""Each key's points for a day, in chunks that keep the order of first arrival and the import that brought them.

Undoing an import only marks its chunks, so that a replacement can be undone and a repeat is still known as one.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.point import Point, span_ms
from mileage.days import chunk, day_rows, day_schema, saves
from mileage.days.day import Day, DayKey, date_text
from mileage.db import blobs
from mileage.db.database import BY_KEY, batched, execute, insert, select

ChunkRow = tuple[str, str, str, int, int, int, bytes, int]
Spans = dict[DayKey, tuple[int, int]]

MAX_CHUNK_POINTS = 20_000
TRACKS_PER_QUERY = 20
LIVE = 0
"""The origin of points that no import brought, or one from before chunks had origins."""
FIRST_TERMINAL_ORIGIN = 1_500_000_000
"""An origin above this is a held terminal's, whose id is the difference. One below is an import's id."""

_READ = (
    f"SELECT seq, origin, first_ms, last_ms, data FROM mileage_track {BY_KEY}"
    " WHERE stat_date = ? AND source = ? AND vehicle_key = ? AND last_ms >= ? AND first_ms <= ?"
)


class Chunk(NamedTuple):
    seq: int
    origin: int
    """Negative while the import is taken out."""
    first_ms: int
    last_ms: int
    data: bytes | list[Point]
    """A day's tail is its last chunk, which is not packed yet."""

    def points(self, key: DayKey) -> list[Point]:
        if isinstance(self.data, list):
            return self.data
        return [] if self.data == chunk.AS_BEFORE else _unpacked(key, self.seq, self.data)


def standing(key: DayKey, chunks: list[Chunk]) -> list[Point]:
    """The points that have not been taken out. One that came by several ways may be there several times."""
    points: list[Point] = []
    for each in chunks:
        if each.origin >= 0:
            points += each.points(key)
        elif spans := _brought_again(each, chunks):
            points += [point for point in each.points(key) if any(point.time_ms in span for span in spans)]
    return points


def read(connection: sa.Connection, key: DayKey, day: Day | None) -> list[Point]:
    return standing(key, read_chunks(connection, key, day))


def read_chunks(connection: sa.Connection, key: DayKey, day: Day | None) -> list[Chunk]:
    """`day` gives the tail. A stored day that counts toward another vehicle has none, and may be left out."""
    return read_whole(connection, {key: day})[key]


def read_whole(connection: sa.Connection, days: Mapping[DayKey, Day | None]) -> dict[DayKey, list[Chunk]]:
    chunks = {key: _tail(day) for key, day in days.items()}
    for key, *columns in day_rows.select(connection, day_schema.chunks, ", ".join(Chunk._fields), days):
        chunks[key].append(Chunk._make(columns))
    return {key: sorted(some) for key, some in chunks.items()}


def read_many(
    connection: sa.Connection, spans: Spans, days: Mapping[DayKey, Day]
) -> Iterator[tuple[DayKey, list[Chunk]]]:
    """For each key in turn, the chunks that may overlap its two times, with few queries and few tracks in memory."""
    asked = {key: span for key, span in spans.items() if key not in days or span[0] <= days[key].newest_ms}
    stored = _stored(connection, asked)
    for key in spans:
        yield key, (next(stored) if key in asked else []) + _tail(days.get(key))


def counted_keys(key: DayKey, day: Day) -> list[DayKey]:
    """The tracks that are billed to this day: its own, unless it counts elsewhere, and its bound keys'."""
    return [key.of(vehicle) for vehicle in (day.members if day.counted_in else (key.vehicle, *day.members))]


def extend(key: DayKey, day: Day, points: list[Point], origin: int = LIVE, compress: bool = False) -> list[ChunkRow]:
    """Count the chunks into the day, and return the rows that `write` must store."""
    rows = []
    start, size = 0, MAX_CHUNK_POINTS
    while some := points[start : start + size]:
        data = chunk.compress(some) if compress else chunk.pack(some)
        if len(data) > blobs.PART_BYTES:
            size = len(some) // 2
            continue
        start += size
        rows.append(next_row(key, day, *span_ms(some), data, origin))
    return rows


def end_tail(key: DayKey, day: Day) -> list[ChunkRow]:
    tail, day.tail = day.tail, []
    return extend(key, day, tail)


def next_row(key: DayKey, day: Day, first_ms: int, last_ms: int, data: bytes, origin: int) -> ChunkRow:
    day.chunks += 1
    day.newest_ms = max(day.newest_ms, last_ms)
    return date_text(key.date), key.source, key.vehicle, last_ms, day.chunks - 1, first_ms, data, origin


def write(connection: sa.Connection, rows: list[ChunkRow]) -> None:
    insert(connection, day_schema.chunks, day_schema.chunks.columns.keys(), rows)


def compact(connection: sa.Connection, days: dict[DayKey, Day]) -> None:
    stored, rows = read_whole(connection, days), list[ChunkRow]()
    delete(connection, days)
    for key, day in days.items():
        day.chunks = 0
        for first, points in _runs(key, stored[key]):
            if points:
                rows += extend(key, day, points, first.origin, compress=True)
            else:
                rows.append(next_row(key, day, first.first_ms, first.last_ms, chunk.AS_BEFORE, first.origin))
    write(connection, rows)


def negate(connection: sa.Connection, key: DayKey, origins: list[int]) -> bool:
    """Take out the chunks of these imports, or with a negative id put them back. Returns whether there were any."""
    marks = ",".join("?" * len(origins))
    sql = f"UPDATE mileage_track {BY_KEY} SET origin = -origin"
    sql += f" WHERE stat_date = ? AND source = ? AND vehicle_key = ? AND origin IN ({marks})"
    return bool(execute(connection, sql, date_text(key.date), key.source, key.vehicle, *origins).rowcount)


def delete(connection: sa.Connection, days: dict[DayKey, Day]) -> None:
    day_rows.delete(connection, day_schema.chunks, days)
    saves.delete(connection, days)
    for day in days.values():
        day.tail = []


def _runs(key: DayKey, chunks: list[Chunk]) -> list[tuple[Chunk, list[Point]]]:
    """Each run of chunks that have one origin, joined. Nothing changes places, since a later chunk may refer back."""
    runs: list[tuple[Chunk, list[Point]]] = []
    for each in chunks:
        points = each.points(key)
        if points and runs and runs[-1][1] and runs[-1][0].origin == each.origin:
            runs[-1][1].extend(points)
        else:
            runs.append((each, points))
    return runs


def _stored(connection: sa.Connection, spans: Spans) -> Iterator[list[Chunk]]:
    for some in batched(list(spans), TRACKS_PER_QUERY):
        sql = " UNION ALL ".join(_READ.replace("SELECT", f"SELECT {index},") for index in range(len(some)))
        values = [value for key in some for value in (date_text(key.date), key.source, key.vehicle, *spans[key])]
        chunks: list[list[Chunk]] = [[] for _ in some]
        for index, *columns in select(connection, sql, *values):
            chunks[index].append(Chunk._make(columns))
        yield from map(sorted, chunks)


def _tail(day: Day | None) -> list[Chunk]:
    return [Chunk(day.chunks, LIVE, *span_ms(day.tail), day.tail)] if day and day.tail else []


def _brought_again(taken_out: Chunk, chunks: list[Chunk]) -> list[range]:
    later = (each for each in chunks if each.origin > 0 and each.seq > taken_out.seq)
    return [range(each.first_ms, each.last_ms + 1) for each in later if each.data == chunk.AS_BEFORE]


def _unpacked(key: DayKey, seq: int, data: bytes) -> list[Point]:
    try:
        return chunk.unpack(data)
    except blobs.DAMAGE as error:
        raise blobs.Unreadable(f"chunk {seq} of {key.vehicle} on {key.date} in mileage_track", error) from None
