"""Whole days with positions that are not the vehicle's."""

from math import cos, sin
from random import Random

import pytest
from msgspec.structs import replace

from tests.distance.trips import about, names, one_day, shifted, spoiled, trip


def with_a_device_at_home(every_s, speeds, odometer, minutes, kmh):
    points = trip([(40, kmh, 130)], every_s, speeds, odometer)
    home = replace(points[0], speed_m_per_h=0 if speeds else None, odometer_m=None)
    others = spoiled(points, *minutes, lambda each: replace(home, time_ms=each.time_ms + every_s * 333))
    return list({*points, *others})


@pytest.mark.parametrize("minutes", [(0, 41), (0, 15), (15, 25), (25, 41)])
@pytest.mark.parametrize(
    ("every_s", "speeds", "odometer", "kmh"), [(30, True, None, 90), (30, False, 5000, 30), (120, True, 5000, 90)]
)
def test_a_second_device_at_home_adds_nothing(every_s, speeds, odometer, kmh, minutes):
    assert one_day(with_a_device_at_home(every_s, speeds, odometer, minutes, kmh)).distance_km == about(kmh * 40 / 60)


@pytest.mark.parametrize(("every_s", "speeds"), [(30, False), (120, True), (120, False)])
def test_a_second_device_within_reach_of_a_slow_vehicle_marks_the_day_down(every_s, speeds):
    day = one_day(with_a_device_at_home(every_s, speeds, None, (0, 41), 30))
    assert names(day, "second device", "impossible")
    assert day.quality != "GOOD"


def at_masts(near, start_ms, every_s, speed, apart_km):
    spots, choose = [(0, 0), (apart_km, 0.3 * apart_km), (-apart_km / 2, apart_km)], Random(1).choice
    times = range(start_ms, start_ms + 40 * every_s * 1000, every_s * 1000)
    return [replace(shifted(near, *choose(spots)), time_ms=time_ms, speed_m_per_h=speed) for time_ms in times]


@pytest.mark.parametrize("drive", ["never", "before", "after"])
@pytest.mark.parametrize(
    ("every_s", "speed", "apart_km"), [(30, None, 0.4), (30, 0, 1.5), (120, None, 1.5), (120, 0, 0.4), (600, None, 1.5)]
)
def test_hops_among_cell_towers_add_nothing(every_s, speed, apart_km, drive):
    points = trip([(20, 60, 90)], 30, speeds=speed is not None)
    if drive == "after":
        points += at_masts(points[0], points[0].time_ms - 41 * every_s * 1000, every_s, speed, apart_km)
    else:
        parked = at_masts(points[-1], points[-1].time_ms + every_s * 1000, every_s, speed, apart_km)
        points = parked + (points if drive == "before" else [])
    assert one_day(points).distance_km == about(0 if drive == "never" else 20)


def spoofed(every_s, speeds, odometer, minutes, away_km):
    """An hour at 60 km/h, for part of which the position circles far away at 110."""
    points = trip([(60, 60, 250)], every_s, speeds, odometer)

    def circling(each):
        far = shifted(points[0], away_km + sin(each.time_ms / 33_000), cos(each.time_ms / 33_000))
        return replace(each, lat_e7=far.lat_e7, lon_e7=far.lon_e7, speed_m_per_h=110_000 if speeds else None)

    return one_day(spoiled(points, *minutes, circling))


@pytest.mark.parametrize("minutes", [(15, 40), (45, 61)])
@pytest.mark.parametrize(("every_s", "speeds", "away_km"), [(30, True, 150), (60, False, 20), (300, True, 20)])
def test_the_odometer_measures_a_spoofed_stretch(every_s, speeds, away_km, minutes):
    assert spoofed(every_s, speeds, 5000, minutes, away_km).distance_km == about(60)


@pytest.mark.parametrize("minutes", [(0, 15), (15, 40), (45, 61)])
@pytest.mark.parametrize("every_s", [60, 300])
def test_a_spoofed_stretch_with_no_odometer_marks_the_day_down(every_s, minutes):
    day = spoofed(every_s, False, None, minutes, 150)
    assert names(day, "impossible", "guessed")
    assert day.quality != "GOOD"


def test_spoofing_from_the_start_does_not_discredit_a_sound_odometer():
    assert spoofed(10, True, 5000, (0, 15), 150).distance_km == about(60)


def without_signs(every_s, speeds, odometer, home, minutes):
    points = trip([(60, 60, 0)], every_s, speeds, odometer, home=home)
    return one_day(spoiled(points, *minutes, lambda at: replace(at, lat_e7=abs(at.lat_e7), lon_e7=abs(at.lon_e7))))


@pytest.mark.parametrize("minutes", [(0, 10), (20, 32), (50, 61)])
@pytest.mark.parametrize("home", [(51, -0.02), (51, -3), (-34, 150)])
@pytest.mark.parametrize(("every_s", "speeds", "odometer"), [(60, True, None), (240, False, None), (600, False, 5000)])
def test_a_lost_minus_sign_adds_nothing(every_s, speeds, odometer, home, minutes):
    assert without_signs(every_s, speeds, odometer, home, minutes).distance_km == about(60)


def test_a_sign_that_changes_across_a_gap_is_named():
    assert names(without_signs(600, False, None, (51, -0.02), (20, 32)), "minus sign")


@pytest.mark.parametrize(("home", "bearing"), [((51, -0.1), 90), ((51, 0.1), 250), ((-0.1, 30), 0), ((0.1, 30), 160)])
@pytest.mark.parametrize(("every_s", "speeds"), [(30, True), (240, False)])
def test_really_crossing_the_meridian_or_the_equator_is_right_and_good(every_s, speeds, home, bearing):
    day = one_day(trip([(20, 60, bearing)], every_s, speeds, home=home))
    assert (day.distance_km, day.quality) == (about(20), "GOOD")
