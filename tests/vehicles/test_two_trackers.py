"""Two trackers that are both aliases of one vehicle, in one source. The second's counter is 120 km ahead."""

import random
from datetime import date

import pytest
from msgspec import structs

from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import DayKey
from tests.corrections.doing import DAY_MS, HOUR_MS
from tests.drives import NOON, as_csv, days, drive, put, records, sound
from tests.timeline.cuts import EVER


def ahead(km):
    return sound(km) + 120


def without_positions(points):
    return [structs.replace(each, lat_e7=None, lon_e7=None, speed_m_per_h=None) for each in points]


def parked(points, at_index):
    """The drive, with a speed of 0 in one of its reports."""
    points = list(points)
    points[at_index] = structs.replace(points[at_index], speed_m_per_h=0)
    return points


def one_after_the_other(later_ms):
    return parked(drive(25, odometer=sound), -1), parked(drive(25, NOON + later_ms, 25, ahead), 0)


def interleaved():
    """Each reports every ten seconds, five seconds after the other. The second begins and ends the day."""
    both = drive(50, odometer=sound, every_s=5), drive(50, odometer=ahead, every_s=5)
    return both[0][1::2], both[1][::2]


def with_a_stand_in():
    """The first is off for the middle 30 km, and its counter misses them."""
    first = drive(10, odometer=sound) + drive(10, NOON + 40 * 60_000, 40, lambda km: sound(km) - 30)
    return first, drive(50, odometer=ahead)[61:240]


HISTORIES = {
    "the same day": one_after_the_other(3 * HOUR_MS),
    "the next day": one_after_the_other(DAY_MS),
    "interleaved": interleaved(),
    "at the same instants": (drive(50, odometer=sound), drive(50, odometer=ahead)),
    "overlapping": (drive(30, odometer=sound), drive(50, odometer=ahead)[120:]),
    "a stand-in": with_a_stand_in(),
}


@pytest.fixture
def van(office):
    office.set_vehicle("van", aliases=["one", "two"])
    return office


def total_km(office):
    return sum(row["distance_km"] for row in office.report(*EVER))


@pytest.mark.parametrize("names", [("one", "two"), ("two", "one"), ("van", "one")])
@pytest.mark.parametrize("history", HISTORIES)
def test_each_counter_measures_only_its_own_way(van, store, history, names):
    for name, points in zip(names, HISTORIES[history], strict=True):
        put(store, points, name)
    assert total_km(van) == pytest.approx(50, abs=0.01)
    assert sum(trip["distance_km"] for trip in van.trips(*EVER)) == pytest.approx(total_km(van))
    assert van.distance("van", "2026-06-02", "2026-06-02T12:20")["distance_km"] == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize("history", HISTORIES)
def test_neither_the_order_of_arrival_nor_the_way_in_leaves_a_trace(van, store, history, tmp_path):
    first, second = HISTORIES[history]
    batches = [
        (name, points[start : start + 60])
        for name, points in (("one", first), ("two", second))
        for start in range(0, len(points), 60)
    ]
    random.Random(1).shuffle(batches)
    for name, points in batches:
        put(store, points, name)

    path = tmp_path / "bus.csv"
    path.write_text(as_csv(records(second, "bus-2") + records(first, "bus-1")))
    van.import_files(path, source="jt808")
    van.set_vehicle("bus", aliases=["bus-1", "bus-2"])

    def figures(vehicle):
        rows = van.report(*EVER, vehicle=vehicle)
        return [(row["date"], row["low_km"], row["distance_km"], row["high_km"]) for row in rows]

    assert figures("van") == figures("bus")


@pytest.mark.parametrize("later_ms", [3 * HOUR_MS, DAY_MS])
def test_with_no_positions_the_way_between_two_counters_is_only_a_doubt(van, store, later_ms):
    for name, points in zip(("one", "two"), one_after_the_other(later_ms), strict=True):
        put(store, without_positions(points), name)
    found = van.distance("van", *EVER)
    assert found["distance_km"] == 50
    assert found["high_km"] > 60


def test_two_trackers_that_run_together_leave_a_night_to_one_counter(van, store):
    """Nobody saw 80 km there and back, which both counters have."""
    for name, odometer in (("one", sound), ("two", ahead)):
        put(store, drive(10, odometer=odometer), name)
        put(store, drive(10, NOON + DAY_MS, 10, lambda km, odometer=odometer: odometer(km + 80)), name)
    assert total_km(van) == pytest.approx(100)


def test_a_bound_phone_and_the_points_that_carry_its_vin_are_one_counter(office, store):
    office.set_vehicle("van", aliases=["jt808:139"])
    put(store, drive(10, odometer=sound), "jt808:139", phone="139")
    put(store, drive(10, NOON + DAY_MS, 10, lambda km: sound(km + 80)), "van", phone="139")
    assert total_km(office) == pytest.approx(100)


def test_every_reading_is_still_shown_as_it_was_reported(van, store):
    first, second = interleaved()
    put(store, first, "one")
    put(store, second, "two")
    key = DayKey(date(2026, 6, 2), "jt808", "van")
    with store.engine.connect() as connection:
        points = correction_table.counted_points(connection, key, day_table.read(connection, [key])[key])
    assert sorted(each.odometer_m for each in points) == sorted(each.odometer_m for each in first + second)
    assert days(store)[0]["points"] == len(first + second)
    assert van.explain("van", "2026-06-02")


def test_a_trip_has_both_odometer_values_from_its_own_tracker(office, store):
    office.set_vehicle("van", aliases=["box-1", "box-2"], start="2026-01-01")
    first, second = one_after_the_other(DAY_MS)
    put(store, first, "box-1")
    put(store, second, "box-2")
    ends = [(round(row["odometer_start_km"]), round(row["odometer_end_km"])) for row in office.trips(*EVER)]
    assert ends == [(1000, 1025), (1145, 1170)]
