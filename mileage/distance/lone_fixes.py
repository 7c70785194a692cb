"""Fixes that only have a neighbour on one side: the first, the last, and those beside a gap.

A stray among other fixes gives itself away by coming back. A lone one shows only in a step that is *abrupt*: far faster
than its speeds or, if it has none, than the step beside it.
"""

from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import step_doubts, steps
from mileage.distance.doubt import Doubt, by_chance, towards
from mileage.distance.gps_state import GpsState, Pace
from mileage.distance.parts import Flag
from mileage.distance.steps import Speeds
from mileage.distance.totals import Anchor

ABRUPT, ABRUPT_KMH = 1.5, 25.0
"""A step is abrupt if it is this many times as fast as its neighbour, and this much more."""


def follow_pace(gps: GpsState, chord: float, step_s: float, rules: EstimateRules) -> None:
    """Take a step with no speeds. If the one before began at a lone fix, this is the first that can judge it."""
    before = gps.pace
    abrupt_m = 0
    is_steady = False
    if before is not None:
        m_per_s_before = before.length_m / before.seconds
        abrupt_m = _abrupt_m(chord, step_s, m_per_s_before)
        is_steady = abs(chord - m_per_s_before * step_s) <= chord * step_doubts.STEADY
        if before.is_first and (first_m := _abrupt_m(before.length_m, before.seconds, chord / step_s)):
            _doubt(gps, before, first_m, rules)
    gps.pace = Pace(round(chord), step_s, before is None and not gps.confirmed, abrupt_m, is_steady)


def follow_speeds(gps: GpsState, chord: float, step_s: float, speeds: Speeds, rules: EstimateRules) -> None:
    """Take a step with speeds, which judge it at once. An abrupt one is remembered, in case it is the day's last."""
    gps.pace = None
    abrupt_m = _abrupt_m(chord, step_s, speeds.high / 3.6)
    if not abrupt_m or speeds.low < steps.SLOW_KMH or gps.recent_jumps:
        return
    step = Pace(round(chord), step_s, False, abrupt_m, False)
    if gps.confirmed:
        gps.pace = step
    else:
        _doubt(gps, step, abrupt_m, rules)


def end_day(gps: GpsState, rules: EstimateRules) -> None:
    """No fix will bear out the last one. A move away from a parking place is not counted, and may have been driven."""
    if gps.held_mm:
        has_speed = gps.last is not None and gps.last.speed_m_per_h is not None
        gps.note(towards(gps.held_mm), Flag.SPEEDLESS if has_speed else Flag.POSITIONS_JUMPED)
    elif gps.pace and gps.pace.abrupt_m and gps.moved_mm:
        _doubt(gps, gps.pace, gps.pace.abrupt_m, rules)


def follow_gap(gps: GpsState, before: Anchor, fix: Point, rules: EstimateRules) -> None:
    """A lone fix between two gaps may be a spike, if the track turns sharply at it."""
    into = gps.gap_heading
    onward = steps.heading(before.fix, fix, steps.seconds_between(before.fix, fix))
    gps.gap_heading = onward
    if into is not None and not before.confirmed and steps.turn(into, onward) > step_doubts.SHARP_TURN:
        gps.note(by_chance(step_doubts.spike_m(into, onward) * rules.detour_factor, 0), Flag.POSITIONS_JUMPED)


def _abrupt_m(length_m: float, step_s: float, neighbours_m_per_s: float) -> int:
    """How much longer a step is than its neighbour's pace would make it, or 0 if it is not abrupt."""
    is_abrupt = length_m > (neighbours_m_per_s * ABRUPT + ABRUPT_KMH / 3.6) * step_s
    return round(length_m - neighbours_m_per_s * step_s) if is_abrupt else 0


def _doubt(gps: GpsState, step: Pace, abrupt_m: int, rules: EstimateRules) -> None:
    """An abrupt step that is also faster than a vehicle keeps up is not counted. Any other is, and may be wrong."""
    abrupt_mm = min(abrupt_m * 1000, gps.seen_mm)
    spare_mm = abrupt_mm // 4
    if steps.is_reachable(step.length_m, step.seconds, rules.max_sustained_kmh) or gps.excursion:
        gps.note(Doubt(below_mm=abrupt_mm + spare_mm), Flag.POSITIONS_JUMPED)
    else:
        gps.seen_mm -= abrupt_mm
        gps.unvouched_mm -= abrupt_mm
        gps.note(Doubt(below_mm=spare_mm, above_mm=abrupt_mm), Flag.POSITIONS_JUMPED)
