"""What GPS has measured so far, as the odometer and the neighbouring days need to know it."""

from msgspec import Struct, structs

from mileage.core.point import Point
from mileage.distance.doubt import Doubt

NOISE_PER_MILLE, CORNERS_PER_MILLE = 10, 14
"""Even close fixes may be off all day: too long by their noise, and too short by the corners that they cut."""


class GpsTotals(Struct, frozen=True, array_like=True, gc=False):
    """The running totals at one point of the day. Subtract two to get the stretch between them."""

    points: int = 0
    seen_mm: int = 0
    """Measured between fixes that were close enough in time to follow the road."""
    guessed_mm: int = 0
    """Guessed across gaps."""
    firm_mm: int = 0
    """The part of `guessed_mm` whose two ends were each confirmed by a neighbouring fix."""
    gaps: int = 0
    """Gaps across which the vehicle moved."""
    blind_steps: int = 0
    """Gaps, jumps, and the way to the day's first fix. GPS cannot judge an odometer across one."""
    line_mm: int = 0
    """The straight lines under `guessed_mm`, which no road is shorter than."""
    speedless_mm: int = 0
    """The part of `seen_mm` during which the speed read zero."""
    below_mm: int = 0
    above_mm: int = 0
    below_m2: int = 0
    above_m2: int = 0
    """The doubts of its steps and gaps, as the fields of a `Doubt`."""
    misplaced_mm: int = 0
    """What is at stake because the fixes jumped far and never came back, so that those on one side were false."""
    rolled_mm: int = 0
    """What the speeds say of the gaps that were both entered and left at road speed."""
    by_speeds_mm: int = 0
    """How much more the speeds say than the positions, of the steps that have both. It may be negative."""
    unvouched_mm: int = 0
    """The part of `seen_mm` that only the positions, or only the speeds, testify to."""

    def __sub__(self, earlier: "GpsTotals") -> "GpsTotals":
        return difference(self, earlier)

    def __add__(self, other: "GpsTotals") -> "GpsTotals":
        return added(self, other)

    @property
    def total_mm(self) -> int:
        return self.seen_mm + self.guessed_mm

    @property
    def least_mm(self) -> int:
        """The total, if every gap was driven in a straight line."""
        return self.seen_mm + self.line_mm

    @property
    def doubt(self) -> Doubt:
        """How far off `total_mm` may be, if the fixes are the vehicle's own."""
        return Doubt(
            self.below_mm + self.seen_mm * NOISE_PER_MILLE // 1000 + self.speedless_mm,
            self.above_mm + self.seen_mm * CORNERS_PER_MILLE // 1000,
            self.below_m2,
            self.above_m2,
        )

    @property
    def whole_doubt(self) -> Doubt:
        """`doubt`, with what is at stake if they are not."""
        doubt = self.doubt
        return doubt + Doubt(self.misplaced_mm, self.misplaced_mm) if self.misplaced_mm else doubt

    def under_power(self) -> "GpsTotals":
        """The totals without what may have been a ferry or a transporter."""
        return self - GpsTotals(seen_mm=self.speedless_mm, speedless_mm=self.speedless_mm)


class Anchor(Struct, frozen=True, array_like=True, gc=False):
    """The fix on one side of a gap, and how far it can be trusted."""

    fix: Point
    confirmed: bool = False
    """A neighbouring fix agrees with it."""
    shaky: bool = False
    """The positions around it were jumping about."""
    is_moving: bool = False
    """With no speeds: the fixes beside it show that the vehicle was on its way."""
    is_halted: bool = False
    """The vehicle had driven within the minute before, so it may only have been waiting."""


def difference(later: GpsTotals, earlier: GpsTotals) -> GpsTotals:
    return GpsTotals(
        later.points - earlier.points,
        later.seen_mm - earlier.seen_mm,
        later.guessed_mm - earlier.guessed_mm,
        later.firm_mm - earlier.firm_mm,
        later.gaps - earlier.gaps,
        later.blind_steps - earlier.blind_steps,
        later.line_mm - earlier.line_mm,
        later.speedless_mm - earlier.speedless_mm,
        later.below_mm - earlier.below_mm,
        later.above_mm - earlier.above_mm,
        later.below_m2 - earlier.below_m2,
        later.above_m2 - earlier.above_m2,
        later.misplaced_mm - earlier.misplaced_mm,
        later.rolled_mm - earlier.rolled_mm,
        later.by_speeds_mm - earlier.by_speeds_mm,
        later.unvouched_mm - earlier.unvouched_mm,
    )


def added(first: GpsTotals, second: GpsTotals) -> GpsTotals:
    return GpsTotals(
        first.points + second.points,
        first.seen_mm + second.seen_mm,
        first.guessed_mm + second.guessed_mm,
        first.firm_mm + second.firm_mm,
        first.gaps + second.gaps,
        first.blind_steps + second.blind_steps,
        first.line_mm + second.line_mm,
        first.speedless_mm + second.speedless_mm,
        first.below_mm + second.below_mm,
        first.above_mm + second.above_mm,
        first.below_m2 + second.below_m2,
        first.above_m2 + second.above_m2,
        first.misplaced_mm + second.misplaced_mm,
        first.rolled_mm + second.rolled_mm,
        first.by_speeds_mm + second.by_speeds_mm,
        first.unvouched_mm + second.unvouched_mm,
    )


def with_seen(totals: GpsTotals, seen_mm: int, speedless_mm: int) -> GpsTotals:
    """The totals with one more step."""
    return structs.replace(totals, seen_mm=totals.seen_mm + seen_mm, speedless_mm=totals.speedless_mm + speedless_mm)
