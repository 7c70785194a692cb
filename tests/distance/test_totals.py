from mileage.distance.doubt import Doubt
from mileage.distance.totals import GpsTotals


def test_totals_add_and_subtract_field_by_field():
    small = GpsTotals(*range(1, 17))
    large = GpsTotals(*range(10, 170, 10))
    assert large - small == GpsTotals(*range(9, 153, 9))
    assert large + small == GpsTotals(*range(11, 187, 11))


def test_what_was_seen_may_be_a_hundredth_too_long_or_14_thousandths_too_short():
    totals = GpsTotals(seen_mm=100_000, speedless_mm=5, below_mm=1, above_mm=2, below_m2=3, above_m2=4)
    assert totals.doubt == Doubt(1000 + 5 + 1, 1400 + 2, 3, 4)


def test_what_may_be_misplaced_is_in_doubt_both_ways():
    assert GpsTotals(below_mm=1, misplaced_mm=50).whole_doubt == Doubt(51, 50)


def test_the_least_distance_takes_the_straight_line_in_place_of_a_guess():
    totals = GpsTotals(seen_mm=5, guessed_mm=13, line_mm=10)
    assert (totals.total_mm, totals.least_mm) == (18, 15)


def test_movement_at_speed_zero_is_not_under_power():
    assert GpsTotals(seen_mm=10, speedless_mm=3).under_power() == GpsTotals(seen_mm=7)
