"""A device that changes vehicles, on drives at a kilometre a minute."""

from datetime import date

import pytest
from msgspec import structs

from mileage.api.database import using
from mileage.days import upkeep
from tests.corrections.doing import DAY_MS, HOUR_MS, load, tend
from tests.drives import NOON, at, bind, drive, km_by_day, put, sound, unbind
from tests.timeline.cuts import EVER

PHONE = "jt808:139"
ALWAYS = date(2000, 1, 1)
GAP = drive(10, odometer=sound) + drive(10, NOON + 4 * HOUR_MS + 600_000, 110, sound)
"""100 km in the four hours from 12:10."""


def totals(office):
    return {row["vehicle"]: round(row["distance_km"], 2) for row in office.report(*EVER, by="period")}


@pytest.mark.parametrize("way", ["bound afterwards", "live", "late", "carrying the VIN"])
def test_the_gap_across_it_is_split_at_its_instant(office, store, way):
    if way == "bound afterwards":
        put(store, GAP, PHONE)
    bind(store, "139", ALWAYS, "one")
    bind(store, "139", at("2026-06-02T13:10"), "two")
    for point in {"bound afterwards": [], "late": GAP[::-1]}.get(way, GAP):
        vin = "one" if point.time_ms < at("2026-06-02T13:10") else "two"
        put(store, [point], vin if way == "carrying the VIN" else PHONE, phone="139")
    assert totals(office) == {"one": 35, "two": 85}
    tend(store)
    assert totals(office) == {"one": 35, "two": 85}
    assert office.distance("one", "2026-06-02T12:40", "2026-06-09")["distance_km"] == 12.5
    assert [(each["km"], each["method"]) for each in office.explain("two", "2026-06-02")["stretches"]] == [
        (75, "guessed"),
        (10, "odometer"),
    ]


def test_one_in_mid_drive_guesses_nothing_and_unbinding_puts_all_back(office, store):
    put(store, drive(60, odometer=sound), PHONE)
    before = office.report(*EVER)
    bind(store, "139", NOON + 1_203_000, "two")
    assert [(row["distance_km"], row["quality"]) for row in office.report(*EVER)] == [(20.05, "GOOD"), (39.95, "GOOD")]
    unbind(store, "139")
    assert office.report(*EVER) == before


def test_a_silent_spell_of_days_has_its_share_and_the_lender_is_not_billed_for_it(office, store):
    put(store, drive(10, odometer=sound) + drive(10, NOON + 4 * DAY_MS + 600_000, 410, sound), PHONE)
    for vehicle, since in (("one", ALWAYS), ("two", at("2026-06-03T12:10")), ("one", at("2026-06-05T12:10"))):
        bind(store, "139", since, vehicle)
    before_midnight_km, after_midnight_km = 100 * 710 / 1440, 100 * 730 / 1440  # 100 km a day, from 12:10
    assert km_by_day(store) == pytest.approx(
        {
            ("one", "2026-06-02"): 10 + before_midnight_km,
            ("one", "2026-06-03"): after_midnight_km,
            ("two", "2026-06-03"): before_midnight_km,
            ("two", "2026-06-04"): 100,
            ("two", "2026-06-05"): after_midnight_km,
            ("one", "2026-06-05"): before_midnight_km,
            ("one", "2026-06-06"): after_midnight_km + 10,
        },
        abs=0.001,
    )


def test_a_loan_of_an_hour_is_not_billed_to_the_lender_too(office, store):
    put(store, drive(180, odometer=sound, every_s=60), PHONE)
    for vehicle, since in (("one", ALWAYS), ("two", NOON + HOUR_MS), ("one", NOON + 2 * HOUR_MS)):
        bind(store, "139", since, vehicle)
    assert totals(office) == pytest.approx({"one": 120, "two": 60}, abs=0.02)
    assert office.distance("one", "2026-06-02T13:00", "2026-06-02T14:00")["distance_km"] == 0


def test_two_vehicles_that_swap_their_devices_each_get_their_sides(office, store):
    put(store, GAP, PHONE)
    put(store, drive(10, NOON, 500, sound) + drive(10, NOON + 4 * HOUR_MS + 600_000, 590, sound), "jt808:140")
    for phone, first, second in (("139", "one", "two"), ("140", "two", "one")):
        bind(store, phone, ALWAYS, first)
        bind(store, phone, at("2026-06-02T13:10"), second)
    assert totals(office) == {"one": 10 + 25 + 60 + 10, "two": 10 + 20 + 75 + 10}


def test_a_rebinding_that_is_entered_late_doubles_nothing_that_carried_the_old_vin(office, store):
    bind(store, "139", ALWAYS, "one")
    put(store, GAP[:61], "one", phone="139")
    bind(store, "139", at("2026-06-02T12:05"), "two")
    put(store, GAP[61:], "two", phone="139")
    assert totals(office) == {"one": 10, "two": 110}


def test_undoing_the_import_of_one_side_takes_the_other_sides_share_too(office, store):
    office.set_vehicle("one", aliases=["860001"])
    office.set_vehicle("two", aliases=["860001"], start="2026-06-02T13:10")
    load(office, GAP[:61], "860001")
    later = load(office, GAP[61:], "860001")["id"]
    assert totals(office) == {"one": 35, "two": 85}
    office.undo_import(later)
    assert totals(office) == {"one": 10}


def test_both_sides_are_sealed_together_and_keep_their_km(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    put(store, GAP, PHONE)
    bind(store, "139", at("2026-06-02T13:10"), "two")
    tend(store)
    while upkeep.seal(store, NOON // 1000 + 4000 * 86_400):
        pass
    put(store, drive(5, NOON + DAY_MS, 120, sound), PHONE)
    tend(store)
    assert totals(office) == {PHONE: 35, "two": 90}
    assert office.explain("two", "2026-06-02")["sealed"]


@pytest.mark.parametrize("later_ms", [4 * HOUR_MS, DAY_MS])
def test_the_way_from_a_dead_device_to_its_replacement_is_a_guess(office, later_ms):
    """GPS guesses 1.3 times the 100 km between the two. That their counters happen to fit tells nothing."""
    for alias, points in (("old", drive(10, odometer=sound)), ("new", drive(10, NOON + later_ms, 110, sound))):
        load(office, [structs.replace(each, speed_m_per_h=None) for each in points], alias)
    office.set_vehicle("one", aliases=["old"])
    office.set_vehicle("one", aliases=["new"], start="2026-06-02T14:00")
    told = office.distance("one", "2026-06-01", "2026-06-09")
    assert (told["distance_km"], told["estimated_km"]) == pytest.approx((150, 130), abs=0.01)
    assert office.report(*EVER)[-1]["quality"] != "GOOD"


def test_late_points_on_both_sides_of_it_are_stored_in_one_batch(store):
    bind(store, "139", ALWAYS, "van")
    bind(store, "139", NOON + 600_000, "bus")
    track = drive(20, odometer=sound, every_s=60)
    put(store, track[::2], "jt808:139")
    assert put(store, track[1::2], "jt808:139").new == 10
    assert km_by_day(store) == {("van", "2026-06-02"): 10, ("bus", "2026-06-02"): 10}
