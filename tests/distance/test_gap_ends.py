import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import fixes, followed, metres, moves


def test_correcting_the_end_of_a_gap_corrects_all_that_was_noted_of_it():
    gps = followed(fixes((0, 0), (720, 1), (730, 3), (740, 3.1)))
    assert (gps.guessed_mm, gps.line_mm) == (metres(4030), metres(3100))
    assert (gps.below_mm, gps.below_m2) == (metres(93), pytest.approx(930**2, rel=0.001))
    assert (gps.gaps, gps.blind_steps) == (1, 3)  # the way to the first fix, the gap and the jump


@pytest.mark.parametrize(("onward_km", "is_moving"), [(0.099, False), (0.101, True)])
def test_with_no_speeds_a_vehicle_that_soon_leaves_the_parked_radius_was_on_its_way(onward_km, is_moving):
    assert followed(moves((720, 1), (10, onward_km))).gap.after.is_moving == is_moving


@pytest.mark.parametrize(("line_km", "flags"), [(0.1, 0), (1, Flag.GAP)])
def test_a_gap_is_named_if_it_may_hide_anything(line_km, flags):
    assert followed(moves((720, line_km))).flags == flags


@pytest.mark.parametrize(("line_km", "guessed_m"), [(20, 26_000), (50, 0)])
def test_a_gap_too_short_for_its_move_began_when_the_position_froze(line_km, guessed_m):
    assert followed(fixes((0, 0), (600, 0), (960, line_km))).guessed_mm == metres(guessed_m)
