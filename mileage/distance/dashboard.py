"""Dashboard readings against the timeline: checking one, and booking the difference of one that settles."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from mileage.distance.run_of_days import Place, RunOfDays, shared

TOLERANCE_M, TOLERANCE_SHARE = 1000, 0.02
"""A reading agrees within the larger of these. A dashboard shows whole km."""
SPREAD_SHARE = 0.1
"""Up to this much more than was measured is an error of measuring. Beyond it, there was driving that nobody saw."""
MAX_KMH = 200


class Dashboard(NamedTuple):
    time_ms: int
    value_m: int
    restarts: bool = False
    settles: bool = False
    entry: int = 0
    """Higher for one that was entered later."""


class Adjustment(NamedTuple):
    """All of one day's."""

    date: date
    start_ms: int
    end_ms: int
    metres: int


class Check(NamedTuple):
    """One reading against the one before."""

    rise_m: int
    missing_m: int
    """How much more the dashboard rose than we count."""
    counted: Mapping[date, int]
    """What we count between the two, by the day that it is booked to."""
    since_ms: int = 0
    measured_m: int = 0
    """How far apart the two lie on the timeline."""

    @property
    def agrees(self) -> bool:
        return abs(self.missing_m) <= max(TOLERANCE_M, self.rise_m * TOLERANCE_SHARE)


def is_possible(rise_m: int, elapsed_ms: int) -> bool:
    return 0 <= rise_m <= TOLERANCE_M + MAX_KMH * elapsed_ms / 3600


def checks(
    timeline: RunOfDays, readings: Sequence[Dashboard], adjustments: Sequence[Adjustment]
) -> list[tuple[Place, Check | None]]:
    """For each reading in time order. One that settles takes no notice of a mere check that was entered after it."""
    billing = _billing(readings)
    settled = dict(zip(billing, _chained(timeline, billing, adjustments), strict=True))
    every = zip(readings, _chained(timeline, readings, adjustments), strict=True)
    return [settled[reading] if reading.settles else found for reading, found in every]


def settled_periods(readings: Sequence[Dashboard]) -> list[tuple[Dashboard, Dashboard]]:
    """Each reading that settles, after the one that it settles from."""
    return [
        (before, reading)
        for before, reading in pairwise(_billing(readings))
        if reading.settles and is_possible(reading.value_m - before.value_m, reading.time_ms - before.time_ms)
    ]


def pinned(found: Mapping[int, tuple[Place, Check | None]], settling: Collection[int]) -> dict[int, int]:
    """Of the readings, by their instants, those that the others leave only one place on the timeline."""
    places = {time_ms: place.least_m for time_ms, (place, _) in found.items() if place.least_m == place.most_m}
    for time_ms in sorted(found, key=lambda time_ms: (time_ms not in settling, -time_ms)) * 2:
        if (check := found[time_ms][1]) and time_ms in places:
            places.setdefault(check.since_ms, _within(places[time_ms] - check.measured_m, *found[check.since_ms][0]))
    return places


def _billing(readings: Sequence[Dashboard]) -> list[Dashboard]:
    """Those that settle, and the one that each settles from."""
    kept: list[Dashboard] = []
    for reading in reversed(readings):
        if reading.settles or (kept and kept[-1].settles and (reading.restarts or reading.entry < kept[-1].entry)):
            kept.append(reading)
    return kept[::-1]


def _chained(
    timeline: RunOfDays, readings: Sequence[Dashboard], adjustments: Sequence[Adjustment]
) -> Iterator[tuple[Place, Check | None]]:
    """A reading inside a silence pins how much of that silence came before it."""
    before, start, waiting = None, Place(0, 0), deque(sorted(adjustments))
    for reading in readings:
        place, check, adjusted = timeline.at(reading.time_ms), None, dict[date, int]()
        while waiting and _is_before(waiting[0], reading, place, timeline):
            day, *_, metres = waiting.popleft()
            adjusted[day] = max(metres, -len(timeline.of_day(day)))
        if (
            before
            and not reading.restarts
            and is_possible(rise_m := reading.value_m - before.value_m, reading.time_ms - before.time_ms)
        ):
            due_m = rise_m - sum(adjusted.values())
            measured_m = _within(due_m, max(0, place.least_m - start.most_m), place.most_m - start.least_m)
            place = Place(*(_within(metres + measured_m, *place) for metres in start))
            counted = timeline.by_day(place.least_m - measured_m, place.least_m)
            counted |= {day: counted.get(day, 0) + metres for day, metres in adjusted.items()}
            check = Check(rise_m, due_m - measured_m, counted, before.time_ms, measured_m)
        yield place, check
        before, start = reading, place


def _is_before(adjustment: Adjustment, reading: Dashboard, place: Place, timeline: RunOfDays) -> bool:
    """On the reading's own day, an adjustment goes with the larger half of the driving."""
    if not adjustment.start_ms < reading.time_ms < adjustment.end_ms:
        return adjustment.end_ms <= reading.time_ms
    driven = timeline.of_day(adjustment.date)
    return not driven or 2 * place.most_m >= driven.start + driven.stop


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
