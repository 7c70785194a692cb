"""Readings with no positions to check them by."""

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, readings

TEN_KM = [(0, 1000), (600, 1010)]


def billed(*values):
    result = estimate(readings(*values))
    assert result.distance_m == result.odometer_m
    return result.odometer_m / 1000, result.flags


def test_points_without_a_position_still_give_their_odometer():
    assert billed(*((60 * km, 1000 + km) for km in range(31))) == (30, 0)


def test_a_rise_that_no_vehicle_could_make_is_passed_over():
    assert billed((0, 1000), (18, 1001.999)) == (1.999, 0)  # 200 km/h, and one step
    assert billed((0, 1000), (18, 1002.001)) == (0, 0)


@pytest.mark.parametrize("wild", [0, 5, 1009, 90_000])
def test_a_zero_a_flicker_or_a_single_wild_reading_changes_nothing(wild):
    assert billed(*TEN_KM, (660, wild), (720, 1012)) == (12, 0)


def test_readings_that_do_not_fit_for_five_minutes_are_a_new_count():
    assert billed(*TEN_KM, (660, 5), (810, 7), (958, 8), (959, 9)) == (10, Flag.ODOMETER_JUMPED)  # 4 of 6 are wild
    assert billed(*TEN_KM, (660, 5), (810, 7), (960, 8), (961, 9)) == (10 + 4, Flag.ODOMETER_JUMPED)


def test_a_new_count_takes_three_readings():
    assert billed(*TEN_KM, (660, 5), (960, 9)) == (10, 0)
    assert billed(*TEN_KM, (660, 5), (810, 7), (960, 9))[1] & Flag.ODOMETER_JUMPED


@pytest.mark.parametrize(("good", "km"), [(1010, 10), (1011, 11)])
def test_a_good_reading_ends_the_doubt(good, km):
    assert billed(*TEN_KM, (660, 5), (720, 6), (780, good), (960, 9))[0] == km


@pytest.mark.parametrize(("rise_km", "new_km"), [(17.6, 17.6 + 1), (17.7, 1)])
def test_a_new_count_that_rose_impossibly_starts_at_its_latest_reading(rise_km, new_km):
    # Five minutes at 200 km/h and one step are 17.67 km.
    values = [(660, 100), (810, 101), (960, 100 + rise_km), (1020, 101 + rise_km)]
    assert billed(*TEN_KM, *values) == (pytest.approx(10 + new_km), Flag.ODOMETER_JUMPED)


@pytest.mark.parametrize(("held_s", "flags"), [(299, 0), (300, Flag.ODOMETER_JUMPED)])
def test_a_days_first_value_was_a_spike_if_it_lasted_under_five_minutes(held_s, flags):
    assert billed((0, 9000), (held_s, 9000), (360, 5), (510, 7), (660, 8), (720, 9)) == (4, flags)


def test_a_days_first_value_was_no_spike_if_the_counter_rose_from_it():
    assert billed((0, 9000), (60, 9001), (360, 5), (510, 7), (660, 8), (720, 9)) == (1 + 4, Flag.ODOMETER_JUMPED)


def test_a_believable_spike_is_taken_back_when_the_count_goes_on_below_it():
    assert billed((0, 1000), (600, 1020), (660, 1010), (810, 1012), (960, 1014)) == (14, 0)
