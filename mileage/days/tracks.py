"""Each key's points for a day, in chunks that keep the order of first arrival and the import that brought them.

Undoing an import only marks its chunks, so that a replacement can be undone and a repeat is still known as one.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.point import Point, measured, says_no_fix, span_ms
from mileage.days import chunk, day_rows, day_schema, saves
from mileage.days.day import Day, DayKey, date_text
from mileage.days.tail import Tail
from mileage.db import blobs
from mileage.db.database import BY_KEY, batched, execute, insert, select

ChunkRow = tuple[str, str, str, int, int, int, bytes, int]
"""The columns of `mileage_track`, in order, as `next_row` gives them. The live path makes many, so it is a tuple."""
SpansByTrack = dict[DayKey, tuple[int, int]]
"""For each track, a first and a last time, both included."""
Copy = tuple[int | None, ...]
"""What `copy_of` gives."""

MAX_CHUNK_POINTS = 20_000
TRACKS_PER_QUERY = 20
LIVE = 0
"""The origin of points that no import brought, or one from before chunks had origins."""
LAST_IMPORT_ORIGIN = 1_400_000_000
"""An origin up to this is an import's id. Between this and the terminals' lie those of reparses."""
FIRST_TERMINAL_ORIGIN = 1_500_000_000
"""An origin above this is a held terminal's, whose id is the difference."""

_READ = (
    f"SELECT seq, origin, first_ms, last_ms, data FROM mileage_track {BY_KEY}"
    " WHERE stat_date = ? AND source = ? AND vehicle_key = ? AND last_ms >= ? AND first_ms <= ?"
)


class Chunk(NamedTuple):
    """Some points of one track that came by the same way."""

    seq: int
    """Its place in the track, from 0."""
    origin: int
    """The import or the held terminal that brought it, or `LIVE`. It is negated while that is taken out.

    The chunk of a reparse brings no points, and only names some: see `struck_out`.
    """
    first_ms: int
    last_ms: int
    data: bytes | list[Point]
    """A day's tail is its last chunk, which is not packed yet."""

    def points(self, key: DayKey) -> list[Point]:
        """Return the points that it holds itself. `key` only names the track in the error, if the chunk is damaged."""
        if isinstance(self.data, list):
            return self.data
        if self.data == chunk.AS_BEFORE:
            return []
        return _unpacked(key, self.seq, self.data)


def is_of_an_import(origin: int) -> bool:
    return LIVE < abs(origin) <= LAST_IMPORT_ORIGIN


def is_of_a_reparse(origin: int) -> bool:
    return LAST_IMPORT_ORIGIN < abs(origin) < FIRST_TERMINAL_ORIGIN


def origin_of_reparse(entry: int) -> int:
    """Return the origin for the reparse, or the undo of one, that has this line of the log."""
    origins = range(LAST_IMPORT_ORIGIN + 1, FIRST_TERMINAL_ORIGIN)
    return origins[entry % len(origins)]


def copy_of(point: Point) -> Copy:
    """Return what tells a point from all that a track would keep beside it: its report, and whether it had a fix."""
    return *measured(point), says_no_fix(point)


def struck_out(key: DayKey, chunks: list[Chunk]) -> set[Copy]:
    """Return the points that a reparse has found wrong. They do not stand, unless an import has brought them.

    A reparse names wrong points under its negated origin, and right ones under its origin. The later chunk decides.
    """
    struck: set[Copy] = set()
    for each in chunks:
        if each.origin != LIVE and is_of_a_reparse(each.origin):
            named = map(copy_of, each.points(key))
            if each.origin < 0:
                struck.update(named)
            else:
                struck.difference_update(named)
    return struck


def standing(key: DayKey, chunks: list[Chunk]) -> list[Point]:
    """Return the points that have not been taken out. One that came by several ways may be there several times.

    A point of a chunk that is taken out still stands if a later import has brought it again.
    """
    struck = struck_out(key, chunks)
    points: list[Point] = []
    for each in chunks:
        if each.origin == LIVE:
            points += without(each.points(key), struck) if struck else each.points(key)
        elif is_of_a_reparse(each.origin):
            continue
        elif each.origin < 0:
            points += _brought_again(key, each, chunks)
        elif struck and not is_of_an_import(each.origin):
            points += without(each.points(key), struck) + _brought_again(key, each, chunks)
        else:
            points += each.points(key)
    return points


def without(points: list[Point], struck: set[Copy]) -> list[Point]:
    return [point for point in points if copy_of(point) not in struck]


def arrived(key: DayKey, chunks: list[Chunk]) -> list[Point]:
    """Return every point that came in these chunks, whether or not it stands."""
    return [point for each in chunks if not is_of_a_reparse(each.origin) for point in each.points(key)]


def by_origin(key: DayKey, chunks: list[Chunk]) -> dict[int, list[Point]]:
    """Return what each origin has brought, with what it only refers back to, and without what is struck out of it.

    An admitted terminal's points are among those of `LIVE`.
    """
    struck = struck_out(key, chunks)
    found: dict[int, list[Point]] = {}
    to_refer_to: list[Point] = []
    for each in chunks:
        if is_of_a_reparse(each.origin):
            continue
        points = each.points(key)
        if each.origin != LIVE:
            to_refer_to += points
        if each.data == chunk.AS_BEFORE:
            points = [point for point in to_refer_to if each.first_ms <= point.time_ms <= each.last_ms]
        elif struck and not is_of_an_import(each.origin):
            points = without(points, struck)
        origin = LIVE if each.origin > FIRST_TERMINAL_ORIGIN else each.origin
        found.setdefault(origin, []).extend(points)
    return found


def read(connection: sa.Connection, key: DayKey, day: Day | None) -> list[Point]:
    """Return the points that stand in one track, in the order of arrival. `day` is as for `read_chunks`."""
    return standing(key, read_chunks(connection, key, day))


def read_chunks(connection: sa.Connection, key: DayKey, day: Day | None) -> list[Chunk]:
    """Return all the chunks of one track in order, whether or not they are taken out.

    `day` gives the tail. A stored day that counts toward another vehicle has no tail, so it may be given as None.
    """
    return read_whole(connection, {key: day})[key]


def read_whole(connection: sa.Connection, days: Mapping[DayKey, Day | None]) -> dict[DayKey, list[Chunk]]:
    """Like `read_chunks`, for many tracks at once."""
    chunks = {key: _tail(day) for key, day in days.items()}
    for key, *columns in day_rows.select(connection, day_schema.chunks, ", ".join(Chunk._fields), days):
        chunks[key].append(Chunk._make(columns))
    return {key: sorted(some) for key, some in chunks.items()}


def read_many(
    connection: sa.Connection, spans: SpansByTrack, days: Mapping[DayKey, Day]
) -> Iterator[tuple[DayKey, list[Chunk]]]:
    """Yield each key in turn, with the chunks that may overlap its span. `days` give the tails.

    It takes few queries, and holds few tracks in memory.
    """
    # A loaded day knows where its chunks end, so a span after that needs no query.
    to_query = {key: span for key, span in spans.items() if key not in days or span[0] <= days[key].newest_ms}
    stored_in_turn = _read_spans(connection, to_query)
    for key in spans:
        stored = next(stored_in_turn) if key in to_query else []
        yield key, stored + _tail(days.get(key))


def counted_keys(key: DayKey, day: Day) -> list[DayKey]:
    """Return the tracks that are billed to this day: its own, unless that counts elsewhere, and its bound keys'."""
    of_members = [key.of(vehicle) for vehicle in day.members]
    if day.counted_in:
        return of_members
    return [key, *of_members]


def extend(key: DayKey, day: Day, points: list[Point], origin: int = LIVE, compress: bool = False) -> list[ChunkRow]:
    """Pack points into chunks at the end of the day's track. Returns the rows, which `write` must then store."""
    rows = []
    start = 0
    size = MAX_CHUNK_POINTS
    while start < len(points):
        some = points[start : start + size]
        data = chunk.compress(some) if compress else chunk.pack(some)
        if len(data) > blobs.PART_BYTES:
            size = len(some) // 2  # too long for one row, so try again with half
            continue
        first_ms, last_ms = span_ms(some)
        rows.append(next_row(key, day, first_ms, last_ms, data, origin))
        start += size
    return rows


def end_tail(key: DayKey, day: Day) -> list[ChunkRow]:
    """Empty the day's tail into chunks. Returns the rows, which `write` must then store."""
    points = day.tail.points()
    day.tail = Tail()
    return extend(key, day, points)


def next_row(key: DayKey, day: Day, first_ms: int, last_ms: int, data: bytes, origin: int) -> ChunkRow:
    """Count one more chunk into the day, and return its row."""
    seq = day.chunks
    day.chunks += 1
    day.newest_ms = max(day.newest_ms, last_ms)
    return date_text(key.date), key.source, key.vehicle, last_ms, seq, first_ms, data, origin


def write(connection: sa.Connection, rows: list[ChunkRow]) -> None:
    insert(connection, day_schema.chunks, day_schema.chunks.columns.keys(), rows)


def compact(connection: sa.Connection, days: dict[DayKey, Day]) -> None:
    """Rewrite each track, with its tail, as a few compressed chunks, and delete its saves. Points keep their order."""
    stored = read_whole(connection, days)
    delete(connection, days)
    rows: list[ChunkRow] = []
    for key, day in days.items():
        day.chunks = 0
        for run in _runs(key, stored[key]):
            first = run.first_chunk
            if run.points:
                rows += extend(key, day, run.points, first.origin, compress=True)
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
    """Delete all the points of these days: their chunks, their saves and their tails."""
    day_rows.delete(connection, day_schema.chunks, days)
    saves.delete(connection, days)
    for day in days.values():
        day.tail = Tail()


class _Run(NamedTuple):
    """Chunks that follow each other and have one origin. A chunk that only refers back is a run with no points."""

    first_chunk: Chunk
    points: list[Point]


def _runs(key: DayKey, chunks: list[Chunk]) -> list[_Run]:
    """Join the chunks into runs. Nothing changes places, since a later chunk may refer back."""
    runs: list[_Run] = []
    for each in chunks:
        points = each.points(key)
        last_run = runs[-1] if runs else None
        if points and last_run and last_run.points and last_run.first_chunk.origin == each.origin:
            last_run.points.extend(points)
        else:
            runs.append(_Run(each, points))
    return runs


def _read_spans(connection: sa.Connection, spans: SpansByTrack) -> Iterator[list[Chunk]]:
    """Yield the stored chunks that overlap each span, in turn. One query asks for several tracks, each by a number."""
    for keys in batched(list(spans), TRACKS_PER_QUERY):
        selects = []
        values: list[object] = []
        for number, key in enumerate(keys):
            selects.append(_READ.replace("SELECT", f"SELECT {number},"))
            values += (date_text(key.date), key.source, key.vehicle, *spans[key])

        chunks_by_number: list[list[Chunk]] = [[] for _ in keys]
        for number, *columns in select(connection, " UNION ALL ".join(selects), *values):
            chunks_by_number[number].append(Chunk._make(columns))
        for chunks in chunks_by_number:
            yield sorted(chunks)


def _tail(day: Day | None) -> list[Chunk]:
    """Return the day's tail as a list of one chunk, or of none."""
    if not (day and day.tail):
        return []
    points = day.tail.points()
    first_ms, last_ms = span_ms(points)
    return [Chunk(day.chunks, LIVE, first_ms, last_ms, points)]


def _brought_again(key: DayKey, earlier: Chunk, chunks: list[Chunk]) -> list[Point]:
    """Return those of the chunk's points that a later import, which still stands, refers back to."""
    spans = []
    for each in chunks:
        if each.origin > 0 and each.seq > earlier.seq and each.data == chunk.AS_BEFORE:
            spans.append(range(each.first_ms, each.last_ms + 1))
    if not spans:
        return []
    return [point for point in earlier.points(key) if any(point.time_ms in span for span in spans)]


def _unpacked(key: DayKey, seq: int, data: bytes) -> list[Point]:
    try:
        return chunk.unpack(data)
    except blobs.DAMAGE as error:
        raise blobs.Unreadable(f"chunk {seq} of {key.vehicle} on {key.date} in mileage_track", error) from None
