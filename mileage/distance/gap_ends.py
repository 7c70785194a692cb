"""Finding the two ends of a gap, between which `gaps` guesses. Either may be a position that was out of date."""

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import gap_doubts, lone_fixes, steps
from mileage.distance.gps_state import GAP, STILL, Gap, GpsState, Step, placed
from mileage.distance.parts import Flag
from mileage.distance.totals import Anchor


def cross(gps: GpsState, fix: Point, rules: EstimateRules) -> Step:
    """Count the gap that ends at this fix, and go on from there. The day's first fix is the far end of a gap too."""
    gps.blind_steps += 1
    if before := gps.anchor():
        if gps.frozen_ms and not steps.can_follow(before.fix, fix, rules):
            # The position had been frozen, so the vehicle may have left as soon as it froze.
            before = structs.replace(before, fix=structs.replace(before.fix, time_ms=gps.frozen_ms))
        lone_fixes.follow_gap(gps, before, fix, rules)
    gps.gap = Gap(before, Anchor(fix))
    _measure(gps, gps.gap, gps.gap.after, rules)
    gps.go_on_from(fix)
    gps.confirmed = False
    gps.credit_m = 0
    gps.pace = None
    gps.second_device = None
    return GAP if before else STILL


def review(gps: GpsState, gap: Gap, fix: Point, was_astray: bool, rules: EstimateRules) -> None:
    """Measure the latest gap again, if a fix soon after it changes what is known of its far end.

    A receiver that jumps soon after a gap, and stays where it jumped to, was wrong at first.
    """
    landed = gap.after.fix
    if was_astray and not gps.astray:
        since_s = steps.seconds_between(landed, fix)
        if not steps.is_reachable(chord_m(landed, fix), since_s, rules.max_speed_kmh):
            landed = placed(landed, fix)
    has_left = gap.after.is_moving and landed is gap.after.fix
    if not has_left and fix.speed_m_per_h is None:
        has_left = chord_m(landed, fix) > rules.parked_radius_m
    after = Anchor(landed, confirmed=not gps.astray, shaky=gps.is_shaky(fix), is_moving=has_left and not gps.astray)
    if after != gap.after:
        _measure(gps, gap, after, rules)


def _measure(gps: GpsState, gap: Gap, after: Anchor, rules: EstimateRules) -> None:
    """Make `after` the gap's far end, and count the guess across it in the place of any earlier one."""
    gap.after = after
    if gap.before is None:
        gps.first = after
        return
    guess = gap_doubts.guess_between(gap.before, after, rules)
    if guess != gap.counted:
        gps.count(guess - gap.counted)
        gap.counted = guess
    if guess.above_m2:
        gps.flags |= Flag.GAP.value
