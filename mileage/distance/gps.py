"""Distance from positions and speeds, folded over one day's fixes in time order. This picks each step's rule."""

from mileage.distance import gap_ends, gaps, masts, moving, signs, standing, steps, strays
from mileage.distance.gps_state import (
    JUMP,
    NO_FIX,
    STALE,
    STILL,
    GpsState,
    Step,
)
from mileage.distance.steps import Speeds
from mileage.distance.totals import Anchor, GpsTotals
from mileage.geo import chord_m
from mileage.point import STATUS_FIXED, Point
from mileage.rules import EstimateRules

WARM_UP_MS = 120_000
"""After a gap, a receiver may repeat an old or a factory position for this long."""
LAG_S, LAGGING_FIXES = 15.0, 2
"""A receiver that repeats its position may be this far behind, for this many new ones."""


def has_fix(point: Point) -> bool:
    return point.lat_e7 is not None and (point.status is None or point.status & STATUS_FIXED != 0)


def measure_gap(before: Anchor, after: Anchor, rules: EstimateRules) -> GpsTotals:
    """The stretch between two anchors, however far apart in time."""
    if steps.seconds_between(before.fix, after.fix) > rules.max_gap_s:
        return gaps.guess_between(before, after, rules)
    pair = Gps()
    pair.add(before.fix, rules)
    pair.add(after.fix, rules)
    strays.end_excursion(pair)
    return GpsTotals(seen_mm=pair.seen_mm + pair.held_mm)


class Gps(GpsState):
    def add(self, fix: Point, rules: EstimateRules) -> Step:
        self.moved_mm = self.moving_ms = 0
        if (last := self.last) is None:
            self.fixes += 1
            return gap_ends.cross(self, fix, rules)
        if (last.lat_e7 or 0) * (fix.lat_e7 or 0) < 0 or (last.lon_e7 or 0) * (fix.lon_e7 or 0) < 0:
            last = signs.follow_lost_sign(self, last, fix, rules)
        chord = chord_m(last, fix)
        if fix.time_ms == last.time_ms and chord <= rules.parked_radius_m:
            return NO_FIX
        self.fixes += 1
        if self.gap and fix.time_ms - self.gap.after.fix.time_ms > WARM_UP_MS:
            self.gap = None
        speeds = steps.speeds_kmh(last, fix, rules)
        rolling = speeds is not None and speeds[1] >= rules.drift_speed_kmh
        if not chord:
            self.lagging, self.frozen_ms = LAGGING_FIXES, self.frozen_ms or last.time_ms
            if rolling and fix.speed_m_per_h:
                return STALE  # the next real fix measures from the last real one
            return self._step(last, fix, chord, speeds, rules)
        if rolling or chord <= masts.HOP_M:
            self.masts = None if rolling else self.masts
            step = self._step(last, fix, chord, speeds, rules)
        elif masts.is_a_mast(self, hops := masts.hops(self, last), fix):
            step = JUMP
        else:
            step = self._step(last, fix, chord, speeds, rules)
            masts.remember(self, hops, fix)
        self.frozen_ms, self.lagging = 0, self.lagging and self.lagging - 1
        return step

    def _step(self, last: Point, fix: Point, chord: float, speeds: Speeds, rules: EstimateRules) -> Step:
        step_s, was_astray = (fix.time_ms - last.time_ms) / 1000, self.astray
        lag_s = LAG_S if self.lagging and not self.is_shaky(fix) else 0
        jumped = not steps.is_possible(last, fix, chord, step_s + lag_s, speeds, rules)
        if self.excursion and (home := strays.way_back(self, self.excursion, last, fix, jumped, rules)):
            return self._step_from(home, fix, rules)
        if step_s > rules.max_gap_s:
            strays.end_excursion(self)
            return gap_ends.cross(self, fix, rules)
        if (self.slow or speeds is None or speeds[1] < steps.SLOW_KMH) and standing.stays(
            self, last, fix, speeds, rules
        ):
            step = STILL
        elif not jumped:
            if was_astray:
                strays.note_lost_start(self, last, chord, step_s)
                strays.confirm_jump(self, last, rules)
            step = moving.move(self, last, fix, chord, step_s, speeds, rules)
        elif other := strays.change_device(self, fix, rules):
            return self._step_from(other, fix, rules)
        else:
            step = strays.jump(self, last, fix, chord, speeds, rules)
        self.last = fix
        self.confirmed = self.confirmed or step is not JUMP
        if step_s > steps.WATCHED_S or step is JUMP:
            self.blind_steps += 1
        if self.gap:
            gap_ends.review(self, self.gap, fix, was_astray, rules)
        return step

    def _step_from(self, start: Point, fix: Point, rules: EstimateRules) -> Step:
        return self._step(start, fix, chord_m(start, fix), steps.speeds_kmh(start, fix, rules), rules)
