"""Each kind of faulty odometer, on winding journeys with other intervals, lengths and directions."""

import pytest

from tests.distance import journeys
from tests.distance.journeys import as_points, journey
from tests.distance.measure import days
from tests.drives import at

TWO_DRIVES = [(10, 0), (25, 60, 90), (20, 0), (15, 45, -170), (35, 0)]
TRACKERS = [
    pytest.param(15, True, 0.1, 20, id="15 s"),
    pytest.param(30, False, 0.1, 200, id="30 s, no speeds"),
    pytest.param(60, True, 0.001, 290, id="60 s, metres"),
]
on_each_tracker = pytest.mark.parametrize(("every_s", "speeds", "step_km", "bearing"), TRACKERS)


def right(true_km):
    return pytest.approx(true_km, rel=0.02, abs=0.5)


def true_km(moments):
    return moments[-1].km - moments[0].km


def day_of(moments, speeds=True, step_km=0.1):
    (day,) = days(as_points(moments, speeds, step_km))
    return day


def is_doubted(day, length_km):
    return day.quality != "GOOD" and day.low_km <= length_km <= day.high_km


def across_midnight(moments, minute, speeds=True):
    """The two days' kilometres, and the true ones, if midnight comes at this minute."""
    start = at("2026-06-03T00:00") - minute * 60_000
    measured = [day.distance_km for day in days(as_points(moments, speeds, start=start))]
    before_km = max(moment.km for moment in moments if moment.seconds <= minute * 60)
    return measured, [right(before_km), right(moments[-1].km - before_km)]


@on_each_tracker
@pytest.mark.parametrize(("refresh_s", "age_s"), [(1, 300), (600, 60), (1200, 600)])
def test_a_late_odometer_is_billed_once(every_s, speeds, step_km, bearing, refresh_s, age_s):
    moments = journeys.late(journey(TWO_DRIVES, every_s, bearing), refresh_s, age_s)
    assert day_of(moments, speeds, step_km).distance_km == right(true_km(moments))


@pytest.mark.parametrize("speeds", [True, False])
def test_gps_is_billed_if_a_late_odometer_has_not_caught_up_when_the_day_ends(speeds):
    moments = journeys.late(journey([(5, 0), (40, 80), (20, 0), (40, 45)], 30), 1, 300)
    assert day_of(moments, speeds).distance_km == right(true_km(moments))


@pytest.mark.parametrize(("refresh_s", "age_s", "minute"), [(120, 600, 36), (300, 900, 52), (120, 900, 14)])
def test_what_a_late_odometer_makes_up_after_midnight_is_not_billed_again(refresh_s, age_s, minute):
    moments = journeys.late(journey([(5, 0), (45, 60), (30, 0)], 30), refresh_s, age_s)
    measured, expected = across_midnight(moments, minute)
    assert measured == expected


@on_each_tracker
@pytest.mark.parametrize("period_s", [60, 900])
def test_an_odometer_may_flip_between_kilometres_and_miles(every_s, speeds, step_km, bearing, period_s):
    moments = journeys.in_miles_when(journey(TWO_DRIVES, every_s, bearing), lambda each: each.seconds // period_s % 2)
    assert day_of(moments, speeds, step_km).distance_km == right(true_km(moments))


def with_a_second_counter_while_parked(stages, every_s, apart_km):
    moments = journey(stages, every_s, parked_every_s=600)
    return journeys.second_counter_when(moments, lambda each: not each.kmh, apart_km)


@pytest.mark.parametrize("every_s", [15, 60, 180])
@pytest.mark.parametrize("apart_km", [-12, 25, 2500])
def test_a_second_counter_that_reports_while_parked_adds_nothing(every_s, apart_km):
    moments = with_a_second_counter_while_parked([(21, 0), (31, 60, 90), (30, 0)], every_s, apart_km)
    assert day_of(moments).distance_km == right(true_km(moments))


def test_days_that_meet_on_a_second_counter_keep_their_own_first_and_last_kilometres():
    moments = with_a_second_counter_while_parked([(20, 60), (62, 0), (20, 60)], 120, 400)
    measured, expected = across_midnight(moments, 45, speeds=False)
    assert sum(measured) == pytest.approx(true_km(moments), abs=1)
    assert measured[0] == pytest.approx(expected[0].expected, abs=1)


def test_a_day_that_stands_on_the_second_counter_adds_nothing():
    moments = with_a_second_counter_while_parked([(21, 0), (31, 60), (120, 0)], 60, 25)
    measured, expected = across_midnight(moments, 95)
    assert measured == expected


def with_a_gap(percent, every_s):
    moments = journey([(5, 0), (80, 60, 120), (5, 0)], every_s)
    return journeys.steadily_off(journeys.silent(moments, 30, 60), percent)


@pytest.mark.parametrize("every_s", [10, 60])
@pytest.mark.parametrize("percent", [-20, -12, 8, 12, 20])
def test_an_odometer_that_is_steadily_off_is_overruled_and_rescaled_across_a_gap(every_s, percent):
    moments = with_a_gap(percent, every_s)
    assert day_of(moments).distance_km == right(true_km(moments))


@pytest.mark.parametrize(("percent", "speeds"), [(-5.5, True), (5.5, True), (-12, False), (20, False)])
def test_an_odometer_that_cannot_be_overruled_leaves_a_range_that_holds_the_truth(percent, speeds):
    moments = with_a_gap(percent, 30)
    assert is_doubted(day_of(moments, speeds), true_km(moments))


def test_sparse_fixes_that_their_speeds_bear_out_put_a_high_odometer_in_doubt():
    moments = journeys.steadily_off(journey([(120, 50)], 240), 10)
    assert is_doubted(day_of(moments), true_km(moments))


@pytest.mark.parametrize("percent", [-12, 20])
def test_the_rise_overnight_is_rescaled(percent):
    moments = journey([(30, 60), (100, 0), (50, 60), (100, 0), (30, 60)], 30)
    moments = journeys.steadily_off(journeys.silent(moments, 35, 275), percent)
    measured, _ = across_midnight(moments, 60)
    assert measured == [right(30 + 50 * 25 / 240), right(50 * 215 / 240 + 30)]  # the silence is shared by time


@pytest.mark.parametrize("every_s", [10, 60, 240])
@pytest.mark.parametrize(("behind_km", "readings"), [(2, 1), (8, 2), (200, 1)])
def test_a_stale_first_reading_is_not_billed(every_s, behind_km, readings):
    moments = journeys.stale_at_first(journey([(13, 0), (25, 60), (5, 0)], every_s), behind_km, readings)
    assert day_of(moments).distance_km == right(true_km(moments))


@on_each_tracker
@pytest.mark.parametrize(("parked_minutes", "minutes", "kmh"), [(0, 25, 106), (0, 12, 20), (4, 5, 130)])
def test_a_sound_odometer_outweighs_spoofing_from_the_start(
    every_s, speeds, step_km, bearing, parked_minutes, minutes, kmh
):
    moments = journey([(parked_minutes, 0), (45, 60, 90), (5, 0)], every_s, bearing)
    moments = journeys.spoofed_at_first(moments, minutes, kmh)
    assert day_of(moments, speeds, step_km).distance_km == right(true_km(moments))


@pytest.mark.parametrize("step_km", [0.1, 1])
@pytest.mark.parametrize(("gap_minutes", "kmh"), [(6, 35), (20, 85), (120, 60)])
def test_a_counter_that_stands_through_a_gap_at_road_speed_is_in_doubt(gap_minutes, kmh, step_km):
    one_way = 15 + gap_minutes / 2 - 0.5
    moments = journey([(one_way, kmh), (1, kmh, 180), (one_way, kmh)], 30, swing=5)
    moments = journeys.frozen_while_silent(moments, 15, 15 + gap_minutes)
    assert is_doubted(day_of(moments, step_km=step_km), true_km(moments))
