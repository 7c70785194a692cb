import pytest

from mileage.core.rules import EstimateRules
from mileage.distance.steps import (
    Heading,
    Speeds,
    bend_m,
    by_speed_alone_m,
    can_follow,
    changes_datum,
    is_reachable,
    long_step_m,
    short_step_m,
    speeds_kmh,
    turn,
)
from tests.drives import point


def test_a_fix_is_reachable_up_to_25_metres_past_what_the_speed_allows():
    assert is_reachable(100 + 24.9, 10, 36)
    assert not is_reachable(100 + 25.1, 10, 36)


@pytest.mark.parametrize(
    ("first", "second", "believed"),
    [(70, 50, (50, 70)), (0, 200, (0, 200)), (200.1, 50, None), (None, 50, None), (50, None, None)],
)
def test_speeds_are_believed_when_both_ends_have_one_of_at_most_200(first, second, believed):
    assert speeds_kmh(point(0, 0, first), point(10, 0, second), EstimateRules()) == (believed and Speeds(*believed))


@pytest.mark.parametrize(
    ("first", "second", "changed"),
    [(2, 34, True), (34, 2, True), (34, 34, False), (2, 3, False), (None, 34, False), (34, None, False)],
)
def test_the_datum_changes_only_when_two_known_statuses_differ_in_bit_five(first, second, changed):
    assert changes_datum(point(0, 0, status=first), point(10, 0, status=second)) == changed


def test_over_a_few_seconds_speeds_that_say_more_than_the_chord_are_met_half_way():
    assert short_step_m(100, 120, 5) == 110


def test_corners_make_a_step_at_most_four_fifths_longer_than_its_chord():
    assert short_step_m(100, 258, 5) == (100 + 258) / 2
    assert short_step_m(100, 262, 5) == 180


def test_a_chord_longer_than_the_speeds_say_is_met_half_way():
    assert short_step_m(100, 50, 5) == pytest.approx((100 + 50 + 5 / 3.6) / 2)


def test_a_speed_may_have_dropped_its_fraction():
    # 1 km/h for 3.6 s is 1 m.
    assert short_step_m(50.9, 50, 3.6) == 50.9
    assert short_step_m(51.2, 50, 3.6) == pytest.approx((51.2 + 51) / 2)


@pytest.mark.parametrize(
    ("seconds", "speeds", "limit_kmh"),
    [
        (18, (10, 36), 36 + 20 + 18),
        (180, (10, 36), 36 + 20 + 60),
        (18, (0, 2), 2 + 20 + 18),
        (18, (0, 1.9), 200),
        (180, (10, 190), 200),
        (360, (10, 36), 130),
        (360, (10, 150), 150),
    ],
)
def test_a_fix_can_follow_at_the_higher_speed_plus_a_margin_that_grows_for_a_minute(seconds, speeds, limit_kmh):
    start, reach_km = point(0, 0, speeds[0]), limit_kmh * seconds / 3600 + 0.025
    assert can_follow(start, point(seconds, reach_km - 0.001, speeds[1]), EstimateRules())
    assert not can_follow(start, point(seconds, reach_km + 0.001, speeds[1]), EstimateRules())


@pytest.mark.parametrize(
    ("speeds", "length_m"),
    [((36.0, 38.0), 370 + 5), ((36.0, 36.0), 360), ((36.5, 38.0), 372.5), ((36.0, 38.5), 372.5), ((0.0, 38.0), 190)],
)
def test_two_different_whole_speeds_are_each_taken_to_have_dropped_a_half(speeds, length_m):
    assert by_speed_alone_m(point(0, 0), point(36, 0), Speeds(*speeds)) == pytest.approx(length_m)


@pytest.mark.parametrize(
    ("north_m", "east_m", "expected"), [(6, 8, 0), (-4, 3, 1), (-3, -4, 2), (5, 0, 0.4), (0, 0, 0)]
)
def test_a_turn_runs_from_nought_straight_on_to_two_straight_back(north_m, east_m, expected):
    assert turn(Heading(3, 4, 5, 60), Heading(north_m, east_m, 5, 60)) == pytest.approx(expected)


@pytest.mark.parametrize(("seconds", "added_m"), [(3, 0), (10, 0), (22, 96), (34, 192), (120, 192)])
def test_a_right_angle_adds_about_a_third_of_a_step_in_full_from_34_seconds(seconds, added_m):
    # The geometric mean of 900 and 400 is 600, and 0.32 of that is 192.
    assert bend_m(Heading(900, 0, 900, seconds), Heading(0, 400, 400, seconds)) == pytest.approx(added_m)


def test_steps_of_different_durations_are_compared_over_the_shorter():
    assert bend_m(Heading(1800, 0, 1800, 120), Heading(0, 400, 400, 60)) == pytest.approx(192)


def test_a_turn_adds_at_most_four_times_the_change_of_pace():
    assert bend_m(Heading(1000, 0, 1000, 60), Heading(0, 990, 990, 60)) == pytest.approx(40)


@pytest.mark.parametrize(
    ("bend", "speeds", "credit_m", "length_m", "new_credit_m"),
    [
        (100, (100, 100), 0, 1000 + 42, 0),
        (0, (110, 110), 0, 1000 + 90, 0),
        (0, (110, 110), 50, 1000 + 45, 0),
        (0, (90, 90), 50, 1000, 150),
        (0, (90, 90), 5000, 1000, 3000),
        (0, (150, 150), 0, 1000 + 0.9 * 330, 0),  # steady speeds are believed up to a third of the chord
        (100, (150, 150), 0, 1000 + 42 + 0.9 * (330 + 110), 0),
        (0, (100, 200), 0, 1000 + 6 + 0.9 * 165, 0),  # half as steady: half of that, and half of 20 s of winding
        (2000, (150, 150), 0, 1800, 0),
    ],
)
def test_a_long_step_adds_shares_of_its_bend_and_of_what_the_speeds_say_beyond_their_credit(
    bend, speeds, credit_m, length_m, new_credit_m
):
    # In 36 s, each km/h is 10 m.
    assert long_step_m(1000, bend, Speeds(*speeds), 36, credit_m) == pytest.approx((length_m, new_credit_m))
