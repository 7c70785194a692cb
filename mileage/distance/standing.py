"""Telling a slow vehicle from a parked one, whose receiver wanders and may report a speed."""

import math

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.doubt import towards
from mileage.distance.gps_state import GpsState, Slow
from mileage.distance.parts import Flag
from mileage.distance.steps import Speeds

STOPPED_MS = 60_000
"""A vehicle that stays within the parked radius this long is parked, whatever its speeds say."""
ONWARD = 1 / 3
"""Noise goes to and fro. A slow move counts if this much of it leads further out than the vehicle has been."""
HALT_MS = 180_000
"""In a halt no longer than this, fixes that mark a way were driven. In a longer one they may have drifted."""
STRAYS_MS = 75_000
"""A parked receiver may stay astray for this long."""
CRAWL_RADII, CRAWL_AGREES = 3.5, 0.75
"""A crawl spans the parked radius within this many radii, and its fixes and speeds each give this much of the other."""
WALKING_M_PER_S = 1.2
"""A step is *brisk* if it is faster than this."""


def stays(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether the fix is only noise around where the vehicle was."""
    if gps.astray or (speeds and speeds.high >= rules.drift_speed_kmh and gps.is_shaky(fix)):
        return False
    trusted = gps.trusted or last
    slow = gps.slow = gps.slow or Slow(trusted)
    away_m = geo.chord_m(trusted, fix)
    _follow(slow, last, fix, chord, away_m, rules)
    if is_parked(gps, last, speeds, rules):
        still = away_m <= rules.parked_radius_m
        if still and slow.far_m > rules.parked_radius_m / 2 and _has_turned_back(slow, fix, rules):
            still = not crawled_m(gps, last, fix, speeds, rules)
            if still:
                _doubt_the_turn(gps, slow, rules)
    elif speeds and speeds.high >= steps.SLOW_KMH:
        still = False
    elif away_m <= steps.NOISE_M:
        still = True
    else:
        out_m = geo.chord_m(slow.centre, fix)
        still = out_m <= rules.parked_radius_m and out_m - slow.furthest_m < away_m * ONWARD
    if still:
        gps.held_mm = 0
        if speeds:
            slow.by_speed_mm += round(steps.by_speed_m(last, fix, speeds) * 1000)
    return still


def _follow(slow: Slow, last: Point, fix: Point, chord: float, away_m: float, rules: EstimateRules) -> None:
    """Keep track of the way since the trusted fix, in case it turns out to have been driven."""
    step_mm = math.floor(chord * 1e3 + 0.5)
    is_brisk = step_mm > WALKING_M_PER_S * (fix.time_ms - last.time_ms)
    if is_brisk:
        slow.brisk_mm += step_mm
    slow.path_mm += step_mm
    if away_m > rules.parked_radius_m:
        return
    if away_m > slow.far_m:
        slow.far = fix
        slow.far_m = math.floor(away_m)
    if away_m > steps.NOISE_M or slow.waypoint is not None:
        _mark_the_way(slow, fix, away_m, is_brisk)


def _mark_the_way(slow: Slow, fix: Point, away_m: float, is_brisk: bool) -> None:
    """Note each fix that is clearly further on, so that a corner near the stop is not cut. Noise comes back, and ends that."""
    if away_m < slow.far_m - steps.NOISE_M / 2:
        slow.waypoint = None
    elif slow.waypoint is None:
        if is_brisk:
            slow.waypoint = fix
            slow.waypoint_mm = math.floor(away_m * 1e3)
    elif is_brisk and (onward_m := geo.chord_m(slow.waypoint, fix)) > steps.NOISE_M:
        slow.waypoint = fix
        slow.waypoint_mm += math.floor(onward_m * 1e3)


def _has_turned_back(slow: Slow, fix: Point, rules: EstimateRules) -> bool:
    """Whether the fixes have spanned the parked radius, though none has left it."""
    return slow.far is not None and geo.chord_m(slow.far, fix) > rules.parked_radius_m


def _doubt_the_turn(gps: GpsState, slow: Slow, rules: EstimateRules) -> None:
    """No speeds vouch for the way to and fro, so it is not counted. It may have been driven all the same."""
    gps.note(towards(round(2000 * rules.parked_radius_m)), Flag.CRAWLED)
    slow.far = None
    slow.far_m = 0


def crawled_m(gps: GpsState, last: Point, fix: Point, speeds: Speeds | None, rules: EstimateRules) -> float:
    """The way since the trusted fix, if the speeds and the fixes agree that the vehicle crawled along it. Else 0.

    A yard tractor goes to and fro at a walking pace, and its straight line from the trusted fix says little.
    """
    slow = gps.slow
    if slow is None or speeds is None or speeds.high < rules.drift_speed_kmh or gps.held_mm:
        return 0
    by_speed_m = slow.by_speed_mm / 1000 + steps.by_speed_m(last, fix, speeds)
    away_m = geo.chord_m(gps.trusted or last, fix)
    if away_m <= rules.parked_radius_m and not _has_turned_back(slow, fix, rules):
        return 0
    is_one_step = gps.trusted is last
    if is_one_step or by_speed_m > CRAWL_RADII * rules.parked_radius_m:
        return 0
    agree = away_m * CRAWL_AGREES <= by_speed_m <= slow.path_mm / 1000 / CRAWL_AGREES
    return max(away_m, by_speed_m) if agree else 0


def may_be_a_stray(gps: GpsState, last: Point, fix: Point) -> bool:
    """Whether a further fix away from a parking place fails to bear the move out: it is soon, and leads no further."""
    if fix.time_ms - gps.held_since_ms > STRAYS_MS:
        return False
    has_leapt_out = gps.slow is not None and 2000 * gps.slow.far_m < gps.held_mm
    onward_m = geo.chord_m(gps.trusted or last, fix) - gps.held_mm / 1000
    return has_leapt_out and onward_m <= steps.NOISE_M


def way_m(gps: GpsState, last: Point, fix: Point) -> float:
    """The way from the trusted fix to this one: the straight line, or by the fixes that marked it."""
    slow = gps.slow
    if slow is None or slow.waypoint is None:
        return geo.chord_m(gps.trusted or last, fix)
    return slow.waypoint_mm / 1000 + geo.chord_m(slow.waypoint, fix)


def is_parked(gps: GpsState, last: Point, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether the vehicle has stayed in one place for a while, or its speeds can be believed and say that it stands."""
    if gps.slow and (gps.slow.is_crawling or last.time_ms - gps.slow.centre.time_ms >= STOPPED_MS):
        return True
    return speeds is not None and speeds.high < rules.drift_speed_kmh and not gps.zero_means_unknown


def crept_to(gps: GpsState, fix: Point, rules: EstimateRules) -> None:
    """Note a slow move that counted. Once it leaves the parked radius, its end is the new centre."""
    crept = Slow(fix)
    if slow := gps.slow:
        out_m = geo.chord_m(slow.centre, fix)
        if out_m <= rules.parked_radius_m:
            crept.centre = slow.centre
            crept.furthest_m = round(out_m)
    gps.slow = crept


def lead_m(gps: GpsState, trusted: Point, last: Point, fix: Point, step_m: float) -> float:
    """On driving off: how much of the way from the trusted fix to the last one was driven, and not drift.

    `step_m` leads on from there to the new fix.
    """
    if gps.held_mm:
        return gps.held_mm / 1000
    if gps.slow and gps.slow.waypoint and last.time_ms - trusted.time_ms <= HALT_MS:
        return way_m(gps, last, fix) - step_m
    beyond_m = geo.chord_m(trusted, fix) - step_m
    if beyond_m * 3600 >= steps.SLOW_KMH / 2 * (last.time_ms - trusted.time_ms):
        return beyond_m  # it kept moving, though its speeds did not say so
    slow = gps.slow
    if slow is None:
        return 0
    driven_mm = max(slow.by_speed_mm, slow.brisk_mm - round(1000 * step_m))
    return max(0, min(beyond_m, driven_mm / 1000))
