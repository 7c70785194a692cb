"""Readings with no positions to check them by."""

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, faults, range_km, readings

TEN_KM = [(0, 1000), (600, 1010)]


def billed(*values):
    result = estimate(readings(*values))
    assert result.distance_m == result.odometer_m
    return result.odometer_m / 1000, faults(readings(*values))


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
    assert billed(*TEN_KM, (660, 5), (960, 9))[0] == 10
    assert billed(*TEN_KM, (660, 5), (810, 7), (960, 9))[1] & Flag.ODOMETER_JUMPED


@pytest.mark.parametrize(("good", "km"), [(1010, 10), (1011, 11)])
def test_a_good_reading_ends_the_doubt(good, km):
    assert billed(*TEN_KM, (660, 5), (720, 6), (780, good), (960, 9))[0] == km


@pytest.mark.parametrize(("rise_km", "new_km"), [(9.3, 1 + 9.3 + 1), (9.4, 0)])
def test_a_new_count_that_rises_impossibly_begins_again(rise_km, new_km):
    # 150 seconds at 200 km/h and one step are 9.33 km.
    values = [(660, 200), (810, 201), (960, 201 + rise_km), (1020, 202 + rise_km)]
    assert billed(*TEN_KM, *values) == (pytest.approx(10 + new_km), Flag.ODOMETER_JUMPED)


def test_the_range_holds_a_new_count_that_is_too_young_to_be_billed():
    assert range_km(readings((0, 1000.05), (600, 1010.05), (660, 5), (960, 9)))[1] == pytest.approx(14, abs=0.01)


@pytest.mark.parametrize(("pause_s", "unseen_km"), [(480, 6), (3 * 3600, 45)])
def test_between_two_counts_the_vehicle_may_have_driven_at_45_kmh_for_up_to_an_hour(pause_s, unseen_km):
    new_count = [(600 + pause_s + 150 * step, 5.05 + 2 * step) for step in range(4)]
    low_km, high_km = range_km(readings((0, 1000.05), (600, 1010.05), *new_count))
    assert (low_km, high_km) == pytest.approx((16, 16 + unseen_km), abs=0.15)


@pytest.mark.parametrize(("held_s", "flags"), [(299, 0), (300, Flag.ODOMETER_JUMPED)])
def test_a_days_first_value_was_a_spike_if_it_lasted_under_five_minutes(held_s, flags):
    assert billed((0, 9000), (held_s, 9000), (360, 5), (510, 7), (660, 8), (720, 9)) == (4, flags)


def test_a_days_first_value_was_no_spike_if_the_counter_rose_from_it():
    assert billed((0, 9000), (60, 9001), (360, 5), (510, 7), (660, 8), (720, 9)) == (1 + 4, Flag.ODOMETER_JUMPED)


def test_a_believable_spike_is_taken_back_when_the_count_goes_on_below_it():
    assert billed((0, 1000), (600, 1020), (660, 1010), (810, 1012), (960, 1014)) == (14, 0)


def test_a_leap_stands_if_the_day_ends_on_a_wild_reading():
    assert billed(*TEN_KM, (660, 90_000)) == (10, 0)


def test_whole_kilometres_leave_800_metres_in_doubt_and_a_fine_counter_100():
    assert range_km(readings((0, 1000), (1200, 1020))) == (19.2, 20.8)
    assert range_km(readings((0, 1000), (1200, 1020.1))) == (20, 20.2)


def test_a_counter_in_whole_miles_leaves_four_fifths_of_a_mile_in_doubt():
    assert range_km(readings((0, 1609.344), (1200, 1625.437))) == pytest.approx((16.093 - 1.287, 16.093 + 1.287))


def test_a_counter_that_stands_all_day_leaves_no_doubt():
    assert range_km(readings((0, 1000), (1200, 1000))) == (0, 0)
