"""How far and how long a fleet drives to a place so far away in a straight line, learned from its own trips."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from mileage.distance.pieces import Piece
from mileage.jobs.rules.job import straight_m

KNOTS_M = [500 << step for step in range(11)]
"""Short ways are slower and more winding, so each length is learned from those between half and twice as long."""
MIN_TRIPS, SAMPLES_A_TRIP = 5, 20
SHARES = (0.1, 0.5, 0.9)
DETOUR, SPEEDS_KMH = 1.3, (60, 40, 25)
"""With no history."""


class Leg(NamedTuple):
    straight_m: float
    road_m: float
    quick_ms: float
    usual_ms: float
    slow_ms: float


Pace = Sequence[Leg]
"""In order of length."""

DEFAULT: Pace = [Leg(1000, 1000 * DETOUR, *(3_600_000 * DETOUR / kmh for kmh in SPEEDS_KMH))]
_NOWHERE = Leg(0, 0, 0, 0, 0)


def leg(pace: Pace, length_m: float) -> Leg:
    """Between the two nearest that are known, and beyond the longest in proportion to it."""
    index = bisect_left(pace, (length_m,))
    low, high = (pace[index - 1], pace[index]) if 0 < index < len(pace) else (_NOWHERE, pace[-1 if index else 0])
    share = (length_m - low.straight_m) / (high.straight_m - low.straight_m)
    return Leg._make([start + share * (end - start) for start, end in zip(low, high, strict=True)])


def learned(trips: Iterable[Sequence[Piece]]) -> Pace:
    samples, legs = [list(_ways_to_its_end(trip)) for trip in trips], list[Leg]()
    for knot_m in KNOTS_M:
        near = [some for own in samples if (some := [way for way in own if knot_m / 2 <= way[0] <= knot_m * 2])]
        if len(near) >= MIN_TRIPS:
            detours, paces = (sorted(way[part] / way[0] for some in near for way in some) for part in (1, 2))
            found = _at(detours, 0.5), *(_at(paces, share) for share in SHARES)
            legs.append(Leg(knot_m, *(round(knot_m * each) for each in found)))
    return list(accumulate(legs, lambda shorter, longer: Leg._make(map(max, shorter, longer)))) or DEFAULT


def _ways_to_its_end(trip: Sequence[Piece]) -> Iterator[tuple[float, int, int]]:
    """From instants spread evenly over it: the straight line, the metres driven and the time."""
    start_ms, end_ms, end = trip[0].start_ms, trip[-1].end_ms, trip[-1].end
    left_m, due_ms = sum(piece.metres for piece in trip), start_ms
    if end is None or 2 * sum(piece.metres for piece in trip if piece.silent) > left_m:
        return
    for piece in trip:
        if piece.start_ms >= due_ms and piece.start and piece.placed:
            due_ms = piece.start_ms + (end_ms - start_ms) // SAMPLES_A_TRIP
            if (length_m := straight_m(piece.start, end)) <= 2 * left_m:  # else a position is wrong
                yield length_m, max(left_m, round(length_m)), end_ms - piece.start_ms
        left_m -= piece.metres


def _at(values: list[float], share: float) -> float:
    return values[int(share * (len(values) - 1) + 0.5)]
