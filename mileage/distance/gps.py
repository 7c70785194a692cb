"""Distance from positions and speeds, folded over one day's fixes in time order. This picks each step's rule.

A *step* runs from one fix to the next, and its *chord* is the straight line between them, in metres. A step is a gap
(`gap_ends`), noise around a standing vehicle (`standing`), a drive (`moving`), or an impossible jump (`strays`).
"""

from mileage.core import geo
from mileage.core.point import STATUS_FIXED, Point
from mileage.core.rules import EstimateRules
from mileage.distance import (
    gap_doubts,
    gap_ends,
    half_fixes,
    lone_fixes,
    masts,
    moving,
    short_gaps,
    signs,
    standing,
    steps,
    strays,
    to_and_fro,
)
from mileage.distance.gps_state import JUMP, NO_FIX, STALE, STILL, GpsState, Step
from mileage.distance.steps import Speeds
from mileage.distance.totals import Anchor, GpsTotals

WARM_UP_MS = 120_000
"""After a gap, a receiver may repeat an old or a factory position for this long."""
THAW_M = 400
"""A frozen position that moves this far at once may have kept back a drive."""
LAG_S, LAGGING_FIXES = 15.0, 2
"""A receiver that repeats its position may be this far behind, for this many new ones."""


def has_fix(point: Point) -> bool:
    """Whether the point has a position that its status word does not disown."""
    return point.lat_e7 is not None and (point.status is None or point.status & STATUS_FIXED != 0)


def measure_gap(before: Anchor, after: Anchor, rules: EstimateRules) -> GpsTotals:
    """The stretch between two anchors, however far apart in time."""
    if steps.seconds_between(before.fix, after.fix) > rules.max_gap_s:
        return gap_doubts.guess_between(before, after, rules)
    pair = Gps()
    pair.add(before.fix, rules)
    pair.add(after.fix, rules)
    strays.end_excursion(pair)
    return GpsTotals(seen_mm=pair.seen_mm + pair.held_mm, below_m2=pair.below_m2, above_m2=pair.above_m2)


class Gps(GpsState):
    def add(self, fix: Point, rules: EstimateRules) -> Step:
        """Fold in a point that has a fix and is no earlier than the last, and return what was made of it."""
        return add_fix(self, fix, rules)


def add_fix(gps: GpsState, fix: Point, rules: EstimateRules) -> Step:
    """Deal with a lost sign, a repeated position and cell towers, and give every other fix to `_step`."""
    before_mm = gps.moved_mm
    before_ms = gps.moving_ms
    gps.moved_mm = gps.moving_ms = 0
    last = gps.last
    if last is None:
        gps.fixes += 1
        return gap_ends.cross(gps, fix, rules)
    lat_e7 = fix.lat_e7 or 0
    lon_e7 = fix.lon_e7 or 0
    last_lat_e7 = last.lat_e7 or 0
    last_lon_e7 = last.lon_e7 or 0
    if _are_opposed(last_lat_e7, lat_e7) or _are_opposed(last_lon_e7, lon_e7):
        last = signs.follow_lost_sign(gps, last, fix, rules)
    changes_one_coordinate = (lat_e7 == last_lat_e7) != (lon_e7 == last_lon_e7)
    if (changes_one_coordinate or gps.half_fixes is not None) and half_fixes.is_half(gps, last, fix):
        return NO_FIX
    chord = geo.chord_m(last, fix)
    if fix.time_ms == last.time_ms and chord <= rules.parked_radius_m:
        return NO_FIX  # a second report of the same fix
    gps.fixes += 1
    if gps.gap and fix.time_ms - gps.gap.after.fix.time_ms > WARM_UP_MS:
        gps.gap = None
    speeds = steps.speeds_kmh(last, fix, rules)
    rolling = speeds is not None and speeds.high >= rules.drift_speed_kmh
    if not chord:
        gps.lagging = LAGGING_FIXES
        gps.frozen_ms = gps.frozen_ms or last.time_ms
        if rolling and fix.speed_m_per_h:
            return STALE  # the next real fix measures from the last real one
    step_s = (fix.time_ms - last.time_ms) / 1000
    if gps.hidden_m:
        short_gaps.resume(gps, chord, step_s)
    if steps.WATCHED_S < step_s <= rules.max_gap_s:
        short_gaps.follow(gps, chord, step_s, speeds, before_mm, before_ms)
    if not chord:
        return _step(gps, last, fix, chord, speeds, rules)
    if rolling:
        gps.masts = None
    if rolling or chord <= masts.HOP_M:
        step = _step(gps, last, fix, chord, speeds, rules)
    else:
        step = _hop(gps, last, fix, chord, speeds, rules)
    if gps.frozen_ms:
        if chord > THAW_M and last.time_ms - gps.frozen_ms > rules.max_gap_s * 1000:
            strays.thaw(gps, last, fix, step, rules)
        gps.frozen_ms = 0
    if gps.lagging:
        gps.lagging -= 1
    return step


def _hop(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> Step:
    """A long step that no speed vouches for may be a hop between cell towers."""
    if standing.is_back_from_a_stray(gps, last, fix):
        gps.masts = None
        return _step(gps, last, fix, chord, speeds, rules)
    hops = masts.hops(gps, last)
    if masts.is_a_mast(gps, hops, fix):
        return JUMP
    step = _step(gps, last, fix, chord, speeds, rules)
    masts.remember(gps, hops, fix)
    return step


def _step(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> Step:
    """Measure the step from `last` to `fix` by the first rule that fits it."""
    step_s = (fix.time_ms - last.time_ms) / 1000
    was_astray = gps.astray
    lag_s = LAG_S if gps.lagging and not gps.is_shaky(fix) else 0
    jumped = not steps.is_possible(last, fix, chord, step_s + lag_s, speeds, rules)
    if gps.excursion and (home := strays.way_back(gps, gps.excursion, last, fix, jumped, rules)):
        return _step_from(gps, home, fix, rules)
    if step_s > rules.max_gap_s:
        strays.end_excursion(gps)
        gps.shuttle = None
        return gap_ends.cross(gps, fix, rules)
    may_be_standing = gps.slow is not None or speeds is None or speeds.high < steps.SLOW_KMH
    if may_be_standing and standing.stays(gps, last, fix, chord, speeds, rules):
        step = STILL
    elif not jumped:
        if was_astray:
            strays.note_unmeasured_jump(gps, last, chord, step_s)
            strays.confirm_jump(gps, last, rules)
        step = moving.move(gps, last, fix, chord, step_s, speeds, rules)
    elif other := strays.change_device(gps, fix, rules):
        return _step_from(gps, other, fix, rules)
    else:
        step = strays.jump(gps, last, fix, chord, speeds, rules)
    gps.last = fix
    if may_be_standing and step is not JUMP:
        if speeds is None or speeds.high >= rules.drift_speed_kmh or gps.zero_means_unknown:
            to_and_fro.follow(gps, last, fix, chord)
    elif gps.shuttle is not None:
        gps.shuttle = None
    if step is JUMP or step_s <= steps.NOISY_STEP_S:
        gps.pace = None
    elif speeds is None:
        lone_fixes.follow_pace(gps, chord, step_s, rules)
    else:
        lone_fixes.follow_speeds(gps, chord, step_s, speeds, rules)
    if step is JUMP:
        gps.blind_steps += 1
    else:
        gps.confirmed = True
    if gps.gap:
        gap_ends.review(gps, gps.gap, fix, was_astray, rules)
    return step


def _are_opposed(first_e7: int, second_e7: int) -> bool:
    """Whether two coordinates have opposite signs."""
    return first_e7 * second_e7 < 0


def _step_from(gps: GpsState, start: Point, fix: Point, rules: EstimateRules) -> Step:
    """Measure the fix from another one than the last."""
    return _step(gps, start, fix, geo.chord_m(start, fix), steps.speeds_kmh(start, fix, rules), rules)
