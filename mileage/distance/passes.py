"""A day's passes through geohash cells, for the speed map."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from pygeohash import encode

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.gps import Gps, has_fix
from mileage.distance.gps_state import Step

PRECISION = 7
"""The length of a geohash whose cell is about 150 m across."""

FAST_FACTOR, FAST_MARGIN_KMH, FAST_DEVIATIONS = 1.5, 20, 3
MIN_HISTORY = 20
MIN_FAST_MS = 3000
"""Over less, a clock's rounding alone can make a pass look fast."""


class Pass(Struct, array_like=True, gc=False):
    """One drive through one cell."""

    cell: str
    time_ms: int
    duration_ms: int
    speed: int
    """In tenths of a km/h, so that a cell's sums can be taken back exactly."""


class Tally(Struct, gc=False):
    """Sums over the passes through one cell."""

    passes: int = 0
    speed_sum: int = 0
    square_sum: int = 0

    def add(self, speed: int, sign: int = 1) -> None:
        """Count a pass at this speed, or with a sign of -1 take it back."""
        self.passes += sign
        self.speed_sum += sign * speed
        self.square_sum += sign * speed * speed

    @property
    def mean_kmh(self) -> float:
        return self.speed_sum / self.passes / 10


class _HalfStep(Struct, gc=False):
    """The half of a driven step that is nearer to one of its two fixes."""

    cell: str
    gaps_before: int
    """How many gaps the day has had so far. No pass goes on across a gap."""
    time_ms: int
    duration_ms: float
    length_m: float


def passes(points: list[Point], rules: EstimateRules) -> list[Pass]:
    """The passes of a day's points, given in time order.

    Standing still makes no pass, or every depot would be a traffic jam.
    """
    found = []
    for (cell, _), group in groupby(_half_steps(points, rules), key=attrgetter("cell", "gaps_before")):
        halves = list(group)
        duration_ms = sum([half.duration_ms for half in halves])
        length_m = sum([half.length_m for half in halves])
        found.append(Pass(cell, halves[0].time_ms, round(duration_ms), round(length_m / duration_ms * 36_000)))
    return found


def is_far_faster(one: Pass, others: Tally) -> bool:
    """Whether a pass is much faster than the others through its cell: by a factor, by a margin and by their spread."""
    if others.passes < MIN_HISTORY or one.duration_ms < MIN_FAST_MS:
        return False
    usual_kmh = others.mean_kmh
    deviation_kmh: float = max(0, others.square_sum / others.passes / 100 - usual_kmh**2) ** 0.5
    margin_kmh = max(FAST_MARGIN_KMH, FAST_DEVIATIONS * deviation_kmh)
    return one.speed / 10 > max(usual_kmh * FAST_FACTOR, usual_kmh + margin_kmh)


def _half_steps(points: list[Point], rules: EstimateRules) -> Iterator[_HalfStep]:
    """Half of each driven step goes to the cell at either end: those are on the road, and its chord may not be."""
    gps = Gps()
    gaps_before = 0
    for fix in filter(has_fix, points):
        last = gps.last
        was_astray = gps.astray
        step = gps.add(fix, rules)
        if step is Step.GAP:
            gaps_before += 1
        if last is None or step is not Step.DRIVEN or was_astray or not steps.can_follow(last, fix, rules):
            continue
        length_m = min(chord_m(last, fix), gps.moved_mm / 1000)
        duration_ms = fix.time_ms - last.time_ms
        if length_m * 3600 >= rules.drift_speed_kmh * duration_ms:
            for end in (last, fix):
                cell = encode((end.lat_e7 or 0) / 1e7, (end.lon_e7 or 0) / 1e7, PRECISION)
                yield _HalfStep(cell, gaps_before, end.time_ms, duration_ms / 2, length_m / 2)
