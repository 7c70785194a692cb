"""Distance on the globe."""

from math import asin, cos, hypot, pi, sin, sqrt

from mileage.point import Point

EARTH_RADIUS_M = 6_371_008.8
_RADIANS = pi / 180 / 1e7
_HALF_RADIANS = _RADIANS / 2
_METRES = EARTH_RADIUS_M * _RADIANS
_FLAT_E7 = 50_000
"""Within 0.005 degrees, a plane agrees with the haversine to a micrometre, in half the time."""


def chord_m(a: Point, b: Point) -> float:
    """The haversine distance between two points that have positions."""
    lat_a, lon_a = a.lat_e7, a.lon_e7
    lat_b, lon_b = b.lat_e7, b.lon_e7
    if lat_a is None or lon_a is None or lat_b is None or lon_b is None:
        raise ValueError("both points need a position")
    north, east = lat_b - lat_a, lon_b - lon_a
    if -_FLAT_E7 < north < _FLAT_E7 and -_FLAT_E7 < east < _FLAT_E7:
        return hypot(north, east * cos((lat_a + lat_b) * _HALF_RADIANS)) * _METRES
    narrowing = cos(lat_a * _RADIANS) * cos(lat_b * _RADIANS)
    haversine = sin(north * _HALF_RADIANS) ** 2 + narrowing * sin(east * _HALF_RADIANS) ** 2
    return 2 * EARTH_RADIUS_M * asin(sqrt(haversine) if haversine < 1 else 1)


def offset_m(a: Point, b: Point) -> tuple[float, float]:
    """North and east from one position to another, on a plane: good enough for a direction."""
    lat_a, lat_b = a.lat_e7 or 0, b.lat_e7 or 0
    east = ((b.lon_e7 or 0) - (a.lon_e7 or 0) + 1_800_000_000) % 3_600_000_000 - 1_800_000_000
    return (lat_b - lat_a) * _METRES, east * cos((lat_a + lat_b) * _HALF_RADIANS) * _METRES
