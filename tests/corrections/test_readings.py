"""Dashboard readings through the database. `tests/distance/test_dashboard.py` has the rules alone."""

import json
import re
from datetime import date
from pathlib import Path

import pytest

from mileage import MileageError
from mileage.core.wording import Language, Reader
from tests.corrections.doing import DAY_MS, km, load, tend
from tests.drives import NOON, as_csv, bind, days, drive, point, put, records, reported, sound


def test_a_reading_alone_changes_no_km_and_one_that_disagrees_shows_in_the_days_reasons(office, store):
    load(office, drive(10) + drive(30, NOON + DAY_MS, 10))
    office.add_reading("van", 5000, "2026-06-01")
    assert "it agrees" in office.add_reading("van", 5010, "2026-06-02T18:00")["notes"][0]
    late = office.add_reading("van", 5060, "2026-06-04")
    assert (km(store), [row["quality"] for row in days(store)]) == ({2: 10, 3: 30}, ["GOOD", "POOR"])
    assert "dashboard reading disagrees" in days(store)[1]["reasons"]
    rows = [(row["dashboard_km"], row["counted_km"], row["result"]) for row in office.readings()]
    assert rows == [(None, None, "not compared"), (10, 10, "agrees"), (50, 30, "disagrees")]
    office.undo_correction(late["id"])
    assert [row["quality"] for row in days(store)] == ["GOOD", "GOOD"]


def test_a_settled_period_keeps_its_total_whatever_points_come_or_go(office, store):
    load(office, drive(10))
    office.add_reading("van", 5000, "2026-06-01")
    office.add_reading("van", 5042, "2026-06-05T09:00", settle=True)
    assert km(store) == {2: 10, 5: 32}
    number = load(office, drive(30, NOON + DAY_MS, 10))["id"]
    assert (km(store), km(store, "adjusted_km")) == ({2: 10.5, 3: 31.5}, {2: 0.5, 3: 1.5})
    put(store, drive(44, NOON + 2 * DAY_MS, 40), "van", "file")
    assert km(store) == {2: 5, 3: 15, 4: 22}
    office.undo_import(number)
    assert sum(row["distance_km"] for row in days(store)) == pytest.approx(42, abs=1e-9)


def test_a_reading_in_mid_drive_cuts_the_day_at_its_instant(office, store):
    load(office, drive(60, odometer=sound))
    office.add_reading("van", 5000, "2026-06-02T12:10")
    office.add_reading("van", 5021, "2026-06-02T12:30", settle=True, reason="at the gate")
    assert km(store) == {2: 61}
    last = office.explain("van", "2026-06-02")["stretches"][-1]
    assert (last["km"], last["reason"]) == (1, "settled by the dashboard reading 3: at the gate")


def test_km_that_were_settled_while_the_tracker_was_silent_are_not_billed_again_on_its_return(office, store):
    put(store, drive(10, odometer=sound), "van")
    office.add_reading("van", 1000, "2026-06-02T08:00")
    office.add_reading("van", 1400, "2026-06-04T08:00", settle=True)
    assert km(store) == {2: 10, 4: 390}
    put(store, drive(10, NOON + 18 * DAY_MS, 410, sound), "van")
    assert km(store) == {2: 10, 20: 410}


def test_live_points_long_after_a_reading_read_no_track_until_upkeep(office, store, monkeypatch):
    put(store, drive(200)[:800], "van")
    office.add_reading("van", 5000, "2026-06-01")
    office.add_reading("van", 5011, "2026-06-02T12:10", settle=True)
    with monkeypatch.context() as patched:
        patched.delattr("mileage.days.tracks.read_whole")
        put(store, drive(200)[800:], "van")
    assert km(store) == {2: 201}
    tend(store)
    assert km(store) == {2: 201}


def test_a_new_odometer_starts_a_new_count(office, store):
    load(office, drive(10) + drive(30, NOON + DAY_MS, 10))
    office.add_reading("van", 5000, "2026-06-01")
    office.add_reading("van", 7, "2026-06-03", new_odometer=True)
    office.add_reading("van", 38, "2026-06-04", settle=True)
    assert km(store) == {2: 10, 3: 31}


def test_each_source_that_measured_is_settled_and_one_that_had_ended_is_not(office, store):
    load(office, drive(5, NOON - 9 * DAY_MS), source="old")
    load(office, drive(20), source="a")
    load(office, drive(22), source="b")
    office.add_reading("van", 5000, "2026-06-01")
    office.add_reading("van", 5021, "2026-06-04", settle=True)
    assert [(row["source"], row["distance_km"]) for row in days(store)] == [("old", 5), ("a", 21), ("b", 21)]


def test_the_best_odometer_is_the_dashboards_or_else_the_terminals_with_what_was_driven_since(office):
    load(office, drive(10, odometer=sound) + drive(5, NOON + DAY_MS, 10))
    load(office, [point(0, 0)], "bus")
    office.set_service("van", 1100)
    assert [(row["odometer_km"], row["basis"], row["to_service_km"]) for row in office.odometers()] == [
        (None, None, None),
        (pytest.approx(1015, abs=0.002), "terminal", pytest.approx(85, abs=0.002)),
    ]
    office.add_reading("van", 7004, "2026-06-02T12:04")
    office.set_service("van", 7010)
    load(office, drive(3, NOON + DAY_MS + 300_000, 15))
    (row,) = office.odometers(vehicle="van")
    assert (round(row["odometer_km"], 2), row["basis"], round(row["to_service_km"], 2)) == (7018, "dashboard", -8)


@pytest.fixture
def driven(mileage):
    Path("a.csv").write_text(as_csv(records(drive(10))))
    mileage("import", "a.csv")
    return lambda: [day["distance_km"] for day in reported(mileage)]


@pytest.mark.parametrize(
    "text",
    [
        "vehicle,time,km,settle\ntruck-1,2026-06-01T08:00,5000,\ntruck-1,2026-06-13T08:00,5010.5,yes\n",
        "Readings, June\n\nVIN;Date;Time;Odometer (km);Settle\n"
        "TRUCK-1;13/06/2026;8:00;5010,5;X\n;;;;\ntruck-1;01/06/2026;8:00;5000;no\n",
        "车辆\t日期\t里程\t结算\ntruck-1\t2026年6月1日\t5000\t否\ntruck-1\t2026/6/13\t5,010.5\t是\n",
    ],
)
def test_a_file_of_readings_loads_once_and_is_undone_as_one(mileage, driven, text):
    Path("readings.csv").write_text(text)
    assert ("Entered 2 readings" in mileage("reading", "--file", "readings.csv").stdout, driven()) == (True, [10.5])
    assert "0 readings (2 already stored)" in mileage("reading", "--file", "readings.csv").stdout
    assert (mileage("undo", "--correction", 2).returncode, driven()) == (0, [10])
    assert json.loads(mileage("readings", "--format", "json").stdout) == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("truck-9,2026-06-03,5020", "line 3: no points are stored"),
        ("truck-1,2026-06-03,4000", "line 3: 4000.000 km is below"),
        ("truck-1,2026-06-03,5.020", "line 3: the reading '5.020' can be read in two ways"),
        ("truck-1,,5020", "line 3: the time is missing"),
        ("truck-1,2026-06-03,", "line 3: the reading is missing"),
    ],
)
def test_one_bad_row_is_named_and_keeps_the_whole_file_out(mileage, driven, row, cause):
    Path("readings.csv").write_text(f"vehicle,time,km\ntruck-1,2026-06-01,5000\n{row}\n")
    result = mileage("reading", "--file", "readings.csv", "--settle")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert len(json.loads(mileage("log", "--format", "json").stdout)) == 1


@pytest.mark.parametrize(("value_km", "day"), [(4000, 3), (6000, 1), (900_000, 3), (5001, 2), (5000, 2)])
def test_a_refused_reading_is_explained_in_chinese_too(office, value_km, day):
    load(office, drive(10))
    office.add_reading("van", 5000, "2026-06-02")
    with pytest.raises(MileageError) as refusal:
        office.add_reading("van", value_km, f"2026-06-0{day}", settle=True)
    on_a_page = Reader(Language.CHINESE, is_on_web=True).worded(refusal.value.message)
    assert set(re.findall("[a-z]{2,}", on_a_page)) <= {"van"}


def test_where_one_source_takes_over_from_another_nothing_is_settled_twice(office, store):
    load(office, drive(20))
    load(office, drive(20, NOON + DAY_MS, 20), source="http")
    office.add_reading("van", 5000, "2026-06-01")
    assert "not compared" in office.add_reading("van", 5040, "2026-06-04", settle=True)["notes"][0]
    assert km(store) == {2: 20, 3: 20}


def test_a_settled_total_holds_through_a_later_check_an_adjustment_and_an_undo_beneath_it(office, store):
    def total():
        return round(sum(row["distance_km"] for row in days(store)), 3)

    load(office, drive(20))
    number = load(office, drive(20, NOON + DAY_MS, 20))["id"]
    office.add_reading("van", 5000, "2026-06-01")
    office.add_reading("van", 5042, "2026-06-03T18:00", settle=True)
    office.add_reading("van", 5025, "2026-06-03")
    assert total() == 42
    assert "only move" in office.adjust("van", "2026-06-03", -15, reason="x")["notes"][0]
    assert total() == 42
    office.undo_import(number)
    assert total() == 42


def test_new_days_well_after_the_last_reading_do_not_look_at_the_history(office, store, monkeypatch):
    for day in range(3):
        put(store, drive(1, NOON + day * DAY_MS, day), "van")
    office.add_reading("van", 5000, "2026-06-02T18:00")
    monkeypatch.delattr("mileage.timeline.reading_checks.checked")
    put(store, drive(1, NOON + 3 * DAY_MS, 3), "van")
    assert km(store) == {2: 1, 3: 1, 4: 1, 5: 1}


@pytest.mark.parametrize("bound_first", [True, False])
def test_a_reading_is_placed_among_a_phones_newest_live_points_too(office, store, bound_first, monkeypatch):
    monkeypatch.setattr("mileage.days.journal.PERIOD_S", 10**9)
    track = drive(60, every_s=60)
    binding = ("139", date(2026, 6, 1), "van")
    put(store, track[:1], "van")
    if bound_first:
        bind(store, *binding)
    put(store, track[1:5], "jt808:139")
    office.add_reading("van", 1000, "2026-06-02T12:00")
    office.add_reading("van", 1050, "2026-06-02T12:50", settle=True)
    put(store, track[5:], "jt808:139")
    if not bound_first:
        bind(store, *binding)
    assert km(store) == {2: 60}
