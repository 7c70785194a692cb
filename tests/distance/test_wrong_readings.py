"""Whole days with odometers that are cached, wild, reset or in miles."""

import pytest
from msgspec.structs import replace

from tests.distance.measure import days
from tests.distance.trips import DAY_MS, about, names, one_day, place, shifted, spoiled, trip, verdict
from tests.drives import NOON


def cached(every_s, speeds, odometer, before_minutes, kmh):
    """An hour, in which the reports of a 40-minute drive repeat those from before it."""
    points = trip([(before_minutes, 0, 0), (40, kmh, 40), (20 - before_minutes, 0, 0)], every_s, speeds, odometer)
    old = replace(points[0], speed_m_per_h=0 if speeds else None)
    return one_day(spoiled(points, 0, before_minutes + 40, lambda each: replace(old, time_ms=each.time_ms)))


@pytest.mark.parametrize("before_minutes", [0, 10, 20])
@pytest.mark.parametrize(
    ("every_s", "speeds", "kmh"), [(60, False, 30), (60, True, 90), (300, True, 30), (600, False, 90)]
)
def test_values_cached_until_the_car_parks_are_billed_by_the_odometer(every_s, speeds, kmh, before_minutes):
    assert cached(every_s, speeds, 5000, before_minutes, kmh).distance_km == about(kmh * 40 / 60)


@pytest.mark.parametrize("before_minutes", [0, 20])
@pytest.mark.parametrize("every_s", [60, 600])
def test_a_cached_position_with_no_odometer_marks_the_day_down(every_s, before_minutes):
    assert names(cached(every_s, False, None, before_minutes, 30), "guessed", "position was unknown")


def ten_km(every_s, speeds, odometer, day=0, home=(30, 120)):
    return trip([(20, 30, 0)], every_s, speeds, odometer, NOON + day * DAY_MS, home)


def parked(at, seconds_later, odometer):
    speed = at.speed_m_per_h and 0
    return replace(at, time_ms=at.time_ms + seconds_later * 1000, speed_m_per_h=speed, odometer_m=odometer * 1000)


@pytest.mark.parametrize("has_neighbour", [False, True])
@pytest.mark.parametrize("out_km", [-320, 20, 400])
@pytest.mark.parametrize(("every_s", "speeds", "pause_s"), [(30, True, 30), (300, False, 18_000), (600, False, 18_000)])
class TestAWildReadingAtTheEdgeOfADay:
    def test_the_last_one_is_not_billed(self, every_s, speeds, pause_s, out_km, has_neighbour):
        points = ten_km(every_s, speeds, 5000)
        tomorrow = ten_km(every_s, speeds, 5010, 1, place(points[-1])) * has_neighbour
        found = days([*points, parked(points[-1], pause_s, 5010 + out_km), *tomorrow])
        assert [day.distance_km for day in found] == [about(10)] * (1 + has_neighbour)

    def test_the_first_one_is_not_billed(self, every_s, speeds, pause_s, out_km, has_neighbour):
        points = ten_km(every_s, speeds, 5000)
        yesterday = ten_km(every_s, speeds, 4990, -1, place(shifted(points[0], -10))) * has_neighbour
        found = days([*yesterday, parked(points[0], -pause_s, 5000 - out_km), *points])
        assert [day.distance_km for day in found] == [about(10)] * (1 + has_neighbour)


@pytest.mark.parametrize("out_km", [-320, 400])
@pytest.mark.parametrize("every_s", [60, 600])
def test_a_wild_reading_between_two_trips_is_passed_over(every_s, out_km):
    points = ten_km(every_s, True, 5000)
    later = ten_km(every_s, True, 5010, 0, place(points[-1]))
    later = [replace(each, time_ms=each.time_ms + 6 * 3_600_000) for each in later]
    assert one_day([*points, parked(points[-1], 18_000, 5010 + out_km), *later]).distance_km == about(20)


@pytest.mark.parametrize(
    ("every_s", "speeds", "kmh"), [(60, True, 40), (120, False, 90), (300, True, 90), (600, False, 60)]
)
def test_an_odometer_in_miles_is_rescaled_however_sparse_the_points(every_s, speeds, kmh):
    points = trip([(120, kmh, 310)], every_s, speeds, 5000)
    day = one_day([replace(each, odometer_m=round(each.odometer_m / 1.609344)) for each in points])
    assert day.distance_km == about(2 * kmh)
    assert names(day, "wrong unit")


@pytest.mark.parametrize("new_count", [1, 90_000])
@pytest.mark.parametrize("every_s", [60, 600])
def test_an_odometer_reset_overnight_is_named_on_the_next_day(every_s, new_count):
    points = ten_km(every_s, True, 5000.05)
    first, second = days(points + ten_km(every_s, True, new_count, 1, place(points[-1])))
    assert (verdict(first), second.distance_km) == ((about(10), "GOOD"), about(10))
    assert names(second, "reset")


@pytest.mark.parametrize(("days_later", "carried_km"), [(52, 8450), (1, 500)])
def test_a_silence_with_many_km_makes_each_of_its_days_poor(days_later, carried_km):
    points = ten_km(120, True, 5000.05)
    found = days(points + ten_km(120, True, 5010.05 + carried_km, days_later, place(points[-1])))
    assert len(found) == days_later + 1
    assert sum(day.distance_km for day in found) == pytest.approx(20 + carried_km)
    assert all(day.quality == "POOR" and names(day, "by time") for day in found)
    assert (found[0].low_km, found[-1].low_km) == (about(10), about(10))
