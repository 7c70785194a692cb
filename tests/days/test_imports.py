"""Undoing and replacing imports. A track goes due north at 60 km/h, so its km are its minutes."""

import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.days import day_schema
from mileage.days.imports import spool, withdrawal
from tests import reference
from tests.corrections.doing import DAY_MS, Copy, as_copy, km, load, tend
from tests.drives import NOON, as_csv, days, drive, point, put, records, reported, sound
from tests.released.test_stored_formats import restore
from workers.cli import unit_advice


def write(name, points, vehicle="van"):
    Path(name).write_text(as_csv(records(points, vehicle)))
    return name


def total(mileage):
    return round(sum(day["distance_km"] for day in reported(mileage)), 2)


def listed(mileage, command, *options):
    return json.loads(mileage(command, *options, "--format", "json").stdout)


def test_a_wrong_file_is_undone_with_one_command_even_after_upkeep(mileage):
    mileage("import", write("right.csv", drive(10)))
    before = reported(mileage)
    wrong = mileage("import", write("wrong.csv", drive(30, NOON + DAY_MS, 10)))
    mileage("upkeep")
    assert (total(mileage), "mileage undo --import 2" in wrong.stderr) == (40, True)
    undone = mileage("undo", "--import", 2, "--reason", "another fleet's")
    assert (reported(mileage), "30.000" in undone.stdout) == (before, True)
    assert [each["status"] for each in listed(mileage, "imports")] == ["done", "undone"]
    lines = [(each["action"], each["before_km"], each["after_km"], each["reason"]) for each in listed(mileage, "log")]
    assert lines == [("import", 0, 10, ""), ("import", 10, 40, ""), ("undo", 40, 10, "another fleet's")]
    with closing(sqlite3.connect("cli.db")) as database:
        assert database.execute("SELECT distance_km FROM vehicle_daily_mileage").fetchall() == [(10,)]


@pytest.mark.parametrize("remedy", [("undo", "--import", 1), ("import", "corrected.csv", "--replace", 1)])
def test_a_corrected_export_over_the_first_is_named_and_put_right_with_one_command(mileage, remedy):
    mileage("import", write("first.csv", drive(10, odometer=lambda km: 1000 + 1.1 * km)))
    told = mileage("import", write("corrected.csv", drive(10, odometer=sound))).stderr
    assert ("at 60 instants" in told, "--replace 1" in told, "undo --import 1" in told) == (True, True, True)
    assert reported(mileage)[0]["points"] == 121
    assert (mileage(*remedy).returncode, total(mileage), reported(mileage)[0]["points"]) == (0, 10, 61)


def test_a_dashboard_reading_that_was_imported_as_a_point_is_undone_with_one_command(mileage):
    mileage("import", write("day.csv", drive(10, odometer=sound)))
    mileage("import", write("check.csv", [point(7200, None, odometer=1060)]))
    assert total(mileage) == 60
    assert (mileage("undo", "--import", 2).returncode, total(mileage)) == (0, 10)


def advised(result):
    line = next(line for line in result.stderr.splitlines() if line.startswith("If the unit is wrong"))
    return [shlex.split(command)[1:] for command in line.partition(": ")[2].split(" && ")]


def in_miles(km):
    return 1000 + km / 1.609344


def test_the_unit_warning_gives_the_one_command_that_puts_it_right(mileage):
    name = write("my fleet.csv", drive(30, odometer=in_miles))
    (command,) = advised(mileage("import", name, "--source", "hire", "--odometer-unit=km"))
    assert command == ["import", name, "--source", "hire", "--odometer-unit", "miles", "--replace", "1"]
    assert "unit" not in mileage(*command).stderr
    assert [(round(day["odometer_km"], 2), day["points"], day["quality"]) for day in reported(mileage)] == [
        (30, 181, "GOOD")
    ]


def test_the_advice_leaves_a_file_whose_unit_fits_as_it_is(mileage):
    names = write("a.csv", drive(30, odometer=sound), "a"), write("b.csv", drive(30, odometer=in_miles), "b")
    commands = advised(mileage("import", *names))
    assert commands == [["import", "b.csv", "--odometer-unit", "miles", "--replace", "1"], ["import", "a.csv"]]


def test_the_advice_holds_no_password():
    arguments = ["import-sql", "mysql+pymysql://me:secret@db/fleet", "--query", "SELECT 1"]
    advice = unit_advice.command(arguments, [], {"db": {"odometer": "m"}}, 3)
    assert advice == """mileage import-sql "$MILEAGE_SQL_URL" --query 'SELECT 1' --odometer-unit m --replace 3"""


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("second", [slice(None), slice(30, None), slice(None, None, 2)], ids=["all", "end", "half"])
def test_a_point_that_two_imports_brought_survives_the_undoing_of_either(office, store, second, compacted):
    track = drive(10)
    first = load(office, track)["id"]
    again = load(office, track[second])
    if compacted:
        tend(store)
    office.undo_import(first)
    assert (again["new"], [row["points"] for row in days(store)]) == (0, [len(track[second])])
    third = load(office, track)["id"]
    office.undo_import(again["id"])
    assert km(store) == {2: 10}
    office.undo_import(third)
    assert days(store) == []


def test_repeating_an_import_stores_a_byte_and_not_its_points(office, store):
    def stored():
        with store.engine.connect() as connection:
            return sum(map(len, connection.scalars(sa.select(day_schema.chunks.c.data))))

    load(office, drive(10))
    once = stored()
    for _ in range(3):
        load(office, drive(10))
    assert stored() == once + 3


def test_a_point_that_also_arrived_live_outlives_its_import_and_the_jt808_table_is_left_alone(office, store):
    track = drive(10)
    number = load(office, track, source="jt808")["id"]
    table = reference.actual_table(store.engine)
    assert put(store, track[:31], "van").repeated == 31
    office.undo_import(number)
    assert (km(store), reference.actual_table(store.engine)) == ({2: 5}, table)
    load(office, track, source="jt808")
    assert (km(store), reference.actual_table(store.engine)) == ({2: 10}, table)


def test_undoing_a_replacement_brings_back_what_it_replaced(office, store):
    old = load(office, drive(10) + drive(5, NOON + DAY_MS, 10))["id"]
    new = load(office, drive(8), replace=old)["id"]
    assert km(store) == {2: 8}
    for attempt in (lambda: office.undo_import(old), lambda: load(office, drive(1), replace=old)):
        with pytest.raises(MileageError, match="already replaced by import 2"):
            attempt()
    office.undo_import(new)
    assert (km(store), [each["status"] for each in office.imports()]) == ({2: 10, 3: 5}, ["done", "undone"])


def test_a_dry_run_lists_the_days_and_stores_nothing_however_it_is_batched(mileage, monkeypatch):
    def three_days(km):
        return [point for day in range(3) for point in drive(km, NOON + day * DAY_MS, km * day, sound)]

    mileage(
        "import",
        write("old.csv", three_days(10) + drive(7, NOON + 3 * DAY_MS, 30, sound)),
        write("bus.csv", drive(2), "bus"),
    )
    with closing(sqlite3.connect("cli.db")) as database:
        before = list(database.iterdump())
        monkeypatch.setattr(spool, "BATCH_POINTS", 2)
        monkeypatch.setattr(withdrawal, "BATCH_POINTS", 2)
        result = mileage("import", write("new.csv", three_days(20)), "--replace", 1, "--dry-run")
        assert list(database.iterdump()) == before
    assert [line.split() for line in result.stdout.splitlines()[1:-1]] == [
        ["2026-06-02", "bus", "file", "2.000", "0.000"],
        *([f"2026-06-0{day}", "van", "file", "10.000", "20.000"] for day in (2, 3, 4)),
        ["2026-06-05", "van", "file", "7.000", "0.000"],
    ]


def test_rows_of_a_query_are_undone_and_replaced_and_then_read_again(mileage):
    with closing(sqlite3.connect("theirs.db", isolation_level=None)) as theirs:
        theirs.execute("CREATE TABLE p (vehicle, time, lat, lon, speed_kmh, odometer_km)")
        rows = records(drive(10) + drive(5, NOON + 9 * DAY_MS, 10))
        theirs.executemany("INSERT INTO p VALUES (?, ?, ?, ?, ?, ?)", [list(row.values()) for row in rows])
        command = ("import-sql", "sqlite:///theirs.db", "--query", "SELECT * FROM p")
        assert ("change 2 days" in mileage(*command, "--dry-run").stdout, total(mileage)) == (True, 0)
        mileage(*command), mileage(*command)
        mileage("undo", "--import", 1)
        assert total(mileage) == 5  # the second run had read only the last days
        mileage("undo", "--import", 2)
        assert (mileage(*command).returncode, total(mileage)) == (0, 15)
        theirs.execute("DELETE FROM p WHERE rowid <= 30")
        assert (mileage(*command, "--replace", 3).returncode, total(mileage)) == (0, 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("undo", "--import", 9), "there is no import 9"),
        (("undo", "--import", 10**30), "there is no import"),
        (("undo", "--import", 2), "already undone"),
        (("undo", "--correction", 2), "already undone"),
        (("undo", "--correction", 3), "itself an undo"),
        (("undo", "--correction", 9), "there is no correction 9"),
        (("undo",), "either --import"),
        (("import", "a.csv", "--replace", 2), "already undone"),
        (("import", "a.csv", "--replace", 0), "there is no import 0"),
        (("import", "junk.csv", "--replace", 1), "import 1 stands as it was"),
        (("import", "a.csv", "junk.csv", "--replace", 1), "import 1 stands as it was"),
    ],
)
def test_a_wrong_request_is_named_and_changes_nothing(mileage, arguments, cause):
    mileage("import", write("a.csv", drive(10)))
    mileage("import", write("b.csv", drive(10), "bus"))
    mileage("undo", "--import", 2)
    Path("junk.csv").write_text("a,b\n1,2\n")
    result = mileage(*arguments)
    assert (result.returncode, cause in result.stderr, total(mileage)) == (1, True, 10)


def test_what_a_release_stored_cannot_be_undone_but_can_be_excluded(opened, database_url):
    restore("87beff2", database_url)
    office = using(store := opened(database_url))
    with pytest.raises(MileageError, match=r"earlier release.*mileage exclude"):
        office.undo_import(1)
    before = Copy().follow(office.changes)
    assert before == as_copy(days(store))
    line = office.exclude("van", "2026-06-02", "2026-06-03", reason="on a trailer", bad_points=True)
    assert [day["distance_km"] for day in office.report("2026-06-01", "2026-06-02", vehicle="van")] == [7]
    office.undo_correction(line["id"])
    assert as_copy(days(store)) == before
    with store.engine.connect() as connection:
        assert "counted_in" in sa.inspect(connection).get_view_definition("vehicle_daily_mileage")


def test_a_correction_that_needs_a_deleted_track_is_refused_by_name_and_adjust_works(opened, database_url):
    office = using(store := opened(database_url, MILEAGE_TRACK_RETENTION="P1D"))
    number, undone = load(office, drive(10))["id"], load(office, drive(3), "bus")["id"]
    office.undo_import(undone)
    tend(store, days_later=2)
    for attempt in (
        lambda: office.undo_import(number),
        lambda: load(office, drive(5), replace=number),
        lambda: office.exclude("van", "2026-06-01", "2026-06-09", reason="x", bad_points=True),
    ):
        with pytest.raises(MileageError, match="van is sealed on 2026-06-02"):
            attempt()
    office.adjust("van", "2026-06-02", -2.5, reason="a test drive")
    assert km(store) == {2: 7.5}
    assert load(office, drive(3), "bus")["new"] == 19  # a day that was undone is not sealed


def test_every_import_that_holds_the_other_values_is_named(office):
    office.undo_import(load(office, drive(10, odometer=sound))["id"])
    load(office, drive(10, odometer=sound)), load(office, drive(10, odometer=sound))
    notes = load(office, drive(10, odometer=lambda km: 2000 + km))["notes"]
    assert [note.partition("disagrees with ")[2][:8] for note in notes] == ["import 2", "import 3"]


def test_a_replacement_with_many_bad_rows_is_refused(mileage):
    mileage("import", write("a.csv", drive(10)))
    Path("b.csv").write_text(Path("a.csv").read_text().replace("T04:0", "T44:0", 5))
    result = mileage("import", "b.csv", "--replace", 1)
    assert (result.returncode, "too many bad rows" in result.stderr, total(mileage)) == (1, True, 10)


@pytest.mark.parametrize("undone", [1, 2])
def test_undoing_one_of_two_uploads_names_the_other_and_the_command_that_undoes_both(mileage, undone):
    mileage("import", write("a.csv", drive(10)))
    mileage("import", "a.csv")
    told = mileage("undo", "--import", undone)
    assert ("still count" in told.stdout, total(mileage)) == (True, 10)
    assert f"Import {3 - undone} still holds 61 points" in told.stderr
    last = mileage(*shlex.split(told.stderr.split("`")[1])[1:])
    assert ("still" in last.stdout + last.stderr, total(mileage)) == (False, 0)


@pytest.mark.parametrize("live_first", [True, False])
def test_an_undo_counts_what_each_import_and_live_traffic_still_hold(office, store, live_first):
    track = drive(10)
    if live_first:
        put(store, track[:20], "van")
    load(office, track[50:] + drive(5, NOON + DAY_MS, 10), source="jt808")
    load(office, track, source="jt808")
    load(office, track[::2], source="jt808")
    load(office, track, "bus", source="jt808")
    office.undo_import(load(office, track, source="jt808")["id"])
    put(store, track[:20], "van")
    undone = office.undo_import(2)
    assert [(each["import"], each["points"]) for each in undone["held_by"]] == [(3, 31), (None, 20), (1, 11)]
    assert undone["notes"][1].startswith("Live traffic still holds 20 points")


@pytest.mark.parametrize("can_first", [True, False])
@pytest.mark.parametrize("later_s", [0, 3])
def test_a_can_log_and_a_gps_file_complement_each_other(office, store, can_first, later_s):
    """The odometer counts 2% more than GPS, which is sound. It has the first 20 of the 30 km."""
    can = [point(s + later_s, None, odometer=1000 + 1.02 * s / 60) for s in range(0, 1201, 10)]
    inputs = [can, drive(30)] if can_first else [drive(30), can]
    assert [note for points in inputs for note in load(office, points)["notes"]] == []
    (day,) = days(store)
    assert (day["odometer_km"], day["quality"]) == (20.4, "GOOD")
    assert day["distance_km"] == pytest.approx(20.4 + 10, abs=0.2)


def test_a_can_file_beside_a_gps_file_gets_no_warning(mileage):
    mileage("import", write("gps.csv", drive(10)))
    rows = records([point(s, None, odometer=1000 + 1.02 * s / 60) for s in range(0, 601, 10)])
    Path("can.csv").write_text(as_csv([{name: row[name] for name in ("time", "odometer_km")} for row in rows]))
    told = mileage("import", "can.csv", "--vehicle", "van")
    assert (told.returncode, "warning" in told.stderr, total(mileage)) == (0, False, 10.2)


def test_a_can_logs_wheel_speed_does_not_contradict_the_receivers(office):
    load(office, [point(s, s / 60, speed=60) for s in range(0, 600, 60)])
    can = [point(s, None, speed=61, odometer=1000 + s / 60) for s in range(0, 600, 60)]
    assert load(office, can)["notes"] == []
    (note,) = load(office, [point(s, s / 60, speed=37) for s in range(0, 600, 60)])["notes"]
    assert "at 10 instants, this import disagrees with import 1" in note


def test_only_the_instants_at_which_a_shared_measure_differs_disagree(office):
    load(office, [point(s, s / 60, odometer=1000 + s / 60) for s in range(0, 600, 60)])
    can = [point(s, None, speed=60, odometer=1000 + s / 60 + (0.1 if s >= 420 else 0)) for s in range(0, 600, 60)]
    (note,) = load(office, can)["notes"]
    assert "at 3 instants, this import disagrees with import 1" in note
