"""A coordinate that loses its minus sign. A mirrored road is just as long, so only the step across is wrong."""

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.gps_state import GpsState
from mileage.distance.parts import Flag
from mileage.distance.steps import Heading

FLIP_M = 200
"""Closer to the meridian or the equator, a lost sign adds too little to tell from a crossing."""
APPROACH = 3
"""A real crossing goes at most this many times as fast towards the line as the step before."""


def follow_lost_sign(gps: GpsState, last: Point, fix: Point, rules: EstimateRules) -> Point:
    """Take a fix on the other side of the meridian or the equator, and return the fix to measure it from.

    That is `last` if the vehicle really crossed. Otherwise it is its mirror image, and what is remembered of the way
    here is mirrored too.
    """
    mirrored = _with_signs_of(last, fix)
    if gps.excursion or chord_m(last, fix) - chord_m(mirrored, fix) <= FLIP_M:
        return last
    if not steps.can_follow(mirrored, fix, rules):
        return last
    could_have_crossed = steps.can_follow(last, fix, rules)
    if could_have_crossed:
        if _was_heading_across(gps.heading, last, mirrored, fix):
            return last
        gps.flags |= Flag.LOST_SIGN.value
        if steps.seconds_between(last, fix) > rules.max_gap_s:
            return last  # across a gap, a crossing is as likely
    trusted = _with_signs_of(gps.trusted or last, fix)
    gps.go_on_from(mirrored)
    if trusted != mirrored:  # else they stay one object, which is how `moving` knows that the last fix is trusted
        gps.trusted = trusted
    gps.masts = None
    gps.gap = None
    return mirrored


def _with_signs_of(fix: Point, other: Point) -> Point:
    lat = abs(fix.lat_e7 or 0)
    lon = abs(fix.lon_e7 or 0)
    south = (other.lat_e7 or 0) < 0
    west = (other.lon_e7 or 0) < 0
    return structs.replace(fix, lat_e7=-lat if south else lat, lon_e7=-lon if west else lon)


def _was_heading_across(before: Heading | None, last: Point, mirrored: Point, fix: Point) -> bool:
    """Whether the step before, or with none the fix's speed, makes a real crossing likely."""
    step_s = steps.seconds_between(last, fix)
    if before is None:
        return chord_m(last, fix) <= (fix.speed_m_per_h or 0) * step_s / 3600 + FLIP_M
    after = steps.heading(last, fix, step_s)
    if mirrored.lon_e7 != last.lon_e7:
        towards_m, across_m = before.east_m, after.east_m
    else:
        towards_m, across_m = before.north_m, after.north_m
    return towards_m * across_m * APPROACH * step_s >= across_m**2 * before.seconds
