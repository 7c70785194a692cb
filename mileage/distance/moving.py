"""Measuring a step that a vehicle can have driven. One that no speed vouches for goes to `creeping`."""

import math

from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import counting, creeping, slow_ways, step_doubts, steps
from mileage.distance.gps_state import SHAKY_MS, GpsState, Step
from mileage.distance.steps import Speeds

SPEEDS_OVERRULE = 1.5
"""While positions are shaky, even a long step goes by its speeds if its chord is this many times as long."""
FASTER = 1.25
"""Soon after any jump, a step goes by its speeds if it is this many times as fast as the higher of them."""


def move(
    gps: GpsState, last: Point, fix: Point, chord: float, step_s: float, speeds: Speeds | None, rules: EstimateRules
) -> Step:
    """Measure a possible step and add it to the totals. The speeds say by which rule."""
    if speeds is None:
        return creeping.creep(gps, last, fix, chord, speeds, rules)
    by_speed_m = (speeds.low + speeds.high) / 7.2 * step_s  # their mean, in metres a second, times the time
    if gps.recent_jumps and _speeds_overrule(gps, fix, chord, by_speed_m, step_s, speeds):
        length_m = steps.by_speed_alone_m(last, fix, speeds)
        step_doubts.note_by_speeds_alone(gps, length_m, step_s)
        return counting.drive(gps, last, fix, length_m)
    if speeds.high < steps.SLOW_KMH:
        return creeping.creep(gps, last, fix, chord, speeds, rules)
    if step_s <= steps.NOISY_STEP_S:
        length_m = chord
        if speeds.low and not gps.lagging:
            length_m = steps.short_step_m(chord, by_speed_m, step_s)
        gps.heading = None
    else:
        bend_m = counting.turn_into_m(gps, last, fix, step_s)
        length_m, gps.credit_m = steps.long_step_m(chord, bend_m, speeds, step_s, gps.credit_m)
        if step_s > steps.BEND_FROM_S:
            step_doubts.note_long_step(gps, chord, length_m, by_speed_m, step_s)
    gps.by_speeds_mm += math.floor((by_speed_m - chord) * 1e3 + 0.5)
    trusted = last if gps.trusted is None else gps.trusted
    if trusted is not last and trusted != last:  # it drives off from where it stood
        length_m += slow_ways.lead_m(gps, trusted, last, fix, chord)
    gps.slow = None
    if gps.zero_run_mm:
        gps.zero_run_mm = 0
    if speeds.low:
        gps.zero_means_unknown = False
    return counting.drive(gps, last, fix, length_m)


def _speeds_overrule(gps: GpsState, fix: Point, chord: float, by_speed_m: float, step_s: float, speeds: Speeds) -> bool:
    """Whether the positions have lately been so wrong that this step's are not to be believed either."""
    if fix.time_ms - gps.jumped_ms > SHAKY_MS:
        return False
    is_too_fast = chord > speeds.high / 3.6 * step_s * FASTER + steps.NOISE_M
    if is_too_fast and speeds.low and step_s > steps.NOISY_STEP_S:
        return True
    if not gps.is_shaky(fix) or (gps.zero_means_unknown and not by_speed_m):
        return False
    return step_s <= steps.WATCHED_S or chord > by_speed_m * SPEEDS_OVERRULE
