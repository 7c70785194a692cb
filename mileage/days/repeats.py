"""Telling new points from repeats, and keeping a repeat where it must outlive the import that brought it first."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from mileage.core.point import Point, is_ascending, measured, says_no_fix, span_ms
from mileage.days import tracks
from mileage.days.day import DayKey
from mileage.days.tracks import FIRST_TERMINAL_ORIGIN, LIVE, Chunk
from mileage.days.transaction import DayTransaction

_TAKEN_OUT = -1
"""Any negative origin marks a chunk as taken out."""


class Additions(Struct, gc=False):
    """What one track gains from the points that arrived for it. Usually the first three lists are the same."""

    new: list[Point]
    """Those that do not stand in the track yet, in the order in which they came."""
    to_store: list[Point]
    """Those to store under their origin: the new ones, and repeats that only another import holds."""
    unseen: list[Point]
    """Those that never arrived before, which are all that the segment rules take."""
    variants: list[Point] = field(default_factory=list)
    """Repeats that are stored with another status word, which the estimate must see."""
    as_before: tuple[int, int] | None = None
    """Between these two times the import brought all that earlier ones did, so one short chunk can say so."""
    disagreeing: Counter[int] | None = None
    """How many are at the instant of a different stored point, by that point's origin."""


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
        newest_stored_ms = 0
        if day := tx.days.get(key):
            _, end_of_tail_ms = span_ms(day.tail)
            newest_stored_ms = max(day.newest_ms, end_of_tail_ms)

        earliest_ms, _ = span_ms(points)
        if earliest_ms > newest_stored_ms:
            yield key, []
        else:
            spans_to_read[key] = span_ms([point for point in points if point.time_ms <= newest_stored_ms])
    yield from tracks.read_many(tx.connection, spans_to_read, tx.days)


def additions(key: DayKey, chunks: list[Chunk], points: list[Point], origin: int) -> Additions:
    """Compare points of this origin with the chunks that `stored_around` gave for them. It stores nothing."""
    if not chunks and is_ascending(points):
        return Additions(points, points, points)

    standing = tracks.standing(key, chunks)
    new, unseen = beyond(standing, points)
    result = Additions(new, new, unseen)

    if origin != LIVE and new:
        shared_instants = {point.time_ms for point in new}.intersection(point.time_ms for point in standing)
        result.disagreeing = _count_by_origin(key, chunks, shared_instants, origin)

    if any(chunk.origin not in (LIVE, origin) for chunk in chunks):
        _store_repeats_too(result, key, chunks, points, origin)
        known = {*standing, *new}
        result.variants = [point for point in result.to_store if point not in known]
    return result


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


def _store_repeats_too(result: Additions, key: DayKey, chunks: list[Chunk], points: list[Point], origin: int) -> None:
    """Have the points that only another import holds stored again, since that import may be undone."""
    own_or_live: list[Point] = []
    of_others: list[Point] = []
    for chunk in chunks:
        if chunk.origin in (LIVE, origin):
            own_or_live += chunk.points(key)
        else:
            of_others += chunk.points(key)

    # Even a point that has been taken out was seen by the segment rules.
    reports_of_others = set(map(measured, of_others))
    result.unseen = [point for point in result.unseen if measured(point) not in reports_of_others]

    result.to_store = beyond(own_or_live, points).points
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


def _count_by_origin(key: DayKey, chunks: list[Chunk], instants: set[int], origin: int) -> Counter[int]:
    """Count at how many of the instants each other origin has a point standing. A terminal's points count as live."""
    counts = Counter[int]()
    if not instants:
        return counts
    other_origins = {chunk.origin for chunk in chunks if chunk.origin >= 0} - {origin}
    for other in other_origins:
        count = len(instants.intersection(point.time_ms for point in _points_of_origin(key, chunks, other)))
        if count:
            counts[other if other < FIRST_TERMINAL_ORIGIN else LIVE] += count
    return counts


def _points_of_origin(key: DayKey, chunks: list[Chunk], origin: int) -> list[Point]:
    """Return what would stand if every other origin were taken out. That includes what this one only refers back to."""
    as_if_alone = []
    for chunk in chunks:
        if chunk.origin == origin:
            as_if_alone.append(chunk)
        elif chunk.origin != LIVE:  # no chunk refers back to live points
            as_if_alone.append(chunk._replace(origin=_TAKEN_OUT))
    return tracks.standing(key, as_if_alone)
