"""The stored findings come to equal a fresh derivation, whatever happens and in whichever order."""

import multiprocessing
import os
import signal
from contextlib import suppress
from datetime import date, timedelta
from random import Random

import pytest
from msgspec import structs

from mileage.api.database import using
from mileage.billing import closes
from mileage.changes import catching_up, sequencer
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.db.database import snapshot
from mileage.findings import due, efforts, finding_table, updating
from mileage.findings.derivation import Deriver
from mileage.findings.finding import Owner, Status, Whose
from tests.corrections.doing import DAY_MS, load
from tests.drives import at, bind, drive, put, sound
from tests.findings.hiring import brief, daily, hire, on

SEEDS = range(int(os.environ.get("FINDING_SEEDS", 3)))
OF_A_CLOSE = "late_change", "unusual_amount"
VEHICLES = "a", "b", "jt808:139"


def parts_of(findings, last_closed):
    """What was found of a closed month's adjustments and amount stays as it was, and cannot be derived again."""
    standing = (each for each in findings if each.status is not Status.GONE)
    parts = [
        part for each in standing for part in each.parts if part.month > last_closed or part.kind not in OF_A_CLOSE
    ]
    return sorted(([structs.asdict(part)] for part in parts), key=repr)


def assert_as_if_fresh(store):
    """The fresh derivation is given no stored finding to go on from."""
    updating.update_due(store, efforts.ALL)
    with snapshot(store.engine) as connection, pytest.MonkeyPatch.context() as patch:
        stored = finding_table.with_status(connection, Status)
        patch.setattr(Deriver, "_kept", lambda *_: [])
        owners = [Owner(Whose.VEHICLE, key) for key in VEHICLES] + [
            Owner(Whose.CUSTOMER, key) for key in ("ACME", "BOLT")
        ]
        fresh = Deriver(store, connection, clock.now_ms()).derive(dict.fromkeys(owners, due.ALL_TIME))
        last_closed = max(closes.months(connection), default="")
        assert parts_of(stored, last_closed) == parts_of((one for each in fresh for one in each.findings), last_closed)
    return stored


class History:
    """Whatever an office and its fleet may do, from late in May on. What is refused is passed over."""

    def __init__(self, office, random):
        self.office = office
        self.random = random
        self.now_ms = at("2026-06-03T12:00")
        self.lines = []

    def some_time(self):
        return self.random.randrange(at("2026-05-25T00:00"), self.now_ms - 4 * 3_600_000, 60_000)

    def shown(self, time_ms):
        return self.office._store.calendar.show(time_ms)

    def points(self):
        start_ms = self.some_time()
        from_km = (start_ms - at("2026-05-25T00:00")) // DAY_MS * 40
        odometer = self.random.choice([sound, sound, None, lambda km: km / 10 + 1, lambda km: 1000 + 1.06 * km])
        return drive(self.random.choice([10, 80]), start_ms, from_km, odometer, every_s=120)

    def step(self):
        office, billing, random = self.office, self.office.billing, self.random
        vehicle = random.choice(VEHICLES)
        start_ms = self.some_time()
        start, until = self.shown(start_ms), self.shown(start_ms + random.choice([1, 9, 40]) * DAY_MS)
        month = (date.fromtimestamp(self.now_ms / 1000) - timedelta(31)).strftime("%Y-%m")
        steps = [
            lambda: put(office._store, self.points(), vehicle, "jt808") and None,
            lambda: put(office._store, self.points(), vehicle, "jt808") and None,
            lambda: load(office, self.points(), vehicle, "jt808") and None,
            lambda: office.undo_import(random.choice(office.imports() or [{"id": 0}])["id"]) and None,
            lambda: billing.assign(vehicle, random.choice(["Acme", "Bolt"]), start, until, plan="Plan", replace=True),
            lambda: billing.unassign(vehicle, start, until),
            lambda: billing.set_plan("Plan", per_km=random.choice([1, 9]), included_km=50, currency="EUR", start=start),
            lambda: office.add_reading(vehicle, start_ms // 3_000_000 % 10**5, start, settle=random.random() < 0.5),
            lambda: office.exclude(vehicle, start, until, reason="towed"),
            lambda: office.adjust(vehicle, start[:10], 150, reason="yard", at=start),
            lambda: office.set_service(vehicle, 1200),
            lambda: billing.accept_findings(kind=random.choice(["silent", "unassigned", "poor"]), reason="known"),
            lambda: office.undo_correction(random.choice(self.lines or [0])) and None,
            lambda: billing.close(month, force=True, reason="anyway") and None,
            lambda: bind(office._store, "139", start_ms, "b") and None,
            lambda: catching_up.catch_up(office._store, catching_up.IN_THE_BACKGROUND),
            lambda: billing.findings() and None,
        ]
        with suppress(MileageError):
            if line := random.choice(steps)():
                self.lines.append(line["id"])
        self.now_ms += random.choice([0, 0, 600_000, DAY_MS, 4 * DAY_MS])


@pytest.mark.slow_on_mysql
@pytest.mark.parametrize("seed", SEEDS)
def test_after_any_history_the_stored_findings_are_those_of_a_fresh_derivation(office, store, seed):
    history = History(office, Random(seed))
    with clock.using(lambda: history.now_ms / 1000):
        hire(office, "a", included_km=50)
        for _ in range(12):
            for _ in range(6):
                history.step()
            stored = assert_as_if_fresh(store)
        assert list(updating.rebuild(store)) == []
    assert len(stored) > 3


def derive_and_die(opened, url, function, calls):
    module, name = function
    real = getattr(module, name)
    left = iter(range(calls, -1, -1))

    def dying(*given):
        result = real(*given)
        if not next(left):
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(module, name, dying)
    using(opened(url)).billing.findings()


@pytest.mark.parametrize(("function", "calls"), [((due, "mark"), 2), ((finding_table, "write"), 1), ((due, "rest"), 1)])
def test_a_process_that_is_killed_while_it_derives_loses_no_finding_and_doubles_none(
    office, store, opened, database_url, function, calls
):
    for vehicle in "ab":
        daily(store, vehicle, "2026-06-01", 20)
    hire(office, "a", "b", until="2026-07-01")
    child = multiprocessing.get_context("fork").Process(
        target=derive_and_die, args=(opened, database_url, function, calls)
    )
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert brief(office.billing.findings(all=True), "kind", "vehicle", "km") == [
        ("silent", "a", 1000),
        ("silent", "b", 1000),
    ]


def test_a_close_sees_a_change_that_commits_after_it_has_caught_up(office, store, monkeypatch):
    daily(store, "van", "2026-06-29", 2)
    hire(office, "van", start="2026-06-29", until="2026-07-01")
    catch_up = catching_up.catch_up

    def catch_up_and_fall_behind(*given, **options):
        catch_up(*given, **options)
        put(store, drive(5, at("2026-06-28T08:00"), -5, sound), "van", "file")

    monkeypatch.setattr(catching_up, "catch_up", catch_up_and_fall_behind)
    with pytest.raises(MileageError, match="1 finding open"):
        office.billing.close("2026-06")


def is_due_now(store, vehicle):
    sequencer.summarise(store)
    with store.engine.connect() as connection:
        return due.read(connection, [Owner(Whose.VEHICLE, vehicle)])[Owner(Whose.VEHICLE, vehicle)].due_ms == due.NOW


def test_live_points_make_a_vehicle_due_at_once_only_when_its_day_begins_to_look_wrong(office, store):
    reset = drive(40, at("2026-06-03T08:00"), 100, lambda km: km - 99, 60)
    with on("2026-06-03T09:00"):
        for vehicle in ("sound", "reset"):
            put(store, drive(100, at("2026-06-02T08:00"), 0, sound, 60), vehicle)
        office.billing.findings()
        put(store, drive(40, at("2026-06-03T08:00"), 100, sound, 60), "sound")
        put(store, reset[:20], "reset")
        assert (is_due_now(store, "sound"), is_due_now(store, "reset")) == (False, True)
        catching_up.catch_up(store, catching_up.IN_THE_BACKGROUND)
        with snapshot(store.engine) as connection:
            kinds = [each.kind for each in finding_table.with_status(connection, Status) if each.vehicle == "reset"]
        assert "odometer_back" in kinds
        put(store, reset[20:], "reset")
        assert not is_due_now(store, "reset")
