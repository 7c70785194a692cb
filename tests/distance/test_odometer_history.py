"""Days of 100 km by GPS. With close fixes, one is usually off by 1 km, and with sparse ones by 4."""

from datetime import date

import pytest

from mileage.distance.odometer_history import Compared, compared, scales
from mileage.distance.odometer_state import BLIND, STALLED, WATCHED, OdometerState, Reading, Run
from mileage.distance.odometer_state import Testimony as Legs
from mileage.distance.totals import GpsTotals

CLOSE_M = 1000
SPARSE_M = 8000


def june(day):
    return date(2026, 6, day)


def days(read_km, doubt_m=CLOSE_M):
    return [Compared(june(day), 1000 * km, 100_000, doubt_m) for day, km in enumerate(read_km, 1)]


def off(read_km, doubt_m=CLOSE_M):
    found = scales(days(read_km, doubt_m))
    return [(each.first, each.last, round(100 / each.scale)) for each in found if each.is_off]


def state(legs):
    reading = Reading(0, 0, GpsTotals())
    run = Run({kind: Legs(read * 10**6, GpsTotals(seen_mm=gps * 10**6)) for kind, (read, gps) in legs.items()})
    return OdometerState(reading, reading, reading, reading, (run,))


@pytest.mark.parametrize("read_km", [70, 94, 106, 109])
def test_a_counter_that_is_always_over_four_percent_off_has_one_scale_with_no_end(read_km):
    assert off([read_km] * 20) == [(june(1), date.max, read_km)]


@pytest.mark.parametrize("read_km", [97, 100, 103, 104])
def test_a_counter_within_four_percent_is_sound(read_km):
    assert off([read_km] * 20) == []


def test_a_scale_lasts_from_its_first_day_until_the_counter_is_seen_to_be_sound():
    assert off([100] * 5 + [110] * 4 + [100] * 5) == [(june(6), june(9), 110)]


def test_a_new_scale_shows_on_its_first_day_and_goes_if_the_next_is_sound():
    assert off([100] * 5 + [120]) == [(june(6), date.max, 120)]
    assert off([100] * 5 + [120, 100]) == []


def test_an_odd_day_neither_cuts_a_scale_nor_changes_its_factor():
    assert off([106] * 4 + [60] + [106] * 4) == [(june(1), date.max, 106)]


def test_between_sparse_fixes_a_few_days_may_lean_by_chance_and_a_month_may_not():
    """Chance explains 2.5 * 4.1 km * sqrt(days) beyond 3%: 17.8 km of 3 days' 12, and 45.7 km of 20 days' 80."""
    assert off([107] * 3, SPARSE_M) == []
    assert off([107] * 20, SPARSE_M) == [(june(1), date.max, 107)]


def test_a_sound_month_bears_out_a_day_that_chance_explains_and_no_other():
    month = scales(days([100] * 5 + [109] + [100] * 5 + [125] + [100] * 5, SPARSE_M))
    borne_out = {day.date for each in month for day in each.borne_out()}
    assert borne_out == {june(day) for day in range(1, 18)} - {june(12)}


def test_two_days_bear_nothing_out():
    (only,) = scales(days([100, 106], SPARSE_M))
    assert only.borne_out() == []


def test_only_the_road_that_both_followed_is_compared():
    day = compared(june(1), state({WATCHED: (106, 100), BLIND: (50, 20), STALLED: (0, 5)}))
    assert (day.read_m, day.gps_m) == (106_000, 100_000)


@pytest.mark.parametrize("legs", [{WATCHED: (9, 8)}, {WATCHED: (50, 50), STALLED: (0, 50)}])
def test_a_short_day_or_one_with_a_long_stall_says_nothing_of_the_scale(legs):
    assert compared(june(1), state(legs)) is None
