"""36 km/h is 10 m a second."""

import random

import pytest

from mileage.core.point import make_point
from mileage.distance.parts import Flag
from mileage.distance.summary import summarise
from tests.distance.measure import RULES, fixes, followed, km, moves, parts
from tests.drives import NOON, drive, point

JUMP, STEADY, AHEAD = (10, 50), (10, 0.1), (10, 0.14)
"""Ten seconds in which the speeds say 100 m, and the positions 50 km, 100 m or 140 m."""


def test_a_step_goes_nine_tenths_of_the_way_from_its_chord_to_what_its_steady_speeds_say():
    assert parts([point(0, 0, 60), point(60, 0.8, 60)]) == km(gps=0.8 + 0.2 * 0.9)


@pytest.mark.parametrize(("chord_km", "gps_km"), [(0.236, 0.236), (0.237, 0.1)])
def test_the_speeds_measure_a_step_that_they_could_not_have_covered(chord_km, gps_km):
    # 46 + 20 + 10 km/h for 10 s is 211.1 m, and noise may add 25 m.
    assert parts([point(0, 0, 26), point(10, chord_km, 46)]) == km(gps=gps_km)


@pytest.mark.parametrize(
    ("speed", "chord_km", "gps_km"), [(180, 1.024, 1.024), (180, 1.026, 0.9), (None, 1.024, 1.024), (None, 1.026, 0)]
)
def test_no_step_is_faster_than_200_kmh(speed, chord_km, gps_km):
    assert parts(moves((18, chord_km), speed=speed)) == km(gps=gps_km)  # 1 km, and 25 m of noise


@pytest.mark.parametrize(("speed", "gps_km"), [(36, 0.1), (None, 0)])
def test_the_shift_from_a_change_of_datum_is_not_driven(speed, gps_km):
    assert parts([point(0, 0, speed, status=2), point(10, 0.15, speed, status=2)]) == km(gps=0.15)
    assert parts([point(0, 0, speed, status=2), point(10, 0.15, speed, status=34)]) == km(gps=gps_km)


def test_after_repeated_stale_fixes_the_step_runs_from_the_last_real_one():
    assert parts(fixes((0, 0), (10, 0), (20, 0), (30, 0.3), speed=36)) == km(gps=0.3)


def test_a_repeated_position_at_speed_zero_is_a_real_stop():
    assert parts([point(0, 0, 36), point(100, 0, 0), point(110, 0.05, 36)]) == km(gps=0.05)


def test_a_second_fix_at_the_same_moment_is_ignored():
    assert parts(fixes((0, 0), (10, 0.1), (10, 0.12), speed=36)) == km(gps=0.1)


@pytest.mark.parametrize("bad", [point(10, 0.5, status=0), make_point(NOON + 10_000, 0, 0), point(10, None)])
def test_a_point_without_a_fix_is_ignored(bad):
    assert parts([point(0, 0), bad, point(20, 0.2)]) == km(gps=0.2)


def test_a_position_spike_and_a_point_without_a_fix_add_nothing():
    track = drive(20)
    track[30], track[60] = point(300, 80, 60), point(600, 11, 60, status=0)
    assert parts(track) == km(gps=20)


@pytest.mark.parametrize(("speed", "gps_km"), [(2, 0.03), (1.9, 0)])
def test_a_vehicle_moves_from_2_kmh_at_either_end_of_a_step(speed, gps_km):
    assert parts([point(0, 0, 0), point(54, 0.03, speed)]) == km(gps=gps_km)


@pytest.mark.parametrize("speed", [0, None])
def test_parked_drift_is_no_distance(speed):
    noise = random.Random(1)
    assert parts([point(10 * step, noise.uniform(-0.01, 0.01), speed) for step in range(200)]) == km()


def test_at_speed_zero_only_a_move_of_over_100_metres_counts():
    assert parts(moves((10, 0.099), (80, 0), speed=0)) == km()
    assert parts(moves((10, 0.101), (80, 0), speed=0)) == km(gps=0.101)


def test_a_move_from_a_parking_place_counts_once_the_next_fix_bears_it_out():
    assert parts(fixes((0, 0), (10, 0.15), speed=0)) == km()
    assert parts(fixes((0, 0), (10, 0.15), (20, 0), speed=0)) == km()
    assert parts(fixes((0, 0), (10, 0.15), (20, 0.25), speed=0)) == km(gps=0.25)
    assert parts([point(0, 0, 0), point(10, 0.15, 0), point(20, 0.2, 36)]) == km(gps=0.2)


def test_without_speeds_a_move_counts_once_it_adds_up_to_over_25_metres():
    assert parts(moves((10, 0.024))) == km()
    assert parts(moves((10, 0.026))) == km(gps=0.026)
    assert parts(moves((10, 0.02), (10, 0.02))) == km(gps=0.04)


def test_without_speeds_a_vehicle_that_stays_put_for_a_minute_is_parked():
    assert parts(moves((59, 0), (10, 0.05), (10, 0))) == km(gps=0.05)
    assert parts(moves((60, 0), (10, 0.05), (10, 0))) == km()


def test_without_speeds_a_spike_is_bridged_if_200_kmh_could_have_done_it():
    assert parts(fixes((0, 0), (9, 50), (18, 1.024))) == km(gps=1.024)
    assert parts(fixes((0, 0), (9, 50), (18, 1.026))) == km()


def test_the_time_to_bridge_a_spike_runs_from_when_the_vehicle_was_last_seen_standing():
    assert parts(fixes((0, 0), (50, 0), (59, 50), (68, 1.026))) == km()


def test_after_a_jump_that_lasts_the_drive_goes_on_from_the_new_place():
    assert parts(moves(STEADY, JUMP, STEADY, STEADY)) == km(gps=0.3)


@pytest.mark.parametrize("next_km", [0.3, 50.1])
def test_at_speed_zero_settling_after_a_jump_adds_nothing(next_km):
    assert parts(fixes((0, 0), (10, 50), (20, next_km), speed=0)) == km()


def test_after_three_jumps_the_speeds_are_believed_over_the_positions():
    assert parts(moves(JUMP, JUMP, AHEAD, speed=36)) == km(gps=0.2 + 0.14)
    assert parts(moves(JUMP, JUMP, JUMP, AHEAD, speed=36)) == km(gps=0.3 + 0.1)


def test_even_after_three_jumps_the_positions_measure_a_step_of_over_a_minute():
    assert parts(moves(JUMP, JUMP, JUMP, (60, 0.7), speed=36)) == km(gps=0.3 + 0.6)
    assert parts(moves(JUMP, JUMP, JUMP, (61, 0.7), speed=36)) == km(gps=0.3 + 0.7)


@pytest.mark.parametrize(("steady", "last_km"), [(59, 0.1), (60, 0.14)])
def test_the_positions_are_believed_again_ten_minutes_after_the_last_jump(steady, last_km):
    assert parts(moves(JUMP, JUMP, JUMP, *[STEADY] * steady, AHEAD, speed=36)) == km(gps=0.3 + steady / 10 + last_km)


@pytest.mark.parametrize(("steady", "last_km"), [(59, 0.1), (60, 0.14)])
def test_jumps_over_ten_minutes_apart_do_not_add_up(steady, last_km):
    track = moves(JUMP, *[STEADY] * steady, JUMP, JUMP, AHEAD, speed=36)
    assert parts(track) == km(gps=0.3 + steady / 10 + last_km)


@pytest.mark.parametrize(("place_km", "jumps"), [(0.44, 0), (0.45, 1)])
def test_a_receiver_that_repeated_its_position_may_be_fifteen_seconds_behind(place_km, jumps):
    # At 36 + 20 + 20 km/h for 5 + 15 s, plus 25 m of noise, the reach is 447 m.
    assert followed(fixes((-7, -0.07), (0, 0), (1, 0), (5, place_km), speed=36)).jumps == jumps


@pytest.mark.parametrize(("fresh_fixes", "jumps"), [(1, 0), (2, 1)])
def test_a_receiver_has_caught_up_after_two_new_positions(fresh_fixes, jumps):
    assert followed(moves((5, 0.05), (1, 0), *[(4, 0.05)] * fresh_fixes, (5, 0.3), speed=36)).jumps == jumps


@pytest.mark.parametrize(("step", "blind_steps"), [((300, 1), 1), ((301, 1), 2), (JUMP, 2)])
def test_no_odometer_is_judged_across_a_gap_a_jump_or_the_way_to_the_first_fix(step, blind_steps):
    assert followed(moves(step)).blind_steps == blind_steps


def test_a_spike_just_before_the_last_fix_takes_nothing_off_a_fast_drive():
    assert parts(fixes((0, 0), (10, 0.4), (20, 0.8), (30, 50), (40, 1.6))) == km(gps=1.6)


@pytest.mark.parametrize("step_s", [30, 900])
@pytest.mark.parametrize("speed", [0, None])
@pytest.mark.parametrize(("before", "after"), [(2, 34), (34, 2), (34, 34 | 1 << 31)])
def test_a_parked_vehicle_whose_datum_changes_has_not_moved(step_s, speed, before, after):
    stood = [point(n * step_s, 0.556 * (n >= 5), speed, status=after if n >= 5 else before) for n in range(10)]
    assert parts(stood) == km()


def test_a_drive_across_a_gap_counts_though_the_datum_changed():
    assert parts([point(0, 0, status=2), point(900, 10, status=34)]) == km(guessed=13)


@pytest.mark.parametrize(("jumps", "fixes", "is_jumpy"), [(3, 60, True), (3, 61, False), (2, 10, False)])
def test_from_three_jumps_in_a_twentieth_of_the_fixes_half_of_what_has_no_speeds_is_in_doubt(jumps, fixes, is_jumpy):
    gps = followed(moves(STEADY))
    gps.jumps = jumps
    gps.fixes = fixes
    summary = summarise(gps, None, fixes, fixes, RULES)
    assert (summary.causes == Flag.POSITIONS_JUMPED) == is_jumpy
    assert summary.doubt.below_m == 1 + 50 * is_jumpy
