"""Whole days on which the speeds and the positions disagree about whether the vehicle drove."""

from random import Random

import pytest
from msgspec.structs import replace

from tests.distance.trips import about, names, one_day, shifted, spoiled, trip, verdict


def with_a_ferry(every_s, speeds, odometer, before_km):
    """40 km driven at 60 km/h, and 30 km carried in an hour."""
    legs = [(before_km, 60, 10), (60, 30, 10), (40 - before_km, 60, 10)]
    points = trip([leg for leg in legs if leg[0]], every_s, speeds, odometer)
    driven = trip([leg for leg in (legs[0], (60, 0, 0), legs[2]) if leg[0]], every_s, speeds, odometer)
    pairs = zip(points, driven, strict=True)
    return one_day([replace(own, lat_e7=at.lat_e7, lon_e7=at.lon_e7) for at, own in pairs])


@pytest.mark.parametrize("before_km", [0, 20, 40])
@pytest.mark.parametrize("every_s", [60, 300])
def test_a_ferry_at_speed_zero_with_a_still_odometer_is_not_billed(every_s, before_km):
    day = with_a_ferry(every_s, True, 5000, before_km)
    assert day.distance_km == about(40)
    assert names(day, "ferry")


@pytest.mark.parametrize("before_km", [0, 20, 40])
@pytest.mark.parametrize(("speeds", "odometer", "cause"), [(True, None, "carried"), (False, 5000, "stood still")])
def test_a_ferry_that_only_the_speed_or_the_odometer_shows_is_named(speeds, odometer, cause, before_km):
    day = with_a_ferry(120, speeds, odometer, before_km)
    assert names(day, cause)
    assert day.quality != "GOOD"


@pytest.mark.parametrize(
    ("every_s", "odometer", "top_kmh", "driven_minutes"),
    [(1, None, 6, 0), (10, None, 12, 0), (10, None, 6, 10), (10, 5000, 12, 10), (60, None, 12, 10), (600, None, 6, 0)],
)
def test_speed_noise_while_parked_adds_nothing(every_s, odometer, top_kmh, driven_minutes):
    between, parked_minutes = Random(2).uniform, max(10, every_s // 2)

    def wandering(each):
        near = shifted(each, between(-0.015, 0.015), between(-0.015, 0.015))
        return replace(near, speed_m_per_h=round(between(1, top_kmh) * 1000))

    points = trip([(driven_minutes, 60, 0), (parked_minutes, 0, 0), (driven_minutes, 60, 0)], every_s, True, odometer)
    day = one_day(spoiled(points, driven_minutes, driven_minutes + parked_minutes, wandering))
    assert verdict(day) == (about(2 * driven_minutes), "GOOD")


def with_few_speeds(one_in, minutes, kmh, every_s, odometer=None):
    points = trip([(minutes, kmh, 160)], every_s, True, odometer)
    return one_day([replace(each, speed_m_per_h=0) if index % one_in else each for index, each in enumerate(points)])


@pytest.mark.parametrize("kmh", [20, 90])
@pytest.mark.parametrize(
    ("every_s", "minutes", "odometer"), [(1, 4, None), (5, 10, None), (30, 10, 5000), (120, 20, None), (600, 100, 5000)]
)
def test_a_drive_whose_speeds_mostly_read_zero_is_billed(every_s, minutes, odometer, kmh):
    assert with_few_speeds(10, minutes, kmh, every_s, odometer).distance_km == about(kmh * minutes / 60)


def test_a_last_move_at_speed_zero_that_no_fix_bears_out_is_named():
    day = with_few_speeds(3, 10, 90, 30)
    assert day.reasons == ("it moved while its speed read zero, so it may have been carried",)
    assert day.low_km <= 15 <= day.high_km
    assert day.quality != "GOOD"
