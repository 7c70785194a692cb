import pytest

from mileage.distance import moving
from mileage.distance.gps_state import GpsState, Masts, Slow
from mileage.distance.steps import Heading, speeds_kmh
from tests.distance.measure import RULES, metres
from tests.drives import NOON, point

SHAKY = {"recent_jumps": 3, "jumped_ms": NOON}


def moved(seconds, chord_m, first=None, second=None, **state):
    last, fix = point(0, 0, first), point(seconds, chord_m / 1000, second)
    gps = GpsState(**{"last": last, "trusted": last, **state})
    moving.move(gps, last, fix, chord_m, seconds, speeds_kmh(last, fix, RULES), RULES)
    return gps


@pytest.mark.parametrize(
    ("seconds", "chord_m", "first", "second", "state", "length_m"),
    [
        (5, 40, 18, 54, {}, 45),  # half-way to the speeds' 50
        (6, 40, 18, 54, {}, 52),  # three fifths of the way to 60
        (5, 40, 0, 72, {}, 40),
        (5, 40, 18, 54, {"lagging": 1}, 40),
        (36, 50, 5, 15, {}, 80),  # three fifths of the way to 100
        (36, 50, 5, 14.9, {}, 50),
    ],
)
def test_the_speeds_correct_a_chord_from_15_kmh(seconds, chord_m, first, second, state, length_m):
    assert moved(seconds, chord_m, first, second, **state).seen_mm == metres(length_m)


@pytest.mark.parametrize(("seconds", "chord_m", "length_m"), [(60, 700, 600), (100, 1499, 1499), (100, 1501, 1000)])
def test_among_shaky_positions_the_speeds_overrule_a_long_step_half_as_long_again(seconds, chord_m, length_m):
    assert moved(seconds, chord_m, 36, 36, **SHAKY).seen_mm == metres(length_m)


@pytest.mark.parametrize(("unknown", "length_m"), [(False, 0), (True, 300)])
def test_a_speed_of_zero_overrules_shaky_positions_unless_it_means_unknown(unknown, length_m):
    assert moved(10, 300, 0, 0, zero_means_unknown=unknown, **SHAKY).seen_mm == metres(length_m)


def test_a_real_speed_overrules_shaky_positions_even_after_zeros_that_meant_unknown():
    assert moved(10, 300, 36, 36, zero_means_unknown=True, **SHAKY).seen_mm == metres(100)


@pytest.mark.parametrize(("was", "first", "now"), [(True, 0, True), (True, 36, False), (False, 0, False)])
def test_two_real_speeds_in_a_row_make_zero_mean_zero_again(was, first, now):
    assert moved(10, 100, first, 36, zero_means_unknown=was).zero_means_unknown == now


def test_driving_off_adds_the_way_from_the_trusted_fix():
    assert moved(10, 100, 36, 36, trusted=point(-10, -0.05)).seen_mm == metres(150)


def test_a_held_move_counts_with_the_next_and_so_do_both_their_bends():
    # East 100, north 400, north 900: only the first turn is one, and adds 0.32 of 200.
    gps = moved(60, 900, trusted=point(-60, -0.4), held_mm=400_000, heading=Heading(0, 100, 100, 60))
    assert gps.seen_mm == metres(400 + 900 + 64)


def test_a_held_move_that_turns_back_adds_that_bend():
    # South 100, then north 900: twice 0.32 of 300.
    assert moved(60, 900, trusted=point(-60, 0.1), held_mm=100_000).seen_mm == metres(100 + 900 + 192)


@pytest.mark.parametrize(("seconds", "doubts"), [(60, (0, 192**2)), (61, (192_000, 0))])
def test_what_a_bend_adds_is_all_in_doubt_between_fixes_over_a_minute_apart(seconds, doubts):
    gps = moved(seconds, 900, heading=Heading(0, 400, 400, seconds))
    assert (gps.seen_mm, (gps.sparse_mm, gps.bends_m2)) == (metres(900 + 192), doubts)


def test_what_the_speeds_add_is_in_doubt_too():
    assert moved(100, 900, 36, 36).sparse_mm == metres(60)


@pytest.mark.parametrize(("seconds", "has_heading"), [(10, False), (11, True)])
def test_turns_are_measured_between_fixes_over_ten_seconds_apart(seconds, has_heading):
    assert (moved(seconds, 100).heading is not None) == has_heading


@pytest.mark.parametrize(
    ("north_m", "east_m", "length_m", "doubt_m"),
    [(-810, 0, 810, 1620), (-790, 0, 790, 0), (-540, 720, 900, 1800), (-360, 825, 900, 0)],
)
def test_turning_back_by_over_120_degrees_at_over_80_kmh_leaves_both_ways_in_doubt(north_m, east_m, length_m, doubt_m):
    assert moved(36, 1000, heading=Heading(north_m, east_m, length_m, 36)).jumped_mm == metres(doubt_m)


@pytest.mark.parametrize(("chord_m", "kept"), [(199, False), (201, True)])
def test_a_move_too_short_for_a_hop_forgets_the_masts(chord_m, kept):
    assert (moved(10, chord_m, masts=Masts([])).masts is not None) == kept


@pytest.mark.parametrize(
    ("chord_m", "speed", "was", "now", "speedless_m"),
    [(114, 4, False, False, 0), (116, 4, False, True, 0), (116, 4, True, True, 116), (114, 4, True, False, 0)],
)
def test_a_second_move_far_beyond_its_speeds_counts_as_speedless(chord_m, speed, was, now, speedless_m):
    # The speeds say 40 m now and 20 m before: half as much again, plus 25, is 115.
    gps = moved(36, chord_m, speed, speed, zero_means_unknown=was, slow=Slow(point(0, 0), 0, 20_000))
    assert (gps.zero_means_unknown, gps.speedless_mm) == (now, metres(speedless_m))


@pytest.mark.parametrize(("speed", "speedless_m"), [(1.9, 30), (2, 0)])
def test_any_move_below_2_kmh_is_speedless(speed, speedless_m):
    assert moved(60, 30, 0, speed, zero_means_unknown=True).speedless_mm == metres(speedless_m)


@pytest.mark.parametrize(
    ("stood_s", "behind_km", "seconds"), [(49, 0.05, 59), (50, 0.05, 15), (50, 0.9, 60), (50, -0.05, 10)]
)
def test_a_move_took_since_the_trusted_fix_or_after_a_minute_as_long_as_its_pace_needs(stood_s, behind_km, seconds):
    gps = moved(10, 100, trusted=point(-stood_s, -behind_km))
    assert gps.moving_ms == pytest.approx(seconds * 1000, abs=5)
