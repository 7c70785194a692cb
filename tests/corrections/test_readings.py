"""Dashboard readings through the database. `tests/distance/test_dashboard.py` has the rules alone."""

import json
import re
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
import sqlalchemy as sa

from mileage import MileageError
from mileage.api.database import using
from mileage.core.wording import Language, Reader
from mileage.timeline import timeline_schema
from tests.corrections.doing import DAY_MS, HOUR_MS, km, load, tend
from tests.drives import NOON, as_csv, at, bind, days, drive, point, put, records, reported, sound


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
    office.add_reading("van", 5000, "2026-06-02T12:00")
    office.add_reading("van", 5042, "2026-06-05T12:10", settle=True)
    assert km(store) == {2: 15.26, 3: 10.67, 4: 10.67, 5: 5.41}  # 32 km in 72 hours, from 12:10
    number = load(office, drive(30, NOON + DAY_MS, 10))["id"]
    assert km(store) == {2: 10, 3: 30.48, 4: 1.01, 5: 0.51}  # 2 km in 47 hours and 40 minutes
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
    office.add_reading("van", 1000, "2026-06-02T12:00")
    office.add_reading("van", 1298, "2026-06-04T12:10", settle=True)
    assert km(store) == {2: 81, 3: 144, 4: 73}  # 6 km an hour, from 12:10
    assert km(store, "adjusted_km") == {2: 71, 3: 144, 4: 73}
    put(store, [point(0, 298, 0, 1298, start=NOON + 18 * DAY_MS)], "van")
    assert office.distance("van", "2026-06-02T12:00", "2026-06-04T12:10")["distance_km"] == 298
    assert (sum(km(store).values()), set(km(store, "adjusted_km").values())) == (pytest.approx(298, abs=0.02), {0})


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


@pytest.mark.parametrize(("value_km", "day"), [(4000, 3), (6000, 1), (900_000, 3), (5001, 2), (5000, 2), (9000, 3)])
def test_a_refused_reading_is_explained_in_chinese_too(office, value_km, day):
    load(office, drive(10))
    office.add_reading("van", 5000, "2026-06-02T12:00")
    with pytest.raises(MileageError) as refusal:
        office.add_reading("van", value_km, f"2026-06-0{day}T12:00", settle=True)
    on_a_page = Reader(Language.CHINESE, is_on_web=True).worded(refusal.value.message)
    assert set(re.findall("[a-z]{2,}", on_a_page)) <= {"van"}


def test_where_one_source_takes_over_from_another_nothing_is_settled_twice(office, store):
    load(office, drive(20))
    load(office, drive(20, NOON + DAY_MS, 20), source="http")
    office.add_reading("van", 5000, "2026-06-01")
    assert "not compared" in office.add_reading("van", 5040, "2026-06-04", settle=True)["notes"][0]
    assert km(store) == {2: 20, 3: 20}


def test_a_settled_total_holds_through_an_adjustment_and_an_undo_beneath_it(office, store):
    def total():
        return round(sum(row["distance_km"] for row in days(store)), 3)

    load(office, drive(20))
    number = load(office, drive(20, NOON + DAY_MS, 20))["id"]
    office.add_reading("van", 5000, "2026-06-01")
    office.add_reading("van", 5042, "2026-06-03T18:00", settle=True)
    assert total() == 42
    assert "only move" in office.adjust("van", "2026-06-03", -15, reason="x")["notes"][0]
    assert total() == 42
    office.undo_import(number)
    assert total() == 42


def test_a_reading_settles_only_the_time_since_the_one_before_it_even_if_that_came_later(office, store):
    load(office, drive(20) + drive(20, NOON + DAY_MS, 20))
    office.add_reading("van", 5000, "2026-06-02T08:00")
    office.add_reading("van", 5042, "2026-06-03T18:00", settle=True)
    assert km(store) == {2: 21, 3: 21}
    between = office.add_reading("van", 5020, "2026-06-03T08:00")
    assert km(store) == {2: 20, 3: 22}
    office.undo_correction(between["id"])
    assert km(store) == {2: 21, 3: 21}


def test_a_settling_reading_that_is_typed_before_the_earlier_one_is_compared(office, store):
    """The odometer rose by 2,895 km in a silence, and the hire in the middle of it drove 519 of them."""
    load(office, [point(0, 0, 0, 4000), point(10 * 86_400, 5, 0, 6895)])
    hire = "2026-06-05T09:00", "2026-06-09T17:00"
    office.billing.assign("van", "Ann", *hire)
    office.add_reading("van", 6000, hire[1], settle=True)
    office.add_reading("van", 5481, hire[0])
    assert office.billing.statement("2026-06", "Ann")["total_km"] == 519
    assert office.distance("van", "2026-06-02", hire[0])["distance_km"] == 1481
    assert sum(row["distance_km"] for row in days(store)) == pytest.approx(2895, abs=1e-6)


def test_a_lone_reading_pins_a_silence_by_the_terminals_odometer(office, store):
    load(office, [point(0, 0, 0, 4000), point(2 * 86_400, 5, 0, 4480)])
    assert km(store) == {2: 120, 3: 240, 4: 120}
    line = office.add_reading("van", 4080, "2026-06-03T12:00")
    assert km(store) == {2: 40, 3: 240, 4: 200}
    office.undo_correction(line["id"])
    assert km(store) == {2: 120, 3: 240, 4: 120}


def test_what_a_dead_terminal_missed_is_shared_between_the_months_of_a_hire(office):
    """It died at noon on 21 June, and 4,800 km in 20 days are 10 an hour. June has 228 of those hours."""
    load(office, drive(100, at("2026-06-21T10:20"), 0, sound, 60))
    office.billing.set_plan("p", included_km=9000, per_km=1, currency="EUR")
    office.billing.assign("van", "Ann", "2026-06-21T10:20", "2026-07-11T12:00", plan="p")
    office.add_reading("van", 1000, "2026-06-21T10:20")
    office.add_reading("van", 5900, "2026-07-11T12:00", settle=True)
    statements = [office.billing.statement(month, "Ann") for month in ("2026-06", "2026-07")]
    assert [(each["total_km"], each["total_amount"]) for each in statements] == [(2380, "0.00"), (2520, "0.00")]
    day = office.report("2026-07-01", "2026-07-01")[0]
    assert (day["distance_km"], day["points"], day["quality"]) == (240, 0, "POOR")


def test_no_unseen_km_go_to_an_excluded_period(office, store):
    load(office, drive(10, NOON - 600_000, 0, sound))
    office.add_reading("van", 1010, "2026-06-02T12:00")
    office.add_reading("van", 1250, "2026-06-04T12:00", settle=True)
    office.exclude("van", "2026-06-03", "2026-06-04", reason="in the workshop")
    assert km(store) == {2: 130, 4: 120}


@pytest.fixture
def hired(office):
    """The terminal's odometer goes from 48,000 to 48,510 in three days, and GPS agrees."""
    for day in range(3):
        load(office, drive(170, NOON + day * DAY_MS, 170 * day, lambda km: 48_000 + km, 120))


@pytest.mark.parametrize("typed_km", [58_510, 48_200])
def test_a_mistyped_reading_does_not_settle_unless_it_is_forced(office, store, hired, typed_km):
    office.add_reading("van", 48_000, "2026-06-02T08:00")
    both_figures = f"the dashboard rose {typed_km - 48_000}.000 km, but van's reports show 510.000. Check .* --force"
    with pytest.raises(MileageError, match=both_figures):
        office.add_reading("van", typed_km, "2026-06-04T18:00", settle=True)
    assert (km(store), len(office.readings())) == ({2: 170, 3: 170, 4: 170}, 1)
    office.undo_correction(office.add_reading("van", typed_km, "2026-06-04T18:00")["id"])  # a check is always taken
    office.add_reading("van", typed_km, "2026-06-04T18:00", settle=True, force=True)
    assert office.distance("van", "2026-06-02", "2026-06-05")["distance_km"] == typed_km - 48_000


def test_nor_is_an_earlier_reading_taken_that_would_make_a_later_one_settle_too_much(office, store, hired):
    settling = office.add_reading("van", 48_510, "2026-06-04T18:00", settle=True)["id"]
    with pytest.raises(MileageError, match=f"rose 10510.000 km, .* line {settling} of the log settles that period"):
        office.add_reading("van", 38_000, "2026-06-02")
    office.add_reading("van", 48_000, "2026-06-02")
    assert km(store) == {2: 170, 3: 170, 4: 170}


def test_a_reading_is_refused_beside_a_source_that_saw_little_but_taken_if_one_bears_it_out(office, hired):
    load(office, [point(0, 0, 0), point(2 * 86_400 + 3 * 3600, 0, 0)], source="rare")
    office.add_reading("van", 48_000, "2026-06-02T12:00")
    with pytest.raises(MileageError, match=r"reports show 510\.000"):
        office.add_reading("van", 49_510, "2026-06-04T15:00", settle=True)
    office.add_reading("van", 48_010, "2026-06-04T15:00", settle=True)


def test_where_one_source_takes_over_from_another_their_merge_contradicts_a_reading(office):
    load(office, drive(20))
    load(office, drive(20, NOON + DAY_MS, 20), source="http")
    office.add_reading("van", 5000, "2026-06-02T12:00")
    with pytest.raises(MileageError, match=r"rose 4040\.000 km, but van's reports show 40\.0"):
        office.add_reading("van", 9040, "2026-06-03T12:20", settle=True)


def test_one_contradicted_row_refuses_its_file_by_its_line(office, store, hired, tmp_path):
    path = tmp_path / "readings.csv"
    path.write_text("vehicle,time,km\nvan,2026-06-04T18:00,58510\nvan,2026-06-02T08:00,48000\n")
    with pytest.raises(MileageError, match=r"since 1 row cannot be:\n.*readings.csv, line 2: from 48000.000 km at"):
        office.load_readings(path, settle=True)
    assert office.readings() == []
    assert office.load_readings(path, settle=True, force=True)["new"] == 2


def test_a_reading_with_only_a_date_lies_where_it_fits(office, store):
    """The van was handed over in the evening, so the 60 km of that day are not in the 80 that the dashboard rose."""
    load(office, drive(60) + drive(80, NOON + DAY_MS, 60))
    office.add_reading("van", 5000, "2026-06-02")
    office.add_reading("van", 5080, date(2026, 6, 4), settle=True)
    assert (km(store), km(store, "adjusted_km")) == ({2: 60, 3: 80}, {2: 0, 3: 0})
    assert [row["time"] for row in office.readings()] == ["2026-06-02", "2026-06-04"]
    assert office.log()[-1]["what"] == "5080.000 km on 2026-06-04"


def test_a_date_that_fits_nowhere_settles_the_least_and_doubts_the_rest(office, store):
    """At least 10 km of the second day's 80 were not driven. If it was read in the morning, 60 more were not."""
    load(office, drive(60) + drive(80, NOON + DAY_MS, 60))
    office.add_reading("van", 5000, "2026-06-02")
    office.add_reading("van", 5070, "2026-06-04T08:00", settle=True)
    second = days(store)[1]
    assert (km(store), second["quality"]) == ({2: 60, 3: 70}, "POOR")
    assert second["low_km"] == pytest.approx(10, abs=1)


def test_a_date_that_only_fits_our_own_guess_does_not_confirm_it(office, store):
    load(office, [point(0, 0), point(7200, 80), *drive(50, NOON + DAY_MS, 80)])
    before = days(store)
    office.add_reading("van", 5000, "2026-06-02T08:00")
    office.add_reading("van", 5000 + round(before[0]["distance_km"]) + 20, "2026-06-03", settle=True)
    assert (days(store), before[0]["quality"]) == (before, "POOR")


def test_a_hire_that_begins_and_ends_on_one_date_has_two_readings(office, store):
    load(office, drive(100))
    office.add_reading("van", 5104, "2026-06-02", settle=True)
    office.add_reading("van", 5000, "2026-06-02")
    assert km(store) == {2: 104}
    office.add_reading("van", 5050, "2026-06-02T12:50")
    with pytest.raises(MileageError, match=r"over 200 km/h from the reading of 5104\.000 km on 2026-06-02"):
        office.add_reading("van", 8000, "2026-06-02")
    assert [row["reading_km"] for row in office.readings()] == [5000, 5050, 5104]


def test_a_file_has_dates_alone_and_one_that_was_stored_as_its_midnight_is_not_new(office, tmp_path):
    load(office, drive(10))
    office.add_reading("van", 5000, "2026-06-01T00:00")
    path = tmp_path / "readings.csv"
    path.write_text("vehicle,date,time,km\nvan,2026-06-01,,5000\nvan,2026-06-03,,5010\nvan,2026-06-04,00:00,5011\n")
    assert office.load_readings(path, tz="Asia/Tokyo")["new"] == 2
    times = [row["time"] for row in office.readings()]
    assert times == ["2026-06-01T00:00:00+08:00", "2026-06-03", "2026-06-03T23:00:00+08:00"]


def test_a_spreadsheets_date_is_no_midnight(office, tmp_path):
    load(office, drive(10))
    book = openpyxl.Workbook()
    for row in (["vehicle", "time", "km"], ["van", date(2026, 6, 1), 5000], ["van", datetime(2026, 6, 3, 8), 5010]):
        book.active.append(row)
    book.save(tmp_path / "readings.xlsx")
    office.load_readings(tmp_path / "readings.xlsx")
    assert [row["time"] for row in office.readings()] == ["2026-06-01", "2026-06-03T08:00:00+08:00"]


def test_live_points_on_a_readings_date_book_the_vehicle_once_a_quarter_of_an_hour(office, store, monkeypatch):
    monkeypatch.setattr("mileage.core.clock.now_s", lambda: NOON // 1000 + 3600)
    track = drive(40, every_s=60)
    put(store, track[:10], "van")
    office.add_reading("van", 5000, "2026-06-02")
    booked = []
    monkeypatch.setattr("mileage.corrections.booking._book_vehicle", lambda tx, vehicle, _: booked.append(vehicle))
    for each in track[10:]:
        put(store, [each], "van")
    assert booked == ["van", "van"]


def test_live_points_of_a_vehicle_with_no_corrections_never_ask_for_them(office, store):
    track = drive(20, every_s=60)
    put(store, [point(-86_400, -30)], "van")
    statements = []
    sa.event.listen(store.engine, "before_cursor_execute", lambda _, __, sql, *rest: statements.append(str(sql)))
    for part in (track[:10], track[10:]):
        statements.clear()
        put(store, part, "van")
        assert sum("mileage_correction" in sql for sql in statements) == 0


def test_a_reading_cuts_a_sealed_day_by_its_profile_and_is_refused_without_one(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    load(office, drive(10, odometer=sound) + drive(50, NOON + 5 * HOUR_MS, 10, sound))
    tend(store, days_later=4000)
    office.add_reading("van", 5000, "2026-06-02T12:00")
    line = office.add_reading("van", 5021, "2026-06-02T17:10", settle=True)
    assert km(store) == {2: 61}
    office.undo_correction(line["id"])

    with store.engine.begin() as connection:
        connection.execute(timeline_schema.profiles.delete())
    with pytest.raises(MileageError, match="sealed"):
        office.add_reading("van", 5021, "2026-06-02T17:10", settle=True)
    office.add_reading("van", 5062, "2026-06-02", settle=True)
    assert km(store) == {2: 62}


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
