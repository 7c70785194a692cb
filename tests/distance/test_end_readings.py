"""The ends of a day whose counter GPS watched rise from 950 to 1,000 km."""

import pytest
from msgspec.structs import replace

from mileage.distance import end_readings
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.odometer_state import Rival, Run, Sight, StartLeap
from mileage.distance.totals import GpsTotals
from mileage.distance.verdicts import Scale
from tests.distance.measure import KM, RULES
from tests.distance.test_rivals import counter, last_km, reading


def begun_on(km, gps_km=0, is_contradicted=False, is_lone=False):
    """The day's first value was `km`, and GPS measured `gps_km` from there to the reading of 950."""
    odometer = counter()
    odometer.start_leap = StartLeap(reading(km, -5400, -50 - gps_km), True, is_contradicted, is_lone)
    return odometer


def first_choice(odometer):
    first, other = end_readings.choose_first(odometer, Scale(), RULES)
    return (first.value_m - 50) / 1000, other.change_mm / KM, other.in_doubt


@pytest.mark.parametrize(
    ("km", "gps_km", "expected"),
    [
        (949.1, 0, (949.1, -0.9, False)),
        (948.9, 0, (950, 1.1, True)),
        (942, 4, (942, -4, True)),
        (941, 4, (950, 5, True)),
    ],
)
def test_a_first_leap_that_gps_contradicts_is_in_doubt_and_is_billed_only_if_gps_saw_half(km, gps_km, expected):
    assert first_choice(begun_on(km, gps_km, is_contradicted=True)) == expected


def test_fixes_that_later_teleport_contradict_no_first_leap():
    odometer = begun_on(945, is_contradicted=True)
    odometer.runs += (Run(follows_teleport=True),)
    assert first_choice(odometer) == (945, -5, False)


@pytest.mark.parametrize(("km", "expected"), [(936, (936, -10, False)), (935, (950, 11, True))])
def test_a_lone_first_reading_is_held_back_if_it_leaps_by_over_three_times_gps_and_two_steps(km, expected):
    assert first_choice(begun_on(km, 4, is_lone=True)) == expected


def test_a_first_value_that_lies_where_a_second_counter_does_is_not_billed():
    odometer = begun_on(920, 10)
    odometer.other_offset_m = -20_000
    assert first_choice(odometer) == (950, 20, False)


@pytest.mark.parametrize(
    ("passed_over", "offset_m", "doubt"),
    [(3, -5000, Doubt(below_mm=6 * KM)), (3, 5000, Doubt(above_mm=6 * KM)), (2, 5000, NO_DOUBT), (3, 5001, NO_DOUBT)],
)
def test_a_day_may_have_begun_on_a_second_counter_if_gps_left_room_for_the_change(passed_over, offset_m, doubt):
    odometer = counter()
    odometer.passed_over = passed_over
    odometer.other_offset_m = offset_m
    assert end_readings.start_on_other_counter(odometer, GpsTotals(above_mm=5 * KM)) == doubt


def on_a_second_counter(last_value_km):
    """It begins at 2,000 km. The straight lines are 1 km to the counter's first reading, and 3 km from its last."""
    odometer = begun_on(2000, 1)
    last = reading(last_value_km, 600)
    last = replace(last, gps=replace(last.gps, guessed_mm=8 * KM, line_mm=3 * KM))
    odometer.rival = Rival(last, last, 2, False, Sight.WATCHING, False)
    return odometer


def test_a_second_counter_at_both_ends_measures_them_and_the_straight_lines_share_that_out():
    odometer = on_a_second_counter(2056)
    offered = end_readings.join_second_counter(odometer)
    assert [each.value_m - 50 for each in offered] == [2_000_000, 2_056_000]
    assert (first_choice(odometer)[0], last_km(odometer)) == (948.5, 1004.5)
    assert (odometer.rival, odometer.passed_over) == (None, 2)


@pytest.mark.parametrize(("ends_km", "is_joined"), [(3.11, False), (3.13, True), (9.59, True), (9.61, False)])
def test_a_second_counter_must_give_the_ends_from_their_lines_to_their_guess(ends_km, is_joined):
    odometer = on_a_second_counter(2050 + ends_km)  # 93% of 4 km, to 9 km, give or take 600 m
    assert bool(end_readings.join_second_counter(odometer)) == is_joined
