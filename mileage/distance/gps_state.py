"""What the GPS rules remember of a day. It is stored, so fields are only ever added at the end."""

from enum import IntEnum

from msgspec import Struct, structs

from mileage.core.point import Point
from mileage.distance.doubt import Doubt
from mileage.distance.parts import Flag
from mileage.distance.steps import Heading
from mileage.distance.totals import Anchor, GpsTotals

SHAKY_JUMPS, SHAKY_MS = 3, 600_000
"""After this many jumps, each within this time of the last, the speeds are believed over the positions."""
NAMED_M = 200
MOVING_MS, HALTED_MS = 20_000, 60_000
"""A vehicle is moving if it moved within the first of these times, and only halted if within the second."""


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
    counted: GpsTotals = GpsTotals()
    """What it has added to the totals."""


class Slow(Struct, array_like=True, gc=False):
    """A vehicle that is too slow for its speeds to tell driving from noise, until it leaves the parked radius."""

    centre: Point
    furthest_m: int = 0
    """How far from the centre it has been counted to go."""
    by_speed_mm: int = 0
    """What the speeds say of the way since the trusted fix."""
    path_mm: int = 0
    """The plain sum of the steps since then."""
    far: Point | None = None
    far_m: int = 0
    """Of the fixes since then, the one that is furthest from the trusted fix, and how far that is."""
    waypoint: Point | None = None
    waypoint_mm: int = 0
    """The latest fix that marks the way from the trusted one, and how long that way is."""
    brisk_mm: int = 0
    """The part of `path_mm` that was faster than a walk."""
    is_crawling: bool = False
    """Its speeds and its fixes agreed on the way to `centre`, so the next way waits for them to agree again."""


class Shuttle(Struct, array_like=True, gc=False):
    """The slow runs to and fro since the vehicle last drove. See `to_and_fro`."""

    turn: Point
    far: Point
    """Where the latest run began, and its furthest fix from there."""
    looked_ms: int
    seen_mm: int
    """What GPS had counted when the first run began."""
    far_m: int = 0
    step_m: int = 0
    """The latest run's length so far, and its longest step."""
    way_mm: int = 0
    """The most that the runs before it can have been."""
    doubted_mm: int = 0


class Pace(Struct, frozen=True, array_like=True, gc=False):
    """The latest step, if it had no speeds or was far faster than they say."""

    length_m: int
    seconds: float
    is_first: bool
    """It began at a fix that nothing had borne out."""
    abrupt_m: int
    """If it was far faster than the step before, or than its speeds: how much longer that makes it."""
    is_steady: bool
    """It was about as fast as the step before."""


class HalfFixes(Struct, array_like=True, gc=False):
    """What is known of a terminal whose latitude and longitude arrive apart."""

    is_latitude_first: bool
    """Which of the two the latest half fix changed."""
    step_ms: int
    """How long after the fix before it that came, or 0 if the latest point was no half fix."""
    completed: int = 0
    """How many half fixes in a row were completed at once."""
    length_m: int = 0
    seen_mm: int = 0
    """How far the latest half fix was from the fix before it, and the day's total at that one."""


class FirstMinute(Struct, frozen=True, array_like=True, gc=False):
    """The way along the day's first fixes, which shared one time. Only the next ones show in which direction it led."""

    other_end: Point
    """The end of it that was not taken for the day's first fix."""
    length_mm: int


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

    below_mm: int = 0
    above_mm: int = 0
    misplaced_mm: int = 0
    below_m2: int = 0
    flags: int = 0
    """What may have widened the range, as values of `Flag`."""
    above_m2: int = 0
    rolled_mm: int = 0
    by_speeds_mm: int = 0
    unvouched_mm: int = 0

    zero_run_mm: int = 0
    """How far it has moved with its speed reading zero, since a speed last said that it drove."""
    held_since_ms: int = 0
    """When the first of the fixes came whose move is in `held_mm`."""
    thawed_ms: int = 0
    """When the position last moved far, after standing frozen for longer than a gap."""
    pace: Pace | None = None
    gap_heading: Heading | None = None
    """The way across the latest gap."""
    half_fixes: HalfFixes | None = None
    hidden_m: int = 0
    """What a short gap with no speeds may hide, until the next step shows whether the vehicle was on its way."""
    first_minute: FirstMinute | None = None
    shuttle: Shuttle | None = None

    def totals(self, points: int) -> GpsTotals:
        """The running totals after this many points, without what an excursion holds back."""
        return totals_of(self, points)

    def count(self, change: GpsTotals) -> None:
        """Add a change, which may be negative, to the running totals."""
        add_to(self, change)

    def note(self, doubt: Doubt, cause: Flag) -> None:
        """Add a doubt to the running totals, and remember its cause unless it is too small to name."""
        self.below_mm += doubt.below_mm
        self.above_mm += doubt.above_mm
        self.below_m2 += doubt.below_m2
        self.above_m2 += doubt.above_m2
        if max(doubt.below_m, doubt.above_m) >= NAMED_M:
            self.flags |= cause.value

    def anchor(self) -> Anchor | None:
        """Where the vehicle is now, for measuring across a gap."""
        if self.last is None or self.trusted is None:
            return None
        still_ms = self.last.time_ms - (self.slow.centre if self.slow else self.trusted).time_ms
        is_halted = self.confirmed and still_ms < HALTED_MS and self.seen_mm > 0
        is_moving = (
            is_halted and self.last.speed_m_per_h is None and self.last.time_ms - self.trusted.time_ms <= MOVING_MS
        )
        return Anchor(placed(self.last, self.trusted), self.confirmed, self.is_shaky(self.last), is_moving, is_halted)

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
        gps.below_mm,
        gps.above_mm,
        gps.below_m2,
        gps.above_m2,
        gps.misplaced_mm,
        gps.rolled_mm,
        gps.by_speeds_mm,
        gps.unvouched_mm,
    )


def placed(fix: Point, place: Point) -> Point:
    """The time and speed of `fix`, at the position of `place`."""
    return structs.replace(fix, lat_e7=place.lat_e7, lon_e7=place.lon_e7)


def add_to(gps: GpsState, change: GpsTotals) -> None:
    gps.seen_mm += change.seen_mm
    gps.guessed_mm += change.guessed_mm
    gps.firm_mm += change.firm_mm
    gps.gaps += change.gaps
    gps.line_mm += change.line_mm
    gps.speedless_mm += change.speedless_mm
    gps.below_mm += change.below_mm
    gps.above_mm += change.above_mm
    gps.below_m2 += change.below_m2
    gps.above_m2 += change.above_m2
    gps.misplaced_mm += change.misplaced_mm
    gps.rolled_mm += change.rolled_mm
    gps.by_speeds_mm += change.by_speeds_mm
    gps.unvouched_mm += change.unvouched_mm
