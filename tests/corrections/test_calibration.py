"""Odometer factors. Most drives here have readings alone, so that a figure is just the rise times the factor."""

import json
import re
import time
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa

from mileage.accounts import tokens
from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.core.settings import load_settings
from mileage.core.wording import Language, Reader
from mileage.days import upkeep
from tests.corrections.doing import DAY_MS, km, load, tend
from tests.drives import NOON, as_csv, at, bind, days, drive, km_by_day, point, put, records, reported, sound, unbind
from tests.web.test_writes import client

PHONE = "jt808:139"
CHINESE_PAGE = Reader(Language.CHINESE, is_on_web=True)


def readings(day, from_km):
    """100 km from noon of that day in June, at one a minute."""
    start_ms = NOON + (day - 2) * DAY_MS
    return [point(60 * minute, None, odometer=from_km + minute, start=start_ms) for minute in range(101)]


THREE_DAYS = readings(2, 1000.1) + readings(3, 1100.1) + readings(4, 1200.1)
DRIVEN = [each for day in range(3) for each in drive(100, NOON + day * DAY_MS, 100 * day, sound, every_s=60)]
"""The same days with positions. An odometer within 4% of those is billed."""


def calibrate(office, factor, start=None, vehicle="van"):
    return office.set_vehicle(vehicle, odometer_factor=factor, start=start)


def test_a_factor_is_logged_with_the_days_km_explained_and_undone(office, store):
    load(office, THREE_DAYS)
    load(office, readings(2, 1000.1), "bus")
    before = days(store)
    line = office.set_vehicle("VAN", odometer_factor=1.05, reason="small tyres")
    assert [(each["vehicle"], each["before_km"], each["after_km"]) for each in line["changes"]] == [
        ("van", 100, 105)
    ] * 3
    logged = office.log()[-1]
    assert (logged["action"], logged["what"]) == ("calibrate", "odometer factor 1.05")
    assert (logged["before_km"], logged["after_km"]) == (300, 315)
    assert office.distance("van", "2026-06-03T12:20", "2026-06-03T13:00")["distance_km"] == 42

    load(office, readings(5, 1300.1))
    told = office.explain("van", "2026-06-05")
    assert [each["reason"] for each in told["corrections"]] == ["small tyres"]
    assert sum(each["km"] for each in told["stretches"]) == told["distance_km"] == 105
    assert office.odometers(vehicle="van")[0]["odometer_km"] == 1400.1

    office.undo_correction(line["id"])
    assert [row for row in days(store) if row["date"] < "2026-06-05"] == before
    assert office.log()[-1]["what"] == "calibrate 3: odometer factor 1.05"


@pytest.mark.parametrize("order", [1, -1])
def test_a_factor_holds_until_the_next_in_time_and_1_ends_it(office, store, order):
    load(office, DRIVEN)
    plain_rules = days(store)[0]["rules"]
    for factor, start in [(1.02, "2026-06-02T13:00"), (0.97, "2026-06-03T12:30"), (1, "2026-06-03T20:00")][::order]:
        line = calibrate(office, factor, start)
    assert km(store) == {2: 100.8, 3: 98.5, 4: 100}, "60 + 40 * 1.02, and 30 * 1.02 + 70 * 0.97"
    assert days(store)[-1]["rules"] == plain_rules
    ends = "It holds until 2026-06-03T12:30:00+08:00, when the factor 0.97 begins."
    assert line["notes"] == ([] if order == 1 else [ends])


def test_of_two_from_one_instant_the_last_holds_until_it_is_undone(office, store):
    load(office, readings(2, 1000.1))
    calibrate(office, 1.1)
    line = calibrate(office, 1.2)
    assert (km(store), [row["odometer_factor"] for row in office.vehicles()]) == ({2: 120}, ["1.2"])
    office.undo_correction(line["id"])
    assert km(store) == {2: 110}


@pytest.mark.parametrize("way", ["imported", "live", "backwards", "late"])
def test_points_that_come_later_get_it(office, store, way):
    assert calibrate(office, 1.02, "2026-06-03T12:30")["notes"] == ["van has no points yet."]
    batches = [DRIVEN[start : start + 20] for start in range(0, len(DRIVEN), 20)]
    if way == "imported":
        load(office, DRIVEN, dry_run=True)  # the rules that this stores are rolled back
        load(office, DRIVEN)
    for batch in {"live": batches, "backwards": batches[::-1], "late": batches[::2] + batches[1::2]}.get(way, []):
        put(store, batch, "van")
    assert km(store) == {2: 100, 3: 101.4, 4: 102}, "30 + 70 * 1.02"
    assert office.explain("van", "2026-06-04")["distance_km"] == 102


def test_another_process_gives_it_to_the_points_of_a_day_that_it_has_cached(office, store, opened, database_url):
    worker = opened(database_url)
    track = readings(2, 1000.1)
    put(worker, track[:30], "van")
    put(worker, track[30:40], "van")
    calibrate(office, 1.1)
    put(worker, track[40:70], "van")
    put(worker, track[70:], "van")
    assert km(store) == {2: 110}


def test_a_silence_between_days_takes_the_factor_at_its_end(office, store):
    load(office, readings(2, 1000.1) + readings(4, 1150.1))
    calibrate(office, 1.1, "2026-06-03")
    minutes = {2: 620, 3: 1440, 4: 720}  # of the silence, whose 50 km become 55
    driven_km = {2: 100, 3: 0, 4: 110}
    assert km(store) == pytest.approx({day: driven_km[day] + 55 * minutes[day] / 2780 for day in minutes}, abs=0.01)


@pytest.mark.parametrize(("factor", "per_km"), [(1.609344, 1 / 1.609344), (0.1, 10), (0.001, 1000), (1.1, 1 / 1.1)])
def test_a_calibrated_odometer_that_agrees_with_gps_is_billed_and_good(office, store, factor, per_km):
    load(office, drive(60, odometer=lambda place: (1000 + place) * per_km))
    calibrate(office, factor)
    (day,) = days(store)
    assert (day["odometer_km"], day["quality"]) == (pytest.approx(60, abs=0.01), "GOOD")
    assert not day["reasons"]


def test_km_that_gps_measured_are_not_multiplied(office, store):
    load(office, drive(10))
    assert (calibrate(office, 1.1)["changes"], km(store)) == ([], {2: 10})


def test_days_under_one_factor_share_their_rules_whatever_came_before_or_comes_after(office, store):
    load(office, THREE_DAYS)
    load(office, THREE_DAYS, "bus")
    calibrate(office, 1.1, vehicle="bus")
    for factor, start in [(0.9, None), (1.1, "2026-05-01"), (1.2, "2026-06-05")]:
        calibrate(office, factor, start)
    (rules_id,) = {row["rules"] for row in days(store)}
    assert re.fullmatch(r"v\d-[0-9a-f]{12}", rules_id)


def test_live_points_of_a_vehicle_with_no_factor_cost_no_further_query(office, store):
    def statements_for(vehicle):
        statements = []

        def note(_connection, _cursor, statement, *_):
            statements.append(str(statement))  # MySQL is given some as bytes

        sa.event.listen(store.engine, "before_cursor_execute", note)
        put(store, readings(2, 1000.1), vehicle)
        sa.event.remove(store.engine, "before_cursor_execute", note)
        return [each for each in statements if "mileage_rules" in each or "mileage_correction" in each]

    calibrate(office, 1.1)
    assert statements_for("bus") == []
    assert statements_for("van") != []


@pytest.mark.parametrize("steps", ["points bind factor", "factor points bind", "bind factor points"])
@pytest.mark.parametrize("typed", ["van", PHONE])
def test_it_covers_an_alias_in_any_order_and_under_either_name(office, store, steps, typed):
    actions = {
        "points": lambda: put(store, THREE_DAYS, PHONE),
        "bind": lambda: bind(store, "139", date(2000, 1, 1), "van"),
        "factor": lambda: calibrate(office, 1.1, vehicle=typed),
    }
    for step in steps.split():
        actions[step]()
    assert km_by_day(store) == {("van", f"2026-06-0{day}"): 110 for day in (2, 3, 4)}


@pytest.mark.parametrize("is_calibrated_first", [True, False])
def test_a_tracker_that_changes_vehicles_leaves_the_factor_behind(office, store, is_calibrated_first):
    def calibrate_both():
        calibrate(office, 1.02, vehicle="one")
        calibrate(office, 0.98, vehicle="two")

    if is_calibrated_first:
        calibrate_both()
    put(store, DRIVEN, PHONE)
    bind(store, "139", date(2000, 1, 1), "one")
    bind(store, "139", at("2026-06-03T12:30:30"), "two")
    if not is_calibrated_first:
        calibrate_both()
    # The km across the handover ends in the second vehicle, and each gets half of its 0.98.
    assert km_by_day(store) == {
        ("one", "2026-06-02"): 102,
        ("one", "2026-06-03"): 31.09,
        ("two", "2026-06-03"): 68.11,
        ("two", "2026-06-04"): 98,
    }
    unbind(store, "139")
    assert km(store) == {2: 100, 3: 100, 4: 100}


def test_a_recompute_keeps_it_and_undoing_one_neither_brings_it_back_nor_takes_it_away(mileage):
    def recompute():
        mileage("recompute", "--from", "2026-06-01", "--to", "2026-06-30", MILEAGE_ESTIMATE_DETOUR_FACTOR="1.5")

    def figure():
        (day,) = reported(mileage)
        return day["distance_km"]

    Path("a.csv").write_text(as_csv(records(readings(2, 1000.1), "van")))
    mileage("import", "a.csv")
    assert "110.000" in mileage("vehicle", "van", "--odometer-factor", 1.1).stdout
    recompute()
    assert figure() == 110
    mileage("vehicle", "van", "--odometer-factor", 1.2, "--from", "2026-06-01")
    assert (mileage("undo", "--correction", 3).returncode, figure()) == (0, 120)
    assert "already undone" in mileage("undo", "--correction", 3).stderr


def test_a_closed_month_that_it_moves_gets_an_adjustment_with_its_cause(office):
    load(office, readings(2, 1000.1))
    office.billing.assign("van", "Acme", "2026-06-01")
    office.billing.close("2026-06", force=True)
    calibrate(office, 1.05)
    lines = office.billing.statement("2026-07", "Acme")["lines"]
    (adjustment,) = [line for line in lines if line["kind"] == "adjustment"]
    assert adjustment["km"] == 5
    assert "a calibrated odometer" in json.dumps(adjustment)


def test_it_cannot_reach_a_sealed_day_and_a_refusal_changes_nothing(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P1D")
    office = using(store)
    load(office, THREE_DAYS[:202])
    line = calibrate(office, 1.1)
    tend(store)
    upkeep.seal(store, int(time.time()) + 400 * 86_400)
    load(office, THREE_DAYS[202:])
    before = days(store), office.log(), office.vehicles()
    for attempt in (lambda: calibrate(office, 1.2), lambda: office.undo_correction(line["id"])):
        with pytest.raises(MileageError, match="van is sealed on 2026-06-03"):
            attempt()
    assert (days(store), office.log(), office.vehicles()) == before
    calibrate(office, 1.2, "2026-06-04")
    assert km(store) == {2: 110, 3: 110, 4: 120}


@pytest.mark.parametrize("factor", [0, -1.05, 0.0001, 105, float("nan"), float("inf"), True, "1.05"])
def test_what_is_no_factor_is_refused(office, factor):
    with pytest.raises(MileageError, match=r"the odometer factor must be a number from 0\.0005 to 20"):
        office.set_vehicle("van", name="Blue", odometer_factor=factor)
    assert office.log() == []


@pytest.mark.parametrize("start", ["1990-01-01", "2200-01-01"])
def test_an_instant_that_no_point_can_have_is_refused(office, start):
    with pytest.raises(MileageError):
        calibrate(office, 1.1, start)
    assert office.log() == []


def test_with_a_name_it_is_part_of_the_registers_line(office, store):
    load(office, readings(2, 1000.1))
    line = office.set_vehicle("van", name="Blue", odometer_factor=1.1)
    assert (km(store), line["changes"][0]["after_km"]) == ({2: 110}, 110)
    office.undo_correction(line["id"])
    assert (km(store), [(row["name"], row["odometer_factor"]) for row in office.vehicles()]) == ({2: 100}, [("", "")])


@pytest.mark.parametrize("name", ["v.csv", "v.xlsx"])
def test_the_register_lists_it_in_a_form_that_loads_again(mileage, name):
    def listed(**variables):
        rows = json.loads(mileage("vehicles", "--format", "json", **variables).stdout)
        return [(row["vehicle"], row["from"], row["odometer_factor"]) for row in rows]

    mileage("vehicle", "van", "--odometer-factor", 1.609344)
    mileage("vehicle", "van", "--odometer-factor", 1, "--from", "2026-07-01")
    expected = [("van", "", "1.609344"), ("van", "2026-07-01", "1")]
    assert listed() == expected

    mileage("vehicles", "--output", name)
    other = {"MILEAGE_DATABASE_URL": "sqlite:///other.db"}
    mileage("vehicle", "--file", name, **other)
    mileage("vehicle", "--file", name, **other)
    assert listed(**other) == expected
    lines = json.loads(mileage("log", "--format", "json", **other).stdout)
    assert [line["action"] for line in lines].count("calibrate") == 2
    mileage("undo", "--correction", 1, **other)
    assert listed(**other) == []


@pytest.mark.parametrize(
    ("rows", "fault"),
    [("van;much", "must be a number"), ("van;1,05\nvan;1.1", "an earlier row gives VAN the odometer factor 1.05")],
)
def test_a_file_with_a_bad_factor_is_refused(office, tmp_path, rows, fault):
    (tmp_path / "v.csv").write_text(f"vehicle;odometer_factor\n{rows}\n")
    with pytest.raises(MileageError, match=fault):
        office.load_vehicles(tmp_path / "v.csv")


def test_it_is_no_setting(monkeypatch):
    monkeypatch.setenv("MILEAGE_ESTIMATE_ODOMETER_FACTORS", "[[0, 2]]")
    with pytest.raises(MileageError, match="MILEAGE_ESTIMATE_ODOMETER_FACTORS: there is no such setting"):
        load_settings()


def test_a_clerk_sets_and_undoes_it_over_http(office, store, database_url, serve):
    load(office, readings(2, 1000.1))
    port = serve(database_url).web
    body = {"vehicle": "van", "odometer_factor": 2, "from": "2026-06-02T08:00"}
    with client(port, tokens.create(store, "reader", tokens.Role.READ)) as reader:
        assert reader.post("vehicles", json=body).status_code == 403
    with client(port, tokens.create(store, "clerk", tokens.Role.CLERK)) as clerk:
        assert clerk.post("vehicles", json=body | {"odometer_factor": 0}).is_client_error
        line = clerk.post("vehicles", json=body).json()
        assert (km(store), clerk.get("vehicles").json()["items"][0]["odometer_factor"]) == ({2: 200}, "2")
        assert clerk.post("undo", json={"correction": line["id"]}).status_code == 200
    assert km(store) == {2: 100}


def test_its_lines_notes_and_refusals_have_chinese(store):
    office = using(store)
    calibrate(office, 1.1, "2026-06-03")
    line = calibrate(office, 1.2, "2026-06-02")
    office.undo_correction(line["id"])
    with pytest.raises(MileageError) as refusal:
        calibrate(office, 0)
    for message in [*line["notes"], *(each["what"] for each in office.log()), refusal.value.message]:
        assert set(re.findall("[a-z]{2,}", CHINESE_PAGE.worded(message))) <= {"van"}
