import pytest

from mileage.core.rules import EstimateRules
from mileage.distance.rises import (
    has_stalled,
    has_stood_at_speed,
    is_possible,
    is_short,
    most_seen_mm,
    resolution_m,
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


def test_gps_explains_a_rise_of_a_quarter_more_and_one_step():
    assert most_seen_mm(8 * KM, RULES) == (10 + 1) * KM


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


@pytest.mark.parametrize("unit", [0.001, 0.01, 0.1, 10, 100, 1000, 1.609344, 1 / 1.609344])
def test_miles_and_powers_of_ten_are_recognised_both_ways(unit):
    assert unit_that_fits(20 * KM / unit, 20 * KM, RULES) == unit


@pytest.mark.parametrize(("read_m", "unit"), [(899, None), (900, 10), (1100, 10), (1101, None)])
def test_another_unit_must_bring_the_counter_within_a_tenth_of_gps(read_m, unit):
    assert unit_that_fits(read_m * 1000, 10 * KM, RULES) == unit


def test_another_unit_needs_two_kilometres_of_evidence():
    assert unit_that_fits(0.2 * KM, 2 * KM, RULES) == 10
    assert unit_that_fits(0.2 * KM, 2 * KM - 1, RULES) is None


def test_a_rise_is_short_below_93_percent_of_the_straight_lines():
    gps = GpsTotals(seen_mm=4 * KM, guessed_mm=9 * KM, line_mm=6 * KM)
    assert (is_short(9.299 * KM, gps), is_short(9.301 * KM, gps)) == (True, False)


@pytest.mark.parametrize(
    ("value_m", "step_m"), [(5_000_500, 100), (5_001_000, 1000), (1_609_344, 1609), (1_609_345, 1609), (1_609_346, 100)]
)
def test_a_value_shows_whether_its_counter_may_count_whole_kilometres_or_miles(value_m, step_m):
    assert resolution_m(value_m) == step_m


@pytest.mark.parametrize(
    ("rolled_km", "unseen_km", "has_stood"),
    [
        (1.99, 0, False),
        (2, 0.49, True),
        (2, 0.5, False),
        (8, 0.99, True),
        (8, 1, False),
        (30, 2.9, True),
        (30, 3, False),
    ],
)
def test_a_counter_stood_at_speed_if_it_rose_under_a_tenth_of_the_way_or_one_step(rolled_km, unseen_km, has_stood):
    gps = GpsTotals(seen_mm=5 * KM, rolled_mm=round(rolled_km * KM))
    assert has_stood_at_speed(5 * KM + round(unseen_km * KM), gps, RULES) == has_stood
