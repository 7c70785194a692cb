"""Telling new points from repeats, and keeping a repeat where it must outlive the import that brought it first."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct, field

from mileage.core.point import Point, is_ascending, measured, says_no_fix, span_ms
from mileage.days import tracks
from mileage.days.day import DayKey
from mileage.days.tracks import FIRST_TERMINAL_ORIGIN, LIVE, Chunk
from mileage.days.transaction import DayTransaction


class Sorted(Struct, gc=False):
    """What to do with the points that arrived for one track."""

    new: list[Point]
    """Those that do not stand yet, in the order they came."""
    kept: list[Point]
    """Those to store under their origin."""
    unseen: list[Point]
    """Those that never arrived before, which are all that the segment rules take."""
    variants: list[Point] = field(default_factory=list)
    """Repeats that are kept with another status word, which the estimate must see."""
    as_before: tuple[int, int] | None = None
    """Between these times it brought all that earlier imports did, so one short chunk can say so."""
    disagreeing: Counter[int] | None = None
    """How many are at the instant of a different stored point, by that point's origin."""


def stored_around(tx: DayTransaction, received: dict[DayKey, list[Point]]) -> Iterator[tuple[DayKey, list[Chunk]]]:
    """Each key with the chunks that may hold its points already."""
    doubtful = {}
    for key, points in received.items():
        newest_ms = max(day.newest_ms, span_ms(day.tail)[1]) if (day := tx.days.get(key)) else 0
        if span_ms(points)[0] <= newest_ms:
            doubtful[key] = span_ms([point for point in points if point.time_ms <= newest_ms])
        else:
            yield key, []
    yield from tracks.read_many(tx.connection, doubtful, tx.days)


def sort_out(key: DayKey, chunks: list[Chunk], points: list[Point], origin: int) -> Sorted:
    if not chunks and is_ascending(points):
        return Sorted(points, points, points)
    standing = tracks.standing(key, chunks)
    new, unseen = beyond(standing, points)
    result = Sorted(new, new, unseen)
    if origin and new:
        shared = {point.time_ms for point in new}.intersection(point.time_ms for point in standing)
        result.disagreeing = _disagreeing(key, chunks, shared, origin)
    if others := [each for each in chunks if each.origin not in (LIVE, origin)]:
        lasting = [point for each in chunks if each.origin in (LIVE, origin) for point in each.points(key)]
        _keep_repeats(result, points, lasting, [point for each in others for point in each.points(key)], origin)
        known = {*standing, *new}
        result.variants = [point for point in result.kept if point not in known]
    return result


def beyond(track: list[Point], points: list[Point]) -> tuple[list[Point], list[Point]]:
    """The points that add to the track, and those of them that are new reports.

    A copy adds only by saying that its report had no fix, which the stored one does not say.
    """
    known, unfixed = set(map(measured, track)), set(map(measured, filter(says_no_fix, track)))
    added, reports = [], []
    for point in points:
        if (report := measured(point)) not in known:
            added.append(point)
            reports.append(point)
        elif says_no_fix(point) and report not in unfixed:
            added.append(point)
        known.add(report)
        if says_no_fix(point):
            unfixed.add(report)
    return added, reports


def _keep_repeats(
    result: Sorted, points: list[Point], lasting: list[Point], of_others: list[Point], origin: int
) -> None:
    """What only another import holds is kept again, since that import may be undone."""
    seen = set(map(measured, of_others))
    result.unseen = [point for point in result.unseen if measured(point) not in seen]
    result.kept, _ = beyond(lasting, points)
    held, kept = set(of_others), set(result.kept)
    if origin and (times := [point.time_ms for point in kept & held]):
        first_ms, last_ms = min(times), max(times)
        if all(point in kept for point in held if first_ms <= point.time_ms <= last_ms):
            result.as_before, result.kept = (first_ms, last_ms), [point for point in result.kept if point not in held]


def _disagreeing(key: DayKey, chunks: list[Chunk], instants: set[int], origin: int) -> Counter[int]:
    found = Counter[int]()
    for other in {each.origin for each in chunks if each.origin >= 0} - {origin} if instants else ():
        alone = [
            each if each.origin == other else each._replace(origin=-1) for each in chunks if each.origin or not other
        ]
        count = len(instants.intersection(point.time_ms for point in tracks.standing(key, alone)))
        found[other if other < FIRST_TERMINAL_ORIGIN else LIVE] += count
    return +found
