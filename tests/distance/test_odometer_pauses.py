"""A counter that rises while GPS sees nothing. The drive is 10 km in ten minutes, from 1,000 on the counter."""

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, km, outcome, parts
from tests.drives import point

HOUR = 3600


def drive(from_s=0, from_km=0):
    return [point(from_s + 60 * step, from_km + step, odometer=1000 + from_km + step) for step in range(11)]


@pytest.mark.parametrize(
    ("pause_s", "moved_km", "rise_km", "believed"),
    [
        (60, 0, 2, True),
        (60, 0, 4, False),
        (HOUR, 0, 2, True),
        (HOUR, 0, 2.1, False),
        (120, 1, 4.9, True),
        (120, 1, 5.1, False),
    ],
)
def test_a_last_rise_of_over_three_times_gps_and_2_km_is_held_back(pause_s, moved_km, rise_km, believed):
    points = [*drive(), point(600 + pause_s, 10 + moved_km, odometer=1010 + rise_km)]
    held_back = (km(odometer=10, gps=moved_km), Flag.ODOMETER_UNCONFIRMED)
    result, flags = outcome(points)
    assert (result, flags & Flag.ODOMETER_UNCONFIRMED) == ((km(odometer=10 + rise_km), 0) if believed else held_back)


def test_a_rise_with_no_fix_to_contradict_it_is_billed():
    assert outcome([*drive(), point(HOUR, None, odometer=1030)]) == (km(odometer=30), 0)


def test_a_rise_that_a_second_reading_repeats_is_billed_and_flagged():
    points = [*drive(), point(HOUR, 10, odometer=1030), point(HOUR + 60, 10, odometer=1030)]
    assert outcome(points) == (km(odometer=30), Flag.ODOMETER_UNCONFIRMED)


def test_a_rise_that_the_counter_goes_on_from_was_a_round_trip():
    points = [*drive(), point(HOUR, 10, odometer=1030), point(HOUR + 60, 11, odometer=1031)]
    assert outcome(points) == (km(odometer=31), 0)


@pytest.mark.parametrize(("next_km", "billed_km"), [(1028, 30), (1027.9, 27.9), (1010, 10)])
def test_a_rise_is_taken_back_if_the_next_reading_falls_by_over_2_km(next_km, billed_km):
    points = [*drive(), point(HOUR, None, odometer=1030), point(HOUR + 60, None, odometer=next_km)]
    assert parts(points) == km(odometer=billed_km)


def test_a_lone_first_reading_from_which_the_counter_leaps_is_held_back():
    assert outcome([point(-HOUR, 0, odometer=980), *drive()]) == (km(odometer=10), Flag.ODOMETER_UNCONFIRMED)


def test_a_first_reading_that_came_twice_is_believed():
    assert outcome([point(-HOUR, 0, odometer=980), point(60 - HOUR, 0, odometer=980), *drive()]) == (km(odometer=30), 0)


def test_a_counter_that_gps_never_sees_rise_is_believed():
    assert outcome([point(0, 0, odometer=1000), point(HOUR, 0, odometer=1060)]) == (km(odometer=60), 0)


def test_a_short_day_on_a_few_readings_in_whole_km_is_flagged():
    assert estimate([point(0, 0, odometer=1000), point(HOUR, 0, odometer=1039)]).flags == Flag.COARSE
    assert estimate([point(0, 0, odometer=1000), point(HOUR, 0, odometer=1040)]).flags == 0  # 0.8 km are 2%
    assert estimate([point(0, 0, odometer=1000), point(HOUR, 0, odometer=1020.1)]).flags == 0


@pytest.mark.parametrize(("rise_km", "believed"), [(130, True), (140, False)])
def test_a_counter_may_catch_up_after_a_gap_by_what_was_possible_since_it_last_rose(rise_km, believed):
    # In an hour: 200 km/h for five minutes, 130 for the rest and a step make 136.8 km.
    points = [*drive(), point(590 + HOUR, 11, odometer=1010), point(600 + HOUR, 11, odometer=1010 + rise_km)]
    points.append(point(660 + HOUR, None, odometer=1010 + rise_km))
    assert parts(points)["odometer"] == (10 + rise_km if believed else 10)


@pytest.mark.parametrize(("sound_readings", "flags"), [(12, Flag.ODOMETER_JUMPED), (13, 0)])
def test_three_wild_readings_in_fifteen_are_flagged(sound_readings, flags):
    points = [point(10 * step, None, odometer=1000) for step in range(sound_readings)]
    points += [point(10 * step + 5, None, odometer=9000) for step in range(3)]
    assert estimate(sorted(points, key=lambda each: each.time_ms)).flags == flags


def test_a_lone_first_reading_is_held_back_even_if_gps_is_a_fix_late_in_seeing_the_drive():
    points = [
        point(-300, 0, odometer=985),
        *(point(300 * step, 3 * step, odometer=1000 + 3 * step) for step in range(5)),
    ]
    assert outcome(points) == (km(odometer=12), Flag.ODOMETER_UNCONFIRMED)
