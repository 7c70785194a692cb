"""Trips of known length in any direction, and what a user may expect of their days."""

from math import cos, radians, sin

import pytest
from msgspec import structs

from mileage.core.point import make_point
from tests.distance.measure import days
from tests.drives import KM_PER_DEGREE, NOON

DAY_MS = 86_400_000


def trip(legs, every_s, speeds=True, odometer=None, start=NOON, home=(30, 120)):
    """Each leg is (minutes, km/h, compass bearing). `odometer` is the first reading."""
    points = []
    for seconds in range(0, round(sum(leg[0] for leg in legs) * 60) + 1, every_s):
        (lat, lon), road_km, left_s = home, 0, seconds
        for minutes, kmh, bearing in legs:
            leg_km = min(left_s, minutes * 60) * kmh / 3600
            north = leg_km * cos(radians(bearing)) / KM_PER_DEGREE
            lon += leg_km * sin(radians(bearing)) / KM_PER_DEGREE / cos(radians(lat + north / 2))
            lat, road_km, left_s = lat + north, road_km + leg_km, left_s - minutes * 60
            if left_s < 0:
                break
        reading = odometer and odometer + road_km
        points.append(make_point(start + seconds * 1000, lat, lon, kmh if speeds else None, reading))
    return points


def shifted(point, north_km=0, east_km=0):
    narrowing = cos(radians(point.lat_e7 / 1e7))
    return structs.replace(
        point,
        lat_e7=point.lat_e7 + round(north_km / KM_PER_DEGREE * 1e7),
        lon_e7=point.lon_e7 + round(east_km / KM_PER_DEGREE / narrowing * 1e7),
    )


def place(point):
    return point.lat_e7 / 1e7, point.lon_e7 / 1e7


def spoiled(points, from_minute, to_minute, spoil):
    start_ms = points[0].time_ms
    return [spoil(each) if from_minute <= (each.time_ms - start_ms) / 60_000 < to_minute else each for each in points]


def about(true_km):
    return pytest.approx(true_km, rel=0.02, abs=0.1)


def verdict(day):
    return day.distance_km, day.quality


def one_day(points):
    (day,) = days(points)
    return day


def names(day, *causes):
    """Whether the day gives one of these reasons."""
    return any(cause in reason for cause in causes for reason in day.reasons)
