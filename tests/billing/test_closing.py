import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import sqlalchemy as sa

from mileage.api.database import using
from mileage.billing import billing_schema
from mileage.core.errors import MileageError
from scripts.stack import clean_environment
from tests.billing.driving import drives, lines, ms
from tests.corrections.doing import load, tend
from tests.drives import bind, drive, point, put, sound


@pytest.fixture
def billing(store, office):
    drives(store, "van", ("2026-06-02T08:00", 0, 80), ("2026-06-30T08:00", 80, 90), ("2026-07-31T08:00", 90, 100))
    office.billing.set_plan("p", included_km=100, per_km=1, currency="EUR")
    office.billing.assign("van", "Acme", "2026-06-01", plan="p")
    return office.billing


def adjustments(billing, month, customer="Acme"):
    found = lines(billing.statement(month, customer), "kind", "month", "km", "amount", "cause")
    return [line[1:] for line in found if line[0] == "adjustment"]


def test_what_moves_after_a_close_is_a_line_on_the_next_priced_by_its_own_month(store, office, billing):
    assert billing.close("2026-06")["statements"] == 1
    june = billing.statement("2026-06", "Acme")
    billing.set_plan("p", included_km=0, per_km=7, currency="EUR", start="2026-07-01")
    adjusted = office.adjust("van", "2026-06-02", 25, reason="Bolt's driver took it")
    assert adjustments(billing, "2026-07") == [("2026-06", 25, "15.00", "an adjustment by hand")]  # 10 km were left
    assert adjustments(billing, "2026-08") == []
    billing.accept_findings(kind="unusual_amount", reason="the new price")
    billing.close("2026-07")
    july = billing.statement("2026-07", "Acme")
    assert (july["total_km"], july["total_amount"], july["lines"][1]["log"]) == (35, "85.00", [adjusted["id"]])
    assert "Bolt" not in json.dumps(july)

    office.undo_correction(adjusted["id"])
    assert adjustments(billing, "2026-08") == [("2026-06", -25, "-15.00", "an undo")]
    billing.assign("van", "Bolt", "2026-06-30", "2026-07-01", plan="p", replace=True)
    assert adjustments(billing, "2026-08") == [
        ("2026-06", -10, "-6.67", "a changed assignment"),  # 105 km are left, and 96.667 are included
        ("2026-06", -25, "-8.33", "an undo"),
    ]
    assert adjustments(billing, "2026-08", "Bolt")[0][:3] == ("2026-06", 10, "6.67")  # a day has 3.333 km included
    assert [billing.statement(month, "Acme") for month in ("2026-06", "2026-07")] == [june, july]
    assert (billing.statement("2026-06", "Bolt")["closed"], billing.statement("2026-06", "Bolt")["lines"]) == (True, [])


def test_late_points_and_a_later_months_first_report_are_named_as_the_cause(store, office):
    billing = office.billing
    drives(store, "van", ("2026-06-30T17:50", 0, 10))
    billing.assign("van", "Acme", "2026-05-01")
    billing.close("2026-06")
    drives(store, "van", ("2026-07-01T18:00", 110, 120))
    imported = load(office, drive(5, ms(store, "2026-05-30T08:00"), -5, sound))
    assert adjustments(billing, "2026-07") == [
        ("2026-05", 5, "0.00", "late points"),
        ("2026-06", 25, "0.00", "late points"),
    ]
    billing.close("2026-07", force=True)
    office.undo_import(imported["id"])
    assert adjustments(billing, "2026-08") == [("2026-05", -5, "0.00", "an undo")]


def test_months_close_in_order_once_and_only_after_they_end(store, office, billing):
    for month, cause in (("2026-07", "close 2026-06 first"), ("2099-01", "not ended"), ("June", "not a month")):
        with pytest.raises(MileageError, match=cause):
            billing.close(month, force=True)
    with pytest.raises(MileageError, match="nobody is assigned"):
        billing.close("2026-05")
    closed = billing.close("2026-06")
    assert (billing.close("2026-06")["id"], billing.close("2026-05")["id"]) == (None, None)
    with pytest.raises(MileageError, match="close 2026-07 first"):
        billing.close("2026-08", force=True)
    with pytest.raises(MileageError, match="never changes"):
        office.undo_correction(closed["id"])


def test_sealing_the_days_moves_no_km_between_customers(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    drives(store, "van", ("2026-06-02T08:00", 0, 80), ("2026-06-02T20:00", 80, 90))
    office.billing.assign("van", "Acme", "2026-06-01", "2026-06-02T10:00")
    office.billing.assign("van", "Bolt", "2026-06-02T10:00")
    office.billing.close("2026-06", force=True)
    tend(store, days_later=60)
    assert office.explain("van", "2026-06-02")["sealed"]
    office.adjust("van", "2026-06-02", 3, reason="yard", at="21:00")
    assert [line[1] for name in ("Acme", "Bolt") for line in adjustments(office.billing, "2026-07", name)] == [3]


def test_an_assignment_follows_a_phone_to_the_vehicle_that_it_turns_out_to_be(store, office):
    drives(store, "jt808:139", ("2026-06-02T08:00", 0, 80))
    office.billing.assign("jt808:139", "Acme", "2026-06-01")
    office.billing.close("2026-06", force=True)
    bind(store, "139", ms(store, "2000-01-01"), "van")
    found = [line[:3] for line in lines(office.billing.statement("2026-07", "Acme"))]
    assert found == [("van", "distance", 0), ("jt808:139", "adjustment", -80), ("van", "adjustment", 80)]


CLOSER = """
import os, signal, sys
from mileage import Database
from mileage.billing import billed, issued

if len(sys.argv) > 1:
    module = {"issue": issued, "write": billed}[sys.argv[1]]
    real = getattr(module, sys.argv[1])
    setattr(module, sys.argv[1], lambda *given: (real(*given), os.kill(os.getpid(), signal.SIGKILL)))
database = Database()
print("ready", flush=True)
input()
print(database.billing.close("2026-06", force=True)["statements"])
"""


def test_a_close_that_is_killed_or_run_twice_under_traffic_issues_each_statement_once(store, office, database_url):
    names = [f"van-{number}" for number in range(12)]
    stopping = Event()
    for number, name in enumerate(names):
        drives(store, name, ("2026-06-02T08:00", 0, 10))
        office.billing.assign(name, f"customer {number % 4}", "2026-06-01")

    def traffic():
        sent = 0
        while not stopping.wait(0.01):  # each lengthens a drive of June by a km
            km = 11 + sent // 12
            start = ms(store, "2026-06-02T08:00")
            put(store, [point(km * 60, km, 60, sound(km), start=start)], names[sent % 12], "file")
            sent += 1
        return sent

    def run(closers):
        for each in closers:
            each.stdin.write("\n")
            each.stdin.flush()
        return sorted((each.communicate()[0].strip(), each.returncode) for each in closers)

    environment = clean_environment() | {"MILEAGE_DATABASE_URL": database_url}
    pipe = subprocess.PIPE
    closers = [
        subprocess.Popen([sys.executable, "-c", CLOSER, *dies], env=environment, stdin=pipe, stdout=pipe, text=True)
        for dies in (["issue"], ["write"], [], [])
    ]
    assert [each.stdout.readline() for each in closers] == ["ready\n"] * 4
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(traffic)
        try:
            assert run(closers[:2]) == [("", -signal.SIGKILL)] * 2
            assert not any(each["closed"] for each in office.billing.statements("2026-06"))
            assert run(closers[2:]) == [("0", 0), ("4", 0)]
            time.sleep(0.2)
        finally:
            stopping.set()
    office.billing.close("2026-07", force=True)
    with store.engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(billing_schema.documents)) == 8
    billed = [each["total_km"] for month in ("2026-06", "2026-07") for each in office.billing.statements(month)]
    assert (sum(billed), sum(billed[4:]) > 0) == (120 + sending.result(), True)
    assert [line["what"][:7] for line in office.log() if line["action"] == "close"] == ["2026-06", "2026-07"]
