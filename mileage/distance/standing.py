"""Telling a slow vehicle from a parked one, whose receiver wanders and may report a speed."""

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import slow_ways, steps
from mileage.distance.gps_state import GpsState, Slow
from mileage.distance.steps import Speeds

STOPPED_MS = 60_000
"""A vehicle that stays within the parked radius this long is parked, whatever its speeds say."""
ONWARD = 1 / 3
"""Noise goes to and fro. A slow move counts if this much of it leads further out than the vehicle has been."""
STRAYS_MS = 75_000
"""A parked receiver may stay astray for this long."""


def stays(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether the fix is only noise around where the vehicle was."""
    if gps.astray or (speeds and speeds.high >= rules.drift_speed_kmh and gps.is_shaky(fix)):
        return False
    trusted = gps.trusted or last
    slow = gps.slow = gps.slow or Slow(trusted)
    away_m = geo.chord_m(trusted, fix)
    parked = is_parked(gps, last, speeds, rules)
    if chord and (parked or speeds is not None or fix.time_ms - last.time_ms <= steps.CLOSE_S * 1000):
        slow_ways.follow(slow, last, fix, chord, away_m, rules)
    if parked:
        still = away_m <= rules.parked_radius_m
        if still and slow.far_m > rules.parked_radius_m / 2 and slow_ways.has_turned_back(slow, fix, rules):
            still = speeds is None or not slow_ways.crawled_m(gps, last, fix, speeds, rules)
            if still:
                slow.far = None
                slow.far_m = 0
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


def may_be_a_stray(gps: GpsState, last: Point, fix: Point) -> bool:
    """Whether a further fix away from a parking place fails to bear the move out: it is soon, and leads no further."""
    if fix.time_ms - gps.held_since_ms > STRAYS_MS:
        return False
    has_leapt_out = gps.slow is not None and 2000 * gps.slow.far_m < gps.held_mm
    onward_m = geo.chord_m(gps.trusted or last, fix) - gps.held_mm / 1000
    return has_leapt_out and onward_m <= steps.NOISE_M


def is_back_from_a_stray(gps: GpsState, last: Point, fix: Point) -> bool:
    """Whether the fixes are soon back from a held move or a jump, and from one place. Cell towers are several."""
    if gps.held_mm:
        home = gps.trusted or last
        since_ms = gps.held_since_ms
    elif gps.excursion:
        home = gps.excursion.home.fix
        since_ms = home.time_ms
    else:
        return False
    has_one_other_spot = gps.masts is None or len(gps.masts.spots) <= 2
    is_soon = fix.time_ms - since_ms <= STRAYS_MS
    return is_soon and has_one_other_spot and geo.chord_m(home, fix) <= steps.NOISE_M


def is_parked(gps: GpsState, last: Point, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether the vehicle has stayed in one place for a while, or its speeds can be believed and say that it stands."""
    if gps.slow and (gps.slow.is_crawling or last.time_ms - gps.slow.centre.time_ms >= STOPPED_MS):
        return True
    return speeds is not None and speeds.high < rules.drift_speed_kmh and not gps.zero_means_unknown


def crept_to(gps: GpsState, fix: Point, rules: EstimateRules) -> None:
    """Note a slow move that counted. Once it leaves the parked radius, its end is the new centre."""
    if slow := gps.slow:
        out_m = geo.chord_m(slow.centre, fix)
        if out_m <= rules.parked_radius_m:
            gps.slow = Slow(slow.centre, round(out_m))
            return
    gps.slow = Slow(fix)
