"""One vehicle's measured metres against time, for one source. Distance between instants is a subtraction."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import accumulate, pairwise
from typing import NamedTuple

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.gps_state import DRIVEN, NO_FIX, STALE, STILL, Step
from mileage.distance.odometer_state import MeasuredLeg
from mileage.distance.stretches import Replayed, fold_stepwise

LEAVING_M = 100
"""A fix that is this far from the one before has left its stop."""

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
    lengths_mm = along_mm(points, replayed)
    scale = own_mm / lengths_mm[-1] / 1000 if points and lengths_mm[-1] else 0
    times_ms = []
    metres = []
    for point, step, length_mm in zip(points, replayed.steps, lengths_mm, strict=True):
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


def along_mm(points: list[Point], replayed: Replayed) -> list[int]:
    """The day's distance up to each point. It never falls: what a later point takes back comes off those before it."""
    steps_mm = [after.total_mm - before.total_mm for before, after in pairwise(replayed.totals)]
    _share_with_held(points, replayed.steps, steps_mm)
    guesses_mm = [after.guessed_mm - before.guessed_mm for before, after in pairwise(replayed.totals)]
    for leg, indexes in odometer_legs(replayed):
        steps_mm[indexes] = _by_odometer(leg, points[indexes], steps_mm[indexes], guesses_mm[indexes])
    running_mm = list(accumulate(steps_mm))
    least_from_the_end_mm = accumulate(reversed(running_mm), min)
    lengths_mm = [max(0, length_mm) for length_mm in least_from_the_end_mm]
    lengths_mm.reverse()
    return lengths_mm


def odometer_legs(replayed: Replayed) -> Iterator[tuple[MeasuredLeg, slice]]:
    """Each leg that the odometer measured, with the indexes of the points at which its steps end."""
    if not replayed.summary.has_odometer:
        return
    for leg in replayed.legs:
        start, end = leg.start.gps.points, leg.end.gps.points
        if leg.odometer_mm is not None and end > start:
            yield leg, slice(start, end)


def _share_with_held(points: list[Point], steps: list[Step], steps_mm: list[int]) -> None:
    """With no speeds, a fix that leaves a stop counts only once the next confirms it. It then gets its own part."""
    for index in range(1, len(steps) - 1):
        may_have_been_held = steps[index] is STILL and steps[index + 1] is DRIVEN
        if may_have_been_held and steps[index - 1] in (STILL, DRIVEN):
            before, held, after = points[index - 1 : index + 2]
            first_m = chord_m(before, held)
            if first_m > LEAVING_M:
                own_mm = round(steps_mm[index + 1] * first_m / (first_m + chord_m(held, after)))
                steps_mm[index] += own_mm
                steps_mm[index + 1] -= own_mm


def _by_odometer(leg: MeasuredLeg, points: list[Point], by_gps_mm: list[int], guesses_mm: list[int]) -> list[int]:
    """Each step's part of a leg. The leg is shared among the counter's rises, and each rise among its steps by GPS."""
    counters_m = [leg.start.value_m]
    steps_done = [0]
    for count, point in enumerate(points[:-1], 1):
        reading_m = point.odometer_m or 0
        if counters_m[-1] < reading_m <= leg.end.value_m:
            counters_m.append(reading_m)
            steps_done.append(count)
    counters_m.append(leg.end.value_m)
    steps_done.append(len(points))
    rises_m = [after - before for before, after in pairwise(counters_m)]
    rises_mm = shared(leg.odometer_mm or 0, rises_m)
    steps_mm = []
    for rise_mm, (start, end) in zip(rises_mm, pairwise(steps_done), strict=True):
        steps_mm += _of_rise(rise_mm, by_gps_mm[start:end], guesses_mm[start:end])
    return steps_mm


def _of_rise(rise_mm: int, by_gps_mm: list[int], guesses_mm: list[int]) -> list[int]:
    """Each step's part of one rise of the counter.

    What the counter shows beyond GPS was driven in a gap, if there is one, and not on the road that GPS saw.
    """
    steps_mm = [max(0, step_mm) for step_mm in by_gps_mm]
    beyond_mm = rise_mm - sum(steps_mm)
    if beyond_mm <= 0 or max(guesses_mm) <= 0:
        return shared(rise_mm, steps_mm)
    extras_mm = shared(beyond_mm, [max(0, guess_mm) for guess_mm in guesses_mm])
    return [step_mm + extra_mm for step_mm, extra_mm in zip(steps_mm, extras_mm, strict=True)]


def shared(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to the weights, which add up to `amount`: 10 by (1, 1, 1) gives 3, 3 and 4.

    With no weight, the last takes all.
    """
    total = sum(weights)
    if len(weights) == 1 or not total:
        return [0] * (len(weights) - 1) + [amount]
    running = [0] + [amount * weight // total for weight in accumulate(weights)]
    return [after - before for before, after in pairwise(running)]
