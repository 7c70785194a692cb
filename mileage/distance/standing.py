"""Telling a slow vehicle from a parked one, whose receiver wanders and may report a speed."""

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.gps_state import GpsState, Slow
from mileage.distance.steps import Speeds

STOPPED_MS = 60_000
"""A vehicle that stays within the parked radius this long is parked, whatever its speeds say."""
ONWARD = 1 / 3
"""Noise goes to and fro. A slow move counts if this much of it leads further out than the vehicle has been."""


def stays(gps: GpsState, last: Point, fix: Point, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether the fix is only noise around where the vehicle was."""
    if gps.astray or (speeds and speeds.high >= rules.drift_speed_kmh and gps.is_shaky(fix)):
        return False
    trusted = gps.trusted or last
    slow = gps.slow = gps.slow or Slow(trusted)
    away_m = geo.chord_m(trusted, fix)
    if is_parked(gps, last, speeds, rules):
        still = away_m <= rules.parked_radius_m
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


def is_parked(gps: GpsState, last: Point, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether the vehicle has stayed in one place for a while, or its speeds can be believed and say that it stands."""
    if gps.slow and last.time_ms - gps.slow.centre.time_ms >= STOPPED_MS:
        return True
    return speeds is not None and speeds.high < rules.drift_speed_kmh and not gps.zero_means_unknown


def crept_to(gps: GpsState, fix: Point, rules: EstimateRules) -> None:
    """Note a slow move that counted. Once it leaves the parked radius, its end is the new centre."""
    if gps.slow:
        out_m = geo.chord_m(gps.slow.centre, fix)
        if out_m <= rules.parked_radius_m:
            gps.slow = Slow(gps.slow.centre, round(out_m))
            return
    gps.slow = Slow(fix)


def lead_m(gps: GpsState, trusted: Point, last: Point, beyond_m: float) -> float:
    """On driving off: how much of the way from the trusted fix to the last one was driven, and not drift.

    `beyond_m` is how much further the new fix is from the trusted one than from the last.
    """
    if gps.held_mm:
        return gps.held_mm / 1000
    if beyond_m * 3600 >= steps.SLOW_KMH / 2 * (last.time_ms - trusted.time_ms):
        return beyond_m  # it kept moving, though its speeds did not say so
    by_speed_m = gps.slow.by_speed_mm / 1000 if gps.slow else 0
    return max(0, min(beyond_m, by_speed_m))
