"""Distance on the globe."""

import math

from mileage.core.point import Point

EARTH_RADIUS_M = 6_371_008.8
_RADIANS = math.pi / 180 / 1e7
"""In one unit of a coordinate, which is 1e-7 degrees."""
_HALF_RADIANS = _RADIANS / 2
_METRES = EARTH_RADIUS_M * _RADIANS
"""In one unit of latitude."""
_TURN_E7 = 3_600_000_000
_FLAT_E7 = 50_000
"""Within 0.005 degrees, a plane agrees with the haversine to a micrometre, in half the time."""


def chord_m(a: Point, b: Point) -> float:
    """The haversine distance between two points that have positions."""
    if a.lat_e7 is None or a.lon_e7 is None or b.lat_e7 is None or b.lon_e7 is None:
        raise ValueError("both points need a position")
    lat_a, lon_a = a.lat_e7, a.lon_e7
    lat_b, lon_b = b.lat_e7, b.lon_e7
    north = lat_b - lat_a
    east = lon_b - lon_a
    if -_FLAT_E7 < north < _FLAT_E7 and -_FLAT_E7 < east < _FLAT_E7:
        return length_m(north, east * math.cos((lat_a + lat_b) * _HALF_RADIANS)) * _METRES
    narrowing = math.cos(lat_a * _RADIANS) * math.cos(lat_b * _RADIANS)
    haversine = math.sin(north * _HALF_RADIANS) ** 2 + narrowing * math.sin(east * _HALF_RADIANS) ** 2
    return 2 * EARTH_RADIUS_M * math.asin(math.sqrt(haversine) if haversine < 1 else 1)


def length_m(north_m: float, east_m: float) -> float:
    """The length of an offset on a plane. It is not `math.hypot`, whose last digit differs between Python and C."""
    return math.sqrt(north_m * north_m + east_m * east_m)


def offset_m(a: Point, b: Point) -> tuple[float, float]:
    """North and east from one position to another, on a plane: good enough for a direction."""
    lat_a, lon_a = a.lat_e7 or 0, a.lon_e7 or 0
    lat_b, lon_b = b.lat_e7 or 0, b.lon_e7 or 0
    east = (lon_b - lon_a + _TURN_E7 // 2) % _TURN_E7 - _TURN_E7 // 2  # the short way round the globe
    return (lat_b - lat_a) * _METRES, east * math.cos((lat_a + lat_b) * _HALF_RADIANS) * _METRES
