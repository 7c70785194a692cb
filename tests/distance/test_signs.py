import pytest

from mileage.core.point import make_point
from mileage.distance.gps_state import Excursion, GpsState
from mileage.distance.parts import Flag
from mileage.distance.signs import follow_lost_sign
from mileage.distance.steps import Heading
from mileage.distance.totals import Anchor, GpsTotals
from tests.distance.measure import RULES
from tests.drives import KM_PER_DEGREE, NOON


def at(seconds, east_km, north_km=1, speed=None):
    """Near where the meridian meets the equator."""
    return make_point(NOON + seconds * 1000, north_km / KM_PER_DEGREE, east_km / KM_PER_DEGREE, speed)


def follow(last, fix, **state):
    """Whether the last fix was mirrored, and whether the day was flagged."""
    gps = GpsState(last=last, trusted=last, **state)
    return follow_lost_sign(gps, last, fix, RULES) != last, gps.flags == Flag.LOST_SIGN


@pytest.mark.parametrize(("west_km", "lost"), [(0.11, True), (0.09, False)])
def test_a_sign_is_lost_only_if_that_adds_over_200_metres(west_km, lost):
    assert follow(at(0, -west_km), at(60, west_km), heading=Heading(100, 0, 100, 60)) == (lost, lost)


def test_the_200_metres_are_beyond_what_the_vehicle_drove():
    assert follow(at(0, -0.2), at(60, 0.2, 2), heading=Heading(1000, 0, 1000, 60)) == (False, False)


def test_a_change_of_sign_that_no_vehicle_could_drive_leaves_no_doubt():
    assert follow(at(0, -50), at(60, 50)) == (True, False)


def test_a_fix_that_is_out_of_reach_on_either_side_is_left_to_be_a_jump():
    assert follow(at(0, -50), at(60, 100)) == (False, False)


def test_the_way_back_from_an_excursion_is_no_lost_sign():
    excursion = Excursion(Anchor(at(0, 50)), 0, 0, 0, GpsTotals())
    assert follow(at(0, -50), at(60, 50), excursion=excursion) == (False, False)


@pytest.mark.parametrize(("seconds", "mirrored"), [(300, True), (301, False)])
def test_across_a_gap_the_crossing_is_billed_and_flagged(seconds, mirrored):
    assert follow(at(0, -1), at(seconds, 1)) == (mirrored, True)


@pytest.mark.parametrize(("towards_m", "lost"), [(170, False), (160, True), (-500, True)])
def test_a_real_crossing_is_at_most_three_times_as_fast_as_the_approach(towards_m, lost):
    # 1,000 m in 60 s needs 167 m in the 30 s before.
    assert follow(at(0, -0.5), at(60, 0.5), heading=Heading(0, towards_m, 500, 30)) == (lost, lost)
    assert follow(at(0, 1, -0.5), at(60, 1, 0.5), heading=Heading(towards_m, 0, 500, 30)) == (lost, lost)


@pytest.mark.parametrize(("speed", "lost"), [(49, False), (47, True)])
def test_with_no_heading_the_speed_must_cover_the_crossing_to_within_200_metres(speed, lost):
    assert follow(at(0, -0.5), at(60, 0.5, speed=speed)) == (lost, lost)


def test_the_place_where_the_vehicle_stood_is_mirrored_too():
    gps = GpsState(last=at(10, -50.01), trusted=at(0, -50))
    follow_lost_sign(gps, gps.last, at(20, 50), RULES)
    assert (gps.trusted, gps.last) == (at(0, 50), at(10, 50.01))
