"""Telling new points from repeats, and keeping a repeat where it must outlive the import that brought it first."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from mileage.core.point import Point, is_ascending, measured, says_no_fix, span_ms
from mileage.days import tracks
from mileage.days.day import DayKey
from mileage.days.tracks import LIVE, Chunk, Copy, copy_of
from mileage.days.transaction import DayTransaction


class Additions(Struct, gc=False):
    """What one track gains from the points that arrived for it. Usually the first three lists are the same."""

    new: list[Point]
    """Those that do not stand in the track yet, in the order in which they came."""
    to_store: list[Point]
    """Those to store under their origin: the new ones, and repeats that only another origin holds."""
    unseen: list[Point]
    """Those that never arrived before, which are all that the segment rules take."""
    variants: list[Point] = field(default_factory=list)
    """Repeats that are stored with another status word, which the estimate must see."""
    as_before: tuple[int, int] | None = None
    """Between these two times the import brought all that earlier ones did, so one short chunk can say so."""
    disagreeing: Counter[int] | None = None
    """How many contradict a stored point at their instant, by that point's origin."""


class Beyond(NamedTuple):
    """What some points hold that a track does not."""

    points: list[Point]
    """All that add something to the track."""
    reports: list[Point]
    """Those of them that are new reports, and not copies with another status word."""


def stored_around(tx: DayTransaction, received: dict[DayKey, list[Point]]) -> Iterator[tuple[DayKey, list[Chunk]]]:
    """Yield each key with the chunks that may hold its points already. The days that exist must be loaded.

    Points that are newer than all of their track cannot be repeats, so they cost no query.
    """
    spans_to_read: tracks.SpansByTrack = {}
    for key, points in received.items():
        day = tx.days.get(key)
        newest_stored_ms = max(day.newest_ms, day.tail.newest_ms) if day else 0
        earliest_ms, _ = span_ms(points)
        if earliest_ms > newest_stored_ms:
            yield key, []
        else:
            spans_to_read[key] = span_ms([point for point in points if point.time_ms <= newest_stored_ms])
    yield from tracks.read_many(tx.connection, spans_to_read, tx.days)


def additions(key: DayKey, chunks: list[Chunk], points: list[Point], origin: int) -> Additions:
    """Compare points of this origin with the chunks that `stored_around` gave for them. It stores nothing."""
    if not chunks and (is_ascending(points) or is_ascending(points[::-1])):  # so no point repeats another
        return Additions(points, points, points)

    standing = tracks.standing(key, chunks)
    struck = tracks.struck_out(key, chunks) if origin == LIVE else set()
    new, unseen = beyond(standing, tracks.without(points, struck) if struck else points)
    result = Additions(new, new, unseen)
    if all(chunk.origin == origin for chunk in chunks):
        return result

    if origin != LIVE:
        result.disagreeing = _count_disagreeing(key, chunks, points, new, origin)
    _store_repeats_too(result, key, chunks, points, origin, struck)

    # Of a report's copies, one with no status word never stands in place of another.
    known = {*standing, *new}
    unknown = [point for point in result.to_store if point.status is not None and point not in known]
    result.variants = tracks.without(unknown, struck)
    return result


def not_stored_yet(stored: list[Point], points: list[Point], struck: set[Copy]) -> list[Point]:
    """Return the points that add to those stored, in their order. A point that is struck out hides only itself."""
    if not struck:
        return beyond(stored, points).points
    stored_copies = set(map(copy_of, stored))
    wanted = {copy_of(point) for point in points if copy_of(point) in struck} - stored_copies
    wanted.update(map(copy_of, beyond(tracks.without(stored, struck), tracks.without(points, struck)).points))
    first_of_each: dict[Copy, Point] = {}
    for point in points:
        first_of_each.setdefault(copy_of(point), point)
    return [point for copy, point in first_of_each.items() if copy in wanted]


def beyond(track: list[Point], points: list[Point]) -> Beyond:
    """Return the points that add to the track, in their order.

    A copy of a stored report adds only by saying that the report had no fix, where no stored copy says so.
    """
    known = set(map(measured, track))
    known_without_fix = set(map(measured, filter(says_no_fix, track)))
    added = []
    new_reports = []
    for point in points:
        report = measured(point)
        if report not in known:
            added.append(point)
            new_reports.append(point)
        elif says_no_fix(point) and report not in known_without_fix:
            added.append(point)
        known.add(report)
        if says_no_fix(point):
            known_without_fix.add(report)
    return Beyond(added, new_reports)


def _store_repeats_too(
    result: Additions, key: DayKey, chunks: list[Chunk], points: list[Point], origin: int, struck: set[Copy]
) -> None:
    """Have the points that only another origin holds stored again, since an undo or a reparse may take those out.

    A live point that is struck out is stored too, since that may be undone.
    """
    own = tracks.arrived(key, [chunk for chunk in chunks if chunk.origin == origin])
    live = tracks.arrived(key, [chunk for chunk in chunks if chunk.origin == LIVE and origin != LIVE])
    of_others = tracks.arrived(key, [chunk for chunk in chunks if chunk.origin not in (LIVE, origin)])

    # Even a point that has been taken out was seen by the segment rules.
    result.unseen = beyond(own + live + of_others, points).reports

    result.to_store = not_stored_yet(own, points, struck)
    if origin != LIVE:
        _refer_back(result, set(of_others))


def _refer_back(result: Additions, of_others: set[Point]) -> None:
    """If an import repeats all that others hold between two times, store those two times in place of the repeats."""
    to_store = set(result.to_store)
    repeated_ms = [point.time_ms for point in to_store & of_others]
    if not repeated_ms:
        return
    first_ms = min(repeated_ms)
    last_ms = max(repeated_ms)
    if all(point in to_store for point in of_others if first_ms <= point.time_ms <= last_ms):
        result.as_before = first_ms, last_ms
        result.to_store = [point for point in result.to_store if point not in of_others]


def _count_disagreeing(
    key: DayKey, chunks: list[Chunk], points: list[Point], new: list[Point], origin: int
) -> Counter[int]:
    """Count at how many instants each other origin has a point standing that contradicts one of an import's.

    Only its new points are compared, and those that it stored before it was cut short.
    """
    counts = Counter[int]()
    own = tracks.arrived(key, [chunk for chunk in chunks if chunk.origin == origin])
    by_time: dict[int, list[Point]] = {}
    for point in [*new, *set(own).intersection(points)]:
        by_time.setdefault(point.time_ms, []).append(point)
    if not by_time:
        return counts

    for other, theirs in tracks.by_origin(key, chunks).items():
        if other < 0 or other == origin:
            continue
        instants = set()
        for stored in theirs:
            if any(_contradicts(stored, point) for point in by_time.get(stored.time_ms, ())):
                instants.add(stored.time_ms)
        if instants:
            counts[other] = len(instants)
    return counts


def _contradicts(one: Point, other: Point) -> bool:
    """Whether both have measured the same thing, with different results. A position never contradicts a reading.

    A point with a position and one without have their speeds from different sensors, so those are not compared.
    """
    if one.odometer_m is not None and other.odometer_m is not None and one.odometer_m != other.odometer_m:
        return True
    if (one.lat_e7 is None) != (other.lat_e7 is None):
        return False
    pairs = zip(measured(one), measured(other), strict=True)
    return any(ours is not None and theirs is not None and ours != theirs for ours, theirs in pairs)
