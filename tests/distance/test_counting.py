import pytest

from mileage.distance import counting
from mileage.distance.gps_state import DRIVEN, STILL, Excursion, GpsState
from mileage.distance.steps import Heading
from mileage.distance.totals import Anchor, GpsTotals
from tests.distance.one_step import moved
from tests.drives import NOON, point


@pytest.mark.parametrize(("seconds", "has_heading"), [(10, False), (11, True)])
def test_turns_are_measured_between_fixes_over_ten_seconds_apart(seconds, has_heading):
    assert (moved(seconds, 100).heading is not None) == has_heading


@pytest.mark.parametrize(
    ("stood_s", "behind_km", "seconds"), [(49, 0.05, 59), (50, 0.05, 15), (50, 0.9, 60), (50, -0.05, 10)]
)
def test_a_move_took_since_the_trusted_fix_or_after_a_minute_as_long_as_its_pace_needs(stood_s, behind_km, seconds):
    gps = moved(10, 100, trusted=point(-stood_s, -behind_km))
    assert gps.moving_ms == pytest.approx(seconds * 1000, abs=5)


@pytest.mark.parametrize(("distance_m", "step"), [(0.0004, STILL), (0.0006, DRIVEN)])
def test_a_step_is_driven_if_it_rounds_to_a_millimetre(distance_m, step):
    assert counting.drive(GpsState(), point(0, 0), point(10, 0), distance_m) is step


def test_a_step_is_counted_and_its_fix_is_trusted():
    gps = GpsState(seen_mm=1, speedless_mm=1, held_mm=5)
    counting.drive(gps, point(0, 0), point(10, 0.1), 100, 30)
    assert (gps.seen_mm, gps.speedless_mm, gps.held_mm) == (100_001, 31, 0)
    assert (gps.trusted, gps.moved_mm, gps.moving_ms) == (point(10, 0.1), 100_000, 10_000)


def test_during_an_excursion_a_step_is_held_back():
    gps = GpsState(excursion=Excursion(Anchor(point(0, 0)), NOON, 0, 5000, GpsTotals(seen_mm=1, speedless_mm=1)))
    counting.drive(gps, point(0, 0), point(10, 0.1), 100, 30)
    assert (gps.seen_mm, gps.excursion.held) == (0, GpsTotals(seen_mm=100_001, speedless_mm=31))


@pytest.mark.parametrize(
    ("seconds", "north_m", "east_m", "is_spike"),
    [(18, -1000, 0, True), (17, -1000, 0, False), (18, -210, 978, True), (18, -190, 982, False)],
)
def test_a_turn_of_over_101_degrees_between_fixes_over_17_seconds_apart_may_be_a_spike(
    seconds, north_m, east_m, is_spike
):
    gps = GpsState(heading=Heading(north_m, east_m, 1000, seconds))
    counting.turn_into_m(gps, point(0, 0), point(seconds, 1), seconds)
    assert (gps.below_m2 > 0) == is_spike
