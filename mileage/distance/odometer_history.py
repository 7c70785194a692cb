"""What only a run of days shows of an odometer: that it went back, or that it is steadily off."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from math import hypot, inf
from typing import NamedTuple

from mileage.distance import counters
from mileage.distance.day_pieces import Outline
from mileage.distance.odometer_state import CATCHING_UP, FOLLOWED, NO_TESTIMONY, STALLED, OdometerState
from mileage.distance.parts import Flag
from mileage.distance.summary import Edge
from mileage.distance.verdicts import SOUND

FALL_M = 5000
"""A smaller fall may be a flicker."""
KEPT_SHARE = 0.8
"""A counter went back during a day if its two ends show less than this share of what it was billed for."""
EVIDENCE_M = 10_000
"""A day says something of the scale if GPS followed the counter this far."""
STALLED_SHARE = 0.1
"""It says nothing if the counter stood still for more than this share of that."""
ERROR_M, ERROR_SHARE = 700, 0.005
"""Even with close fixes, a day's comparison is usually off by about these: a counter shows whole km, and roads vary."""
ERRORS = 2.5
"""Chance explains a difference of up to this many times the usual error."""
CHANGE_COST = 16
"""A counter has changed its scale if that fits the days better by this much, in squares of their usual errors."""
STEADY_DAYS = 3
"""So many days show a scale, even if later ones have another."""
STEADY_M = 50_000
NEARLY_SOUND = 0.03
"""A counter is off only if chance cannot have taken it from this share to where it is."""


class Fall(NamedTuple):
    """The counter had one value at an instant, and at a later one had less than it should."""

    from_ms: int
    until_ms: int
    before_m: int
    after_m: int
    is_within_a_day: bool


class Compared(NamedTuple):
    """The road that both GPS and the counter followed on one day."""

    date: date
    read_m: int
    gps_m: int
    gps_doubt_m: int
    """How far off GPS may be, on the counter's side."""

    @property
    def error_m(self) -> float:
        """By how much the two usually differ through chance alone."""
        return hypot(self.gps_doubt_m / 2, ERROR_M, ERROR_SHARE * self.gps_m)


class Steady(NamedTuple):
    """Days on which the counter had one scale."""

    days: Sequence[Compared]
    last: date
    """It holds until the day before the next scale is seen, or else for good."""

    @property
    def first(self) -> date:
        return self.days[0].date

    @property
    def scale(self) -> float:
        """What its rises should be multiplied by, on top of any factor that they have."""
        return sum(day.gps_m for day in self.days) / sum(day.read_m for day in self.days)

    @property
    def is_off(self) -> bool:
        """Whether it is too far from GPS to be sound. Sparse fixes may lean one way each day, by half their doubt."""
        gps_m = sum(day.gps_m for day in self.days)
        off_m = abs(sum(day.read_m for day in self.days) - gps_m)
        leaning_m = sum(day.gps_doubt_m for day in self.days) / 2
        by_chance_m = ERRORS * hypot(*(day.error_m for day in self.days))
        return gps_m >= STEADY_M and off_m > max(SOUND * gps_m, leaning_m, NEARLY_SOUND * gps_m + by_chance_m)

    def borne_out(self) -> list[Compared]:
        """The days on which a counter that is known to be sound differs from GPS only through chance."""
        if len(self.days) < STEADY_DAYS or self.is_off:
            return []
        scale = self.scale
        return [day for day in self.days if abs(day.read_m * scale - day.gps_m) <= 2 * ERRORS * day.error_m]


def falls(days: Iterable[Outline]) -> Iterator[Fall]:
    """Where one counter went back, within one of these days or from one to another. They are in order."""
    closing: Edge | None = None
    for day in days:
        summary = day.summary
        if not summary.has_odometer:
            continue
        if closing and not day.first.share.by_odometer and (fall := _fall(closing, summary.opening, 0)):
            yield fall
        if summary.flags & Flag.ODOMETER_JUMPED.value:
            read_m = summary.parts.odometer_mm / 1000 / day.rules.odometer_factor(day.last.time_ms)
            if fall := _fall(summary.opening, summary.closing, round(KEPT_SHARE * read_m)):
                yield fall._replace(is_within_a_day=True)
        closing = summary.closing


def compared(day: date, odometer: OdometerState) -> Compared | None:
    """What a day says of its counter's scale. None if that is too little, or if the counter stalled or was late."""
    followed = NO_TESTIMONY
    stood_mm = 0
    for run in odometer.runs:
        for kind, of_kind in run.legs.items():
            if kind is CATCHING_UP or (kind is STALLED and 2 * of_kind.read_mm < of_kind.gps.total_mm):
                stood_mm += abs(of_kind.gps.total_mm - of_kind.read_mm)
            elif kind in FOLLOWED:
                followed += of_kind
    gps = followed.gps
    if followed.read_mm < 1000 or gps.total_mm < 1000 * EVIDENCE_M or stood_mm > STALLED_SHARE * gps.total_mm:
        return None
    doubt_m = gps.doubt.above_m if followed.read_mm > gps.total_mm else gps.doubt.below_m
    return Compared(day, followed.read_mm // 1000, gps.total_mm // 1000, doubt_m)


def scales(days: Sequence[Compared]) -> list[Steady]:
    """The scales that a counter had on these days, in order.

    A day or two that are unlike those around them are left out. The last scale needs only one day, since nothing
    speaks against it yet.
    """
    runs = _alike(days)
    kept = [day for run in runs if len(run) >= STEADY_DAYS or run is runs[-1] for day in run]
    if len(kept) < len(days):
        runs = _alike(kept)
    lasts = [run[0].date - timedelta(days=1) for run in runs[1:]]
    return [Steady(run, last) for run, last in zip(runs, [*lasts, date.max], strict=False)]


def _alike(days: Sequence[Compared]) -> list[Sequence[Compared]]:
    """Cut the days into the runs that cost least: `CHANGE_COST` each, and their days' squared misfits to one scale."""
    ratios = [day.read_m / day.gps_m for day in days]
    weights = [(day.gps_m / day.error_m) ** 2 for day in days]
    least_costs = [0.0]  # for the first so many days
    last_starts = [0]
    for end in range(1, len(days) + 1):
        least_costs.append(inf)
        last_starts.append(0)
        weight = weighted = squared = 0.0
        for start in reversed(range(end)):
            weight += weights[start]
            weighted += weights[start] * ratios[start]
            squared += weights[start] * ratios[start] ** 2
            cost = least_costs[start] + CHANGE_COST + squared - weighted**2 / weight
            if cost < least_costs[end]:
                least_costs[end] = cost
                last_starts[end] = start

    runs = list[Sequence[Compared]]()
    end = len(days)
    while end:
        runs.insert(0, days[last_starts[end] : end])
        end = last_starts[end]
    return runs


def _fall(start: Edge, end: Edge, least_rise_m: int) -> Fall | None:
    if start.reading is None or end.reading is None or counters.are_different(start.device, end.device):
        return None
    before_m = round(start.reading.value_m * (start.unit or end.unit or 1))
    after_m = round(end.reading.value_m * (end.unit or start.unit or 1))
    if after_m >= before_m + least_rise_m - FALL_M:
        return None
    return Fall(start.reading.time_ms, end.reading.time_ms, before_m, after_m, is_within_a_day=False)
