import pytest

from mileage.distance import legs
from mileage.distance.odometer import starting_at
from mileage.distance.odometer_state import Reading
from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import GpsTotals
from tests.distance.measure import KM, RULES

SPARSE = GpsTotals(seen_mm=5 * KM, blind_steps=1)


def after(*steps):
    """Each step is the metres read, and what GPS measured meanwhile."""
    odometer = starting_at(Reading(1_000_001, 0, GpsTotals()))
    for read_m, gps in steps:
        odometer.last = Reading(odometer.last.value_m + read_m, 0, odometer.last.gps + gps)
        legs.end_step(odometer, odometer.last, RULES)
    return odometer


@pytest.mark.parametrize(
    ("speedless_km", "paid", "flag"),
    [(8, Parts(100_000), Flag.TRANSPORTED), (7.8, Parts(gps_mm=10 * KM), Flag.ODOMETER_STALLED)],
)
def test_a_still_counter_is_believed_if_it_kept_up_with_what_moved_under_power(speedless_km, paid, flag):
    odometer = after((100, GpsTotals(seen_mm=10 * KM, speedless_mm=round(speedless_km * KM))))
    assert (odometer.paid, odometer.flags) == (paid, flag)


def test_a_leg_of_only_short_sparse_steps_waits_for_four_and_then_takes_their_unit():
    assert after(*[(3125, SPARSE)] * 3).paid == Parts()
    odometer = after(*[(3125, SPARSE)] * 4)
    assert (odometer.paid, odometer.flags) == (Parts(20_116_800), Flag.ODOMETER_RESCALED)  # 12.5 miles
    assert (odometer.first_unit, odometer.missed_mm) == (1.609344, 0)


def test_short_sparse_steps_that_no_unit_explains_are_billed_by_gps():
    odometer = after(*[(2500, SPARSE)] * 4)
    assert (odometer.paid, odometer.flags) == (Parts(gps_mm=20 * KM), Flag.ODOMETER_DISAGREES)


def test_a_short_step_among_sound_ones_is_billed_and_what_it_missed_is_noted():
    odometer = after((5000, SPARSE), (4200, SPARSE), (5000, SPARSE), (4100, SPARSE))
    assert (odometer.paid, odometer.missed_mm) == (Parts(18_300_000), 800_000 + 900_000)


def test_a_step_in_which_gps_did_not_move_is_no_evidence_for_the_counter():
    assert after((100, GpsTotals(blind_steps=1)), (3125, SPARSE), (3125, SPARSE)).paid == Parts()


@pytest.mark.parametrize(("watched_m", "unit"), [(2999, None), (3000, 1)])
def test_three_watched_kilometres_prove_the_unit(watched_m, unit):
    odometer = after((watched_m, GpsTotals(seen_mm=watched_m * 1000)), (5000, SPARSE))
    legs.close(odometer, RULES)
    assert odometer.first_unit == unit
    assert odometer.compared_odometer_mm == odometer.compared_gps_mm == watched_m * 1000
