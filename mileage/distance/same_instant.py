"""Several fixes that have one time. Their order of arrival is not kept, so it has to be found from the fixes."""

from functools import partial

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.gps import has_fix
from mileage.distance.gps_state import GpsState

MINUTE_MS = 60_000
MOST_FIXES = 120
"""Ordering takes a time that grows with the square of their number, so more in one minute stay as they are."""


def end_of(points: list[Point], start: int) -> int:
    """The index after the last point that has the time of the one at `start`."""
    end = start + 1
    while end < len(points) and points[end].time_ms == points[start].time_ms:
        end += 1
    return end


def ordered(points: list[Point], gps: GpsState, last_ms: int, rules: EstimateRules) -> list[Point]:
    """Give the points of one instant as the GPS rules should take them. There are as many as before.

    If times are cut to the minute, each fix is followed by the nearest of those left, and they share the minute
    before evenly. That is only done if a vehicle can have driven along them so.
    """
    last = gps.last
    if last is None or len(points) > MOST_FIXES or not all(map(has_fix, points)):
        return points
    if len(points) == 2:
        points = _without_half_fix(last, points)
    time_ms = points[0].time_ms
    if time_ms % MINUTE_MS or not all(map(has_fix, points)) or time_ms - last_ms < MINUTE_MS:
        return points
    chain = _nearest_first(last, points)
    spread = []
    for index, point in enumerate(chain, 1):
        spread.append(structs.replace(point, time_ms=time_ms - MINUTE_MS + MINUTE_MS * index // len(chain)))
    path_m = sum(map(chord_m, [last, *chain], chain))
    longest_s = steps.seconds_between(last, chain[-1]) + MINUTE_MS / 1000 / len(chain)
    return spread if steps.is_reachable(path_m, longest_s, rules.max_sustained_kmh) else points


def _nearest_first(last: Point, points: list[Point]) -> list[Point]:
    left = list(points)
    chain: list[Point] = []
    while left:
        last = min(left, key=partial(_how_far_on, last))
        left.remove(last)
        chain.append(last)
    return chain


def _how_far_on(last: Point, point: Point) -> tuple[int, float]:
    """An odometer knows the order best."""
    return point.odometer_m or 0, chord_m(last, point)


def _without_half_fix(last: Point, pair: list[Point]) -> list[Point]:
    """If one of two fixes has one coordinate of the last fix and one of the other, take its position away."""
    for half, whole in (pair, pair[::-1]):
        corners = (last.lat_e7, whole.lon_e7), (whole.lat_e7, last.lon_e7)
        moves_in_both = whole.lat_e7 != last.lat_e7 and whole.lon_e7 != last.lon_e7
        if moves_in_both and (half.lat_e7, half.lon_e7) in corners:
            return [whole, structs.replace(half, lat_e7=None, lon_e7=None, speed_m_per_h=None)]
    return pair
