"""Adding a step to GPS's totals, for both `moving` and `creeping`."""

import math

from mileage.core import geo
from mileage.core.point import Point
from mileage.distance import standing, step_doubts, steps, totals
from mileage.distance.gps_state import DRIVEN, STILL, GpsState, Step


def turn_into_m(gps: GpsState, start: Point, end: Point, step_s: float) -> float:
    """The road that was cut off at the turn into this step. The step's heading is remembered for the next."""
    if step_s <= steps.BEND_FROM_S:
        gps.heading = None
        return 0
    before = gps.heading
    after = steps.heading(start, end, step_s)
    gps.heading = after
    if before is None:
        return 0
    bend_m = steps.bend_m(before, after)
    if steps.turn(before, after) > step_doubts.SHARP_TURN:
        step_doubts.note_sharp_turn(gps, before, after, bend_m)
    return bend_m


def drive(gps: GpsState, last: Point, fix: Point, distance_m: float, speedless_mm: int = 0) -> Step:
    """Count a distance, or hold it back during an excursion, and trust the fix from now on."""
    gps.moved_mm = distance_mm = math.floor(distance_m * 1e3 + 0.5)
    if gps.excursion:
        gps.excursion.held = totals.with_seen(gps.excursion.held, distance_mm, speedless_mm)
    else:
        gps.seen_mm += distance_mm
        if speedless_mm:
            gps.speedless_mm += speedless_mm
    trusted = last if gps.trusted is None else gps.trusted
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
