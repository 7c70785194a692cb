import pytest

from mileage.distance.gps_state import GpsState
from mileage.distance.totals import GpsTotals
from tests.drives import NOON, point


def test_a_change_is_counted_into_every_total_of_distance():
    gps = GpsState()
    gps.count(GpsTotals(0, 2, 3, 4, 5, 0, 7, 8))
    assert gps.totals(1) == GpsTotals(1, 2, 3, 4, 5, 0, 7, 8)


@pytest.mark.parametrize(("jumps", "seconds", "shaky"), [(3, 600, True), (3, 601, False), (2, 0, False)])
def test_positions_are_shaky_for_ten_minutes_after_three_jumps(jumps, seconds, shaky):
    assert GpsState(recent_jumps=jumps, jumped_ms=NOON).is_shaky(point(seconds, 0)) == shaky


def test_a_gap_starts_at_the_time_of_the_last_fix_and_the_place_of_the_trusted_one():
    assert GpsState().anchor() is None
    assert GpsState(last=point(10, 50), trusted=point(0, 1)).anchor().fix == point(10, 1)
