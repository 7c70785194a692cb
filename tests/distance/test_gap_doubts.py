"""45 km/h is 12.5 m a second."""

import pytest

from mileage.distance.gap_doubts import guess_between
from mileage.distance.totals import Anchor, GpsTotals
from tests.distance.measure import RULES, metres
from tests.drives import point

MOVING = {"is_moving": True}
HALTED = {"is_halted": True}
SHAKY = {"shaky": True}
CONFIRMED = {"confirmed": True}


def gap(seconds, line_m, speeds=(None, None), before=(), after=()):
    start = Anchor(point(0, 0, speeds[0]), **dict(before))
    end = Anchor(point(seconds, line_m / 1000, speeds[1]), **dict(after))
    return guess_between(start, end, RULES)


def most_m(totals):
    return pytest.approx(totals.guessed_mm / 1000 + totals.above_m2**0.5, abs=0.2)


def test_a_gap_without_a_move_counts_for_nothing():
    assert gap(600, 100) == GpsTotals()


@pytest.mark.parametrize(("before", "lasting_share"), [(CONFIRMED, 0.1), ({}, 0.7)])
def test_a_gap_reaches_down_to_its_line_and_errs_more_alike_where_gap_follows_gap(before, lasting_share):
    totals = gap(1200, 1000, before=before)  # the guess is 1,300 m, and the most 4,500
    assert (totals.guessed_mm, totals.line_mm, totals.gaps) == (metres(1300), metres(1000), 1)
    assert (totals.below_m2, totals.below_mm) == (pytest.approx(300**2, rel=0.001), metres(30))
    assert totals.above_mm == metres(3200 * lasting_share)


@pytest.mark.parametrize(
    ("before", "after", "firm_m"),
    [(CONFIRMED, CONFIRMED, 1300), (CONFIRMED, {}, 0), ({}, CONFIRMED, 0), (CONFIRMED, CONFIRMED | SHAKY, 0)],
)
def test_a_guess_is_firm_between_two_ends_that_can_be_trusted(before, after, firm_m):
    assert gap(1200, 1000, before=before, after=after).firm_mm == metres(firm_m)


@pytest.mark.parametrize(
    ("seconds", "line_m", "road_m"),
    [
        (1200, 300, 900),  # three times the line at least
        (1200, 1000, 4500),  # twice the line, and once more for each 400 m
        (3600, 4000, 32_000),  # eight times at most
        (7200, 10_000, 45_000),  # an hour at 45 km/h
        (600, 4000, 7500),  # all the time at 45 km/h
        (600, 10_000, 14_000),  # it was faster, and a road may be two fifths longer
        (360, 9500, 13_000),  # 130 km/h
    ],
)
def test_a_gap_may_hide_the_longest_road_that_its_line_and_its_time_allow(seconds, line_m, road_m):
    assert most_m(gap(seconds, line_m)) == road_m


@pytest.mark.parametrize(("seconds", "road_m"), [(720, 9000), (7200, 45_000)])
def test_a_move_too_far_to_believe_may_hide_up_to_an_hour_at_45_kmh(seconds, road_m):
    totals = gap(seconds, 500_000)
    assert (totals.guessed_mm, totals.gaps, most_m(totals)) == (0, 0, road_m)


def test_between_shaky_positions_the_road_may_be_anything_up_to_twice_the_guess():
    totals = gap(600, 10_000, before=SHAKY)
    assert (totals.line_mm, most_m(totals)) == (0, 26_000)


@pytest.mark.parametrize(
    ("seconds", "line_m", "speeds", "rolled_m"),
    [
        (720, 100, (40, 60), 10_000),
        (720, 100, (15, 85), 10_000),
        (720, 100, (14.9, 85), 0),
        (720, 0, (40, 60), 0),
        (14_400, 100, (40, 60), 200_000),
        (14_401, 100, (40, 60), 0),
    ],
)
def test_a_gap_entered_and_left_at_road_speed_may_have_been_driven_throughout(seconds, line_m, speeds, rolled_m):
    assert gap(seconds, line_m, speeds).rolled_mm == metres(rolled_m)


def test_a_gap_at_road_speed_may_have_been_driven_a_fifth_faster():
    assert most_m(gap(720, 100, (40, 60))) == 12_000


@pytest.mark.parametrize(
    ("seconds", "line_m", "speeds", "before", "after", "road_m"),
    [
        (14_400, 100, (None, None), MOVING, MOVING, 180_000),
        (14_401, 100, (None, None), MOVING, MOVING, 0),
        (900, 100, (None, None), HALTED, MOVING, 11_250),
        (900, 100, (None, None), HALTED, {}, 0),
        (900, 300, (None, None), HALTED, {}, 11_250),
        (901, 300, (None, None), HALTED, {}, 900),
        (900, 300, (60, 0), {}, {}, 15_000),
        (901, 300, (15, 0), {}, {}, 6250),  # a quarter of an hour at 25 km/h
        (901, 300, (14.9, 0), {}, {}, 900),
    ],
)
def test_a_vehicle_that_falls_silent_on_its_way_may_drive_on(seconds, line_m, speeds, before, after, road_m):
    assert most_m(gap(seconds, line_m, speeds, before, after)) == road_m
