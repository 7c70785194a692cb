"""The odometer values at the two ends of a line, and the differences that lead to its km.

Acme has the van for all of June, unless a test gives other times.
"""

import random

import pytest

from mileage.billing.line_odometers import Odometers
from mileage.timeline.stored_days import StoredDays
from tests.billing.driving import lines
from tests.drives import VIN, at, bind, drive, put, sound


def ahead(km):
    return 53_456 + km


def drives(store, source, odometer, *each):
    for start, from_km, to_km in each:
        put(store, drive(to_km - from_km, at(f"2026-{start}"), from_km, odometer, every_s=30), "van", source)


def line(office, since="2026-06-01", until="2026-07-01"):
    office.billing.assign("van", "Acme", since, until)
    statement = office.billing.statement("2026-06", "Acme")
    ((km, start_km, end_km),) = lines(statement, "km", "odometer_start_km", "odometer_end_km")
    return round(km), start_km, end_km


def june(office, since="2026-06-01", until="2026-07-01", vehicle="van"):
    office.billing.assign(vehicle, "Acme", since, until)
    (found,) = office.billing.statement("2026-06", "Acme")["lines"]
    return found


def reconciled(office, *rental):
    """The line's two ends, its differences and its km, in whole km. It checks that they add up to the metre."""
    return in_whole_km(june(office, *rental))


def in_whole_km(found):
    start_km, end_km = found["odometer_start_km"], found["odometer_end_km"]
    differences = {each["reason"]: each["km"] for each in found["differences"]}
    assert round(1000 * (end_km - start_km + sum(differences.values()))) == round(1000 * found["km"])
    notable = {reason: round(km) for reason, km in differences.items() if round(km)}
    return round(start_km), round(end_km), notable, round(found["km"])


def test_a_terminal_that_was_first_heard_after_the_rental_gives_none(office, store):
    drives(store, "gps", None, ("06-02T00:00", 0, 1000), ("06-03T00:00", 1000, 2000), ("06-04T00:00", 2000, 3000))
    drives(store, "box", ahead, ("07-02T08:00", 0, 10))
    assert line(office) == (3000, None, None)


def test_what_another_source_measured_is_a_difference(office, store):
    drives(store, "gps", None, ("06-02T08:00", 0, 100))
    drives(store, "box", ahead, ("06-20T08:00", 100, 110))
    assert reconciled(office) == (53_556, 53_566, {"measured by another source": 100}, 110)


@pytest.mark.parametrize(("first", "values_km"), [("a", (1000, 1100)), ("b", (53_456, 53_556))])
def test_they_are_those_of_the_source_that_was_billed(office, store, first, values_km):
    drives(store, "a", sound, ("06-02T08:00", 0, 100))
    drives(store, "b", ahead, ("06-02T08:00", 0, 100))
    office.set_priority(first)
    assert line(office) == (100, *values_km)


def test_a_counter_that_was_reset_overnight_is_a_difference(office, store):
    drives(store, "box", ahead, ("06-02T08:00", 0, 50))
    drives(store, "box", sound, ("06-03T08:00", 50, 100))
    assert reconciled(office) == (53_456, 1100, {"the odometer jumped or was reset": 52_456}, 100)


@pytest.mark.parametrize(("end_km", "values_km"), [(7102, (7000, 7102)), (7150, (1000, 1100))])
def test_the_dashboard_comes_first_if_it_fits(office, store, end_km, values_km):
    drives(store, "box", sound, ("06-02T08:00", 0, 100))
    office.add_reading("van", 7000, "2026-06-01T00:00")
    office.add_reading("van", end_km, "2026-07-01T00:00")
    assert line(office) == (100, *values_km)


def test_readings_of_the_first_date_and_the_last_are_the_dashboards_ends(office, store):
    drives(store, "gps", None, ("06-02T08:00", 0, 100))
    office.add_reading("van", 7000, "2026-06-01")
    office.add_reading("van", 7101, "2026-06-30")
    assert line(office) == (100, 7000, 7101)


def test_an_adjustment_by_hand_is_a_difference(office, store):
    drives(store, "box", sound, ("06-02T08:00", 0, 100))
    office.adjust("van", "2026-06-02", -40, reason="our own errand")
    assert reconciled(office) == (1000, 1100, {"adjusted by hand": -40}, 60)


def test_a_month_in_which_the_vehicle_stood_has_one_value_at_both_ends(office, store):
    drives(store, "box", sound, ("05-30T08:00", 0, 10), ("07-02T08:00", 10, 20))
    assert line(office, "2026-05-01", "2026-08-01") == (0, 1010, 1010)


STALLED = "the odometer stalled, and GPS was billed"
DISAGREED = "the odometer disagreed with GPS"
WHOLE_KM = "the odometer shows only whole km"


def stalling(km):
    """It stands still from km 120 to km 150."""
    return 1000 + min(km, 120) + max(0, km - 150)


def test_a_sound_odometer_has_no_differences_and_takes_no_track(office, store, monkeypatch):
    drives(store, "box", sound, ("05-30T08:00", 0, 10), ("06-02T08:00", 10, 110), ("07-02T08:00", 900, 910))
    office.billing.assign("van", "Acme", "2026-05-01")
    office.billing.statement("2026-06", "Acme")  # the findings catch up
    monkeypatch.delattr(StoredDays, "points")
    (found,) = office.billing.statement("2026-06", "Acme")["lines"]
    assert (found["odometer_start_km"], found["odometer_end_estimated"], found["differences"]) == (1010, True, [])


@pytest.mark.parametrize("days", [(0, 100, 200, 300), (0, 120, 150, 300), (0, 50, 100, 200), (100, 200, 250, 300)])
def test_a_stall_is_a_difference_on_whichever_day_it_falls(office, store, days):
    drives(store, "box", stalling, *((f"06-0{n + 2}T08:00", days[n], days[n + 1]) for n in range(3)))
    first_km, last_km = days[0], days[-1]
    assert reconciled(office) == (1000 + first_km, 970 + last_km, {STALLED: 30}, last_km - first_km)


def test_an_odometer_that_stood_still_all_month_is_shown(office, store):
    drives(store, "box", lambda km: 1000, ("06-02T08:00", 0, 40), ("06-03T08:00", 40, 100))
    assert reconciled(office) == (1000, 1000, {STALLED: 100}, 100)


def test_a_rental_that_ends_in_a_stall_has_only_its_own_part_of_that(office, store):
    drives(store, "box", stalling, ("06-02T08:00", 0, 200))
    assert reconciled(office, "2026-06-01", "2026-06-02T10:20") == (1000, 1120, {STALLED: 20}, 140)


def test_a_jump_and_a_stall_on_different_days_are_told_apart(office, store):
    drives(store, "box", lambda km: stalling(km) + 5000 * (km > 50), ("06-02T08:00", 0, 100), ("06-03T08:00", 100, 200))
    assert reconciled(office) == (1000, 6170, {STALLED: 30, "the odometer jumped or was reset": -5000}, 200)


def test_an_odometer_that_gps_overruled_is_a_difference(office, store):
    drives(store, "box", lambda km: 1000 + 1.3 * km, ("06-02T08:00", 0, 100))
    assert reconciled(office) == (1000, 1130, {DISAGREED: -30}, 100)


def test_a_pick_up_in_mid_drive_falls_between_two_of_the_odometers_whole_km(office, store):
    drives(store, "box", lambda km: 1000 + int(km), ("06-02T08:00", 0, 100))
    found = june(office, "2026-06-02T08:20:30")
    assert (found["odometer_start_km"], found["odometer_end_km"]) == (1020, 1100)
    assert found["differences"] == [{"reason": WHOLE_KM, "km": pytest.approx(-0.5, abs=0.01)}]


@pytest.mark.parametrize(("left_m", "reason"), [(-50, "rounding"), (51, "other differences, with no single cause")])
def test_what_has_no_known_cause_is_called_rounding_only_if_it_is_that_small(left_m, reason):
    assert Odometers(1000, 3000).all_differences(2000 + left_m) == [(reason, left_m)]


def test_km_before_the_first_reading_between_readings_and_after_the_last_are_differences(office, store):
    drives(store, "box", None, ("06-02T08:00", 0, 20), ("06-04T08:00", 70, 100), ("06-06T08:00", 150, 190))
    drives(store, "box", sound, ("06-03T08:00", 20, 70))
    drives(store, "box", lambda km: sound(km - 30), ("06-05T08:00", 100, 150))
    differences = {
        "driven before the odometer's first reading": 20,
        "the odometer was not reported, and GPS was billed": 30,
        "driven after the odometer's last reading": 40,
    }
    assert reconciled(office) == (1020, 1120, differences, 190)


def test_an_odometer_that_falls_silent_in_mid_drive_ends_at_its_last_reading(office, store):
    drives(store, "box", lambda km: sound(km) if km <= 60 else None, ("06-02T08:00", 0, 100))
    assert reconciled(office) == (1000, 1060, {"driven after the odometer's last reading": 40}, 100)


def test_a_calibration_and_an_exclusion_are_differences(office, store):
    drives(store, "box", lambda km: 1000 + km / 1.02, ("06-02T08:00", 0, 102), ("06-03T08:00", 102, 204))
    office.set_vehicle("van", odometer_factor=1.02)
    office.exclude("van", "2026-06-03T08:00", "2026-06-03T08:30", reason="towed")
    differences = {"the odometer's calibration": 4, "excluded as not driven": -30}
    assert reconciled(office) == (1000, 1200, differences, 174)


def test_an_odometer_in_miles_is_shown_in_km_although_the_first_day_is_too_short_to_prove_that(office, store):
    drives(store, "box", lambda km: 1000 + km / 1.609344, ("06-02T08:00", 0, 0.5), ("06-03T08:00", 0.5, 100))
    assert reconciled(office) == (1609, 1709, {}, 100)


def test_another_tracker_is_a_difference(office, store):
    bind(store, "13800000001", at("2026-06-01T00:00"), VIN)
    put(store, drive(50, at("2026-06-02T08:00"), 0, sound), "jt808:13800000001")
    bind(store, "13800000002", at("2026-06-03T00:00"), VIN)
    put(store, drive(50, at("2026-06-03T08:00"), 50, ahead), "jt808:13800000002")
    found = reconciled(office, "2026-06-01", "2026-07-01", VIN)
    assert found == (1000, 53_556, {"the tracker was changed": -52_456}, 100)


def test_what_a_reading_settled_is_a_difference_from_the_trackers_odometer(office, store):
    drives(store, "box", sound, ("06-10T08:00", 0, 100))
    office.add_reading("van", 7000, "2026-06-09T12:00")
    office.add_reading("van", 7103, "2026-06-11T12:00", settle=True)
    assert reconciled(office) == (1000, 1100, {"settled by a dashboard reading": 3}, 103)


def test_a_dashboard_that_does_not_fit_is_shown_if_there_is_no_other_counter(office, store):
    drives(store, "gps", None, ("06-02T08:00", 0, 100))
    office.add_reading("van", 7000, "2026-06-01T00:00")
    office.add_reading("van", 7150, "2026-07-01T00:00")
    office.adjust("van", "2026-06-02", -10, reason="our own errand")
    differences = {"adjusted by hand": -10, "the tracker differs from the dashboard": -50}
    assert reconciled(office) == (7000, 7150, differences, 90)


def test_a_silence_across_the_months_end_is_measured_and_only_its_split_is_estimated(office, store):
    drives(store, "box", sound, ("06-29T23:00", 0, 60), ("07-04T00:00", 460, 470))  # 400 km in 4 days, 1 in June
    found = june(office, "2026-06-01", None)
    (july,) = office.billing.statement("2026-07", "Acme")["lines"]
    names = "odometer_start_estimated", "odometer_end_estimated", "estimated_km", "shared_km"
    assert (in_whole_km(found), in_whole_km(july)) == ((1000, 1160, {}, 160), (1160, 1470, {}, 310))
    assert [found[name] for name in names] == [False, True, pytest.approx(100, abs=2), found["estimated_km"]]
    assert [july[name] for name in names] == [True, False, pytest.approx(300, abs=2), july["estimated_km"]]


def test_a_silence_that_no_odometer_measured_is_wholly_estimated(office, store):
    drives(store, "gps", None, ("06-29T23:00", 0, 60), ("07-04T00:00", 460, 470))
    found = june(office, "2026-06-01", None)
    assert (found["estimated_km"] > 90, found["shared_km"], found["odometer_end_km"]) == (True, 0, None)


@pytest.mark.slow
def test_a_real_trucks_stall_is_explained_and_any_rental_of_it_reconciles(office, shared):
    office.import_files(shared / "data/odometer/truck_AF00098.csv.gz")
    office.billing.assign("AF00098", "Acme", "2018-09-01")
    (whole,) = office.billing.statement("2018-09", "Acme")["lines"]
    assert in_whole_km(whole)[:2] == (12_713, 13_745)  # the file's first and last values
    assert [each["reason"] for each in whole["differences"]] == [STALLED]
    chance = random.Random(1)
    for day in range(9, 13):
        office.billing.assign("AF00098", f"c{day}", f"2018-09-{day:02}T{chance.randrange(9, 17):02}:00", replace=True)
    for statement in office.billing.statements("2018-09"):
        (found,) = statement["lines"]
        assert in_whole_km(found)[2].keys() <= {STALLED, DISAGREED, WHOLE_KM}
