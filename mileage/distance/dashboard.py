"""Dashboard readings against the timeline: checking one, and booking the difference of one that settles."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from mileage.distance.timeline import Place, Timeline, shared

TOLERANCE_M, TOLERANCE_SHARE = 1000, 0.02
"""A reading agrees within the larger of these. A dashboard shows whole km."""
SPREAD_SHARE = 0.1
"""Up to this much more than was measured is an error of measuring. Beyond it, there was driving that nobody saw."""


class Dashboard(NamedTuple):
    time_ms: int
    value_m: int
    restarts: bool = False


class Adjustment(NamedTuple):
    date: date
    end_ms: int
    metres: int


class Check(NamedTuple):
    """One reading against the one before."""

    rise_m: int
    missing_m: int
    """How much more the dashboard rose than we count."""
    counted: Mapping[date, int]
    """What we count between the two, by the day that it is booked to."""

    @property
    def agrees(self) -> bool:
        return abs(self.missing_m) <= max(TOLERANCE_M, self.rise_m * TOLERANCE_SHARE)


def checks(
    timeline: Timeline, readings: Sequence[Dashboard], adjustments: Sequence[Adjustment]
) -> Iterator[tuple[Place, Check | None]]:
    """For each reading in time order. One inside a silence pins how much of that silence came before it."""
    before, start = None, Place(0, 0)
    for reading in readings:
        place, check = timeline.at(reading.time_ms), None
        if before and not reading.restarts and (rise_m := reading.value_m - before.value_m) >= 0:
            adjusted = [each for each in adjustments if before.time_ms < each.end_ms <= reading.time_ms]
            due_m = rise_m - sum(each.metres for each in adjusted)
            measured_m = _within(due_m, max(0, place.least_m - start.most_m), place.most_m - start.least_m)
            place = Place(*(_within(metres + measured_m, *place) for metres in start))
            counted = timeline.by_day(place.least_m - measured_m, place.least_m)
            for each in adjusted:
                counted[each.date] = counted.get(each.date, 0) + each.metres
            check = Check(rise_m, due_m - measured_m, counted)
        yield place, check
        before, start = reading, place


def settlement(check: Check, own_date: date) -> dict[date, int]:
    """The metres to book to each day. They are spread over the driving, unless much is missing."""
    driven = {day: metres for day, metres in sorted(check.counted.items()) if metres > 0}
    if not driven or check.missing_m > sum(driven.values()) * SPREAD_SHARE:
        amounts = {own_date: check.missing_m}
    else:
        amounts = dict(zip(driven, shared(check.missing_m, list(driven.values())), strict=True))
    return {day: metres for day, metres in amounts.items() if metres}


def _within(metres: int, least_m: int, most_m: int) -> int:
    return max(least_m, min(metres, most_m))
