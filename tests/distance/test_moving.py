import pytest

from mileage.distance.steps import Heading
from tests.distance.measure import metres
from tests.distance.one_step import moved
from tests.drives import NOON, point

SHAKY = {"recent_jumps": 3, "jumped_ms": NOON}


@pytest.mark.parametrize(
    ("seconds", "chord_m", "first", "second", "state", "length_m"),
    [
        (5, 40, 18, 54, {}, 45),  # half-way to the speeds' 50
        (6, 50, 36, 36, {}, 59),  # nine tenths of the way to 60
        (5, 40, 0, 72, {}, 40),
        (5, 40, 18, 54, {"lagging": 1}, 40),
        (12, 40, 15, 15, {}, 49),  # nine tenths of the way to 50
        (12, 40, 14.9, 14.9, {}, 40),
    ],
)
def test_the_speeds_correct_a_chord_from_15_kmh(seconds, chord_m, first, second, state, length_m):
    assert moved(seconds, chord_m, first, second, **state).seen_mm == metres(length_m)


@pytest.mark.parametrize(("seconds", "chord_m", "length_m"), [(60, 400, 300), (100, 749, 749), (100, 751, 500)])
def test_among_shaky_positions_the_speeds_overrule_a_long_step_half_as_long_again(seconds, chord_m, length_m):
    winding = 1 + 0.0006 * (seconds - 16) if length_m == chord_m else 1
    assert moved(seconds, chord_m, 0, 36, **SHAKY).seen_mm == metres(length_m * winding)


@pytest.mark.parametrize(
    ("seconds", "chord_m", "jumped_s", "length_m"),
    [(10, 149, 0, 149), (10, 151, 0, 100), (10, 151, -590, 100), (10, 151, -591, 151), (6, 101, 0, 60)],
)
def test_for_ten_minutes_after_any_jump_the_speeds_overrule_a_step_a_quarter_too_fast(
    seconds, chord_m, jumped_s, length_m
):
    gps = moved(seconds, chord_m, 36, 36, recent_jumps=1, jumped_ms=NOON + jumped_s * 1000)  # noise may add 25 m
    assert gps.seen_mm == metres(length_m)


def test_what_the_speeds_say_beyond_the_chords_is_summed():
    assert moved(10, 90, 18, 54, by_speeds_mm=5000).by_speeds_mm == 15_000


@pytest.mark.parametrize(("seconds", "is_in_doubt"), [(10, False), (11, True)])
@pytest.mark.parametrize("speed", [None, 36])
def test_a_step_of_over_ten_seconds_may_have_cut_off_a_bend(speed, seconds, is_in_doubt):
    gps = moved(seconds, 90, speed, speed, heading=Heading(0, 400, 400, 60))
    assert (gps.above_m2 > 0) == is_in_doubt


def test_a_real_speed_ends_a_run_at_speed_zero():
    assert moved(10, 100, 0, 36, zero_run_mm=900_000).zero_run_mm == 0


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
