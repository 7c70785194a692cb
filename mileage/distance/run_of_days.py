"""One vehicle's measured metres against time, for one source. Distance between instants is a subtraction."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import accumulate, pairwise
from typing import NamedTuple

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.gps_state import DRIVEN, STILL, Step
from mileage.distance.odometer_state import MeasuredLeg
from mileage.distance.stretches import Replayed, fold_stepwise

LEAVING_M = 100

Cut = tuple[int | None, int | None]
"""The least and the most of a day's own metres that were driven by an instant. They differ inside a silence.

None stands for the silence before the day's first point, or after its last.
"""


class Place(NamedTuple):
    """Where on the timeline an instant may lie."""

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


class RunOfDays:
    def __init__(self, days: Sequence[MeasuredDay]) -> None:
        """The days that have a fix or a reading, in order, each with a cut for every instant that will be asked."""
        self.days, self._ends_ms = days, [day.end_ms for day in days]
        self._starts_m = [0, *accumulate(day.distance_m for day in days)]
        self.total_m = self._starts_m[-1]

    def at(self, time_ms: int) -> Place:
        index = bisect_right(self._ends_ms, time_ms)
        if index == len(self.days) or time_ms < self.days[index].start_ms:
            return self._between_days(index)
        least_m, most_m = self.days[index].cuts[time_ms]
        if least_m is None:
            return self._between_days(index)
        if most_m is None:
            return self._between_days(index + 1)
        return Place(self._inside(index, least_m), self._inside(index, most_m))

    def of_day(self, day: date) -> range:
        """The part of the timeline that is booked to it."""
        index = bisect_left(self.days, day, key=lambda each: each.date)
        has_day = index < len(self.days) and self.days[index].date == day
        return range(self._starts_m[index], self._starts_m[index + has_day])

    def by_day(self, from_m: int, until_m: int) -> dict[date, int]:
        """How much of this part of the timeline is booked to each day."""
        first, last = max(0, bisect_right(self._starts_m, from_m) - 1), bisect_left(self._starts_m, until_m)
        return {
            self.days[index].date: min(until_m, self._starts_m[index + 1]) - max(from_m, self._starts_m[index])
            for index in range(first, min(last, len(self.days)))
        }

    def _between_days(self, later: int) -> Place:
        closing_m = max(0, self.days[later - 1].closing_m) if later else 0
        opening_m = max(0, self.days[later].opening_m) if later < len(self.days) else 0
        return Place(self._starts_m[later] - closing_m, self._starts_m[later] + opening_m)

    def _inside(self, index: int, own_m: int) -> int:
        day = self.days[index]
        return self._starts_m[index] + max(0, min(day.opening_m + own_m, day.distance_m - max(0, day.closing_m)))


def cuts(points: list[Point], own_mm: int, instants: Iterable[int], rules: EstimateRules) -> dict[int, Cut]:
    """Where each instant falls in a day of these points. `own_mm` is what the day was measured at, without shares."""
    replayed = fold_stepwise(points, rules)
    lengths_mm = along_mm(points, replayed)
    scale = own_mm / lengths_mm[-1] / 1000 if points and lengths_mm[-1] else 0
    knots = [
        (point.time_ms, round(length_mm * scale))
        for point, step, length_mm in zip(points, replayed.steps, lengths_mm, strict=True)
        if step not in (Step.NO_FIX, Step.STALE) or point.odometer_m is not None
    ]
    return {time_ms: _cut(knots, time_ms, rules) for time_ms in instants}


def _cut(knots: list[tuple[int, int]], time_ms: int, rules: EstimateRules) -> Cut:
    after = bisect_right(knots, time_ms, key=lambda knot: knot[0])
    if not after:
        return None, 0
    start_ms, start_m = knots[after - 1]
    if start_ms == time_ms:
        return start_m, start_m
    if after == len(knots):
        return start_m, None
    end_ms, end_m = knots[after]
    if end_ms - start_ms > rules.max_gap_s * 1000:
        return start_m, end_m
    metres = start_m + (end_m - start_m) * (time_ms - start_ms) // (end_ms - start_ms)
    return metres, metres


def along_mm(points: list[Point], replayed: Replayed) -> list[int]:
    """The day's distance up to each point. What a later point takes back comes off the points before it."""
    steps_mm = [after.total_mm - before.total_mm for before, after in pairwise(replayed.totals)]
    _share_with_held(points, replayed.steps, steps_mm)
    guesses_mm = [after.guessed_mm - before.guessed_mm for before, after in pairwise(replayed.totals)]
    for leg in replayed.legs if replayed.summary.has_odometer else ():
        if leg.odometer_mm is not None and (end := leg.end.gps.points) > (start := leg.start.gps.points):
            steps_mm[start:end] = _by_odometer(leg, points[start:end], steps_mm[start:end], guesses_mm[start:end])
    backward = accumulate(reversed(list(accumulate(steps_mm))), min)
    return [max(0, length_mm) for length_mm in backward][::-1]


def _share_with_held(points: list[Point], steps: list[Step], steps_mm: list[int]) -> None:
    """With no speeds, a fix that leaves a stop counts only once the next confirms it. It then gets its own part."""
    for index in range(1, len(steps) - 1):
        if steps[index] is STILL and steps[index + 1] is DRIVEN and steps[index - 1] in (STILL, DRIVEN):
            before, held, after = points[index - 1 : index + 2]
            if (first_m := chord_m(before, held)) > LEAVING_M:
                own_mm = round(steps_mm[index + 1] * first_m / (first_m + chord_m(held, after)))
                steps_mm[index] += own_mm
                steps_mm[index + 1] -= own_mm


def _by_odometer(leg: MeasuredLeg, points: list[Point], by_gps_mm: list[int], guesses_mm: list[int]) -> list[int]:
    """A leg is shared among the counter's rises, and each rise among its points by GPS."""
    counters_m, ends = [leg.start.value_m], [0]
    for index, point in enumerate(points[:-1], 1):
        if counters_m[-1] < (point.odometer_m or 0) <= leg.end.value_m:
            counters_m.append(point.odometer_m or 0)
            ends.append(index)
    rises_m = [after - before for before, after in pairwise([*counters_m, leg.end.value_m])]
    return [
        length_mm
        for rise_mm, (start, end) in zip(
            shared(leg.odometer_mm or 0, rises_m), pairwise([*ends, len(points)]), strict=True
        )
        for length_mm in _of_rise(rise_mm, by_gps_mm[start:end], guesses_mm[start:end])
    ]


def _of_rise(rise_mm: int, by_gps_mm: list[int], guesses_mm: list[int]) -> list[int]:
    """What the counter shows beyond GPS was driven in a gap, if there is one, and not on the road that GPS saw."""
    steps_mm = [max(0, step_mm) for step_mm in by_gps_mm]
    if (beyond_mm := rise_mm - sum(steps_mm)) <= 0 or max(guesses_mm) <= 0:
        return shared(rise_mm, steps_mm)
    return list(map(int.__add__, steps_mm, shared(beyond_mm, [max(0, guess_mm) for guess_mm in guesses_mm])))


def shared(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to the weights, which add up to `amount`. With no weight, the last takes all."""
    if len(weights) == 1 or not (total := sum(weights)):
        return [*[0] * (len(weights) - 1), amount]
    sums = [0] + [amount * weight // total for weight in accumulate(weights)]
    return [after - before for before, after in pairwise(sums)]
