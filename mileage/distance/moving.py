"""Measuring a step that a vehicle can have driven."""

import math

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import masts, standing, step_doubts, steps
from mileage.distance.doubt import by_chance
from mileage.distance.gps_state import DRIVEN, SHAKY_MS, STILL, GpsState, Slow, Step
from mileage.distance.parts import Flag
from mileage.distance.steps import Speeds
from mileage.distance.totals import GpsTotals

SPEEDS_OVERRULE = 1.5
"""While positions are shaky, even a long step goes by its speeds if its chord is this many times as long."""
CLOSE_S, ARC = 2.5, 0.15
"""Between fixes this close, a hop is longer than its chord by this share of it for a right angle."""
BENDS_ALONE = 1.0
"""With no speeds to add their part, the turns count this many times."""
FASTER = 1.25
NO_FERRY_MM = 1_000_000
"""A vehicle that moves less than this at speed 0, and then has a speed again, was not carried."""


def move(
    gps: GpsState, last: Point, fix: Point, chord: float, step_s: float, speeds: Speeds | None, rules: EstimateRules
) -> Step:
    """Measure a possible step and add it to the totals. The speeds say by which rule."""
    if speeds is None:
        return _creep(gps, last, fix, chord, speeds, rules)
    by_speed_m = (speeds.low + speeds.high) / 7.2 * step_s  # their mean, in metres a second, times the time
    shaky = gps.recent_jumps and gps.is_shaky(fix) and (by_speed_m or not gps.zero_means_unknown)
    is_too_fast = gps.recent_jumps and fix.time_ms - gps.jumped_ms <= SHAKY_MS and speeds.low and step_s > steps.NOISY_STEP_S and chord > speeds.high / 3.6 * step_s * FASTER + steps.NOISE_M
    if is_too_fast or (shaky and (step_s <= steps.WATCHED_S or chord > by_speed_m * SPEEDS_OVERRULE)):
        length_m = steps.by_speed_alone_m(last, fix, speeds)
        step_doubts.note_by_speeds_alone(gps, length_m, step_s)
        return _drive(gps, last, fix, length_m)
    if speeds.high < steps.SLOW_KMH:
        return _creep(gps, last, fix, chord, speeds, rules)
    if step_s <= steps.NOISY_STEP_S:
        length_m = chord
        if speeds.low and not gps.lagging:
            length_m = steps.short_step_m(chord, by_speed_m, step_s)
        gps.heading = None
    else:
        bend_m = _bend_m(gps, last, fix, step_s)
        length_m, gps.credit_m = steps.long_step_m(chord, bend_m, speeds, step_s, gps.credit_m)
        step_doubts.note_long_step(gps, chord, length_m, by_speed_m, step_s)
    gps.by_speeds_mm += math.floor((by_speed_m - chord) * 1e3 + 0.5)
    trusted = gps.trusted or last
    if trusted is not last:  # it drives off from where it stood
        length_m += standing.lead_m(gps, trusted, last, fix, chord)
    gps.slow = None
    if gps.zero_run_mm:
        gps.zero_run_mm = 0
    if speeds.low:
        gps.zero_means_unknown = False
    return _drive(gps, last, fix, length_m)


def _creep(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> Step:
    """No speed vouches for the move, so it is measured from the last one that counted.

    A parked vehicle's first move is held back, and counts together with the next if that bears it out.
    """
    trusted = gps.trusted or last
    step_s = steps.seconds_between(last, fix)
    if crawled_m := standing.crawled_m(gps, last, fix, speeds, rules):
        gps.slow = Slow(fix, is_crawling=True)
        step_doubts.note_crawl(gps, crawled_m)
        return _drive(gps, last, fix, crawled_m)
    if gps.held_mm and not standing.may_be_a_stray(gps, last, fix):
        straight_m = standing.way_m(gps, last, last) + chord
        bends_m = _bend_m(gps, trusted, last, step_s) + _bend_m(gps, last, fix, step_s)
    elif gps.held_mm or standing.is_parked(gps, last, speeds, rules):
        if not gps.held_mm:
            gps.held_since_ms = fix.time_ms
        gps.held_mm = round(geo.chord_m(trusted, fix) * 1000)
        return STILL
    else:
        straight_m = standing.way_m(gps, last, fix)
        bends_m = _bend_m(gps, trusted, fix, step_s) if step_s > CLOSE_S else _arc_m(gps, trusted, fix)
    length_m = straight_m + bends_m * BENDS_ALONE
    if step_s > steps.NOISY_STEP_S:
        step_doubts.note_long_step(gps, straight_m, length_m, 0.0, step_s)
    if straight_m <= masts.HOP_M:
        gps.masts = None
    length_mm = math.floor(length_m * 1e3 + 0.5)
    gps.unvouched_mm += length_mm
    speedless_mm = 0
    if _note_contradiction(gps, last, fix, straight_m, speeds, rules):
        speedless_mm = _may_have_been_carried_mm(gps, length_mm)
    standing.crept_to(gps, fix, rules)
    return _drive(gps, last, fix, length_m, speedless_mm)


def _may_have_been_carried_mm(gps: GpsState, length_mm: int) -> int:
    """Take a move at speed 0, and return how much that adds to what may have been a ferry or a transporter."""
    before_mm = gps.zero_run_mm
    gps.zero_run_mm += length_mm
    if before_mm > NO_FERRY_MM:
        return length_mm
    if gps.zero_run_mm > NO_FERRY_MM:
        return gps.zero_run_mm
    gps.note(by_chance(length_mm / 1000, 0), Flag.SPEEDLESS)
    return 0


def _note_contradiction(
    gps: GpsState, last: Point, fix: Point, moved_m: float, speeds: Speeds | None, rules: EstimateRules
) -> bool:
    """Whether the vehicle moved with no speed. A receiver's noise counts as none, once it has done so twice."""
    if speeds is None:
        return False
    by_speed_m = steps.by_speed_m(last, fix, speeds) + (gps.slow.by_speed_mm / 1000 if gps.slow else 0)
    was_unknown = gps.zero_means_unknown
    is_zero = speeds.high < rules.drift_speed_kmh
    gps.zero_means_unknown = is_zero or moved_m > by_speed_m * SPEEDS_OVERRULE + steps.NOISE_M
    return is_zero or (was_unknown and gps.zero_means_unknown)


def _bend_m(gps: GpsState, start: Point, end: Point, step_s: float) -> float:
    """The road that was cut off at the turn into this step. The step's heading is remembered for the next."""
    if step_s <= steps.BEND_FROM_S:
        gps.heading = None
        return 0
    before = gps.heading
    after = steps.heading(start, end, step_s)
    gps.heading = after
    if before is None:
        return 0
    if step_s > steps.BEND_FULL_S / 2 and steps.turn(before, after) > step_doubts.SHARP_TURN:
        step_doubts.note_sharp_turn(gps, before, after)
    return steps.bend_m(before, after)


def _arc_m(gps: GpsState, start: Point, end: Point) -> float:
    """Close fixes are measured in hops that outgrow their noise. This is what such a hop cuts off a curve."""
    before = gps.heading
    after = steps.heading(start, end, steps.seconds_between(start, end))
    gps.heading = after
    if before is None:
        return 0
    turn = steps.turn(before, after)
    return ARC * turn * min(before.length_m, after.length_m) if turn <= 1 else 0


def _drive(gps: GpsState, last: Point, fix: Point, distance_m: float, speedless_mm: int = 0) -> Step:
    """Count a distance, or hold it back during an excursion, and trust the fix from now on."""
    gps.moved_mm = distance_mm = math.floor(distance_m * 1e3 + 0.5)
    if gps.excursion:
        gps.excursion.held += GpsTotals(seen_mm=distance_mm, speedless_mm=speedless_mm)
    else:
        gps.seen_mm += distance_mm
        if speedless_mm:
            gps.speedless_mm += speedless_mm
    trusted = gps.trusted or last
    if trusted is last:
        gps.moving_ms = fix.time_ms - last.time_ms
    else:
        gps.moving_ms = _moving_ms(trusted, last, fix, distance_m)
    gps.trusted = fix
    gps.held_mm = 0
    return DRIVEN if distance_mm else STILL


def _moving_ms(trusted: Point, last: Point, fix: Point, distance_m: float) -> int:
    """A move that took several fixes to count lasted since the trusted one, unless the vehicle had parked there."""
    since_ms = fix.time_ms - trusted.time_ms
    if since_ms < standing.STOPPED_MS:
        return since_ms
    step_ms = fix.time_ms - last.time_ms
    step_m = geo.chord_m(last, fix) or distance_m or 1
    at_that_pace_ms = round(step_ms * distance_m / step_m)
    return min(since_ms, max(step_ms, at_that_pace_ms))
