"""A release billed June with each silence on its day of return. `silences/work.txt` has the work.

`across` and `zoned` drive 20 km on 10, 14, 20 and 28 June and on 2 July. They are silent for 400 km from noon on
10 June to noon on the 14th, and again from noon on 28 June to noon on 2 July. `read` measures 40 km, and a reading on
5 July settles 900 more. `twice` has a coarse source that comes first by name. `gone` is last heard at noon on 28 June.
"""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from mileage.api.database import using
from mileage.changes import rebooking
from tests.corrections.doing import Copy, tend
from tests.drives import at, drive, point, put
from tests.released.test_stored_formats import HERE

JUNE_KM = {"Acme": 220, "Bolt": 510, "Zed": 730, "Sam": 20, "Sue": 260, "Rita": 40, "Tom": 129.6, "Gus": 20}
JULY_KM = dict.fromkeys(JUNE_KM, 0) | {"Bolt": 170, "Zed": 170, "Sue": 4, "Rita": 900}


@pytest.fixture
def released_url(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((HERE / "d554ad7/silences.sql").read_text())
    return f"sqlite:///{tmp_path}/old.db"


@pytest.fixture
def office(released_url, opened):
    return using(opened(released_url))


def total_km(office, month):
    return {customer: office.billing.statement(month, customer)["total_km"] for customer in JUNE_KM}


def adjustments(office, month):
    lines = [(name, line) for name in JUNE_KM for line in office.billing.statement(month, name)["lines"]]
    return {name: (line["km"], line["amount"]) for name, line in lines if line["kind"] == "adjustment"}


def early_june_km(office):
    return [row["distance_km"] for row in office.report("2026-06-10", "2026-06-14", vehicle="across")]


def test_the_rows_and_the_change_feed_then_have_what_was_billed(office):
    assert early_june_km(office) == [20 + 50, 100, 100, 100, 50 + 20]
    june = office.report("2026-06-01", "2026-06-30", by="period", merged=True)
    by_vehicle = {"across": 730, "gone": 20, "read": 40, "sealed": 280, "twice": 129.6, "zoned": 730}
    assert {row["vehicle"]: row["distance_km"] for row in june} == by_vehicle
    assert Copy().follow(office.changes)["2026-06-12", "across", "odometer"] == 100


def test_the_upgrade_alone_adjusts_nothing_and_loses_no_km(office):
    tend(office._store)
    assert (total_km(office, "2026-06"), total_km(office, "2026-07")) == (JUNE_KM, JULY_KM)
    assert adjustments(office, "2026-07") == {}
    office.billing.close("2026-07", force=True)
    assert adjustments(office, "2026-08") == {}


def test_later_points_that_move_no_km_adjust_nothing(office):
    last_km = {"across": 900, "zoned": 900, "sealed": 284, "read": 40, "twice": 120, "gone": 20}
    for vehicle, km in last_km.items():
        put(office._store, [point(0, km, 0, 1000 + km, start=at("2026-07-09T12:00"))], vehicle, "odometer")
    assert adjustments(office, "2026-07") == {}
    assert total_km(office, "2026-07") == JULY_KM


def test_a_vehicle_that_returns_is_billed_junes_share_of_its_silence(office):
    put(office._store, [point(0, 420, 0, 1420, start=at("2026-07-02T12:00"))], "gone", "odometer")
    assert adjustments(office, "2026-07") == {"Gus": (250, "250.00")}
    assert total_km(office, "2026-07")["Gus"] == 400


def test_late_changes_adjust_only_by_their_own_km(office):
    put(office._store, drive(7, at("2026-06-28T12:01"), 20, lambda km: 1000 + km, 60), "gone", "odometer")
    office.adjust("zoned", "2026-06-20", 3, reason="yard")
    assert adjustments(office, "2026-07") == {"Gus": (7, "7.00"), "Zed": (3, "3.00")}


def test_another_price_is_charged_for_the_km_that_were_billed(office):
    office.billing.set_plan("Flat", per_km="2", currency="CNY", start="2026-06-01")
    on_that_plan = ("Acme", "Bolt", "Rita", "Tom", "Gus")
    assert adjustments(office, "2026-07") == {name: (0, f"{JUNE_KM[name]:.2f}") for name in on_that_plan}


def test_a_reissue_alone_bills_what_the_release_did(office):
    for customer in JUNE_KM:
        released = office.billing.statement("2026-06", customer)
        office.billing.reissue("2026-06", customer, reason="another address", force=True)
        corrected = office.billing.statement("2026-06", customer)
        assert (corrected["total_km"], corrected["total_amount"]) == (released["total_km"], released["total_amount"])
    assert adjustments(office, "2026-07") == {}


def test_a_waiver_of_all_june_gives_back_all_that_was_billed(office):
    for vehicle in ("across", "zoned", "read", "twice", "gone", "sealed"):
        office.billing.waive(vehicle, "2026-06-01", "2026-07-01", reason="a trial")
    amounts = {name: office.billing.statement("2026-06", name)["total_amount"] for name in JUNE_KM}
    assert adjustments(office, "2026-07") == {name: (0, f"-{amount}") for name, amount in amounts.items()}
    waived = [line for name in JUNE_KM for line in office.billing.statement("2026-07", name)["lines"] if line["cause"]]
    assert [line["waived_km"] for line in waived] == list(JUNE_KM.values())


def test_a_reading_that_is_entered_again_shares_its_km_by_time(office):
    """Nothing was heard before 08:00 on 10 June or after 08:20 on the 20th. June has 15,400 of those 21,880 minutes."""
    (settling,) = [line["id"] for line in office.log() if line["action"] == "settle"]
    office.undo_correction(settling)
    office.add_reading("read", 5940, "2026-07-05T12:00", settle=True)
    june_km, _ = adjustments(office, "2026-07")["Rita"]
    assert june_km == pytest.approx(900 * 15_400 / 21_880, abs=0.02)
    assert total_km(office, "2026-07")["Rita"] == pytest.approx(900)


def test_an_upgrade_that_is_cut_short_goes_on_at_the_next_start(released_url, opened, monkeypatch):
    book = rebooking.booking.book

    def die_at_the_last(tx, vehicles):
        book(tx, vehicles)
        if "zoned" in vehicles:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(rebooking, "VEHICLES_PER_ROUND", 2)
        patch.setattr(rebooking.booking, "book", die_at_the_last)
        with pytest.raises(KeyboardInterrupt):
            opened(released_url)
    office = using(opened(released_url))
    assert office.report("2026-06-12", "2026-06-12", vehicle="zoned")[0]["distance_km"] == 100
    assert early_june_km(office) == [70, 100, 100, 100, 70]
    assert (adjustments(office, "2026-07"), total_km(office, "2026-07")) == ({}, JULY_KM)


def test_a_file_that_repeats_a_released_reading_adds_none(office, tmp_path):
    (tmp_path / "readings.csv").write_text("vehicle,time,km\nread,2026-07-05 12:00,5940\n")
    assert office.load_readings(tmp_path / "readings.csv", settle=True)["repeated"] == 1


def test_a_vehicle_with_a_damaged_day_holds_up_the_close_and_is_upgraded_once_that_is_restored(released_url, opened):
    def set_state(state):
        with closing(sqlite3.connect(path)) as old, old:
            old.execute(f"UPDATE mileage_day SET state = ? {its_day}", [state])

    path = sa.make_url(released_url).database
    its_day = "WHERE vehicle_key = 'across' AND stat_date = '2026-06-10'"
    with closing(sqlite3.connect(path)) as old:
        ((state,),) = old.execute(f"SELECT state FROM mileage_day {its_day}")
    set_state(state[:20])
    passed_over = using(opened(released_url))
    set_state(state)
    assert [row["vehicle"] for row in passed_over.billing.review("2026-07") if "damaged" in row["detail"]] == ["across"]
    assert total_km(passed_over, "2026-07")["Zed"] == 170

    office = using(opened(released_url))
    assert early_june_km(office) == [70, 100, 100, 100, 70]
    assert (adjustments(office, "2026-07"), total_km(office, "2026-07")) == ({}, JULY_KM)
    assert not any("damaged" in row["detail"] for row in office.billing.review("2026-07"))
