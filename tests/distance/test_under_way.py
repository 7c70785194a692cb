"""Jams and repeated frames, from points to trips."""

import random

import pytest
from msgspec import structs

from mileage.distance import day_pieces
from mileage.distance.drives import DRIVE
from mileage.distance.itinerary import spells
from mileage.distance.trips import trips
from tests.distance.timelines import CALENDAR, MINUTE_MS, at, minute_of, outlines, timeline
from tests.drives import point

STOP_MS = 5 * MINUTE_MS


def track(speed_at, minutes, every_s=10, has_speeds=True, has_odometer=False):
    """`speed_at` gives the km/h of each second. The odometer counts tenths of a km."""
    points = []
    km = 0
    for second in range(60 * minutes + 1):
        if second % every_s == 0:
            odometer = 1000 + int(10 * km) / 10 if has_odometer else None
            points.append(point(second, km, speed_at(second) if has_speeds else None, odometer))
        km += speed_at(second) / 3600
    return points


def jam(every_s, for_s, kmh, standing_minutes=range(0)):
    """Ten minutes at 50 km/h on each side of 44 in which it rolls on now and then."""

    def speed_at(second):
        if not 600 <= second < 54 * 60:
            return 50
        rolls = (second - 600) % every_s >= every_s - for_s
        return kmh if rolls and second // 60 not in standing_minutes else 0

    return speed_at


def pieces_of(points):
    (day,) = outlines(points)
    return day_pieces.inside(day, points)


def minutes_of_trips(points):
    found = trips(timeline(*pieces_of(points)), at(-720), at(720), STOP_MS, CALENDAR)
    return [(round(minute_of(trip.start_ms)), round(minute_of(trip.end_ms))) for trip in found]


@pytest.mark.parametrize("rolling", [(240, 20, 5), (120, 30, 4), (60, 60, 1.5), (200, 10, 6)])
@pytest.mark.parametrize("has_speeds", [True, False])
@pytest.mark.parametrize("has_odometer", [True, False])
def test_a_jam_that_creeps_for_44_minutes_and_never_stands_five_is_one_trip(rolling, has_speeds, has_odometer):
    points = track(jam(*rolling), 64, has_speeds=has_speeds, has_odometer=has_odometer)
    assert minutes_of_trips(points) == [(0, 64)]
    assert [item.kind for item in spells(pieces_of(points), STOP_MS)] == [DRIVE]


def test_a_jam_that_stands_for_longer_ends_the_trip():
    """It rolls in the last half minute of every two, but not from minute 30 to 38."""
    assert minutes_of_trips(track(jam(120, 30, 4, range(30, 38)), 64)) == [(0, 30), (40, 64)]


@pytest.mark.parametrize("seed", range(5))
def test_a_parked_receiver_that_wanders_is_in_no_jam(seed):
    chance = random.Random(seed)
    points = track(jam(60, 0, 0), 64)
    astray_e7 = 0
    for index in range(61, 324):
        astray_e7 = round(0.9 * astray_e7 + chance.gauss(0, 700))  # some 18 m from its place
        points[index] = structs.replace(points[index], lat_e7=points[index].lat_e7 + astray_e7)
    assert not any(piece.is_under_way for piece in pieces_of(points))


@pytest.mark.parametrize(("minutes", "kmh"), [(8, 60), (20, 15), (45, 60)])
@pytest.mark.parametrize("has_speeds", [True, False])
@pytest.mark.parametrize("has_odometer", [True, False])
def test_a_drive_during_which_the_platform_repeats_one_frame_is_one_trip(minutes, kmh, has_speeds, has_odometer):
    points = track(lambda _: kmh, 90, 30, has_speeds, has_odometer)
    for index in range(21, 21 + 2 * minutes):
        points[index] = structs.replace(points[20], time_ms=points[index].time_ms)
    assert minutes_of_trips(points) == [(0, 90)]


def test_a_receiver_that_repeats_its_place_while_parked_has_stopped():
    points = track(lambda second: 0 if 600 <= second < 1800 else 60, 40, 30, has_speeds=False)
    assert minutes_of_trips(points) == [(0, 10), (30, 40)]
