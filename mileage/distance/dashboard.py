"""Dashboard readings against the timeline: checking one, and booking the difference of one that settles.

A dashboard reading is what a person read off the vehicle and entered. Every reading is checked against the one before.
One that *settles* is also believed: the days since the reading before are adjusted until they agree with it.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from mileage.distance.run_of_days import Place, RunOfDays
from mileage.distance.shares import shared

TOLERANCE_M, TOLERANCE_SHARE = 1000, 0.02
"""A reading agrees within the larger of these. A dashboard shows whole km."""
SPREAD_SHARE = 0.1
"""Up to this much more than was measured is an error of measuring. Beyond it, there was driving that nobody saw."""
MAX_KMH = 200


class Dashboard(NamedTuple):
    time_ms: int
    value_m: int
    restarts: bool = False
    """It begins a new count, so it is not checked against the reading before."""
    settles: bool = False
    entry: int = 0
    """Higher for one that was entered later."""


class Adjustment(NamedTuple):
    """All that was adjusted by hand on one day, with the day's two midnights."""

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
    """The time of the reading before."""
    measured_m: int = 0
    """How far apart the two lie on the timeline."""

    @property
    def agrees(self) -> bool:
        return abs(self.missing_m) <= max(TOLERANCE_M, self.rise_m * TOLERANCE_SHARE)


def is_possible(rise_m: int, elapsed_ms: int) -> bool:
    """Whether a dashboard can rise by this much in this time."""
    return 0 <= rise_m <= TOLERANCE_M + MAX_KMH * elapsed_ms / 3600


def checks(
    timeline: RunOfDays, readings: Sequence[Dashboard], adjustments: Sequence[Adjustment]
) -> list[tuple[Place, Check | None]]:
    """For each reading, given in time order: its place on the timeline, and its check against the one before.

    There is no check for the first, for one that restarts, or for one whose rise is impossible. A reading that
    settles takes no notice of a mere check that was entered after it.
    """
    billing = _billing(readings)
    among_billing = dict(zip(billing, _chained(timeline, billing, adjustments), strict=True))
    found = []
    for reading, among_all in zip(readings, _chained(timeline, readings, adjustments), strict=True):
        found.append(among_billing[reading] if reading.settles else among_all)
    return found


def settled_periods(readings: Sequence[Dashboard]) -> list[tuple[Dashboard, Dashboard]]:
    """A pair for each reading that settles: the one that it settles from, and itself."""
    pairs = pairwise(_billing(readings))
    return [(before, reading) for before, reading in pairs if reading.settles and _can_follow(before, reading)]


def pinned(found: Mapping[int, tuple[Place, Check | None]], settling: Collection[int]) -> dict[int, int]:
    """The metre at which each reading lies, if the others leave it only one place on the timeline.

    `found` is what `checks` gave, `settling` names those that settle, and all three go by the readings' instants.
    """
    places_m = {time_ms: place.least_m for time_ms, (place, _) in found.items() if place.least_m == place.most_m}
    # A pinned reading pins the one before it. Those that settle go first, and each kind from the latest back.
    in_order = sorted(found, key=lambda time_ms: (time_ms not in settling, -time_ms))
    for _round in range(2):  # again, for those that settle and were pinned only by a mere check
        for time_ms in in_order:
            _, check = found[time_ms]
            if check and time_ms in places_m:
                place_before, _ = found[check.since_ms]
                places_m.setdefault(check.since_ms, _within(places_m[time_ms] - check.measured_m, *place_before))
    return places_m


def _can_follow(before: Dashboard, reading: Dashboard) -> bool:
    return is_possible(reading.value_m - before.value_m, reading.time_ms - before.time_ms)


def _billing(readings: Sequence[Dashboard]) -> list[Dashboard]:
    """Those that settle, and the one that each settles from: the last before it that restarts or was entered first."""
    kept: list[Dashboard] = []
    for reading in reversed(readings):
        later = kept[-1] if kept else None
        is_settled_from = later is not None and later.settles and (reading.restarts or reading.entry < later.entry)
        if reading.settles or is_settled_from:
            kept.append(reading)
    kept.reverse()
    return kept


def _chained(
    timeline: RunOfDays, readings: Sequence[Dashboard], adjustments: Sequence[Adjustment]
) -> Iterator[tuple[Place, Check | None]]:
    """Check each reading against the one before it in this sequence."""
    waiting = deque(sorted(adjustments))
    before = None
    place_before = Place(0, 0)
    for reading in readings:
        place = timeline.at(reading.time_ms)
        adjusted: dict[date, int] = {}
        while waiting and _is_before(waiting[0], reading, place, timeline):
            adjustment = waiting.popleft()
            day_m = len(timeline.of_day(adjustment.date))
            adjusted[adjustment.date] = max(adjustment.metres, -day_m)  # no more comes off than the day has
        check = None
        if before and not reading.restarts and _can_follow(before, reading):
            rise_m = reading.value_m - before.value_m
            due_m = rise_m - sum(adjusted.values())
            measured_m, place = _closest_fit(due_m, place_before, place)
            counted = timeline.by_day(place.least_m - measured_m, place.least_m)
            for day, metres in adjusted.items():
                counted[day] = counted.get(day, 0) + metres
            check = Check(rise_m, due_m - measured_m, counted, before.time_ms, measured_m)
        yield place, check
        before, place_before = reading, place


def _closest_fit(due_m: int, start: Place, end: Place) -> tuple[int, Place]:
    """The distance from one place to another that comes closest to `due_m`, and where that leaves the second.

    So a reading inside a silence pins how much of that silence came before it.
    """
    shortest_m = max(0, end.least_m - start.most_m)
    longest_m = end.most_m - start.least_m
    measured_m = _within(due_m, shortest_m, longest_m)
    return measured_m, Place(_within(start.least_m + measured_m, *end), _within(start.most_m + measured_m, *end))


def _is_before(adjustment: Adjustment, reading: Dashboard, place: Place, timeline: RunOfDays) -> bool:
    """Whether an adjustment counts before a reading. On its day, it goes with the larger half of the driving."""
    if not adjustment.start_ms < reading.time_ms < adjustment.end_ms:
        return adjustment.end_ms <= reading.time_ms
    driven = timeline.of_day(adjustment.date)
    return not driven or 2 * place.most_m >= driven.start + driven.stop


def settlement(check: Check, own_date: date) -> dict[date, int]:
    """The metres to book to each day so that a reading agrees. They add up to what is missing.

    They are spread over the days in proportion to their driving. If much is missing, the reading's own day gets it all.
    """
    driven = {day: metres for day, metres in sorted(check.counted.items()) if metres > 0}
    if not driven or check.missing_m > sum(driven.values()) * SPREAD_SHARE:
        amounts = {own_date: check.missing_m}
    else:
        amounts = dict(zip(driven, shared(check.missing_m, list(driven.values())), strict=True))
    return {day: metres for day, metres in amounts.items() if metres}


def _within(metres: int, least_m: int, most_m: int) -> int:
    return max(least_m, min(metres, most_m))
