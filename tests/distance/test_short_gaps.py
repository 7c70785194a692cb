"""36 km/h is 10 m a second."""

import pytest

from mileage.distance import short_gaps
from mileage.distance.gps_state import GpsState
from mileage.distance.parts import Flag
from mileage.distance.steps import Speeds
from tests.distance.measure import followed, moves


@pytest.mark.parametrize(
    ("chord_m", "speeds", "before_s", "hidden_m"),
    [
        (200, (30, 42), 40, 1200),
        (200, (30, 42), 41, 0),
        (1139, (30, 42), 10, 73),
        (1141, (30, 42), 10, 0),
        (200, (15, 57), 10, 1200),
        (200, (14.9, 57), 10, 0),
    ],
)
def test_a_step_three_times_as_long_as_the_last_may_hide_what_its_speeds_say_and_a_fifth(
    chord_m, speeds, before_s, hidden_m
):
    gps = GpsState(confirmed=True)
    short_gaps.follow(gps, chord_m, 120, Speeds(*speeds), 0, before_s * 1000)
    assert (gps.above_m2, gps.below_m2) == (hidden_m**2, 0)


@pytest.mark.parametrize(
    ("before_m", "after_m", "hidden_m"), [(100, 42, 1440), (100, 41, 0), (42, 100, 605), (41, 100, 0)]
)
def test_with_no_speeds_it_may_hide_the_pace_before_it_if_both_its_neighbours_reach_15_kmh(before_m, after_m, hidden_m):
    gps = followed(moves((10, before_m / 1000), (120, 0), (10, after_m / 1000)))
    assert gps.above_m2**0.5 == pytest.approx(hidden_m, abs=1)
    assert gps.hidden_m == 0


@pytest.mark.parametrize(("seconds", "flags"), [(60, 0), (61, Flag.GAP)])
def test_a_short_gap_lasts_over_a_minute(seconds, flags):
    assert followed(moves((10, 0.1), (seconds, 0), (10, 0.1))).flags == flags


def test_the_first_step_of_a_sparse_day_is_no_short_gap():
    assert followed(moves((120, 0.2), speed=36)).flags == 0
