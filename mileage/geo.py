"""Distance on the globe."""

from math import asin, cos, pi, sin, sqrt

from mileage.point import Point

EARTH_RADIUS_M = 6_371_008.8
_RADIANS = pi / 180 / 1e7
_HALF_RADIANS = _RADIANS / 2


def chord_m(a: Point, b: Point) -> float:
    """The haversine distance between two points that have positions."""
    lat_a, lon_a = a.lat_e7, a.lon_e7
    lat_b, lon_b = b.lat_e7, b.lon_e7
    if lat_a is None or lon_a is None or lat_b is None or lon_b is None:
        raise ValueError("both points need a position")
    north = sin((lat_b - lat_a) * _HALF_RADIANS)
    east = sin((lon_b - lon_a) * _HALF_RADIANS)
    haversine = north * north + cos(lat_a * _RADIANS) * cos(lat_b * _RADIANS) * east * east
    return 2 * EARTH_RADIUS_M * asin(sqrt(haversine) if haversine < 1 else 1)
