"""The register, and finding a vehicle by its plate, name or alias."""

import json
from pathlib import Path

import pytest

from mileage.accounts.scope import EVERYTHING
from mileage.core.errors import MileageError
from mileage.reports.fleet import fleet
from mileage.vehicles import plate_changes, plates
from tests.corrections.doing import DAY_MS, load
from tests.drives import NOON, VIN, as_csv, drive, put, records, reported, sound
from tests.timeline.cuts import EVER

IMEI = "860000000000001"
THREE_DAYS = [point for day in range(3) for point in drive(10, NOON + day * DAY_MS, 10 * day, sound)]


def totals(office, **options):
    return [(row["vehicle"], row["distance_km"]) for row in office.report(*EVER, by="period", **options)]


def test_any_key_counts_toward_its_vehicle_from_an_instant_and_an_undo_takes_it_all_back(office, store):
    load(office, THREE_DAYS[:122], IMEI)
    done = office.set_vehicle(VIN, name="Big Blue", plate="B-XY 1", aliases=[IMEI], start="2026-06-03T12:04")
    put(store, THREE_DAYS[122:], IMEI, "file")
    assert totals(office) == [(IMEI, 14), (VIN, 16)]
    assert [tuple(row.values()) for row in office.vehicles(vehicle="big blue")] == [
        (VIN, "Big Blue", "", "B-XY 1", "", "2026-06-03T12:04:00+08:00", "", ""),
        (VIN, "Big Blue", "", "", IMEI, "2026-06-03T12:04:00+08:00", "", ""),
    ]
    office.undo_correction(done["id"])
    assert (totals(office), [row["vehicle"] for row in office.vehicles()]) == ([(IMEI, 30)], [IMEI])


def test_an_alias_is_one_step(office):
    office.set_vehicle("van", aliases=["17"])
    for vehicle, alias, message in [("bus", "VAN", "van is a vehicle with the alias 17"), ("bus", "BUS", "of itself")]:
        with pytest.raises(MileageError, match=message):
            office.set_vehicle(vehicle, aliases=[alias])
    office.set_vehicle("17", aliases=["18"])
    assert [(row["vehicle"], row["alias"]) for row in office.vehicles()] == [("van", "17"), ("van", "18")]


@pytest.mark.parametrize(
    "typed", ["浙A12345", "浙a 123 45", "浙Ａ·１２３４５", "8600 0000 0000 001", IMEI, "0139", "bigblue"]
)
def test_every_command_takes_a_plate_an_alias_or_a_name(mileage, typed):
    Path("a.csv").write_text(as_csv(records(THREE_DAYS[:122], IMEI)))
    Path("b.csv").write_text(as_csv(records(THREE_DAYS[122:], "x")))
    day = "--from", "2026-06-02", "--to", "2026-06-02"
    commands = [
        ("import", "a.csv"),
        ("vehicle", VIN, "--plate", "浙A12345", "--name", "Big Blue", "--alias", IMEI, "--alias", "jt808:139"),
        ("import", "b.csv", "--vehicle", typed, "--column", "vehicle="),
        ("adjust", typed, "2026-06-02", "--km", "2", "--reason", "x"),
        ("exclude", typed, "--from", "2026-06-04T12:05", "--until", "2026-06-05", "--reason", "x"),
        ("reading", typed, "500", "--at", "2026-06-02"),
        ("service", typed, "900"),
        ("priority", "file", "--vehicle", typed),
        ("vehicle", typed, "--group", "north"),
        ("bind", "140", typed),
        ("recompute", *day, "--vehicle", typed),
    ]
    for command in commands:
        assert (result := mileage(*command)).returncode == 0, (command, result.stderr)
    assert [(row["vehicle"], row["distance_km"]) for row in reported(mileage, "--vehicle", typed)] == [
        (VIN, km) for km in (12, 10, 5)
    ]
    for command in [
        ("explain", typed, "2026-06-02"),
        ("distance", typed, "--from", "2026-06-02", "--until", "2026-06-03"),
        *((name, "--vehicle", typed) for name in ("log", "readings", "odometers", "vehicles")),
        ("trips", *day, "--vehicle", typed),
    ]:
        assert VIN in mileage(*command).stdout, command


def test_a_plate_that_has_moved_stands_for_whoever_had_it_then(office, store):
    for vehicle in ("old", "new"):
        put(store, THREE_DAYS, vehicle)
    office.set_vehicle("old", plate="B-XY 1")
    office.set_vehicle("new", plate="B-XY 1", start="2026-06-04")
    office.set_vehicle("old", plate="B-ZZ 2", start="2026-06-03T18:00")
    assert [office.explain("bxy1", f"2026-06-0{day}")["vehicle"] for day in (3, 4)] == ["old", "new"]
    assert [row["plate"] for row in office.report(*EVER, vehicle="old")] == ["B-XY 1", "B-ZZ 2", "B-ZZ 2"]
    assert [each.plate for each in fleet(store, EVERYTHING, NOON).vehicles] == ["B-XY 1", "B-ZZ 2"]
    with pytest.raises(MileageError, match="stands for 'old' and 'new'"):
        office.distance("bxy1", "2026-06-02", "2026-06-09")


def test_an_imports_plate_column_feeds_it_until_the_import_is_undone(office, tmp_path):
    def imported(plates, **options):
        rows = [row | {"Plate No.": plates[index // 61]} for index, row in enumerate(records(THREE_DAYS, VIN))]
        (tmp_path / "a.csv").write_text(as_csv(rows))
        return office.import_files(tmp_path / "a.csv", **options)["id"]

    def plates():
        return [(row["plate"], row["from"][:10]) for row in office.vehicles() if row["plate"]]

    first = imported(["AB 1", "", "CD 2"])
    imported(["ab1", "AB 1", "CD 2"])
    assert plates() == [("AB 1", "2026-06-02"), ("CD 2", "2026-06-04")]
    second = imported(["EF 3"] * 3, replace=first)
    assert plates() == [("EF 3", "2026-06-02")]
    office.undo_import(second)
    assert plates() == [("AB 1", "2026-06-02"), ("CD 2", "2026-06-04")]
    office.undo_import(first)
    assert plates() == []


def test_it_loads_from_a_spreadsheet_and_from_its_own_listing(mileage):
    Path("v.csv").write_text(
        f"Our fleet\n\nVIN;Name;Group;Plate No.;IMEI;SIM;Valid from\n{VIN.lower()};Blue;North;B-XY 1;{IMEI};0139;\n"
        f";;;;;;\n{VIN};;;B-XY 2;;;13.06.2026 14:00\nvan;;north;;;;\n"
    )
    assert mileage("vehicle", "--file", "v.csv").returncode == 0
    listed = json.loads(mileage("vehicles", "--format", "json").stdout)
    assert [tuple(row.values()) for row in listed] == [
        (VIN, "Blue", "North", "B-XY 1", "", "", "", ""),
        (VIN, "Blue", "North", "", IMEI, "", "", ""),
        (VIN, "Blue", "North", "", "jt808:139", "", "", ""),
        (VIN, "Blue", "North", "B-XY 2", "", "2026-06-13T14:00:00+08:00", "", ""),
        ("van", "", "north", "", "", "", "", ""),
    ]
    mileage("vehicles", "-o", "v.xlsx")
    assert mileage("undo", "--correction", "1").returncode == 0
    assert json.loads(mileage("vehicles", "--format", "json").stdout) == []
    assert mileage("vehicle", "--file", "v.xlsx").returncode == 0
    assert json.loads(mileage("vehicles", "--format", "json").stdout) == listed


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,7,", "gives 7 the vehicle A"),
        ("b,8.6E+14,", "was rounded"),
        (",9,", "is missing"),
        ("b,9,soon", "not a date"),
    ],
)
def test_one_bad_row_stores_none(mileage, row, message):
    Path("v.csv").write_text(f"vehicle,alias,from\na,7,\n{row}\n")
    result = mileage("vehicle", "--file", "v.csv")
    assert "line 3" in result.stderr
    assert message in result.stderr
    assert json.loads(mileage("vehicles", "--format", "json").stdout) == []


@pytest.mark.parametrize(
    "imei", ["860000000000001.0", "860,000,000,000,001", "860\xa0000\xa0000\xa0000\xa0001", "８60000000000001"]
)
def test_an_imei_that_a_spreadsheet_formatted_is_its_digits_and_a_total_is_no_vehicle(office, tmp_path, imei):
    (tmp_path / "v.csv").write_text(f"vin;name;imei\nvan;Big\xa0Blue;{imei}\nTotal;;1\n", "utf-8")
    office.load_vehicles(tmp_path / "v.csv")
    assert [(row["vehicle"], row["name"], row["alias"]) for row in office.vehicles()] == [("van", "Big Blue", IMEI)]


def test_what_will_not_do_what_it_seems_to_draws_a_notice(mileage):
    Path("a.csv").write_text(as_csv(records(drive(10), "860001")))
    mileage("import", "a.csv")
    mileage("import", "a.csv", "--source", "app")
    assert "mileage vehicle VIN --alias KEY" in mileage("bind", "860001", VIN).stderr
    mileage("vehicle", VIN, "--group", "north")
    report = mileage("report", "--from", "2026-06-01", "--to", "2026-06-30", "--group", "North")
    assert report.stderr.startswith("No vehicle of the group 'North' has days")
    assert mileage("priority", "file", "app").stdout.endswith("of the log.\n")


def test_a_plate_that_was_corrected_at_one_instant_can_come_back_later(store):
    plate_changes.enter(store, 1, {"van": [(NOON, "Z 1")]})
    plate_changes.enter(store, 2, {"van": [(NOON, "A 1"), (NOON + DAY_MS, "Z 1")]})
    with store.engine.connect() as connection:
        known = plates.read(connection)
    assert [known.at("van", NOON), known.at("van", NOON + DAY_MS)] == ["A 1", "Z 1"]
