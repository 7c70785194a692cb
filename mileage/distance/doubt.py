"""How far off a distance may be, and how such doubts add up. A range holds the true distance 19 times in 20.

A *lasting* doubt has a cause that errs the same way each time, such as an odometer that reads high. Lasting doubts add
up. *Chance* doubts partly cancel, so it is their squares that add up. Four days that may each be 3 km off are 12 km off
if the cause lasts, and 6 km off by chance. The two kinds are combined in the same way: 3 km and 4 km make 5.
"""

from math import isqrt
from typing import NamedTuple

from msgspec import Struct

GOOD_PERCENT, GOOD_M = 2, 500
FAIR_PERCENT, FAIR_M = 10, 2000
"""A figure has the grade if all of its range is within this much of it, by either measure."""
GRADES = ("GOOD", "FAIR", "POOR")


class Doubt(Struct, frozen=True, array_like=True, gc=False):
    """How much less, and how much more, may have been driven. Those of two stretches add up field by field."""

    below_mm: int = 0
    above_mm: int = 0
    """The lasting doubts."""
    below_m2: int = 0
    above_m2: int = 0
    """The squares of the chance doubts."""

    def __add__(self, other: "Doubt") -> "Doubt":
        return Doubt(
            self.below_mm + other.below_mm,
            self.above_mm + other.above_mm,
            self.below_m2 + other.below_m2,
            self.above_m2 + other.above_m2,
        )

    def __sub__(self, other: "Doubt") -> "Doubt":
        return Doubt(
            self.below_mm - other.below_mm,
            self.above_mm - other.above_mm,
            self.below_m2 - other.below_m2,
            self.above_m2 - other.above_m2,
        )

    def share(self, part: int, whole: int) -> "Doubt":
        """Its share by `part` of `whole`, rounded down. With no whole, that is all of it."""
        if part == whole or not whole:
            return self
        return Doubt(
            self.below_mm * part // whole,
            self.above_mm * part // whole,
            self.below_m2 * part // whole,
            self.above_m2 * part // whole,
        )

    @property
    def below_m(self) -> int:
        """All that may have been driven less, with both kinds combined."""
        return _combined_m(self.below_mm, self.below_m2)

    @property
    def above_m(self) -> int:
        return _combined_m(self.above_mm, self.above_m2)

    @property
    def reach_m(self) -> int:
        """The larger of its two sides."""
        return max(self.below_m, self.above_m)


NO_DOUBT = Doubt()


def by_chance(below_m: float, above_m: float) -> Doubt:
    return Doubt(below_m2=round(below_m * below_m), above_m2=round(above_m * above_m))


def towards(other_mm: int) -> Doubt:
    """The lasting doubt that reaches to another figure, which is `other_mm` more. It may be negative."""
    return Doubt(below_mm=max(0, -other_mm), above_mm=max(0, other_mm))


class Slack(NamedTuple):
    """How many metres less, and how many more, may have been driven in a period, though the whole is right."""

    less_m: int = 0
    more_m: int = 0

    def plus(self, other: "Slack") -> "Slack":
        return Slack(self.less_m + other.less_m, self.more_m + other.more_m)

    @property
    def as_doubt(self) -> Doubt:
        """As a lasting doubt. That is for a figure which is never added to the one on the other side of the cut."""
        return Doubt(below_mm=1000 * self.less_m, above_mm=1000 * self.more_m)


NO_SLACK = Slack()


class Margin(NamedTuple):
    """The range around a figure for a period, in whole metres. These are the columns of a day's row."""

    below_m: int = 0
    above_m: int = 0
    """How much less, and how much more, may have been driven."""
    lasting_below_m: int = 0
    lasting_above_m: int = 0
    """The lasting doubts among those."""
    start_less_m: int = 0
    start_more_m: int = 0
    """If a silence lies across the period's start: how much less or more of it may have been driven after that."""
    end_less_m: int = 0
    end_more_m: int = 0
    """The same for what may have been driven before the period's end."""

    @classmethod
    def of(cls, doubt: Doubt, distance_m: int, at_start: Slack = NO_SLACK, at_end: Slack = NO_SLACK) -> "Margin":
        """The margin that a doubt about how far, and the slack at a period's two ends, give its distance."""
        below_m = max(0, min(doubt.below_m, distance_m))
        return cls(
            below_m=below_m,
            above_m=doubt.above_m,
            lasting_below_m=min(_metres(doubt.below_mm), below_m),
            lasting_above_m=_metres(doubt.above_mm),
            start_less_m=at_start.less_m,
            start_more_m=at_start.more_m,
            end_less_m=at_end.less_m,
            end_more_m=at_end.more_m,
        )

    @property
    def at_start(self) -> Slack:
        return Slack(self.start_less_m, self.start_more_m)

    @property
    def at_end(self) -> Slack:
        return Slack(self.end_less_m, self.end_more_m)

    @property
    def doubt(self) -> Doubt:
        """Its doubt about how far the vehicle went, for adding to others. When it went is no part of that."""
        return Doubt(
            below_mm=1000 * self.lasting_below_m,
            above_mm=1000 * self.lasting_above_m,
            below_m2=self.below_m**2 - self.lasting_below_m**2,
            above_m2=self.above_m**2 - self.lasting_above_m**2,
        )

    def low_m(self, distance_m: int) -> int:
        return max(min(0, distance_m), distance_m - self.below_m - self.start_less_m - self.end_less_m)

    def high_m(self, distance_m: int) -> int:
        return distance_m + self.above_m + self.start_more_m + self.end_more_m

    def grade(self, distance_m: int) -> str:
        """One of `GRADES`, by how far the range reaches from the figure."""
        reach_m = max(distance_m - self.low_m(distance_m), self.high_m(distance_m) - distance_m)
        if reach_m <= GOOD_M or 100 * reach_m <= GOOD_PERCENT * distance_m:
            return "GOOD"
        if reach_m <= FAIR_M or 100 * reach_m <= FAIR_PERCENT * distance_m:
            return "FAIR"
        return "POOR"


def _metres(length_mm: int) -> int:
    return max(0, length_mm + 500) // 1000


def _combined_m(lasting_mm: int, chance_m2: int) -> int:
    return isqrt(_metres(lasting_mm) ** 2 + max(0, chance_m2))
