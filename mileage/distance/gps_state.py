"""What the GPS rules remember of a day. It is stored, so fields are only ever added at the end."""

from enum import IntEnum

from msgspec import Struct, structs

from mileage.core.point import Point
from mileage.distance.steps import Heading
from mileage.distance.totals import Anchor, GpsTotals

SHAKY_JUMPS, SHAKY_MS = 3, 600_000
"""After this many jumps, each within this time of the last, the speeds are believed over the positions."""


class Step(IntEnum):
    """What was made of one point."""

    NO_FIX = 0
    STILL = 1
    STALE = 2
    """It repeated the last position to the digit, while its speed said that the vehicle moved."""
    JUMP = 3
    """No vehicle can have got there from the last fix."""
    DRIVEN = 4
    GAP = 5
    """It came so long after the last fix that the road between them is a guess."""


NO_FIX, STILL, STALE, JUMP, DRIVEN, GAP = Step  # the fold reads a module's name faster than a member


class Gap(Struct, array_like=True, gc=False):
    """A gap whose far end may still turn out to be wrong. The day's start is one with no `before`."""

    before: Anchor | None
    after: Anchor


class Slow(Struct, array_like=True, gc=False):
    """A vehicle that is too slow for its speeds to tell driving from noise, until it leaves the parked radius."""

    centre: Point
    furthest_m: int = 0
    """How far from the centre it has been counted to go."""
    by_speed_mm: int = 0
    """What the speeds say of the way since the trusted fix."""


class Excursion(Struct, array_like=True, gc=False):
    """The fixes since a jump. What they measure is held back, and dropped if they come back home."""

    home: Anchor
    """The last trusted place before the jump."""
    home_since_ms: int
    """When the vehicle got there. If that is before the time of `home`, it was standing."""
    frozen_ms: int
    """Since when the position had not changed before the jump, or 0."""
    jump_m: int
    held: GpsTotals
    confirmed: bool = False
    """A second fix agreed with the first."""


class SecondDevice(Struct, frozen=True, array_like=True, gc=False):
    """Where the last excursion from a standing vehicle ended, and how far it had gone."""

    fix: Point
    seen_mm: int


class Spot(Struct, array_like=True, gc=False):
    """A place that may be a cell tower, with the totals as they stood on first getting there."""

    fix: Point
    totals: GpsTotals
    arrivals: int = 1


class Masts(Struct, array_like=True, gc=False):
    """The latest spots that the fixes have hopped among, with no speed."""

    spots: list[Spot]
    returns: int = 0
    """Hops in a row to known spots."""
    proven: bool = False
    """The fixes have come back to them often enough for them to be cell towers."""


class GpsState(Struct, array_like=True, gc=False):
    """The fields that share their names with those of `GpsTotals` are described there."""

    first: Anchor | None = None
    last: Point | None = None
    trusted: Point | None = None
    """The latest fix that was reached by a believable move. Drift and jumps leave it where it is."""
    frozen_ms: int = 0
    """Since when the position has not changed by a digit, or 0."""
    confirmed: bool = False
    """Since the latest gap, some fix has followed on from the one before it."""
    astray: bool = False
    """The last fix was a jump."""
    held_mm: int = 0
    """A move away from a parking place that no speed vouches for, until the next fix bears it out."""
    gap: Gap | None = None
    """The latest gap, for as long as its far end may be revised."""
    seen_mm: int = 0
    guessed_mm: int = 0
    firm_mm: int = 0
    gaps: int = 0
    blind_steps: int = 0
    fixes: int = 0
    jumps: int = 0
    recent_jumps: int = 0
    jumped_ms: int = 0
    """When the latest jump was."""
    line_mm: int = 0
    speedless_mm: int = 0

    moved_mm: int = 0
    moving_ms: int = 0
    """What the latest fix added, in distance and in time."""
    heading: Heading | None = None
    credit_m: int = 0
    """See `steps.long_step_m`."""
    lagging: int = 0
    """How many more fixes may be older than their times say."""
    zero_means_unknown: bool = False
    """The vehicle has been seen to move while its speed read zero."""
    slow: Slow | None = None
    excursion: Excursion | None = None
    second_device: SecondDevice | None = None
    masts: Masts | None = None

    sparse_mm: int = 0
    unseen_mm: int = 0
    jumped_mm: int = 0
    """By how much the figure may be wrong, for each of three causes."""
    bends_m2: int = 0
    """The sum of the squares of what was added to the chords, which measures how far their sum may be out."""
    flags: int = 0

    def totals(self, points: int) -> GpsTotals:
        """The running totals after this many points, without what an excursion holds back."""
        return totals_of(self, points)

    def count(self, change: GpsTotals) -> None:
        """Add a change, which may be negative, to the running totals."""
        self.seen_mm += change.seen_mm
        self.guessed_mm += change.guessed_mm
        self.firm_mm += change.firm_mm
        self.gaps += change.gaps
        self.line_mm += change.line_mm
        self.speedless_mm += change.speedless_mm

    def anchor(self) -> Anchor | None:
        """Where the vehicle is now, for measuring across a gap."""
        if self.last is None or self.trusted is None:
            return None
        return Anchor(placed(self.last, self.trusted), self.confirmed, self.is_shaky(self.last))

    def is_shaky(self, fix: Point) -> bool:
        """Whether the positions have been jumping about just before this fix."""
        return self.recent_jumps >= SHAKY_JUMPS and fix.time_ms - self.jumped_ms <= SHAKY_MS

    def go_on_from(self, fix: Point) -> None:
        """Trust this fix, and forget the way to it."""
        self.last = self.trusted = fix
        self.astray = False
        self.held_mm = 0
        self.slow = None
        self.heading = None


def totals_of(gps: GpsState, points: int) -> GpsTotals:
    return GpsTotals(
        points,
        gps.seen_mm,
        gps.guessed_mm,
        gps.firm_mm,
        gps.gaps,
        gps.blind_steps,
        gps.line_mm,
        gps.speedless_mm,
    )


def placed(fix: Point, place: Point) -> Point:
    """The time and speed of `fix`, at the position of `place`."""
    return structs.replace(fix, lat_e7=place.lat_e7, lon_e7=place.lon_e7)
