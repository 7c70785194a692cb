"""36 km/h is 10 m a second, so after it a step is abrupt from 1.5 times 36, plus 25: 79 km/h, or 790 m in 36 s."""

import pytest

from mileage.distance import lone_fixes
from mileage.distance.gps_state import GpsState
from mileage.distance.parts import Flag
from mileage.distance.totals import Anchor
from tests.distance.measure import RULES, followed, metres, moves
from tests.drives import point

STEADY = (36, 0.36)


def ended(points):
    gps = followed(points)
    lone_fixes.end_day(gps, RULES)
    return gps


@pytest.mark.parametrize("speed", [None, 36])
@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(("step_m", "doubt_m"), [(789, 0), (800, 440 * 1.25)])
def test_an_abrupt_first_or_last_step_counts_but_its_excess_and_a_quarter_are_in_doubt(step_m, doubt_m, place, speed):
    steps = [STEADY, STEADY]
    steps.insert(place, (36, step_m / 1000))
    gps = ended(moves(*steps, speed=speed))
    assert (gps.seen_mm, gps.below_mm) == (metres(720 + step_m), metres(doubt_m))
    assert gps.flags == (Flag.POSITIONS_JUMPED if doubt_m else 0)


@pytest.mark.parametrize("speed", [None, 36])
def test_an_abrupt_step_between_others_is_in_no_doubt(speed):
    assert ended(moves(STEADY, (36, 0.8), STEADY, speed=speed)).below_mm == 0


@pytest.mark.parametrize(("speed", "doubt_m"), [(15, 400 * 1.25), (14.9, 0)])
def test_speeds_judge_a_step_from_15_kmh(speed, doubt_m):
    assert ended(moves((36, 0.55), speed=speed)).below_mm == metres(doubt_m)


def test_the_excess_of_an_abrupt_step_at_over_130_kmh_is_not_counted_but_may_have_been_driven():
    gps = ended(moves(STEADY, STEADY, (36, 1.36)))
    assert (gps.seen_mm, gps.unvouched_mm) == (metres(1080), metres(1080))
    assert (gps.below_mm, gps.above_mm) == (metres(250), metres(1000))


@pytest.mark.parametrize(("step_km", "is_steady"), [(0.378, True), (0.38, False), (0.343, True), (0.342, False)])
def test_a_step_within_a_twentieth_of_the_pace_before_is_steady(step_km, is_steady):
    assert followed(moves((18, 0.18), (36, step_km))).pace.is_steady == is_steady


@pytest.mark.parametrize(("speed", "flags"), [(0, Flag.SPEEDLESS), (None, Flag.POSITIONS_JUMPED)])
def test_a_last_move_from_a_parking_place_is_not_counted_but_may_have_been_driven(speed, flags):
    gps = ended(moves((60, 0), (60, 0.3), speed=speed))
    assert (gps.seen_mm, gps.above_mm, gps.flags) == (0, metres(300), flags)


@pytest.mark.parametrize(
    ("confirmed", "next_km", "doubt_m"), [(False, 4, 2000 * 1.2 * 1.3), (True, 4, 0), (False, 6, 0)]
)
def test_a_lone_fix_between_two_gaps_may_be_a_spike_if_the_track_turns_back_there(confirmed, next_km, doubt_m):
    gps = GpsState()
    lone_fixes.follow_gap(gps, Anchor(point(0, 0)), point(600, 5), RULES)
    lone_fixes.follow_gap(gps, Anchor(point(600, 5), confirmed), point(1200, next_km), RULES)
    assert gps.below_m2**0.5 == pytest.approx(doubt_m)
