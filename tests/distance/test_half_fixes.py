import pytest

from mileage.distance.gps import Gps
from mileage.distance.gps_state import NO_FIX
from tests.distance.measure import RULES, followed
from tests.distance.trips import shifted
from tests.drives import point


def at(seconds, north_m, east_m):
    """The longitude depends on `east_m` alone, so that it repeats to the digit."""
    return shifted(shifted(point(seconds, 0), east_km=east_m / 1000), north_km=north_m / 1000)


def stairs(count, every_s=10, lag_s=1, scale=1):
    """Each step is 80 m north, and a little later 60 m east."""
    points = [at(0, 0, 0)]
    for index in range(1, count + 1):
        points.append(at(index * every_s, 80 * index * scale, 60 * (index - 1) * scale))
        points.append(at(index * every_s + lag_s, 80 * index * scale, 60 * index * scale))
    return points


def passed_over(points):
    gps = Gps()
    return [index for index, fix in enumerate(points) if gps.add(fix, RULES) is NO_FIX]


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_staircase_is_as_long_as_its_slope(count):
    assert followed(stairs(count)).seen_mm == pytest.approx(count * 100_000, abs=100)


def test_after_two_half_fixes_that_were_completed_the_next_are_passed_over():
    assert passed_over(stairs(4, scale=0.2)) == [5, 7]


@pytest.mark.parametrize(
    ("every_s", "lag_s", "is_staircase"),
    [(10, 3, True), (10, 3.1, False), (4, 2, True), (2, 1, True), (1.8, 0.9, False)],
)
def test_a_half_fix_takes_a_second_to_come_and_is_completed_within_three(every_s, lag_s, is_staircase):
    assert bool(passed_over(stairs(5, every_s, lag_s, scale=0.2))) == is_staircase


def test_a_drive_due_north_has_no_half_fixes():
    assert passed_over([at(2 * index, 30 * index, 0) for index in range(9)]) == []


def test_a_fix_that_is_not_completed_at_once_ends_the_staircase():
    onward = [at(40, 64, 36), at(50, 80, 36), at(60, 96, 36)]
    assert passed_over(stairs(3, scale=0.2) + onward) == [5, 7]


def test_a_staircase_is_found_though_it_begins_with_the_second_half_of_a_fix():
    assert passed_over(stairs(5, scale=0.2)[1:]) == [6, 8]
