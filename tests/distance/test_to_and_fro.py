"""A fix every ten seconds, with no speeds. The vehicle has stood for two minutes, so a short run does not count."""

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import fixes, followed


def shuttling(*places_m, every_s=10):
    parked = [0] * (120 // every_s)
    return followed(fixes(*((every_s * step, m / 1000) for step, m in enumerate([*parked, *places_m]))))


def test_a_run_is_in_doubt_with_a_step_beyond_its_end_and_a_tenth_more_once_the_vehicle_is_back():
    gps = shuttling(20, 40, 60, 80, 60, 40, 20, 0)
    assert (gps.seen_mm, gps.flags) == (0, Flag.CRAWLED)
    assert gps.above_mm == (1.1 * (80 + 20) + 80) * 1000 // 1


def test_each_further_run_adds_its_own_doubt():
    there_and_back = 20, 40, 60, 80, 60, 40, 20, 0
    assert shuttling(*there_and_back * 2).above_mm == pytest.approx((3 * 1.1 * (80 + 20) + 80) * 1000)


@pytest.mark.parametrize(("span_m", "is_doubted"), [(69, False), (70, True)])
def test_fixes_that_span_under_70_metres_are_noise(span_m, is_doubted):
    assert bool(shuttling(25, 50, span_m, 50, 25, 0).above_mm) == is_doubted


def test_a_step_that_is_faster_than_15_kmh_is_no_part_of_a_run():
    assert shuttling(40, 80, 40, 0).above_mm > 0
    assert shuttling(80, 0).above_mm == 0


def test_a_parked_receiver_whose_speed_reads_zero_makes_no_runs():
    places_m = [0] * 12 + [20, 40, 60, 80, 60, 40, 20, 0]
    assert followed(fixes(*((10 * step, m / 1000) for step, m in enumerate(places_m)), speed=0)).above_mm == 0
