"""Which readings the fold keeps back from the odometer rules, since the next will say as much."""

import pytest

from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from tests.distance.measure import RULES
from tests.drives import NOON, point


def at_36_kmh(seconds, reading_m=None):
    metres = 10 * seconds
    return point(seconds, metres / 1000, 36, (1_000_050 + (metres if reading_m is None else reading_m)) / 1000)


def under_way():
    """The rules were given the reading at 200 s, because it came after a pause."""
    fold = Estimate()
    fold.add([at_36_kmh(seconds) for seconds in (0, 10, 20, 200)], RULES)
    assert fold.waiting is None
    return fold


def waits(fold, *points, rules=RULES):
    fold.add(list(points), rules)
    return fold.waiting == points[-1]


@pytest.mark.parametrize(("seconds", "expected"), [(60, True), (61, False)])
def test_a_reading_waits_if_it_comes_within_a_minute(seconds, expected):
    assert waits(under_way(), at_36_kmh(200 + seconds)) == expected


def test_the_minute_runs_from_the_reading_that_waits():
    fold = under_way()
    assert waits(fold, at_36_kmh(240), at_36_kmh(280))
    assert fold.odometer.last.time_ms == NOON + 200_000


@pytest.mark.parametrize(("rise_m", "expected"), [(-1, False), (0, True), (999, True), (1000, False)])
def test_a_reading_waits_if_it_has_risen_by_less_than_a_kilometre(rise_m, expected):
    assert waits(under_way(), at_36_kmh(250, 2000 + rise_m)) == expected


@pytest.mark.parametrize(("seconds", "expected"), [(99, True), (101, False)])
def test_a_reading_waits_until_gps_has_seen_a_kilometre(seconds, expected):
    assert waits(under_way(), at_36_kmh(250, 2000), at_36_kmh(200 + seconds, 2000)) == expected


@pytest.mark.parametrize("field", ["scale", "ratio"])
def test_no_reading_in_another_unit_waits(field):
    fold = under_way()
    setattr(fold.odometer, field, 1.0001)
    assert not waits(fold, at_36_kmh(210))


def test_no_reading_of_a_calibrated_counter_waits():
    assert not waits(under_way(), at_36_kmh(210), rules=EstimateRules(odometer_factors=((0, 1.01),)))


def test_no_reading_waits_without_a_fix_or_soon_after_a_gap():
    assert not waits(under_way(), point(210, None, odometer=1002.15))
    assert not waits(under_way(), at_36_kmh(600), at_36_kmh(610))


def test_a_reading_that_waits_is_given_before_one_that_cannot():
    fold = under_way()
    fold.add([at_36_kmh(210), at_36_kmh(220, 50_000)], RULES)
    assert fold.odometer.last.time_ms == NOON + 210_000


@pytest.mark.parametrize("last_rise_s", [201, 210])
def test_the_rules_learn_to_within_five_seconds_when_the_counter_last_rose(last_rise_s):
    fold = under_way()
    fold.add([at_36_kmh(seconds, 10 * min(seconds, last_rise_s)) for seconds in range(201, 240)], RULES)
    assert fold.odometer.risen_ms == NOON + 1000 * (last_rise_s + 5)
