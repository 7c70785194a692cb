"""What GPS has measured so far, as the odometer and the neighbouring days need to know it."""

from msgspec import Struct

from mileage.core.point import Point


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
    """Steps too long or too wild to judge an odometer by."""
    line_mm: int = 0
    """The straight lines under `guessed_mm`, which no road is shorter than."""
    speedless_mm: int = 0
    """The part of `seen_mm` during which the speed read zero."""

    def __sub__(self, earlier: "GpsTotals") -> "GpsTotals":
        return difference(self, earlier)

    def __add__(self, other: "GpsTotals") -> "GpsTotals":
        return self - (GpsTotals() - other)

    @property
    def total_mm(self) -> int:
        return self.seen_mm + self.guessed_mm

    @property
    def least_mm(self) -> int:
        """The total, if every gap was driven in a straight line."""
        return self.seen_mm + self.line_mm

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
    )
