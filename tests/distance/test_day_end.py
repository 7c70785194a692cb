from math import hypot

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, km, outcome, parts
from tests.drives import drive, point, sound


def leaping(rise_km):
    """The position stands frozen for 20 minutes, and the last fix is 10 km on."""
    first, last = (None, None) if rise_km is None else (1000, 1000 + rise_km)
    return [*(point(seconds, 0, odometer=first) for seconds in range(0, 1200, 60)), point(1200, 10, None, last)]


@pytest.mark.parametrize("rise_km", [9.2, 13, 40.1])
def test_a_last_leap_is_billed_if_the_counter_leaps_too_by_what_can_be_driven_while_it_stood(rise_km):
    assert parts(leaping(rise_km)) == km(odometer=rise_km)


@pytest.mark.parametrize("rise_km", [0, 100])
def test_a_last_leap_that_the_counter_does_not_match_is_a_spike(rise_km):
    assert parts(leaping(rise_km)) == km()


def test_a_last_leap_with_no_counter_is_not_billed_but_may_have_been_driven():
    assert outcome(leaping(None)) == (km(), Flag.UNSEEN)
    # An hour at 60 km/h is 20 km in 20 minutes: 7 more than the guess of 13. By chance 45 km/h adds 2 more.
    assert estimate(leaping(None)).high_m == pytest.approx(13_000 + hypot(7000, 2000), abs=2)


@pytest.mark.parametrize(("last_reading", "expected"), [(1000.4, km(odometer=0.4)), (None, km(odometer=0.1, gps=0.3))])
def test_fixes_that_never_come_back_are_billed_once_by_the_counter_or_else_by_gps(last_reading, expected):
    start = [point(0, 0, 36, 1000), point(10, 0.1, 36, 1000.1)]
    assert outcome([*start, point(20, 50, 36), point(30, 50.1, 36), point(40, 50.2, 36, last_reading)])[0] == expected


@pytest.mark.parametrize(("moved_km", "hidden_m"), [(1, 1500), (0, 0)])
def test_a_wrong_last_fix_with_no_speed_may_hide_90_kmh_of_a_moving_vehicle(moved_km, hidden_m):
    day = estimate([point(-60, -moved_km), point(0, 0), point(60, 80)])
    assert day.distance_m == 1000 * moved_km
    assert day.high_m - day.distance_m == hidden_m + 14 * moved_km
    assert day.flags == Flag.UNSEEN * moved_km


def test_the_speeds_measure_the_way_to_a_wrong_last_fix():
    assert outcome([point(-60, -1, 60), point(0, 0, 60), point(300, 80, 60)]) == (km(gps=6), Flag.POSITIONS_JUMPED)


def test_what_the_speeds_say_after_the_last_fix_may_have_been_driven_and_a_tenth_more():
    day = estimate([point(-60, 0, 0), point(0, 0, 0), point(60, None, 60), point(120, None, 60)])
    assert (day.distance_m, day.high_m, day.flags) == (0, 2200, Flag.UNSEEN)


@pytest.mark.parametrize("watched_km", [0, 12])
def test_a_rise_that_was_kept_back_with_the_position_is_billed(watched_km):
    start_s, end_km = watched_km * 60, watched_km + 30
    frozen = [point(start_s + seconds, watched_km, 0, sound(watched_km)) for seconds in range(60, 2400, 60)]
    parked = [point(start_s + seconds, end_km, 0, sound(end_km + 5)) for seconds in range(2400, 3000, 60)]
    assert parts(drive(watched_km, odometer=sound) + frozen + parked) == km(odometer=end_km + 5)
