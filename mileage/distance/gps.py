"""Distance from positions and speeds, folded over one day's fixes in time order."""

from enum import IntEnum
from math import floor

from msgspec import Struct, structs

from mileage.distance import steps
from mileage.distance.gaps import guess_m
from mileage.geo import chord_m
from mileage.point import STATUS_FIXED, Point
from mileage.rules import EstimateRules

WATCHED_S = 60.0
"""Fixes at most this far apart follow the road closely enough to judge an odometer by."""
WARM_UP_MS = 120_000
"""After a gap, a receiver may repeat an old or a factory position for this long."""
STOPPED_MS = 60_000
"""Without speeds, a vehicle that stays put this long is parked."""
SHAKY_JUMPS, SHAKY_MS = 3, 600_000
"""After this many jumps, each within this time of the last, the speeds are believed over the positions."""


class Step(IntEnum):
    """What was made of one point."""

    NO_FIX = 0
    STILL = 1
    STALE = 2
    JUMP = 3
    DRIVEN = 4
    GAP = 5


NO_FIX, STILL, STALE, JUMP, DRIVEN, GAP = Step  # the fold reads a module's name faster than a member


class GpsTotals(Struct, frozen=True, array_like=True, gc=False):
    """The running totals at one point of the day. Subtract two to get the stretch between them."""

    points: int = 0
    seen_mm: int = 0
    guessed_mm: int = 0
    firm_mm: int = 0
    """The part of `guessed_mm` whose two ends were each confirmed by a neighbouring fix."""
    gaps: int = 0
    """Gaps across which the vehicle moved."""
    blind_steps: int = 0
    """Steps too long or too wild to judge an odometer by."""

    def __sub__(self, earlier: "GpsTotals") -> "GpsTotals":
        return GpsTotals(
            self.points - earlier.points,
            self.seen_mm - earlier.seen_mm,
            self.guessed_mm - earlier.guessed_mm,
            self.firm_mm - earlier.firm_mm,
            self.gaps - earlier.gaps,
            self.blind_steps - earlier.blind_steps,
        )

    @property
    def total_mm(self) -> int:
        return self.seen_mm + self.guessed_mm


class Anchor(Struct, frozen=True, array_like=True, gc=False):
    """The fix on one side of a gap, and how far it can be trusted."""

    fix: Point
    confirmed: bool = False
    shaky: bool = False


class Gap(Struct, array_like=True, gc=False):
    """A gap whose far end may still turn out to be wrong. The day's start is one with no `before`."""

    before: Anchor | None
    after: Anchor


def has_fix(point: Point) -> bool:
    return point.lat_e7 is not None and (point.status is None or point.status & STATUS_FIXED != 0)


def measure_gap(before: Anchor, after: Anchor, rules: EstimateRules) -> GpsTotals:
    """The stretch between two anchors, however far apart in time."""
    if steps.seconds_between(before.fix, after.fix) <= rules.max_gap_s:
        pair = Gps()
        pair.add(before.fix, rules)
        pair.add(after.fix, rules)
        return GpsTotals(seen_mm=pair.seen_mm + pair.held_mm)
    shaky = before.shaky or after.shaky
    guessed_mm = round(guess_m(before.fix, after.fix, shaky, rules) * 1000)
    firm = before.confirmed and after.confirmed and not shaky
    return GpsTotals(guessed_mm=guessed_mm, firm_mm=guessed_mm if firm else 0, gaps=int(guessed_mm > 0))


class Gps(Struct, array_like=True, gc=False):
    first: Anchor | None = None
    last: Point | None = None
    trusted: Point | None = None
    """The latest fix that was reached by a believable move. Drift and jumps leave it where it is."""
    trusted_until_ms: int = 0
    confirmed: bool = False
    astray: bool = False
    held_mm: int = 0
    """A move away from a parking place that no speed vouches for, until the next fix bears it out."""
    gap: Gap | None = None
    seen_mm: int = 0
    guessed_mm: int = 0
    firm_mm: int = 0
    gaps: int = 0
    blind_steps: int = 0
    fixes: int = 0
    jumps: int = 0
    recent_jumps: int = 0
    jumped_ms: int = 0

    def add(self, fix: Point, rules: EstimateRules) -> Step:
        last = self.last
        if last is not None and fix.time_ms == last.time_ms:
            return NO_FIX
        self.fixes += 1
        if self.gap and fix.time_ms - self.gap.after.fix.time_ms > WARM_UP_MS:
            self.gap = None
        if last is None:
            return self._cross_gap(fix, rules)
        step_s, chord = (fix.time_ms - last.time_ms) / 1000, chord_m(last, fix)
        speeds = steps.speeds_kmh(last, fix, rules)
        rolling = speeds is not None and speeds[1] >= rules.drift_speed_kmh
        if rolling and not chord and fix.speed_m_per_h:
            return STALE  # the next real fix measures from the last real one
        if step_s > rules.max_gap_s:
            return self._cross_gap(fix, rules)

        was_astray = self.astray
        if speeds and rolling:
            step = self._moving(last, fix, chord, step_s, speeds, rules)
        else:
            step = self._stationary(last, fix, chord, step_s, speeds is not None, rules)
        self.last = fix
        self.confirmed = self.confirmed or step is not JUMP
        if step_s > WATCHED_S or step is JUMP:
            self.blind_steps += 1
        if self.gap:
            self._review_gap(self.gap, fix, was_astray, rules)
        return step

    def totals(self, points: int) -> GpsTotals:
        return GpsTotals(points, self.seen_mm, self.guessed_mm, self.firm_mm, self.gaps, self.blind_steps)

    def anchor(self) -> Anchor | None:
        """Where the vehicle is now, for measuring across a gap."""
        if self.last is None or self.trusted is None:
            return None
        fix = structs.replace(self.last, lat_e7=self.trusted.lat_e7, lon_e7=self.trusted.lon_e7)
        return Anchor(fix, self.confirmed, self._is_shaky(fix))

    def _moving(
        self, last: Point, fix: Point, chord: float, step_s: float, speeds: tuple[float, float], rules: EstimateRules
    ) -> Step:
        """The speeds say that the vehicle is moving. Where the positions are impossible, the speeds pay."""
        by_speed_m = (speeds[0] + speeds[1]) / 7.2 * step_s
        if (limit_kmh := speeds[1] + steps.SPEED_MARGIN_KMH + step_s) > rules.max_speed_kmh:
            limit_kmh = rules.max_speed_kmh
        if not steps.is_reachable(chord, step_s, limit_kmh) or steps.changes_datum(last, fix):
            self.seen_mm += round(by_speed_m * 1000)
            return self._jump(fix)
        if self.recent_jumps and self._is_shaky(fix) and step_s <= WATCHED_S:
            return self._drive(fix, by_speed_m)
        return self._drive(fix, steps.driven_m(chord, by_speed_m, step_s) + self.held_mm / 1000)

    def _stationary(
        self, last: Point, fix: Point, chord: float, step_s: float, stopped: bool, rules: EstimateRules
    ) -> Step:
        """The speeds are missing or say "stopped". Only a move that leaves the drift behind counts."""
        trusted = self.trusted or last
        away_m = chord if trusted is last else chord_m(trusted, fix)
        parked = stopped or last.time_ms - trusted.time_ms >= STOPPED_MS
        if away_m <= (rules.parked_radius_m if parked else steps.NOISE_M):
            self.trusted_until_ms, self.astray, self.held_mm = fix.time_ms, False, 0
            return STILL
        if self.astray and steps.is_reachable(
            away_m, (fix.time_ms - self.trusted_until_ms) / 1000, rules.max_speed_kmh
        ):
            return self._drive(fix, 0 if stopped else away_m)  # back on the road after a spike
        if not steps.is_reachable(chord, step_s, rules.max_speed_kmh) or steps.changes_datum(last, fix):
            return self._jump(fix)
        if self.astray:
            return self._drive(fix, 0 if stopped else chord)  # the jump was to where the vehicle really is
        if self.held_mm:
            return self._drive(fix, self.held_mm / 1000 + chord)
        if parked:
            self.held_mm = round(away_m * 1000)
            return STILL
        return self._drive(fix, away_m)

    def _drive(self, fix: Point, distance_m: float) -> Step:
        self.seen_mm += floor(distance_m * 1e3 + 0.5)
        self.trusted, self.trusted_until_ms = fix, fix.time_ms
        self.astray, self.held_mm = False, 0
        return DRIVEN if distance_m else STILL

    def _jump(self, fix: Point) -> Step:
        self.recent_jumps = self.recent_jumps + 1 if fix.time_ms - self.jumped_ms <= SHAKY_MS else 1
        self.jumps += 1
        self.jumped_ms, self.astray, self.held_mm = fix.time_ms, True, 0
        return JUMP

    def _is_shaky(self, fix: Point) -> bool:
        return self.recent_jumps >= SHAKY_JUMPS and fix.time_ms - self.jumped_ms <= SHAKY_MS

    def _cross_gap(self, fix: Point, rules: EstimateRules) -> Step:
        before = self.anchor()
        self.gap = Gap(before, Anchor(fix))
        self._measure(self.gap, self.gap.after, rules)
        self._drive(fix, 0)
        self.last, self.confirmed = fix, False
        if before is None:
            return STILL
        self.blind_steps += 1
        return GAP

    def _review_gap(self, gap: Gap, fix: Point, was_astray: bool, rules: EstimateRules) -> None:
        """A receiver that jumps soon after a gap, and stays where it jumped to, was wrong at first."""
        landed = gap.after.fix
        if (
            was_astray
            and not self.astray
            and not steps.is_reachable(chord_m(landed, fix), steps.seconds_between(landed, fix), rules.max_speed_kmh)
        ):
            landed = structs.replace(landed, lat_e7=fix.lat_e7, lon_e7=fix.lon_e7)
        after = Anchor(landed, not self.astray, self._is_shaky(fix))
        if after != gap.after:
            self._measure(gap, after, rules, undo=True)

    def _measure(self, gap: Gap, after: Anchor, rules: EstimateRules, undo: bool = False) -> None:
        if gap.before is None:
            self.first = after
        else:
            change = measure_gap(gap.before, after, rules)
            if undo:
                change -= measure_gap(gap.before, gap.after, rules)
            self.guessed_mm += change.guessed_mm
            self.firm_mm += change.firm_mm
            self.gaps += change.gaps
        gap.after = after
