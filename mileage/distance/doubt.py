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


class Margin(NamedTuple):
    """The range around a figure for a period, in whole metres. These are the columns of a day's row."""

    below_m: int = 0
    above_m: int = 0
    """How much less, and how much more, may have been driven."""
    lasting_below_m: int = 0
    lasting_above_m: int = 0
    """The lasting doubts among those."""
    earlier_m: int = 0
    """Of a silence across the period's start: metres that are in the figure, and may have been driven before it."""
    later_m: int = 0
    """Of a silence across the period's end: metres that a later figure has, and may have been driven in this period."""

    @classmethod
    def of(cls, doubt: Doubt, distance_m: int, earlier_m: int = 0, later_m: int = 0) -> "Margin":
        """The margin that a doubt gives a distance. It never reaches below zero."""
        below_m = max(0, min(doubt.below_m, distance_m))
        return cls(
            below_m=below_m,
            above_m=doubt.above_m,
            lasting_below_m=min(_metres(doubt.below_mm), below_m),
            lasting_above_m=_metres(doubt.above_mm),
            earlier_m=max(0, min(earlier_m, distance_m - below_m)),
            later_m=later_m,
        )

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
        return distance_m - self.below_m - self.earlier_m

    def high_m(self, distance_m: int) -> int:
        return distance_m + self.above_m + self.later_m

    def grade(self, distance_m: int) -> str:
        """One of `GRADES`, by how far the range reaches from the figure."""
        reach_m = max(self.below_m + self.earlier_m, self.above_m + self.later_m)
        if reach_m <= GOOD_M or 100 * reach_m <= GOOD_PERCENT * distance_m:
            return "GOOD"
        if reach_m <= FAIR_M or 100 * reach_m <= FAIR_PERCENT * distance_m:
            return "FAIR"
        return "POOR"


def _metres(length_mm: int) -> int:
    return max(0, length_mm + 500) // 1000


def _combined_m(lasting_mm: int, chance_m2: int) -> int:
    return isqrt(_metres(lasting_mm) ** 2 + max(0, chance_m2))
