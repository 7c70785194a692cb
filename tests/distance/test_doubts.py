import pytest

from mileage.distance.doubts import about_the_odometer, about_the_positions
from mileage.distance.gps_state import GpsState
from mileage.distance.odometer_state import OdometerState, Reading
from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import GpsTotals
from tests.distance.measure import KM, RULES


def odometer_flags(**state):
    reading = Reading(1000, 0, GpsTotals())
    return about_the_odometer(OdometerState(reading, reading, reading, reading, **state), RULES)


@pytest.mark.parametrize(("total_km", "limit_mm"), [(10, 400_000), (100, 1_500_000)])
@pytest.mark.parametrize(
    ("cause", "flag"),
    [
        ("jumped_mm", Flag.POSITIONS_JUMPED),
        ("sparse_mm", Flag.SPARSE),
        ("unseen_mm", Flag.UNSEEN),
        ("speedless_mm", Flag.SPEEDLESS),
        ("held_mm", Flag.SPEEDLESS),
    ],
)
def test_a_doubt_is_flagged_past_both_400_metres_and_one_and_a_half_percent(cause, flag, total_km, limit_mm):
    states = [GpsState(**{cause: limit_mm + over}) for over in (0, 1)]
    assert [about_the_positions(gps, 0, Parts(gps_mm=total_km * KM), False) for gps in states] == [0, flag]


@pytest.mark.parametrize(("root_m", "flags"), [(333, 0), (334, Flag.SPARSE)])
def test_bends_leave_six_fifths_of_their_root_sum_square_in_doubt(root_m, flags):
    assert about_the_positions(GpsState(bends_m2=root_m**2), 0, Parts(gps_mm=KM), False) == flags


def test_movement_after_the_last_fix_adds_to_what_went_unseen():
    assert about_the_positions(GpsState(unseen_mm=300_000), 101_000, Parts(gps_mm=KM), False) == Flag.UNSEEN


@pytest.mark.parametrize(("doubt_km", "flags"), [(5.9, 0), (6.1, Flag.SPARSE)])
def test_a_doubt_counts_by_the_share_of_the_day_that_gps_measured(doubt_km, flags):
    gps = GpsState(sparse_mm=round(doubt_km * KM))
    assert about_the_positions(gps, 0, Parts(75 * KM, 15 * KM, 10 * KM), True) == flags


@pytest.mark.parametrize(("gps_km", "flags"), [(1, 0), (2, Flag.CELL_TOWERS)])
def test_faulty_positions_do_not_matter_where_the_odometer_measured_nearly_all(gps_km, flags):
    gps = GpsState(flags=Flag.CELL_TOWERS.value)
    assert about_the_positions(gps, 0, Parts(100 * KM, gps_km * KM), True) == flags


@pytest.mark.parametrize(
    ("jumps", "fixes", "odometer_km", "flagged"),
    [(3, 60, 4, True), (3, 61, 4, False), (2, 10, 4, False), (3, 60, 6, False)],
)
def test_jumps_are_flagged_where_gps_measured_most_of_the_day(jumps, fixes, odometer_km, flagged):
    flags = about_the_positions(GpsState(jumps=jumps, fixes=fixes), 0, Parts(odometer_km * KM, 5 * KM), True)
    assert flags == Flag.POSITIONS_JUMPED * flagged


@pytest.mark.parametrize(("read_km", "flagged"), [(91.9, True), (92.1, False), (107.9, False), (108.1, True)])
def test_an_odometer_disagrees_past_seven_percent_and_a_step(read_km, flagged):
    flags = odometer_flags(compared_odometer_mm=round(read_km * KM), compared_gps_mm=100 * KM)
    assert flags == Flag.ODOMETER_DISAGREES * flagged


@pytest.mark.parametrize(("missed_km", "flags"), [(1, 0), (2, Flag.ODOMETER_SHORT)])
def test_an_odometer_is_short_once_what_it_missed_matters(missed_km, flags):
    assert odometer_flags(missed_mm=missed_km * KM, paid=Parts(100 * KM)) == flags


@pytest.mark.parametrize(("wild", "readings", "flagged"), [(2, 5, False), (3, 5, True), (4, 20, True), (4, 21, False)])
def test_wild_readings_are_flagged_from_three_and_a_fifth(wild, readings, flagged):
    assert odometer_flags(passed_over=wild, readings=readings) == Flag.ODOMETER_JUMPED * flagged
