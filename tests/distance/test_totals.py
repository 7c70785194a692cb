from mileage.distance.totals import GpsTotals


def test_totals_add_and_subtract_field_by_field():
    small, large = GpsTotals(1, 2, 3, 4, 5, 6, 7, 8), GpsTotals(10, 20, 30, 40, 50, 60, 70, 80)
    assert large - small == GpsTotals(9, 18, 27, 36, 45, 54, 63, 72)
    assert large + small == GpsTotals(11, 22, 33, 44, 55, 66, 77, 88)


def test_the_least_distance_takes_the_straight_line_in_place_of_a_guess():
    totals = GpsTotals(seen_mm=5, guessed_mm=13, line_mm=10)
    assert (totals.total_mm, totals.least_mm) == (18, 15)


def test_movement_at_speed_zero_is_not_under_power():
    assert GpsTotals(seen_mm=10, speedless_mm=3).under_power() == GpsTotals(seen_mm=7)
