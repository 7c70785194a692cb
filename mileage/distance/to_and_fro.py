"""Slow runs to and fro, as in a yard. Few speeds vouch for them, so what is not counted of them is in doubt.

A *run* goes from one turning point to the next. Between fixes, the vehicle may have gone a step beyond each.
"""

from mileage.core import geo
from mileage.core.point import Point
from mileage.distance import steps
from mileage.distance.doubt import Doubt
from mileage.distance.gps_state import GpsState, Shuttle
from mileage.distance.parts import Flag

RUN_M = 70.0
"""A parked receiver's noise spans less than this."""
LOOK_EVERY_MS = 4000
"""Fixes that follow each other sooner add nothing to a slow run."""
MORE = 1.1
"""A run may be this many times as long as its straight line."""


def follow(gps: GpsState, last: Point, fix: Point, chord: float) -> None:
    """Take a step that no speed shows to be a drive. If it is slow, it belongs to a run."""
    step_ms = fix.time_ms - last.time_ms
    if chord > steps.SLOW_KMH * step_ms / 3600 + steps.NOISE_M / 2:
        gps.shuttle = None
        return
    shuttle = gps.shuttle
    if shuttle is None:
        gps.shuttle = Shuttle(last, last, fix.time_ms, gps.seen_mm - gps.moved_mm)
        return
    if fix.time_ms - shuttle.looked_ms < LOOK_EVERY_MS:
        return
    shuttle.looked_ms = fix.time_ms
    away_m = geo.chord_m(shuttle.turn, fix)
    if away_m > shuttle.far_m:
        shuttle.far = fix
        shuttle.far_m = round(away_m)
        shuttle.step_m = max(shuttle.step_m, round(chord))
    elif shuttle.far_m >= RUN_M / 2:
        _turn_if_it_is_back(gps, shuttle, fix, chord)


def _turn_if_it_is_back(gps: GpsState, shuttle: Shuttle, fix: Point, chord: float) -> None:
    """End the run once the next has clearly begun, and doubt what GPS lacks of all the runs so far."""
    back_m = round(geo.chord_m(shuttle.far, fix))
    if back_m < RUN_M:
        return
    shuttle.way_mm += round(1000 * MORE * (shuttle.far_m + shuttle.step_m))
    shuttle.turn = shuttle.far
    shuttle.far = fix
    shuttle.far_m = back_m
    shuttle.step_m = round(chord)
    counted_mm = gps.seen_mm + gps.held_mm - shuttle.seen_mm
    lacking_mm = shuttle.way_mm + 1000 * back_m - counted_mm
    if lacking_mm > shuttle.doubted_mm:
        gps.note(Doubt(above_mm=lacking_mm - shuttle.doubted_mm), Flag.CRAWLED)
        gps.flags |= Flag.CRAWLED.value
        shuttle.doubted_mm = lacking_mm
