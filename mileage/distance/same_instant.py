"""Several fixes that have one time. Their order of arrival is not kept, so it has to be found from the fixes."""

from functools import partial

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import steps
from mileage.distance.gps import has_fix
from mileage.distance.gps_state import FirstMinute, GpsState
from mileage.distance.totals import Anchor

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
    before evenly. That is only done if a vehicle can have driven along them so. The day's first minute is added to
    `gps` here, once the second has come.
    """
    last = gps.last
    if len(points) > MOST_FIXES or not all(map(has_fix, points)):
        return points
    if last is None:
        return _as_first_minute(points, gps, rules)
    if gps.first_minute:
        last = _count_first_minute(gps, gps.first_minute, last, points)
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


def _as_first_minute(points: list[Point], gps: GpsState, rules: EstimateRules) -> list[Point]:
    """If the day's first fixes lie along a minute's drive, remember that way, and leave only one end its position."""
    if points[0].time_ms % MINUTE_MS:
        return points
    end = max(points, key=partial(chord_m, points[0]))
    chain = _nearest_first(end, points)
    path_m = sum(map(chord_m, chain, chain[1:]))
    is_a_drive = chord_m(chain[0], chain[-1]) > rules.parked_radius_m
    if not is_a_drive or not steps.is_reachable(path_m, MINUTE_MS / 1000, rules.max_sustained_kmh):
        return points
    gps.first_minute = FirstMinute(chain[-1], round(path_m * 1000))
    return [chain[0], *map(_without_position, chain[1:])]


def _count_first_minute(gps: GpsState, first: FirstMinute, last: Point, points: list[Point]) -> Point:
    """Count the first minute's way if these fixes are the second's, and return its end that is nearer to them."""
    gps.first_minute = None
    start = first.other_end
    if last.time_ms != start.time_ms or points[0].time_ms != start.time_ms + MINUTE_MS:
        return last
    if _least_m(start, points) < _least_m(last, points):
        start, last = last, start
    gps.first = Anchor(start, confirmed=True)
    gps.gap = None
    gps.seen_mm += first.length_mm
    gps.confirmed = True
    gps.go_on_from(last)
    return last


def _least_m(fix: Point, points: list[Point]) -> float:
    return min(chord_m(fix, point) for point in points)


def _without_position(point: Point) -> Point:
    return structs.replace(point, lat_e7=None, lon_e7=None, speed_m_per_h=None)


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
            return [whole, _without_position(half)]
    return pair
