import pytest

from mileage.core.rules import EstimateRules
from mileage.distance.odometer_checks import (
    falls_short,
    has_stalled,
    is_catching_up,
    is_possible,
    is_short,
    missed_mm,
    unit_between_sparse_fixes,
    unit_that_fits,
)
from mileage.distance.totals import GpsTotals

RULES = EstimateRules()
KM = 1_000_000


@pytest.mark.parametrize(
    ("seconds", "most_km"), [(0, 1), (18, 1 + 1), (300, 200 / 12 + 1), (300 + 3600, 200 / 12 + 130 + 1)]
)
def test_a_counter_may_rise_at_200_kmh_for_five_minutes_then_at_130_plus_one_step(seconds, most_km):
    assert is_possible((most_km - 0.001) * KM, seconds * 1000, RULES)
    assert not is_possible((most_km + 0.001) * KM, seconds * 1000, RULES)


def test_a_counter_may_stand_but_not_fall():
    assert is_possible(0, 60_000, RULES)
    assert not is_possible(-1, 60_000, RULES)


def test_a_counter_may_catch_up_by_a_quarter_over_gps_three_times_a_guess_and_one_step():
    gps = GpsTotals(seen_mm=8 * KM, guessed_mm=2 * KM)
    assert is_catching_up((10 + 6 + 1) * KM, gps, RULES)
    assert not is_catching_up((10 + 6 + 1.001) * KM, gps, RULES)


def test_a_counter_has_stalled_when_it_is_a_quarter_and_one_and_a_half_steps_behind_gps():
    assert not has_stalled((7.5 - 1.5) * KM, GpsTotals(seen_mm=10 * KM), RULES)
    assert has_stalled((7.5 - 1.501) * KM, GpsTotals(seen_mm=10 * KM), RULES)


def test_a_counter_may_stand_across_a_confirmed_gap_of_up_to_five_kilometres():
    assert not has_stalled(0, GpsTotals(guessed_mm=20 * KM, firm_mm=5 * KM, gaps=2), RULES)
    assert has_stalled(0, GpsTotals(guessed_mm=20 * KM, firm_mm=5 * KM + 1, gaps=2), RULES)


def test_six_unconfirmed_gaps_are_a_drive():
    assert not has_stalled(0, GpsTotals(guessed_mm=20 * KM, gaps=5), RULES)
    assert has_stalled(0, GpsTotals(guessed_mm=20 * KM, gaps=6), RULES)


def test_a_counter_that_covers_a_tenth_of_a_guess_has_not_stalled():
    gps = GpsTotals(seen_mm=3 * KM, guessed_mm=20 * KM, firm_mm=20 * KM, gaps=1)
    assert not has_stalled((3 + 2) * KM, gps, RULES)
    assert has_stalled((3 + 1.999) * KM, gps, RULES)


@pytest.mark.parametrize(("read_m", "unit"), [(28_999, None), (29_000, 1), (51_000, 1), (51_001, None)])
def test_a_unit_is_kept_within_a_quarter_and_one_step_of_gps(read_m, unit):
    assert unit_that_fits(read_m, 40 * KM, 1, RULES) == unit  # 40 km, give or take 10 + 1


@pytest.mark.parametrize("unit", [0.001, 0.01, 0.1, 10, 100, 1000, 1.609344, 1 / 1.609344])
def test_miles_and_powers_of_ten_are_recognised_both_ways(unit):
    assert unit_that_fits(round(20_000 / unit), 20 * KM, 1, RULES) == unit
    assert unit_that_fits(20_000, 20 * KM, unit, RULES) == 1


@pytest.mark.parametrize(("read_m", "unit"), [(899, None), (900, 10), (1100, 10), (1101, None)])
def test_another_unit_must_bring_the_counter_within_a_tenth_of_gps(read_m, unit):
    assert unit_that_fits(read_m, 10 * KM, 1, RULES) == unit


def test_another_unit_needs_three_kilometres_of_evidence():
    assert unit_that_fits(300, 3 * KM, 1, RULES) == 10
    assert unit_that_fits(300, 3 * KM - 1, 1, RULES) is None


def test_a_rise_is_short_below_93_percent_of_the_straight_lines():
    gps = GpsTotals(seen_mm=4 * KM, guessed_mm=9 * KM, line_mm=6 * KM)
    assert (is_short(9.299 * KM, gps), is_short(9.301 * KM, gps)) == (True, False)


@pytest.mark.parametrize(
    ("value_m", "slack_km"),
    [
        (5_000_500, 0.3),
        (5_001_000, 1.609),
        (5_002_000, 1.609),
        (1_609_344, 1.609),
        (1_609_345, 1.609),
        (1_609_346, 0.3),
    ],
)
def test_a_short_step_is_excused_300_metres_or_a_mile_if_the_counter_is_whole(value_m, slack_km):
    gps = GpsTotals(seen_mm=10 * KM)
    assert missed_mm((9.31 - slack_km) * KM, gps, value_m, RULES) == 0
    assert missed_mm((9.29 - slack_km) * KM, gps, value_m, RULES) == round((0.71 + slack_km) * KM)


@pytest.mark.parametrize(
    ("rise_km", "short_steps", "steps", "expected"),
    [(8.2, 4, 4, True), (8.4, 4, 4, False), (8.2, 3, 3, False), (8.2, 7, 10, True), (8.2, 6, 10, False)],
)
def test_a_leg_falls_short_from_four_short_steps_and_seven_in_ten(rise_km, short_steps, steps, expected):
    assert falls_short(rise_km * KM, GpsTotals(seen_mm=10 * KM), short_steps, steps, RULES) == expected


@pytest.mark.parametrize(("read_m", "unit"), [(929, None), (931, 10), (1559, 10), (1561, None)])
def test_between_sparse_fixes_a_unit_must_land_between_the_line_and_a_fifth_over_the_guess(read_m, unit):
    assert unit_between_sparse_fixes(read_m, GpsTotals(guessed_mm=13 * KM, line_mm=10 * KM)) == unit
