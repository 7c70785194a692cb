"""What only a run of days shows of an odometer: that it went back, or that it is steadily off."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby
from math import sqrt
from typing import NamedTuple

from mileage.core.rules import EstimateRules
from mileage.distance import counters, verdicts
from mileage.distance.day_pieces import Outline
from mileage.distance.odometer_state import FOLLOWED, NO_TESTIMONY, OdometerState, Testimony
from mileage.distance.parts import Flag
from mileage.distance.summary import Edge

FALL_M = 5000
"""A smaller fall may be a flicker."""
KEPT_SHARE = 0.8
"""A counter went back during a day if its two ends show less than this share of what it was billed for."""
EVIDENCE_MM = 20_000_000
"""A day says something of the scale if GPS followed the counter this far."""
STEADY_MM = 50_000_000
LEANING = 0.02
"""A day leans to one side if the counter is off by more than this share."""
STEADY = 0.04
"""Days are off alike if most of their metres are within this share of their common scale."""
STEADY_DAYS = 3
"""So many days in a row show a scale, even if a later one is sound."""
SLACK_MM = 1_500_000
"""By how much a day's comparison may be off, only because a counter shows whole km."""


class Fall(NamedTuple):
    """The counter had one value at an instant, and at a later one had less than it should."""

    from_ms: int
    until_ms: int
    before_m: int
    after_m: int
    is_within_a_day: bool


class Compared(NamedTuple):
    date: date
    testimony: Testimony
    """Of all the road that both GPS and the counter followed."""

    @property
    def scale(self) -> float:
        """The metres by GPS for each metre read."""
        return self.testimony.gps.total_mm / self.testimony.read_mm


class SteadilyOff(NamedTuple):
    first: date
    last: date
    scale: float
    """What its rises should be multiplied by, on top of any factor that they have."""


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
    """What a day says of its counter's scale, or None if that is too little."""
    testimony = NO_TESTIMONY
    for run in odometer.runs:
        for kind, of_kind in run.legs.items():
            if kind in FOLLOWED:
                testimony += of_kind
    if testimony.read_mm <= 0 or testimony.gps.total_mm < EVIDENCE_MM:
        return None
    return Compared(day, testimony)


def steadily_off(days: Sequence[Compared], rules: EstimateRules) -> Iterator[SteadilyOff]:
    """The runs of these days in which the counter was off by one share, and too far to be sound.

    The last run needs only one day, since nothing speaks against it yet.
    """
    for side, leaning in groupby(days, _side):
        run = list(leaning)
        if not side or (len(run) < STEADY_DAYS and run[-1] is not days[-1]):
            continue
        together = Compared(run[0].date, sum((day.testimony for day in run), NO_TESTIMONY))
        followed_mm = together.testimony.gps.total_mm
        alike_mm = sum(day.testimony.gps.total_mm for day in run if abs(day.scale / together.scale - 1) <= STEADY)
        is_steady = followed_mm >= STEADY_MM and 3 * alike_mm >= 2 * followed_mm
        if is_steady and verdicts.is_off(together.testimony, SLACK_MM * sqrt(len(run)), rules):
            yield SteadilyOff(run[0].date, run[-1].date, together.scale)


def _side(day: Compared) -> int:
    if abs(day.scale - 1) <= LEANING:
        return 0
    return 1 if day.scale > 1 else -1


def _fall(start: Edge, end: Edge, least_rise_m: int) -> Fall | None:
    if start.reading is None or end.reading is None or counters.are_different(start.device, end.device):
        return None
    before_m = round(start.reading.value_m * (start.unit or end.unit or 1))
    after_m = round(end.reading.value_m * (end.unit or start.unit or 1))
    if after_m >= before_m + least_rise_m - FALL_M:
        return None
    return Fall(start.reading.time_ms, end.reading.time_ms, before_m, after_m, is_within_a_day=False)
