"""A counter whose readings change their unit, and one that a person has calibrated."""

import pytest

from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.distance.parts import Flag
from mileage.distance.rises import MILE
from tests.distance.measure import KM, estimate, readings
from tests.drives import NOON, point


@pytest.mark.parametrize(("first_unit", "then_unit"), [(1, MILE), (MILE, 1)])
def test_with_no_positions_a_flip_is_known_by_a_near_fit_and_the_smaller_value_is_in_miles(first_unit, then_unit):
    day = estimate(readings((0, 5000 / first_unit), (600, 5010 / then_unit), (1200, 5020 / first_unit)))
    assert day.distance_m == pytest.approx(20_000, abs=2)
    assert day.flags & Flag.ODOMETER_RESCALED


@pytest.mark.parametrize(
    ("start_km", "rise_km", "seconds", "is_flip"),
    [
        (5000, 49, 3600, True),
        (5000, 51, 3600, False),
        (5000, 40, 60, False),
        (101, 0.5, 60, True),
        (99, 0.5, 60, False),
    ],
)
def test_a_flip_must_be_possible_and_within_a_hundredth_of_a_counter_past_100_km(start_km, rise_km, seconds, is_flip):
    day = estimate(readings((0, start_km), (seconds, (start_km + rise_km) * 1000)))
    assert bool(day.flags & Flag.ODOMETER_RESCALED) == is_flip


def test_gps_that_watched_can_show_a_flip_that_is_no_near_fit():
    day = estimate([point(0, 0, 60, 200), point(240, 4, 60, 204 / MILE)])
    assert day.distance_m == pytest.approx(4000, abs=2)
    assert day.flags & Flag.ODOMETER_RESCALED


def test_a_factor_multiplies_the_rises_after_its_instant():
    rules = EstimateRules(odometer_factors=((NOON + 1_500_000, 2.0),))
    fold = Estimate()
    fold.add(readings((0, 1000), (600, 1005), (1200, 1010), (1800, 1015), (2400, 1020)), rules)
    assert fold.summarise(rules).parts.total_mm == (10 + 2 * 10) * KM
