import pytest

from mileage.distance.doubt import Doubt
from mileage.distance.gps_state import GpsState
from mileage.distance.parts import Flag
from mileage.distance.totals import GpsTotals
from tests.drives import NOON, point


def test_a_change_is_counted_into_every_total_of_distance():
    gps = GpsState()
    gps.count(GpsTotals(0, 2, 3, 4, 5, 0, *range(7, 17)))
    assert gps.totals(1) == GpsTotals(1, 2, 3, 4, 5, 0, *range(7, 17))


@pytest.mark.parametrize(("jumps", "seconds", "shaky"), [(3, 600, True), (3, 601, False), (2, 0, False)])
def test_positions_are_shaky_for_ten_minutes_after_three_jumps(jumps, seconds, shaky):
    assert GpsState(recent_jumps=jumps, jumped_ms=NOON).is_shaky(point(seconds, 0)) == shaky


def test_a_gap_starts_at_the_time_of_the_last_fix_and_the_place_of_the_trusted_one():
    assert GpsState().anchor() is None
    assert GpsState(last=point(10, 50), trusted=point(0, 1)).anchor().fix == point(10, 1)


@pytest.mark.parametrize(
    ("doubt", "flags"), [(Doubt(199_000), 0), (Doubt(200_000), Flag.GAP), (Doubt(above_m2=200**2), Flag.GAP)]
)
def test_a_doubt_of_200_metres_names_its_cause(doubt, flags):
    gps = GpsState()
    gps.note(doubt, Flag.GAP)
    assert (gps.totals(0).doubt, gps.flags) == (doubt, flags)


@pytest.mark.parametrize(
    ("still_s", "speed", "is_moving", "is_halted"),
    [
        (20, None, True, True),
        (21, None, False, True),
        (20, 0, False, True),
        (59, None, False, True),
        (60, None, False, False),
    ],
)
def test_a_vehicle_is_moving_for_20_seconds_after_it_moved_and_halted_for_a_minute(
    still_s, speed, is_moving, is_halted
):
    anchor = GpsState(last=point(still_s, 0, speed), trusted=point(0, 0), confirmed=True, seen_mm=1).anchor()
    assert (anchor.is_moving, anchor.is_halted) == (is_moving, is_halted)
