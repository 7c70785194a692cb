"""Measuring a move that no speed vouches for: it has none, or is too slow for a speed to tell it from noise."""

import math

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import counting, masts, slow_ways, standing, step_doubts, steps
from mileage.distance.doubt import by_chance
from mileage.distance.gps_state import STILL, GpsState, Slow, Step
from mileage.distance.parts import Flag
from mileage.distance.steps import Speeds

ARC = 0.15
"""Between close fixes, a hop is longer than its chord by this share of it for a right angle."""
SPEEDS_SHORT = 1.5
"""Speeds are contradicted by a move that is this many times as long as they say."""
NO_FERRY_MM = 1_000_000
"""A vehicle that moves less than this at speed 0, and then has a speed again, was not carried."""


def creep(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> Step:
    """Measure the move from the last fix that counted.

    A parked vehicle's first move is held back, and counts together with the next if that bears it out.
    """
    trusted = gps.trusted or last
    step_s = steps.seconds_between(last, fix)
    if speeds is not None and (crawled_m := slow_ways.crawled_m(gps, last, fix, speeds, rules)):
        gps.slow = Slow(fix, is_crawling=True)
        step_doubts.note_crawl(gps, crawled_m)
        return counting.drive(gps, last, fix, crawled_m)
    is_close = step_s <= steps.CLOSE_S
    if gps.held_mm and not standing.may_be_a_stray(gps, last, fix):
        held_m = slow_ways.way_m(gps, last, last) if is_close else gps.held_mm / 1000
        straight_m = held_m + chord
        bends_m = counting.turn_into_m(gps, trusted, last, step_s) + counting.turn_into_m(gps, last, fix, step_s)
    elif gps.held_mm or standing.is_parked(gps, last, speeds, rules):
        if not gps.held_mm:
            gps.held_since_ms = fix.time_ms
        gps.held_mm = round(geo.chord_m(trusted, fix) * 1000)
        return STILL
    elif is_close:
        straight_m = slow_ways.way_m(gps, last, fix)
        bends_m = _arc_m(gps, trusted, fix)
    else:
        straight_m = geo.chord_m(trusted, fix)
        bends_m = counting.turn_into_m(gps, trusted, fix, step_s)

    length_m = straight_m + bends_m
    length_mm = math.floor(length_m * 1e3 + 0.5)
    gps.unvouched_mm += length_mm
    if step_s > steps.BEND_FROM_S:
        step_doubts.note_long_step(gps, straight_m, length_m, 0.0, step_s)
    if straight_m <= masts.HOP_M:
        gps.masts = None
    speedless_mm = 0
    if speeds is not None and _note_contradiction(gps, last, fix, straight_m, speeds, rules):
        speedless_mm = _may_have_been_carried_mm(gps, length_mm)
    standing.crept_to(gps, fix, rules)
    return counting.drive(gps, last, fix, length_m, speedless_mm)


def _arc_m(gps: GpsState, start: Point, end: Point) -> float:
    """Close fixes are measured in hops that outgrow their noise. This is what such a hop cuts off a curve."""
    before = gps.heading
    after = steps.heading(start, end, steps.seconds_between(start, end))
    gps.heading = after
    if before is None:
        return 0
    turn = steps.turn(before, after)
    return ARC * turn * min(before.length_m, after.length_m) if turn <= 1 else 0


def _note_contradiction(
    gps: GpsState, last: Point, fix: Point, moved_m: float, speeds: Speeds, rules: EstimateRules
) -> bool:
    """Whether the vehicle moved with no speed. A receiver's noise counts as none, once it has done so twice."""
    by_speed_m = steps.by_speed_m(last, fix, speeds) + (gps.slow.by_speed_mm / 1000 if gps.slow else 0)
    was_unknown = gps.zero_means_unknown
    is_zero = speeds.high < rules.drift_speed_kmh
    gps.zero_means_unknown = is_zero or moved_m > by_speed_m * SPEEDS_SHORT + steps.NOISE_M
    return is_zero or (was_unknown and gps.zero_means_unknown)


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
