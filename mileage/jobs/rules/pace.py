"""How far and how long a fleet drives to a place so far away in a straight line, learned from its own trips."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mileage.distance.pieces import Piece
from mileage.jobs.rules.job import straight_m

LENGTHS_M = [500 * 2**power for power in range(11)]
"""Short ways are slower and more winding, so each length is learned from those between half and twice as long."""
MIN_TRIPS = 5
"""A length is learned only from this many trips or more."""
SAMPLES_A_TRIP = 20

# With no history:
DETOUR = 1.3
QUICK_KMH = 60
USUAL_KMH = 40
SLOW_KMH = 25


class Leg(NamedTuple):
    """The road and the time to a place that is `straight_m` away. It is stored."""

    straight_m: float
    road_m: float
    quick_ms: float
    """One in ten trips is quicker."""
    usual_ms: float
    slow_ms: float
    """One in ten trips is slower."""


Pace = Sequence[Leg]
"""The legs that are known, the shortest first."""

DEFAULT: Pace = [
    Leg(
        straight_m=1000,
        road_m=1000 * DETOUR,
        quick_ms=3_600_000 * DETOUR / QUICK_KMH,
        usual_ms=3_600_000 * DETOUR / USUAL_KMH,
        slow_ms=3_600_000 * DETOUR / SLOW_KMH,
    )
]


class _Sample(NamedTuple):
    """The rest of a trip, from some instant in it to its end."""

    straight_m: float
    road_m: int
    duration_ms: int


def learned(trips: Iterable[Sequence[Piece]]) -> Pace:
    """The pace of these trips, or `DEFAULT` if they are too few. No leg is quicker or shorter than the one before."""
    samples_by_trip = [list(_samples_of(trip)) for trip in trips]
    legs: list[Leg] = []
    for length_m in LENGTHS_M:
        found = _learned_leg(length_m, samples_by_trip)
        if found is None:
            continue
        if legs:
            found = Leg._make(map(max, legs[-1], found))
        legs.append(found)
    return legs or DEFAULT


def _learned_leg(length_m: int, samples_by_trip: list[list[_Sample]]) -> Leg | None:
    """None if too few trips have a sample of about this length."""
    samples: list[_Sample] = []
    trip_count = 0
    for of_trip in samples_by_trip:
        alike = [sample for sample in of_trip if length_m / 2 <= sample.straight_m <= length_m * 2]
        if alike:
            samples += alike
            trip_count += 1
    if trip_count < MIN_TRIPS:
        return None
    detours = sorted(sample.road_m / sample.straight_m for sample in samples)
    ms_per_m = sorted(sample.duration_ms / sample.straight_m for sample in samples)
    return Leg(
        straight_m=length_m,
        road_m=round(length_m * _quantile(detours, 0.5)),
        quick_ms=round(length_m * _quantile(ms_per_m, 0.1)),
        usual_ms=round(length_m * _quantile(ms_per_m, 0.5)),
        slow_ms=round(length_m * _quantile(ms_per_m, 0.9)),
    )


def _samples_of(trip: Sequence[Piece]) -> Iterator[_Sample]:
    """From instants spread evenly over the trip. There are none if over half of its metres were driven unseen."""
    start_ms = trip[0].start_ms
    end_ms = trip[-1].end_ms
    destination = trip[-1].end
    left_m = sum(piece.metres for piece in trip)
    unseen_m = sum(piece.metres for piece in trip if piece.silent)
    if destination is None or 2 * unseen_m > left_m:
        return

    next_sample_ms = start_ms
    for piece in trip:
        if piece.start_ms >= next_sample_ms and piece.start and piece.placed:
            next_sample_ms = piece.start_ms + (end_ms - start_ms) // SAMPLES_A_TRIP
            length_m = straight_m(piece.start, destination)
            if length_m <= 2 * left_m:  # else a position is wrong
                yield _Sample(length_m, max(left_m, round(length_m)), end_ms - piece.start_ms)
        left_m -= piece.metres


def _quantile(sorted_values: list[float], share: float) -> float:
    return sorted_values[int(share * (len(sorted_values) - 1) + 0.5)]
