"""Which terminals are held, and what their points do before and after they are admitted."""

import json
from datetime import date, timedelta

import pytest

from mileage import upkeep
from mileage.database import using
from mileage.errors import MileageError, NotFound
from mileage.ingest import new_terminals
from mileage.ingest.record import record
from mileage.point import Arrival, Terminal
from mileage.store.database import transaction
from tests import reference
from tests.corrections.doing import load, tend
from tests.drives import NOON, VIN, at, bind, days, drive, km_by_day, point, put, records, sound

PHONE = "13900000001"
OWN = Terminal("gb32960", VIN, "iccid:89860000000000000001")
STRANGER = Terminal("gb32960", VIN, "iccid:89860000000000000002")
BOX = Terminal("jt808", f"jt808:{PHONE}", "device:A000001")
DAY = (VIN, "2026-06-02")


def meet(store, terminal):
    with transaction(store.engine) as connection:
        return new_terminals.meet(connection, terminal, NOON)


def send(store, terminal, points, vehicle=VIN):
    return record(store, [Arrival(terminal.protocol, vehicle, "", list(points), terminal)])


def rent(office):
    office.billing.set_plan("Plain", per_km=1, currency="CNY")
    office.billing.assign(VIN, "North", "2026-06-01", plan="Plain")


def test_the_first_terminal_of_a_vehicle_that_nobody_knows_counts_and_the_second_is_held(store):
    assert [meet(store, each).is_held for each in (OWN, STRANGER, OWN)] == [False, True, False]


def test_a_terminal_is_held_if_its_vehicle_has_or_had_a_customer(store, office):
    office.billing.assign(VIN, "North", "2020-01-01", "2020-02-01")
    bind(store, PHONE, date(2000, 1, 1), VIN)
    assert meet(store, BOX).is_held


def test_a_terminal_is_held_if_its_vehicle_has_one_of_another_protocol(store):
    bind(store, PHONE, date(2000, 1, 1), VIN)
    assert [meet(store, each).is_held for each in (BOX, OWN)] == [False, True]


def test_a_terminal_is_held_if_its_vehicle_reports_through_another_platform(store):
    put(store, drive(1), source="jt808")
    put(store, drive(1), "only-imported", source="file")
    assert meet(store, OWN).is_held
    assert not meet(store, Terminal("mqtt", "only-imported", "mqtt")).is_held


def test_the_register_admits_only_the_terminals_that_it_names(store, office, tmp_path):
    rent(office)
    office.set_vehicle(VIN, terminals=["89860000000000000001", "platform:bob"])
    (tmp_path / "vehicles.csv").write_text(f"VIN;Phone;Device ID\n{VIN};{PHONE};a000001\n")
    office.load_vehicles(tmp_path / "vehicles.csv")
    held = {
        STRANGER: True,
        OWN: False,
        BOX: False,
        Terminal("jt808", BOX.sender, "device:B000002"): True,
        Terminal("gb32960", VIN, "platform:bob"): False,
        Terminal("gb32960", VIN, "iccid:platform:bob"): True,
    }
    assert {each: meet(store, each).is_held for each in held} == held
    listed = [row["terminal"] for row in office.vehicles()]
    assert listed == ["89860000000000000001", "platform:bob", "device:a000001"]


def test_parked_reports_of_a_stranger_earn_no_credit(store, office):
    rent(office)
    put(store, drive(200, odometer=sound, every_s=60), source="gb32960")
    office.billing.close("2026-06", force=True)
    send(store, STRANGER, [point(s + 1, 0, 0, 1000) for s in range(0, 12_660, 60)])
    assert km_by_day(store) == {DAY: 200}
    assert [line for line in office.billing.statement("2026-07", "North")["lines"] if line["km"]] == []

    (finding,) = [each for each in office.billing.review("2026-07") if each["kind"] == "new_terminal"]
    assert (finding["vehicle"], finding["km"], "211 points" in finding["detail"]) == (VIN, 0, True)
    office.billing.accept(VIN, "2026-07", kind="new_terminal", reason="not ours")
    assert [each for each in office.billing.review("2026-08") if each["kind"] == "new_terminal"] == []


def test_held_points_count_once_admitted_and_go_again_when_that_is_undone(store, office):
    rent(office)
    track = drive(30, at("2026-06-02T23:50"), odometer=sound)
    send(store, OWN, track[:100])
    send(store, OWN, track[50:])
    assert (days(store), office.changes()["items"]) == ([], [])
    (listed,) = office.terminals(held=True)
    assert (listed["vehicle"], listed["identity"], listed["held_points"]) == (VIN, OWN.identity, 181)
    (finding,) = [each for each in office.billing.review("2026-06") if each["kind"] == "new_terminal"]
    assert (finding["km"], finding["customer"]) == (pytest.approx(30, abs=0.2), "North")
    with pytest.raises(MileageError, match="open"):
        office.billing.close("2026-06")

    while upkeep.tend(store, 2_000_000_000, upkeep.Tended(), timedelta(0)):
        pass
    admitted = office.admit([listed["id"]], reason="ours")
    assert km_by_day(store) == {DAY: 10, (VIN, "2026-06-03"): 20}
    assert [each for each in office.billing.review("2026-06") if each["kind"] == "new_terminal"] == []
    assert office.admit([listed["id"]])["id"] is None

    office.undo_correction(admitted["id"])
    assert (days(store), [row["status"] for row in office.terminals()]) == ([], ["held"])
    office.admit([listed["id"]])
    assert sum(km_by_day(store).values()) == 30


def test_points_that_were_on_their_way_count_if_their_terminal_is_admitted_by_then(store, office):
    rent(office)
    track = drive(10, odometer=sound)
    send(store, OWN, track[:20])
    office.admit([office.terminals()[0]["id"]])
    send(store, OWN, track[20:40])
    put(store, track[40:], source="gb32960")
    assert (km_by_day(store), days(store)[0]["points"]) == ({DAY: 10}, 61)


def test_a_held_point_does_not_hide_the_same_point_from_an_admitted_terminal_or_an_import(store, office):
    rent(office)
    send(store, Terminal("file", VIN, "iccid:1"), drive(5, odometer=sound))
    send(store, STRANGER, drive(5, odometer=sound))
    put(store, drive(5, odometer=sound), source="gb32960")
    load(office, drive(5, odometer=sound), VIN)
    assert [(row["source"], row["distance_km"]) for row in days(store)] == [("file", 5), ("gb32960", 5)]


def test_held_points_of_an_alias_count_toward_its_vehicle_once_admitted(store, office):
    rent(office)
    office.set_vehicle(VIN, aliases=["box-1"])
    send(store, Terminal("mqtt", "box-1", "mqtt"), drive(5, odometer=sound), "box-1")
    assert days(store) == []
    office.admit([office.terminals(vehicle=VIN)[0]["id"]])
    assert km_by_day(store) == {DAY: 5}


def test_the_jt808_table_takes_held_points_in_the_order_of_arrival_and_admitting_leaves_it(store, office):
    rent(office)
    bind(store, PHONE, date(2000, 1, 1), VIN)
    track = drive(10, odometer=sound)
    runs = [(track[:10], None), (track[10:20], BOX), (track[30:40], None), (track[15:30], BOX), (track[40:], BOX)]
    arrivals = [Arrival("jt808", VIN, PHONE, points, terminal) for points, terminal in runs]
    expected = reference.expected_table(records([each for points, _ in runs for each in points], VIN))
    record(store, arrivals[:4])
    record(store, arrivals)
    assert reference.actual_table(store.engine) == expected
    office.admit([office.terminals()[0]["id"]])
    record(store, arrivals)
    assert (reference.actual_table(store.engine), km_by_day(store)) == (expected, {DAY: 10})


def test_a_held_terminal_has_a_daily_limit_of_its_own(opened, database_url):
    store = opened(database_url, MILEAGE_MAX_POINTS_PER_DAY="100")
    meet(store, OWN)
    send(store, STRANGER, [point(s, 0) for s in range(1, 81)])
    (refusal,) = send(store, STRANGER, [point(s, 0) for s in range(81, 161)]).refusals
    assert (refusal.reason, len(refusal.arrival.points), refusal.arrival.held) == ("flood", 60, STRANGER)
    assert put(store, drive(10, odometer=sound), source="gb32960").refusals == []
    assert km_by_day(store) == {DAY: 10}


def test_a_terminal_that_a_restored_database_does_not_know_stays_held(store):
    own = Arrival("gb32960", VIN, "", drive(20, odometer=sound))
    record(store, [own, Arrival("gb32960", VIN, "", drive(50, NOON + 1_210_000, 20, sound), STRANGER)])
    assert km_by_day(store) == {DAY: 20}


def test_accepting_one_held_terminal_does_not_hide_the_next(store, office):
    rent(office)
    send(store, STRANGER, [point(0, 0)])
    office.billing.accept(VIN, "2026-06", reason="not ours")
    send(store, OWN, [point(1, 0)])
    assert [OWN.identity in each["detail"] for each in office.billing.review("2026-06")] == [True]


def test_a_terminal_that_was_admitted_by_itself_can_be_held(store, office):
    office.hold(meet(store, OWN).id, reason="stolen")
    send(store, OWN, drive(5))
    assert (days(store), office.log()[-1]["action"]) == ([], "hold")


def test_once_tracks_are_deleted_an_admission_stands_and_held_points_leave_the_review(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    send(store, OWN, drive(30, odometer=sound))
    send(store, STRANGER, [point(1, 0)])
    line = office.admit([1])["id"]
    tend(store, days_later=400)
    with pytest.raises(MileageError, match="sealed"):
        office.undo_correction(line)
    assert [each["kind"] for each in office.billing.review("2026-06")] == ["unassigned"]


def test_a_mistyped_id_admits_none(store, office):
    meet(store, OWN)
    with pytest.raises(NotFound, match="no terminal 99"):
        office.admit([meet(store, STRANGER).id, 99])
    assert [row["status"] for row in office.terminals()] == ["held", "admitted"]


def test_the_commands_list_and_admit_many_at_once(mileage, opened, tmp_path):
    store = opened(f"sqlite:///{tmp_path}/cli.db")
    for number in range(4):
        meet(store, Terminal("gb32960", VIN, f"iccid:{number}"))

    def held():
        return [row["id"] for row in json.loads(mileage("terminals", "--held", "--format", "json").stdout)]

    assert held() == [2, 3, 4]
    assert "Admitted 2 terminals" in mileage("admit", 1, 2, 3).stdout
    assert (held(), mileage("admit").returncode) == ([4], 1)
    assert "Admitted 1 terminal," in mileage("admit", "--all").stdout
    assert (held(), mileage("admit", "--all").stdout) == ([], "No terminal is held.\n")
