import pytest

from mileage.distance import step_doubts
from mileage.distance.gps_state import GpsState, Pace
from mileage.distance.parts import Flag
from mileage.distance.steps import Heading
from tests.drives import point


def chance_m(gps):
    return pytest.approx((gps.below_m2**0.5, gps.above_m2**0.5), abs=0.1)


def lasting_m(gps):
    return pytest.approx((gps.below_mm / 1000, gps.above_mm / 1000), abs=0.002)


def long_step(chord_m, length_m, by_speed_m, step_s):
    gps = GpsState()
    step_doubts.note_long_step(gps, chord_m, length_m, by_speed_m, step_s)
    return gps


@pytest.mark.parametrize(
    ("length_m", "by_speed_m", "is_straight"),
    [
        (1009, 1009, True),
        (1011, 1009, False),
        (1000, 991, True),
        (1000, 989, False),
        (1000.4, 0, True),
        (1000.6, 0, False),
    ],
)
def test_a_step_leaves_no_doubt_if_its_speeds_or_else_its_turn_say_that_it_was_straight(
    length_m, by_speed_m, is_straight
):
    assert (long_step(1000, length_m, by_speed_m, 60) == GpsState()) == is_straight


@pytest.mark.parametrize(("chord_m", "in_town"), [(100, 1), (220, 1), (280, 0.5), (340, 0.12), (600, 0.12)])
def test_by_chance_a_step_is_off_by_its_time_in_town_and_by_what_was_added(chord_m, in_town):
    off_m = (chord_m + 100) * in_town * 0.0036 * 20 + 15
    assert chance_m(long_step(chord_m, chord_m + 100, 0, 20)) == (off_m, off_m)


def test_a_step_is_never_shorter_than_its_chord_and_may_be_longer_by_a_third_of_what_its_speeds_add():
    assert chance_m(long_step(195, 200, 300, 20)) == (5, 14.4 + 0.75 + 35)


@pytest.mark.parametrize(
    ("chord_m", "step_s", "below_m", "above_m"),
    [(300, 34, 10 + 10.2, 0), (300, 50, 10 + 15, 15), (700, 50, 10 + 15, 7.5), (900, 100, 10 + 30, 30 + 40)],
)
def test_long_steps_err_alike_in_what_is_added_and_past_a_minute_in_their_length(chord_m, step_s, below_m, above_m):
    assert lasting_m(long_step(chord_m, chord_m + 100, 0, step_s)) == (below_m, above_m)


@pytest.mark.parametrize(
    ("step_s", "off_m", "flags"), [(5, 100, 0), (20, 400, Flag.POSITIONS_JUMPED), (60, 800, Flag.POSITIONS_JUMPED)]
)
def test_a_step_by_its_speeds_alone_is_off_by_a_fiftieth_a_second_up_to_four_fifths(step_s, off_m, flags):
    gps = GpsState()
    step_doubts.note_by_speeds_alone(gps, 1000, step_s)
    assert (chance_m(gps), lasting_m(gps)) == ((off_m, off_m), (10, 10))
    assert (gps.unvouched_mm, gps.flags) == (1_000_000, flags)


def turned(back_m=500, speed=None, **state):
    """North for 1,000 m in 36 s, and straight back."""
    last = point(0, 0, speed)
    gps = GpsState(**{"last": last, "trusted": last, **state})
    step_doubts.note_sharp_turn(gps, Heading(1000, 0, 1000, 36), Heading(-back_m, 0, back_m, 36), 0)
    return gps


@pytest.mark.parametrize(("back_m", "spike_m"), [(451, 1.2 * 2 * 451), (449, 0)])
def test_turning_back_at_over_45_kmh_leaves_both_ways_and_a_fifth_in_doubt(back_m, spike_m):
    assert chance_m(turned(back_m)) == (spike_m, 0)


@pytest.mark.parametrize(
    ("state", "spike_m"),
    [
        ({"trusted": point(-10, 0)}, 0),
        ({"trusted": point(-10, 0), "held_mm": 1}, 1200),
        ({"pace": Pace(1000, 36, False, 0, is_steady=True)}, 0),
        ({"pace": Pace(1000, 36, False, 0, is_steady=False)}, 1200),
        ({"speed": 96}, 0),
        ({"speed": 95}, 1200),
        ({"speed": 106}, 1200),
    ],
)
def test_a_fix_is_no_spike_if_the_vehicle_stopped_there_or_kept_its_pace_to_it(state, spike_m):
    assert chance_m(turned(**state)) == (spike_m, 0)


def test_a_spike_is_the_detour_by_its_fix_and_a_fifth():
    assert step_doubts.spike_m(Heading(100, 300, 316, 60), Heading(200, 100, 224, 60)) == pytest.approx(1.2 * 40)


@pytest.mark.parametrize(("length_m", "seconds", "doubt_m"), [(124, 30, 48), (126, 30, 0), (124, 60, 0)])
def test_a_slow_vehicle_may_have_turned_on_the_spot(length_m, seconds, doubt_m):
    gps = GpsState()
    step_doubts.note_sharp_turn(
        gps, Heading(length_m, 0, length_m, seconds), Heading(-length_m, 0, length_m, seconds), 40
    )
    assert gps.below_mm == doubt_m * 1000
