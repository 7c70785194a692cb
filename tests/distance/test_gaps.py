import pytest

from mileage.distance.gaps import guess_m
from tests.distance.measure import RULES, fixes, km, moves, parts
from tests.drives import point


def across(seconds, straight_km, first_kmh=None, second_kmh=None):
    return parts([point(0, 0, first_kmh), point(seconds, straight_km, second_kmh)])


def test_a_silence_of_over_five_minutes_is_guessed_at_three_tenths_over_the_straight_line():
    assert across(300, 2) == km(gps=2)
    assert across(301, 2) == km(guessed=2 * 1.3)


def test_a_move_under_200_metres_adds_nothing():
    assert across(600, 0.199) == km()
    assert across(600, 0.201) == km(guessed=0.201 * 1.3)


def test_a_guess_averages_at_most_130_kmh():
    assert across(3600, 99) == km(guessed=99 * 1.3)
    assert across(3600, 101) == km(guessed=130)


def test_a_move_that_needs_over_130_kmh_adds_nothing():
    assert across(3600, 130.02) == km(guessed=130.02)  # within a fix's 25 m of noise
    assert across(3600, 130.03) == km()


def test_a_reported_speed_vouches_for_a_faster_move():
    assert across(3600, 149, 100, 150) == km(guessed=149)
    assert across(3600, 151, 100, 150) == km()


@pytest.mark.parametrize(
    ("straight_km", "guessed_km"),
    [(9.2, 9.2 * 1.05), (9, (9 + 10) / 2), (4, (4 + 10) / 2), (3.8, 3.8 * 1.8)],
)
def test_moving_at_both_ends_the_guess_meets_the_speeds_half_way_within_bounds(straight_km, guessed_km):
    assert across(600, straight_km, 50, 70) == km(guessed=guessed_km)  # the speeds say 10 km


@pytest.mark.parametrize(
    ("straight_km", "guessed_km"), [(3.9, 3.9 * 1.3), (3.8, 5), (1.7, 5), (1.6, 1.6 * 2.9), (0.5, 0.5 * 1.8)]
)
def test_moving_at_one_end_the_speeds_may_raise_the_guess_by_the_line_for_each_km_of_it(straight_km, guessed_km):
    assert across(600, straight_km, 0, 60) == km(guessed=guessed_km)  # the speeds say 5 km


def test_moving_at_one_end_a_guess_is_at_most_three_times_the_line():
    assert across(1800, 4, 0, 60) == km(guessed=4 * 3)


def test_moving_at_one_end_the_speeds_count_for_half_an_hour_and_a_tenth_of_the_rest():
    assert across(1680, 10, 60, 0) == km(guessed=30 * 28 / 60)
    assert across(3600, 10, 60, 0) == km(guessed=30 * 33 / 60)


@pytest.mark.parametrize(("speed", "line_km", "guessed_m"), [(60, 50, 33_000), (0, 50, 13_750), (60, 10, 13_000)])
def test_a_long_gap_between_shaky_positions_is_at_most_its_driving_time_at_25_kmh_or_its_speed(
    speed, line_km, guessed_m
):
    guessed = guess_m(point(0, 0, 0), point(3600, line_km, speed), True, RULES)  # 33 minutes are driven
    assert guessed == pytest.approx(guessed_m, abs=0.05)


def test_an_end_is_moving_from_2_kmh():
    assert across(600, 2, 2, 58) == km(guessed=(2 + 5) / 2)
    assert across(600, 2, 1.9, 58.1) == km(guessed=5)


def test_nine_tenths_of_the_speeds_replace_an_impossible_move_for_up_to_half_an_hour():
    assert across(1800, 500, 60, 60) == km(guessed=30 * 0.9)
    assert across(1801, 500, 60, 60) == km()


@pytest.mark.parametrize(("jumps", "straight_km", "guessed_km"), [(2, 8, 8 * 1.05), (3, 8, 6 * 0.9), (3, 2, 2 * 1.3)])
def test_after_three_jumps_a_gap_is_the_lesser_of_the_speeds_and_the_usual_guess(jumps, straight_km, guessed_km):
    track = moves(*[(10, 50)] * jumps, (10, 0.1), (600, straight_km), speed=36)  # the speeds say 6 km
    assert parts(track) == km(gps=0.1 * jumps + 0.1, guessed=guessed_km)


@pytest.mark.parametrize(("jumps", "guessed_km"), [(2, 8 * 1.05), (3, 6 * 0.9)])
def test_three_jumps_just_after_a_gap_also_leave_it_to_the_speeds(jumps, guessed_km):
    assert parts(moves((600, 8), *[(10, 50)] * jumps, speed=36)) == km(gps=0.1 * jumps, guessed=guessed_km)


def test_a_gap_is_measured_from_the_last_believable_fix():
    assert parts(fixes((0, 0), (10, 50), (1000, 10))) == km(guessed=10 * 1.3)


@pytest.mark.parametrize(("settled_s", "guessed_km"), [(120, 10.1 * 1.3), (121, 20 * 1.3)])
def test_a_wrong_position_after_a_gap_is_corrected_for_up_to_two_minutes(settled_s, guessed_km):
    track = moves((1000, 20), (settled_s - 20, 0), (10, -10), (10, 0.1))
    assert parts(track) == km(gps=0.1, guessed=guessed_km)


def test_a_spike_after_a_gap_does_not_move_its_end():
    assert parts(fixes((0, 0), (1000, 10), (1010, 60), (1020, 10.2))) == km(gps=0.2, guessed=10 * 1.3)


@pytest.mark.parametrize(("line_m", "guessed_m"), [(9910, 9910), (9890, 9890 * 1.05)])
def test_speeds_within_a_hundredth_of_the_line_say_that_the_road_was_straight(line_m, guessed_m):
    guessed = guess_m(point(0, 0, 60), point(600, line_m / 1000, 60), False, RULES)
    assert guessed == pytest.approx(guessed_m, abs=0.05)
