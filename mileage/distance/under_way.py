"""Finding the steps in which a vehicle was under way, though by their metres it stood. No metre is moved.

In a *jam*, metres are counted only now and then, whenever the vehicle has left a parking place's radius. But while a
parked receiver wanders to and fro, a vehicle in a jam gets further and further from where it began.

While a platform *repeats one frame*, the position stays exactly the same, and then leaps to where the vehicle has got.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.drives import SHORT_M, is_standing_pace
from mileage.distance.pieces import Position

ADVANCE_M = 12
"""A vehicle has advanced when it is this much further on than it has been."""
LEAST_ADVANCES = 3
LEAST_WAY_M = 100
"""A jam has this many advances in steps that seem to stand, and the last lies this far from where it began."""
COUNTED_SHARE = 1 / 3
"""At least this much of that way was counted as driven. Otherwise it was drift."""
PARKED_MS = 900_000
"""A vehicle that has not advanced for this long is in no jam."""
LEAP_M = 1000
LEAP_KMH = 130
"""A position has leapt if it is this far on, at a pace that no vehicle has as it sets off."""
LEAST_KMH = 8
"""A leap must leave this pace for all the time that the frame was repeated. Otherwise the vehicle was parked."""


class Report(Protocol):
    @property
    def time_ms(self) -> int: ...

    @property
    def metres(self) -> int:
        """How many had been driven by then."""

    @property
    def position(self) -> Position | None: ...


@dataclass
class _SlowSpell:
    """A time in which the vehicle neither drove off nor was parked."""

    first: Report
    origin: Position
    """The place that advances are measured from. It moves up now and then, so that the road may bend."""
    moved_ms: int
    """When the vehicle last advanced or drove."""
    to_origin_m: float = 0
    furthest_m: float = 0
    """The way from `first` to the origin, and the furthest that the vehicle has been beyond that."""
    driven_m: float = 0
    """Since the last step that seemed to stand."""
    advances_ms: list[int] = field(default_factory=list)
    has_got_somewhere: bool = False

    def follow(self, report: Report, place: Position, seems_to_stand: bool) -> None:
        """Take the step that ends at this report."""
        away_m = _apart_m(self.origin, place)
        if seems_to_stand:
            if away_m < self.furthest_m + ADVANCE_M:
                return
            self.advances_ms.append(report.time_ms)
            way_m = self.to_origin_m + away_m
            if way_m >= LEAST_WAY_M and report.metres - self.first.metres >= way_m * COUNTED_SHARE:
                self.has_got_somewhere = True
        self.moved_ms = report.time_ms
        self.furthest_m = max(self.furthest_m, away_m)
        if away_m >= SHORT_M:
            self.origin = place
            self.to_origin_m += away_m
            self.furthest_m = 0

    @property
    def is_jam(self) -> bool:
        return self.has_got_somewhere and len(self.advances_ms) >= LEAST_ADVANCES


def step_ends_ms(reports: Sequence[Report], max_gap_ms: float) -> set[int]:
    """When those steps end.

    A van that rolls on by 30 m every four minutes has one such step every four minutes, so it never stands for five.
    """
    placed = [(report, report.position) for report in reports if report.position]
    found = {time_ms for spell in _slow_spells(placed, max_gap_ms) if spell.is_jam for time_ms in spell.advances_ms}
    found.update(_repeats_ms(placed, max_gap_ms))
    return found


def _slow_spells(placed: list[tuple[Report, Position]], max_gap_ms: float) -> Iterator[_SlowSpell]:
    """Each begins with a step that seems to stand, and ends with a drive, a silence or a long stop."""
    spell = None
    for (before, from_place), (report, place) in pairwise(placed):
        step_ms = report.time_ms - before.time_ms
        is_silent = step_ms > max_gap_ms
        seems_to_stand = is_standing_pace(report.metres - before.metres, step_ms)
        if spell:
            spell.driven_m = 0 if seems_to_stand else spell.driven_m + _apart_m(from_place, place)
            if spell.driven_m >= SHORT_M or is_silent or before.time_ms - spell.moved_ms >= PARKED_MS:
                yield spell
                spell = None
        if spell is None and seems_to_stand and not is_silent:
            spell = _SlowSpell(before, from_place, moved_ms=before.time_ms)
        if spell and place != from_place:
            spell.follow(report, place, seems_to_stand)
    if spell:
        yield spell


def _repeats_ms(placed: list[tuple[Report, Position]], max_gap_ms: float) -> Iterator[int]:
    """The times of the reports that only repeat a frame from a drive."""
    first = 0  # of the reports that have the latest position
    for index, ((last, place), (report, next_place)) in enumerate(pairwise(placed)):
        if next_place == place and report.time_ms - last.time_ms <= max_gap_ms:
            continue
        if index > first:
            leap_m = _apart_m(place, next_place)
            has_leapt = leap_m >= LEAP_M and leap_m * 3600 > LEAP_KMH * (report.time_ms - last.time_ms)
            pace_kmh = leap_m * 3600 / (report.time_ms - placed[first][0].time_ms)
            if has_leapt and LEAST_KMH <= pace_kmh <= LEAP_KMH:
                yield from (repeat.time_ms for repeat, _ in placed[first + 1 : index + 1])
        first = index + 1


def _apart_m(place: Position, other: Position) -> float:
    return chord_m(Point(0, *place), Point(0, *other))
