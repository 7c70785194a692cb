import pytest

from mileage.distance.steps import changes_datum, is_reachable, short_step_m, speeds_kmh
from mileage.rules import EstimateRules
from tests.drives import point


def test_a_fix_is_reachable_up_to_25_metres_past_what_the_speed_allows():
    assert is_reachable(100 + 24.9, 10, 36)
    assert not is_reachable(100 + 25.1, 10, 36)


@pytest.mark.parametrize(
    ("first", "second", "believed"),
    [(70, 50, (50, 70)), (0, 200, (0, 200)), (200.1, 50, None), (None, 50, None), (50, None, None)],
)
def test_speeds_are_believed_when_both_ends_have_one_of_at_most_200(first, second, believed):
    assert speeds_kmh(point(0, 0, first), point(10, 0, second), EstimateRules()) == believed


@pytest.mark.parametrize(
    ("first", "second", "changed"),
    [(2, 34, True), (34, 2, True), (34, 34, False), (2, 3, False), (None, 34, False), (34, None, False)],
)
def test_the_datum_changes_only_when_two_known_statuses_differ_in_bit_five(first, second, changed):
    assert changes_datum(point(0, 0, status=first), point(10, 0, status=second)) == changed


def test_over_a_few_seconds_speeds_that_say_more_than_the_chord_are_met_half_way():
    assert short_step_m(100, 120, 5) == 110


def test_corners_make_a_step_at_most_four_fifths_longer_than_its_chord():
    assert short_step_m(100, 258, 5) == (100 + 258) / 2
    assert short_step_m(100, 262, 5) == 180


def test_a_chord_longer_than_the_speeds_say_is_met_half_way():
    assert short_step_m(100, 50, 5) == pytest.approx((100 + 50 + 5 / 3.6) / 2)


def test_a_speed_may_have_dropped_its_fraction():
    # 1 km/h for 3.6 s is 1 m.
    assert short_step_m(50.9, 50, 3.6) == 50.9
    assert short_step_m(51.2, 50, 3.6) == pytest.approx((51.2 + 51) / 2)
