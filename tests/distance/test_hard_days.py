"""Whole days that are hard to measure. Each is right, or else has its true length in its range and is not GOOD."""

from itertools import pairwise
from random import Random

import pytest
from msgspec.structs import replace

from tests.distance.trips import about, names, one_day, shifted, trip, verdict
from tests.drives import NOON


def assert_honest(day, true_km):
    if day.distance_km != about(true_km):
        assert day.low_km <= true_km <= day.high_km
        assert day.quality != "GOOD"


def length_km(legs):
    return sum(minutes * kmh / 60 for minutes, kmh, _ in legs)


def noisy(points, metres=1.5):
    noise = Random(1).gauss
    return [shifted(each, noise(0, metres / 1000), noise(0, metres / 1000)) for each in points]


@pytest.mark.parametrize("end", [0, -1])
@pytest.mark.parametrize("speeds", [True, False])
@pytest.mark.parametrize(("bearing", "parked_minutes"), [(0, 0), (200, 0), (100, 6)])
@pytest.mark.parametrize(("every_s", "off_km"), [(10, 0.8), (30, 1.5), (60, 20)])
def test_a_stray_first_or_last_fix_is_left_out_or_doubted(every_s, off_km, bearing, parked_minutes, speeds, end):
    legs = [(parked_minutes, 0, 0), (15, 40, bearing), (parked_minutes, 0, 0)]
    points = trip([leg for leg in legs if leg[0]], every_s, speeds)
    points[end] = shifted(points[end], east_km=off_km)
    assert_honest(one_day(points), 10)


@pytest.mark.parametrize("end", [0, -1])
def test_a_stray_end_that_is_within_reach_but_far_beyond_its_speeds_is_doubted(end):
    points = trip([(15, 40, 0)], 60)
    points[end] = shifted(points[end], east_km=1.5)
    assert_honest(one_day(points), 10)


@pytest.mark.parametrize(("every_s", "speeds"), [(5, False), (10, True), (30, False)])
@pytest.mark.parametrize(
    "legs",
    [
        [(10, 60, 70)],
        [(10, 90, 200)],
        [(3, 30, bearing) for bearing in (10, 100, 190, 280)],
        [(4, 50, 20), (3, 0, 0), (9, 50, 250)],
    ],
)
def test_times_cut_to_the_minute_lose_nothing(legs, every_s, speeds):
    points = [replace(each, time_ms=each.time_ms // 60_000 * 60_000) for each in trip(legs, every_s, speeds)]
    assert one_day(points).distance_km == about(length_km(legs))


@pytest.mark.parametrize("speeds", [True, False])
@pytest.mark.parametrize(("bearing", "late"), [(45, "lon_e7"), (110, "lon_e7"), (200, "lat_e7")])
@pytest.mark.parametrize(("every_s", "lag_ms"), [(2, 1000), (5, 2000), (10, 0), (30, 200), (120, 1000)])
def test_a_latitude_and_a_longitude_that_arrive_apart_make_no_staircase(every_s, lag_ms, bearing, late, speeds):
    whole = trip([(4, 60, bearing), (4, 60, bearing + 80)], every_s, speeds)
    points = whole[:1]
    for before, fix in pairwise(whole):
        points += [replace(fix, **{late: getattr(before, late)}), replace(fix, time_ms=fix.time_ms + lag_ms)]
    assert_honest(one_day(points), 8)


@pytest.mark.parametrize("speeds", [True, False])
@pytest.mark.parametrize("off_km", [0.15, 0.6])
@pytest.mark.parametrize(("every_s", "astray", "back"), [(2, 1, 4), (5, 2, 1), (5, 3, 4), (10, 1, 1), (30, 2, 4)])
def test_bursts_of_strays_while_parked_add_nothing(every_s, astray, back, off_km, speeds):
    points = noisy(trip([(35, 0, 0)], every_s, speeds))
    for start_s, north, east in [(180, 1, 0), (780, -0.6, 0.8), (1380, 0, -1)]:
        for index in range(3 * (astray + back)):
            if index % (astray + back) < astray:
                at = start_s // every_s + index
                points[at] = shifted(points[at], north * off_km, east * off_km)
    assert_honest(one_day(points), 0)


@pytest.mark.parametrize("every_s", [2, 5])
@pytest.mark.parametrize(("run_m", "kmh", "bearing"), [(130, 4, 40), (190, 7, 100), (300, 12, 0)])
@pytest.mark.parametrize("waits", [True, False])
def test_a_yard_shuttle_with_speeds_is_not_taken_for_parked(waits, run_m, kmh, bearing, every_s):
    legs = []
    for run in range(10):
        legs.append((run_m / 1000 / kmh * 60, kmh, bearing + 180 * run))
        legs += [(1, 0, 0)] * waits
    assert_honest(one_day(noisy(trip(legs, every_s), 1)), run_m / 100)


@pytest.mark.parametrize("speeds", [True, False])
@pytest.mark.parametrize("every_s", [1, 10, 20])
@pytest.mark.parametrize(("run_m", "kmh"), [(100, 4), (160, 6), (160, 12), (250, 6)])
def test_runs_to_and_fro_that_are_not_counted_are_in_the_range(run_m, kmh, every_s, speeds):
    legs = [(run_m / 1000 / kmh * 60, kmh, 40 + 180 * run) for run in range(30)]
    assert_honest(one_day(noisy(trip(legs, every_s, speeds))), 30 * run_m / 1000)


@pytest.mark.parametrize("one_in", [2, 3, 10])
@pytest.mark.parametrize("kmh", [20, 35])
@pytest.mark.parametrize("every_s", [2, 5, 10, 30])
def test_town_driving_whose_speeds_drop_out_is_not_taken_for_parked(every_s, kmh, one_in):
    legs = [leg for bearing in (0, 90, 30, 120) * 2 for leg in ((1.5, kmh, bearing), (0.5, 0, 0))]
    points = noisy(trip(legs, every_s), 1)
    dropped = [replace(each, speed_m_per_h=0) if index % one_in else each for index, each in enumerate(points)]
    assert_honest(one_day(dropped), length_km(legs))


def with_a_short_gap(bearings, minutes, kmh, every_s, speeds):
    """Five minutes north, an equal time on each bearing unseen, and five minutes on."""
    unseen = [(minutes / len(bearings), kmh, bearing) for bearing in bearings]
    points = trip([(5, kmh, 0), *unseen, (5, kmh, bearings[-1])], every_s, speeds)
    return one_day(noisy([each for each in points if not 5 < (each.time_ms - NOON) / 60_000 < 5 + minutes]))


@pytest.mark.parametrize("speeds", [True, False])
@pytest.mark.parametrize("bearings", [(0, 180), (60, 300), (90, 0, 270, 190)])
@pytest.mark.parametrize(("every_s", "minutes", "kmh"), [(5, 3, 30), (10, 2, 90), (30, 4, 60)])
def test_a_gap_under_five_minutes_that_may_hide_much_is_doubted(every_s, minutes, kmh, bearings, speeds):
    day = with_a_short_gap(bearings, minutes, kmh, every_s, speeds)
    assert_honest(day, kmh * (10 + minutes) / 60)
    assert names(day, "a gap in the positions")


@pytest.mark.parametrize("speeds", [True, False])
def test_a_gap_under_five_minutes_on_a_straight_road_is_right_and_good(speeds):
    assert verdict(with_a_short_gap((0,), 4, 60, 10, speeds)) == (about(14), "GOOD")
