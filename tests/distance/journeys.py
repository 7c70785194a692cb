"""Winding journeys of known length, and the ways in which an odometer spoils them."""

import random
from bisect import bisect_right
from math import cos, radians, sin
from typing import NamedTuple

from mileage.core.point import make_point
from tests.drives import KM_PER_DEGREE, NOON

MILE = 1.609344
NOISE_KM = 0.001


class Moment(NamedTuple):
    """The truth at one report, and what the odometer shows. A fault changes anything but `km`."""

    seconds: int
    north_km: float
    east_km: float
    kmh: float
    km: float
    reading_km: float


def journey(stages, every_s, bearing=40, swing=30, parked_every_s=None, first_reading_km=48_210.3):
    """Each stage is (minutes, km/h), or (minutes, km/h, degrees turned in it). The road swings to either side."""
    moments = []
    north_km = east_km = km = 0.0
    seconds = 0
    for minutes, mean_kmh, *turn in stages:
        interval_s = every_s if mean_kmh else parked_every_s or every_s
        length_s = round(minutes * 60)
        for _ in range(length_s):
            kmh = mean_kmh * (1 + 0.1 * sin(seconds / 47))
            if seconds % interval_s == 0:
                moments.append(Moment(seconds, north_km, east_km, kmh, km, first_reading_km + km))
            bearing += sum(turn) / length_s
            heading = radians(bearing + swing * sin(km / 2.3))
            north_km += kmh / 3600 * cos(heading)
            east_km += kmh / 3600 * sin(heading)
            km += kmh / 3600
            seconds += 1
    return moments


def as_points(moments, speeds=True, step_km=0.1, start=NOON):
    """What a tracker reports: positions with a little noise, and readings cut to the counter's step."""
    noise = random.Random(1)
    points = []
    for moment in moments:
        lat = 30 + (moment.north_km + noise.gauss(0, NOISE_KM)) / KM_PER_DEGREE
        lon = 120 + (moment.east_km + noise.gauss(0, NOISE_KM)) / KM_PER_DEGREE / cos(radians(lat))
        reading_km = moment.reading_km // step_km * step_km
        kmh = round(moment.kmh, 1) if speeds else None
        points.append(make_point(start + moment.seconds * 1000, lat, lon, kmh, reading_km))
    return points


def late(moments, refresh_s, age_s):
    """The reading is refreshed every so often, with a value that is already `age_s` old."""
    times = [moment.seconds for moment in moments]
    spoiled = []
    for moment in moments:
        read_s = max(0, moment.seconds // refresh_s * refresh_s - age_s)
        source = moments[max(0, bisect_right(times, read_s) - 1)]
        spoiled.append(moment._replace(reading_km=source.reading_km))
    return spoiled


def in_miles_when(moments, is_in_miles):
    return [each._replace(reading_km=each.reading_km / MILE) if is_in_miles(each) else each for each in moments]


def second_counter_when(moments, is_second, apart_km):
    return [each._replace(reading_km=each.reading_km + apart_km) if is_second(each) else each for each in moments]


def steadily_off(moments, percent):
    return [each._replace(reading_km=each.reading_km + each.km * percent / 100) for each in moments]


def stale_at_first(moments, behind_km, readings=1):
    stale = [each._replace(reading_km=moments[0].reading_km - behind_km) for each in moments[:readings]]
    return stale + moments[readings:]


def spoofed_at_first(moments, minutes, kmh, away_km=140, radius_km=1.5):
    """The position circles far away, at its own speed."""
    spoiled = []
    for moment in moments:
        if moment.seconds < minutes * 60:
            angle = moment.seconds * kmh / 3600 / radius_km
            north_km = 0.6 * away_km + radius_km * cos(angle)
            east_km = 0.8 * away_km + radius_km * sin(angle)
            moment = moment._replace(north_km=north_km, east_km=east_km, kmh=kmh)
        spoiled.append(moment)
    return spoiled


def silent(moments, from_minute, to_minute):
    return [each for each in moments if not from_minute * 60 < each.seconds < to_minute * 60]


def frozen_while_silent(moments, from_minute, to_minute):
    """The tracker falls silent, and its counter leaves out what was driven meanwhile."""
    before = [each for each in moments if each.seconds <= from_minute * 60]
    after = [each for each in moments if each.seconds >= to_minute * 60]
    missed_km = after[0].km - before[-1].km
    return before + [each._replace(reading_km=each.reading_km - missed_km) for each in after]
