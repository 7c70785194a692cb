"""One vehicle's measured metres against time, for one source. Distance between instants is a subtraction."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import accumulate
from typing import NamedTuple

from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.gps_state import NO_FIX, STALE
from mileage.distance.placing import along_mm
from mileage.distance.replay import fold_stepwise

Cut = tuple[int | None, int | None]
"""The least and the most of a day's own metres that were driven by an instant. They differ inside a silence.

None stands for the silence before the day's first point, or after its last.
"""


class Place(NamedTuple):
    """Where an instant may lie, in metres from the start of the run. The two differ inside a silence."""

    least_m: int
    most_m: int


class MeasuredDay(NamedTuple):
    date: date
    start_ms: int
    end_ms: int
    distance_m: int
    opening_m: int
    closing_m: int
    """The two shares of the stretches to its neighbours, which `distance_m` includes."""
    cuts: Mapping[int, Cut]
    """By their instants."""


class RunOfDays:
    """Days laid end to end, so that each metre has a number. After days of 5 km and 3 km, the third starts at 8,000."""

    def __init__(self, days: Sequence[MeasuredDay]) -> None:
        """Takes the days that have a fix or a reading, in order, each with a cut for every instant to be asked for."""
        self.days = days
        self._ends_ms = [day.end_ms for day in days]
        self._starts_m = [0, *accumulate(day.distance_m for day in days)]
        self.total_m = self._starts_m[-1]

    def at(self, time_ms: int) -> Place:
        """How far the vehicle had got by an instant."""
        index = bisect_right(self._ends_ms, time_ms)
        if index == len(self.days) or time_ms < self.days[index].start_ms:
            return self._silence_before(index)
        least_m, most_m = self.days[index].cuts[time_ms]
        if least_m is None:
            return self._silence_before(index)
        if most_m is None:
            return self._silence_before(index + 1)
        return Place(self._inside(index, least_m), self._inside(index, most_m))

    def of_day(self, day: date) -> range:
        """The metres that are booked to a day. The range is empty if the day is not in the run."""
        index = bisect_left(self.days, day, key=lambda each: each.date)
        start_m = self._starts_m[index]
        if index < len(self.days) and self.days[index].date == day:
            return range(start_m, self._starts_m[index + 1])
        return range(start_m, start_m)

    def by_day(self, from_m: int, until_m: int) -> dict[date, int]:
        """How many of the metres between these two are booked to each day."""
        first = max(0, bisect_right(self._starts_m, from_m) - 1)
        after_last = min(bisect_left(self._starts_m, until_m), len(self.days))
        metres = {}
        for index in range(first, after_last):
            start_m = max(from_m, self._starts_m[index])
            end_m = min(until_m, self._starts_m[index + 1])
            metres[self.days[index].date] = end_m - start_m
        return metres

    def _silence_before(self, index: int) -> Place:
        """From the last point of the day before this one to the first point of this one."""
        closing_m = max(0, self.days[index - 1].closing_m) if index else 0
        opening_m = max(0, self.days[index].opening_m) if index < len(self.days) else 0
        return Place(self._starts_m[index] - closing_m, self._starts_m[index] + opening_m)

    def _inside(self, index: int, own_m: int) -> int:
        """Where the run stands once a day has driven this many of its own metres."""
        day = self.days[index]
        at_last_point_m = day.distance_m - max(0, day.closing_m)
        return self._starts_m[index] + max(0, min(day.opening_m + own_m, at_last_point_m))


def cuts(points: list[Point], own_mm: int, instants: Iterable[int], rules: EstimateRules) -> dict[int, Cut]:
    """Where each instant falls in a day of these points. `own_mm` is what the day was measured at, without shares."""
    replayed = fold_stepwise(points, rules)
    lengths_mm = along_mm(replayed, rules)
    scale = own_mm / lengths_mm[-1] / 1000 if points and lengths_mm[-1] else 0
    times_ms = []
    metres = []
    for point, step, length_mm in zip(replayed.points, replayed.steps, lengths_mm, strict=True):
        if step not in (NO_FIX, STALE) or point.odometer_m is not None:
            times_ms.append(point.time_ms)
            metres.append(round(length_mm * scale))
    return {time_ms: _cut(times_ms, metres, time_ms, rules) for time_ms in instants}


def _cut(times_ms: list[int], metres: list[int], time_ms: int, rules: EstimateRules) -> Cut:
    """The cut at an instant, given when each report that measured something came and how far the day had got."""
    after = bisect_right(times_ms, time_ms)
    if not after:
        return None, 0
    start_ms, start_m = times_ms[after - 1], metres[after - 1]
    if start_ms == time_ms:
        return start_m, start_m
    if after == len(times_ms):
        return start_m, None
    end_ms, end_m = times_ms[after], metres[after]
    if end_ms - start_ms > rules.max_gap_s * 1000:
        return start_m, end_m
    driven_m = start_m + (end_m - start_m) * (time_ms - start_ms) // (end_ms - start_ms)
    return driven_m, driven_m
