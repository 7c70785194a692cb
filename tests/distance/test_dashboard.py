from datetime import date

import pytest

from mileage.distance.dashboard import Adjustment, Check, Dashboard, checks, is_possible, settlement
from mileage.distance.figure import Figure
from mileage.distance.run_of_days import MeasuredDay, RunOfDays

JUNE_1, JUNE_3, JUNE_9 = date(2026, 6, 1), date(2026, 6, 3), date(2026, 6, 9)
LINE = RunOfDays([MeasuredDay(JUNE_1, 10, 20, 100, 0, 0, {}), MeasuredDay(JUNE_3, 40, 50, 700, 500, 0, {})])
"""100 m, a silence of 500 m from the time 20 to 40, and 200 m."""


def missing(*readings, adjustments=()):
    return [
        check and check.missing_m for _, check in checks(LINE, [Dashboard(*each) for each in readings], adjustments)
    ]


def test_a_reading_is_compared_with_the_one_before():
    (_, first), (place, check) = checks(LINE, [Dashboard(0, 5000), Dashboard(60, 5750)], [])
    assert (first, place, check) == (None, (800, 800), Check(750, -50, {JUNE_1: 100, JUNE_3: 700}, 0, 800))


@pytest.mark.parametrize(
    ("inside_m", "expected"), [(90, [-10, 10]), (100, [0, 0]), (450, [0, 0]), (600, [0, 0]), (620, [20, -20])]
)
def test_a_reading_pins_a_silence_so_that_it_is_counted_once(inside_m, expected):
    assert missing((0, 0), (30, inside_m), (60, 800)) == [None, *expected]


def test_a_first_reading_inside_a_silence_may_be_anywhere_in_it():
    assert [missing((25, 0), (60, metres))[1] for metres in (150, 200, 700, 750)] == [-50, 0, 0, 50]
    assert missing((25, 0), (35, 400), (60, 750)) == [None, 0, 50]
    assert missing((25, 0), (35, 0), (36, 600)) == [None, 0, 100]


def test_a_new_odometer_or_a_lower_reading_is_compared_with_nothing():
    assert missing((0, 10), (30, 900, True), (60, 100), (70, 100)) == [None, None, None, 0]


def test_an_adjustment_counts_at_its_days_last_instant():
    adjusted = [Adjustment(JUNE_9, 56, 60, 30)]
    assert missing((0, 0), (60, 800), (70, 800), adjustments=adjusted) == [None, -30, 0]
    (_, (_, check)) = checks(LINE, [Dashboard(55, 0), Dashboard(70, 30)], adjusted)
    assert {day: metres for day, metres in check.counted.items() if metres} == {JUNE_9: 30}


@pytest.mark.parametrize(
    ("rise_m", "missing_m", "agrees"),
    [(10_000, 1000, True), (10_000, -1001, False), (100_000, -2000, True), (100_000, 2001, False)],
)
def test_a_reading_agrees_within_a_kilometre_or_two_percent(rise_m, missing_m, agrees):
    assert Check(rise_m, missing_m, {}).agrees is agrees


@pytest.mark.parametrize(
    ("missing_m", "expected"),
    [
        (0, {}),
        (40, {JUNE_1: 10, JUNE_3: 30}),
        (41, {JUNE_9: 41}),
        (-200, {JUNE_1: -50, JUNE_3: -150}),
        (1, {JUNE_3: 1}),
    ],
)
def test_a_difference_is_spread_over_the_driving_unless_over_a_tenth_is_missing(missing_m, expected):
    assert settlement(Check(0, missing_m, {JUNE_3: 300, JUNE_1: 100, JUNE_9: -5}), JUNE_9) == expected


def test_with_no_driving_the_difference_goes_to_the_readings_day():
    assert settlement(Check(0, -5, {JUNE_1: 0}), JUNE_9) == {JUNE_9: -5}


def test_an_adjustment_takes_off_no_more_than_the_day_has():
    figure = Figure(1, 2, 3, 4, flags=1)
    assert [figure.adjusted(metres, 2).distance_m for metres in (5, -4, -11)] == [15, 6, 0]
    assert figure.adjusted(-11, 2)[4:6] == (3, -10)
    assert figure.adjusted(-11).adjusted(3).distance_m == 3


def test_a_check_that_is_entered_later_never_changes_a_settlement():
    first, settling = (0, 0, False, False, 1), (60, 850, False, True, 2)
    assert missing(first, (30, 50, False, False, 3), settling) == [None, -50, 50]
    assert missing((0, 0, False, False, 3), settling) == [None, None]
    assert missing(first, (30, 50, False, True, 3), settling) == [None, -50, 100]
    assert missing(first, (30, 50, True, False, 3), settling) == [None, None, 100]
    assert missing((0, 0, False, False, 0), (30, 50, False, False, 1), settling) == [None, -50, 100]


@pytest.mark.parametrize(("driven_m", "expected"), [(49, [None, 0, -30]), (50, [None, -30, 0])])
def test_an_adjustment_on_a_readings_day_goes_with_the_larger_half_of_its_driving(driven_m, expected):
    line = RunOfDays([MeasuredDay(JUNE_1, 10, 20, 100, 0, 0, {10: (None, 0), 15: (driven_m, driven_m)})])
    readings = [Dashboard(10, 0), Dashboard(15, driven_m), Dashboard(20, 100)]
    assert [
        check and check.missing_m for _, check in checks(line, readings, [Adjustment(JUNE_1, 10, 20, 30)])
    ] == expected


def test_an_adjustment_counts_only_as_far_as_its_day_can_give_it():
    assert missing((0, 0), (60, 700), adjustments=[Adjustment(JUNE_1, 10, 20, -999)]) == [None, 0]
    assert missing((0, 0), (60, 800), adjustments=[Adjustment(date(2026, 6, 2), 20, 40, -5)]) == [None, 0]
    assert missing((0, 0), (30, 107), adjustments=[Adjustment(date(2026, 6, 2), 20, 40, 7)]) == [None, 0]


def test_a_dashboard_cannot_rise_faster_than_200_kmh():
    assert [is_possible(metres, 3_600_000) for metres in (-1, 0, 201_000, 201_001)] == [False, True, True, False]
    assert missing((0, 0), (60, 5000)) == [None, None]
