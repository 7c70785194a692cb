"""The way that a vehicle makes while it seems to stand. If it then turns out to have moved, that way counts."""

import math

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.gps_state import GpsState, Slow
from mileage.distance.steps import Speeds

HALT_MS = 180_000
"""In a halt no longer than this, fixes that mark a way were driven. In a longer one they may have drifted."""
CRAWL_RADII, CRAWL_AGREES = 3.5, 0.75
"""A crawl spans the parked radius within this many radii, and its fixes and speeds each give this much of the other."""
WALKING_M_PER_S = 1.2
"""A step is *brisk* if it is faster than this."""


def follow(slow: Slow, last: Point, fix: Point, chord: float, away_m: float, rules: EstimateRules) -> None:
    """Keep track of the way since the trusted fix, in case it turns out to have been driven."""
    step_mm = math.floor(chord * 1e3 + 0.5)
    slow.path_mm += step_mm
    is_brisk = step_mm > WALKING_M_PER_S * (fix.time_ms - last.time_ms)
    if is_brisk:
        slow.brisk_mm += step_mm
    if away_m > rules.parked_radius_m:
        return
    if away_m > slow.far_m:
        slow.far = fix
        slow.far_m = math.floor(away_m)
    if away_m > steps.NOISE_M or slow.waypoint is not None:
        _mark_the_way(slow, fix, away_m, is_brisk)


def _mark_the_way(slow: Slow, fix: Point, away_m: float, is_brisk: bool) -> None:
    """Note each fix that is clearly further on, so that no corner is cut. Noise comes back, which ends the way."""
    if away_m < slow.far_m - steps.NOISE_M / 2:
        slow.waypoint = None
    elif slow.waypoint is None:
        if is_brisk:
            slow.waypoint = fix
            slow.waypoint_mm = math.floor(away_m * 1e3)
    elif is_brisk and (onward_m := geo.chord_m(slow.waypoint, fix)) > steps.NOISE_M:
        slow.waypoint = fix
        slow.waypoint_mm += math.floor(onward_m * 1e3)


def has_turned_back(slow: Slow, fix: Point, rules: EstimateRules) -> bool:
    """Whether the fixes have spanned the parked radius, though none has left it."""
    return slow.far is not None and geo.chord_m(slow.far, fix) > rules.parked_radius_m


def crawled_m(gps: GpsState, last: Point, fix: Point, speeds: Speeds, rules: EstimateRules) -> float:
    """The way since the trusted fix, if the speeds and the fixes agree that the vehicle crawled along it. Else 0.

    A yard tractor goes to and fro at a walking pace, and its straight line from the trusted fix says little.
    """
    slow = gps.slow
    if slow is None or speeds.high < rules.drift_speed_kmh or gps.held_mm or not slow.by_speed_mm:
        return 0
    by_speed_m = slow.by_speed_mm / 1000 + steps.by_speed_m(last, fix, speeds)
    away_m = geo.chord_m(gps.trusted or last, fix)
    if away_m <= rules.parked_radius_m and not has_turned_back(slow, fix, rules):
        return 0
    if by_speed_m > CRAWL_RADII * rules.parked_radius_m:
        return 0
    agree = away_m * CRAWL_AGREES <= by_speed_m <= slow.path_mm / 1000 / CRAWL_AGREES
    return max(away_m, by_speed_m) if agree else 0


def way_m(gps: GpsState, last: Point, fix: Point) -> float:
    """The way from the trusted fix to this one: the straight line, or by the fixes that marked it."""
    slow = gps.slow
    if slow is None or slow.waypoint is None:
        return geo.chord_m(gps.trusted or last, fix)
    return slow.waypoint_mm / 1000 + geo.chord_m(slow.waypoint, fix)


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
