"""A database that was moved to another zone is compared with one that was in that zone from the start."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, date, datetime
from random import Random

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.api.database import using
from mileage.changes.log import Author
from mileage.core.errors import Busy, MileageError
from mileage.core.point import Arrival, Terminal
from mileage.corrections import recompute
from mileage.days import day_schema
from mileage.days.record import record, record_in
from mileage.days.rezoning import timezone_move
from mileage.days.rezoning.local_times import Keep
from mileage.days.store import open_store
from mileage.days.transaction import day_transaction
from mileage.db import timezone
from mileage.db.blobs import Unreadable
from mileage.db.database import transaction
from mileage.reports import report_schema
from mileage.reports.fleet import fleet
from mileage.speed_map import map_schema
from mileage.vehicles import latest, vehicle_schema
from mileage.vehicles.terminals import admitting
from scripts.stack import clean_environment, settings_from
from tests import reference
from tests.billing import driving
from tests.corrections.doing import HOUR_MS, Copy, as_copy, load, tend
from tests.corrections.test_any_history import History
from tests.drives import at, bind, days, drive, km_by_day, put, sound
from tests.events import making
from tests.jobs.making import job

NEW_YORK = "America/New_York"
ALL = ("2026-01-01", "2026-12-31")
START_MS = at("2026-06-01T23:40")
"""Drives of 40 minutes that start every 12 hours from here cross Shanghai's midnight and New York's in turn."""


def move(url, zone=NEW_YORK, keep=Keep.DATES, **variables):
    settings = settings_from({"MILEAGE_DATABASE_URL": url, **variables})
    return timezone_move.move(settings, zone, Author(), keep)


def leg(number, odometer=sound):
    return drive(40, START_MS + number * 12 * HOUR_MS, number * 50, odometer, every_s=60)


def instant(number, minutes):
    return datetime.fromtimestamp((START_MS + number * 12 * HOUR_MS) / 1000 + minutes * 60, UTC).isoformat()


def fill(store, opened):
    """Some of everything. Returns the lines of the log to undo afterwards, in order."""
    office = using(store, "clerk")
    for number in range(4):
        points = leg(number)
        put(store, points[:10] + points[12:] + points[10:12], "van", phone="138")  # two are late
        put(store, leg(number, None), "jt808:0139", phone="0139")
    office.set_vehicle("van", plate="A 1", aliases=["tracker"])
    load(office, leg(0) + leg(1), "tracker", "file")
    bind(store, "139", date(2026, 6, 1), "bus")
    bind(store, "139", START_MS + 24 * HOUR_MS + 600_000, "cab")
    load(office, leg(0) + leg(1), "truck", "jt808")
    load(office, leg(0) + leg(1) + leg(2), "truck", "jt808")
    office.undo_import(load(office, leg(6), "truck", "jt808")["id"])
    wrong = load(office, leg(4, lambda km: 1000 + km * 1.2), "truck", "file")
    load(office, leg(4), "truck", "file", replace=wrong["id"])
    load(office, leg(1), "backwards", "jt808")
    load(office, leg(0), "backwards", "jt808")

    office.exclude("van", instant(2, 5), instant(2, 30), reason="towed")
    office.exclude("truck", "2026-06-02", "2026-06-03", reason="a test rig", source="jt808")
    office.adjust("van", "2026-06-02", 7, reason="yard", source="jt808")
    office.adjust("van", "2026-06-09", 2, reason="yard", source="jt808")
    office.exclude("van", instant(1, 5), instant(1, 9), reason="a spike", bad_points=True)
    office.adjust("van", store.calendar.date_of(START_MS), 3, reason="yard", source="jt808", at=instant(0, 0))
    office.add_reading("van", 500, "2026-06-01")
    office.add_reading("van", 700, instant(3, 30), settle=True)
    office.set_vehicle("van", plate="A 2", start="2026-06-03")
    office.billing.set_plan("p", per_km=1, currency="EUR")
    office.billing.set_plan("p", per_km=2, currency="EUR", start="2026-06-02")
    office.billing.assign("van", "Acme", "2026-06-01", instant(3, 10), plan="p")
    office.billing.assign("van", "Bolt", instant(3, 10), "2026-07-01", plan="p")

    office.jobs.put("done", job(20, 70) | {"started_at": instant(0, 0)})
    office.jobs.put("open", job(170, 900) | {"started_at": instant(3, 0)})
    cars = [{"vin": making.A, "plate": "X-8", "nation": "AT", "from": "2026-06-02"}]
    office.events.load_master_data({"vehicles": cars})
    readings = {"01T20:00": 100, "02T08:00": 150, "02T14:00": 190, "03T02:00": 260}
    office.events.add_package(making.package(*making.readings(readings, vin=None)))

    url = store.engine.url.render_as_string(hide_password=False)
    strict = opened(url, MILEAGE_TIMEZONE=store.calendar.zone.key, MILEAGE_ESTIMATE_MAX_GAP_S="30")
    period = date(2026, 1, 1), date(2026, 12, 31)
    load(office, leg(0, None)[25:], "recomputed", "file")
    (work,) = recompute.logged(strict, Author(), recompute.plan(strict, *period, "recomputed"), *period)
    recompute.recompute(strict, work, dry_run=False)

    with transaction(store.engine) as connection:
        point = leg(3)[-1]
        report = latest.Latest.of("jt808", "van", "", point, None, point.time_ms + 1000)
        latest.write_to_database(connection, store.calendar, [report])
    tend(store)
    put(store, leg(5)[:20], "van")
    for point in leg(5)[20:25]:  # these stay in the journal
        put(store, [point], "van")
    undone = {line["undoes"] for line in office.log()}
    return [line["id"] for line in reversed(office.log()) if not line["undoes"] and line["id"] not in undone]


def rows_of(store, table, *columns):
    with store.engine.connect() as connection:
        return sorted(map(tuple, connection.execute(sa.select(*table.c[columns]) if columns else sa.select(table))))


def everything(store):
    office = using(store)
    tend(store)
    return {
        "days": days(store),
        "merged": office.report(*ALL, merged=True),
        "by driver": office.report(*ALL, by="driver", merged=True),
        "jt808": reference.actual_table(store.engine),
        "feed": dict(Copy().follow(office.changes)),
        "fleet": fleet(store, EVERYTHING, at("2026-06-20T12:00")),
        "months": rows_of(store, report_schema.month_sums),
        "register": (office.vehicles(), office.billing.assignments(), office.billing.plans(), office.readings()),
        "bindings": rows_of(store, vehicle_schema.bindings),
        "statements": office.billing.statements("2026-06"),
        "jobs": office.jobs.find(),
        "events": making.stored(store),
        "speed map": [row for row in rows_of(store, map_schema.cells) if row[3]],
        "latest": (rows_of(store, vehicle_schema.snapshots), rows_of(store, vehicle_schema.locations)),
    }


def assert_alike(moved, native):
    expected = everything(native)
    for name, found in everything(moved).items():
        assert found == expected[name], name
    return expected


@pytest.fixture
def native(opened, tmp_path):
    return opened(f"sqlite:///{tmp_path}/native.db", MILEAGE_TIMEZONE=NEW_YORK)


@pytest.mark.slow_on_mysql
def test_everything_is_as_if_it_had_been_in_that_zone_and_can_still_be_undone(store, native, opened, database_url):
    lines, native_lines = fill(store, opened), fill(native, opened)
    follower = Copy().follow(using(store).changes)
    assert as_copy(days(store)) != as_copy(days(native))

    assert move(database_url) == "Asia/Shanghai"
    moved = opened(database_url, MILEAGE_TIMEZONE=NEW_YORK)
    assert all(assert_alike(moved, native).values())
    assert follower.follow(using(moved).changes) == as_copy(days(native))

    for each in (moved, native):
        put(each, leg(5)[22:], "van")
    for line, native_line in zip(lines, native_lines, strict=True):
        using(moved).undo_correction(line)
        using(native).undo_correction(native_line)
        assert days(moved) == days(native), line
    assert_alike(moved, native)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 1))))
def test_any_history_has_the_days_that_it_would_have_had_there(opened, tmp_path, seed):
    """Kiritimati and Pago Pago are 25 hours apart."""
    url, zone = f"sqlite:///{tmp_path}/any.db", ["Pacific/Pago_Pago", NEW_YORK, "Asia/Kathmandu"][seed % 3]
    native = opened(f"sqlite:///{tmp_path}/native.db", MILEAGE_TIMEZONE=zone)
    for store in (opened(url), native):
        history = History(store, Random(seed))
        points = [history.arrive, history.import_, history.replace, history.undo_import]
        for _ in range(25):
            history.random.choice([*points, history.exclude, history.read, history.bind])()
    for each in ("Pacific/Kiritimati", zone):
        move(url, each, keep=Keep.INSTANTS)
    moved = opened(url, MILEAGE_TIMEZONE=zone)
    tend(native)
    assert days(moved) == days(native)
    assert Copy().follow(using(moved).changes) == as_copy(days(native))


def test_a_held_terminals_points_move_and_can_be_admitted_afterwards(store, native, opened, database_url):
    for each in (store, native):
        put(each, leg(0), "van")
        using(each).billing.assign("van", "Acme", "2026-06-01")
        record(each, [Arrival("jt808", "van", "", leg(1) + leg(2), Terminal("jt808", "van", "device:NEW"))])
    move(database_url)
    moved = opened(database_url, MILEAGE_TIMEZONE=NEW_YORK)
    assert km_by_day(moved) == {("van", "2026-06-01"): 40}

    for each in (moved, native):
        admitting.admit(each, Author(), [1])
    assert days(moved) == days(native)
    assert sum(km_by_day(moved).values()) == 140
    assert reference.actual_table(moved.engine) == reference.actual_table(native.engine)
    (line,) = (line for line in using(moved).log() if line["action"] == "timezone")
    with pytest.raises(MileageError, match="taken back with `mileage move-timezone`"):
        using(moved).undo_correction(line["id"])


KILLED_MOVE = """
import os, signal, sys
from mileage.days.rezoning import timezone_move
from mileage.core.settings import load_settings
from mileage.days.rezoning.local_times import Keep
from mileage.changes.log import Author

real, calls = timezone_move._write_position, []

def dying(*given):
    real(*given)
    calls.append(given)
    if len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

timezone_move._write_position, timezone_move.VEHICLES_PER_TRANSACTION = dying, 4
timezone_move.move(load_settings(), "America/New_York", Author(), Keep.DATES)
"""


def test_a_move_that_is_killed_shuts_everyone_out_until_it_is_run_again(store, native, opened, database_url, process):
    fill(store, opened), fill(native, opened)
    before = days(store)

    def killed_in_transaction(number):
        environment = clean_environment() | {"MILEAGE_DATABASE_URL": database_url}
        return subprocess.run([sys.executable, "-c", KILLED_MOVE, str(number)], env=environment).returncode

    assert killed_in_transaction(1) == -signal.SIGKILL
    assert days(opened(database_url)) == before
    for number in (3, 5):
        assert killed_in_transaction(number) == -signal.SIGKILL
        for refused in (
            lambda: put(store, leg(9)),
            lambda: using(store).report(*ALL),
            lambda: opened(database_url, MILEAGE_TIMEZONE=NEW_YORK),
            lambda: move(database_url, "UTC"),
        ):
            with pytest.raises(MileageError, match="run `mileage move-timezone America/New_York` again"):
                refused()

    finished = process("move-timezone", NEW_YORK, MILEAGE_DATABASE_URL=database_url)
    assert finished.stdout == "Moved the days from Asia/Shanghai to America/New_York.\n", finished.stderr
    assert_alike(opened(database_url, MILEAGE_TIMEZONE=NEW_YORK), native)
    assert move(database_url) is None


def test_a_write_that_is_under_way_is_moved_too_and_later_ones_fail(store, opened, database_url):
    with ThreadPoolExecutor() as pool:
        with day_transaction(store, ["van"]) as tx:
            record_in(tx, [Arrival("jt808", "van", "", leg(0))], None)
            moving = pool.submit(move, database_url)
            assert not wait([moving], timeout=1).done
        moving.result()
    with pytest.raises(Busy, match="start this process again with MILEAGE_TIMEZONE=America/New_York"):
        put(store, leg(1), "van")
    assert km_by_day(opened(database_url, MILEAGE_TIMEZONE=NEW_YORK)) == {("van", "2026-06-01"): 40}


def close_june(store, opened, url):
    using(store).billing.assign("van", "Acme", "2026-06-01")
    using(store).billing.close("2026-06", force=True)


def seal(store, opened, url):
    tend(opened(url, MILEAGE_TRACK_RETENTION="P30D"), days_later=4000)


def damage(store, opened, url):
    with store.engine.begin() as connection:
        connection.execute(day_schema.chunks.update().values(data=b"\x02broken"))


def adopt_a_row(store, opened, url):
    with store.engine.begin() as connection:
        connection.exec_driver_sql(
            "INSERT INTO vehicle_daily_mileage_jt808 (stat_date, vehicle_key, last_event_time, gps_mileage_km)"
            " VALUES ('2026-06-05', 'van', '2026-06-05 08:00:00.000', 12)"
        )
    put(store, leg(7), "van")


def rent_for_a_morning(store, opened, url):
    using(store).billing.assign("van", "Acme", "2026-06-01", "2026-06-01T10:00")


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (close_june, "2026-06 is closed"),
        (seal, "days up to 2026-06-02 are sealed"),
        (damage, "of van on 2026-06-01 in mileage_track"),
        (adopt_a_row, "van on 2026-06-05 holds another service's km"),
        (rent_for_a_morning, "2026-06-01 would no longer be before .* in the assignments of van"),
    ],
)
def test_what_cannot_be_moved_is_refused_with_nothing_changed(opened, tmp_path, prepare, cause):
    store = opened(url := f"sqlite:///{tmp_path}/a.db")
    load(using(store), leg(0), "van", "jt808")
    prepare(store, opened, url)
    before = days(store), using(store).log(), using(store).billing.assignments()
    with pytest.raises((MileageError, Unreadable), match=cause):
        move(url)
    assert (days(store), using(store).log(), using(store).billing.assignments()) == before
    with store.engine.connect() as connection:
        assert timezone.read(connection).zone == "Asia/Shanghai"


def test_the_ways_out_that_the_refusals_name_work(opened, tmp_path):
    store = opened(url := f"sqlite:///{tmp_path}/a.db")
    adopt_a_row(store, opened, url)
    rent_for_a_morning(store, opened, url)
    table = reference.actual_table(store.engine)
    move(url, keep=Keep.INSTANTS, JT808_MILEAGE_ENABLED="false")

    moved = opened(url, MILEAGE_TIMEZONE=NEW_YORK)
    (rental,) = using(moved).billing.assignments()
    assert (rental["from"], rental["until"]) == ("2026-05-31T12:00:00-04:00", "2026-05-31T22:00:00-04:00")
    assert reference.actual_table(moved.engine) == table


def hand_over_at_new_yorks_noon(mileage, drive_at):
    """That is Shanghai's midnight. The lorry drives 60 km."""
    points = drive(60, int(datetime.fromisoformat(drive_at).timestamp() * 1000), every_s=60)
    store = open_store(settings_from({"MILEAGE_DATABASE_URL": "sqlite:///cli.db"}))
    put(store, points, "lorry")
    store.engine.dispose()
    mileage("assign", "lorry", "North", "--from", "2026-06-01", "--until", "2026-06-10T12:00-04:00")
    mileage("assign", "lorry", "South", "--from", "2026-06-10T12:00-04:00")


def km_by_customer(store):
    billing = using(store).billing
    km = {
        name: sum(each for (each,) in driving.lines(billing.statement("2026-06", name), "km"))
        for name in ("North", "South")
    }
    return {name: round(total) for name, total in km.items() if total}


@pytest.mark.parametrize(("choice", "customer"), [("--keep-instants", "South"), ("--keep-dates", "North")])
def test_a_midnight_that_decides_whose_km_they_are_needs_a_choice(mileage, opened, choice, customer):
    hand_over_at_new_yorks_noon(mileage, "2026-06-10T19:00Z")
    before = mileage("log").stdout
    refused = mileage("move-timezone", NEW_YORK)
    assert refused.returncode == 1
    assert "the assignments of lorry: 2026-06-11, or 2026-06-10T12:00:00-04:00" in refused.stderr
    assert "2026-06-01" not in refused.stderr
    assert mileage("move-timezone", NEW_YORK, "--keep-dates", "--keep-instants").returncode == 1
    assert mileage("log").stdout == before

    assert mileage("move-timezone", NEW_YORK, choice).returncode == 0
    assert km_by_customer(opened("sqlite:///cli.db", MILEAGE_TIMEZONE=NEW_YORK)) == {customer: 60}


def test_a_midnight_with_no_points_between_its_two_meanings_needs_no_choice(mileage):
    hand_over_at_new_yorks_noon(mileage, "2026-06-11T05:00Z")
    assert mileage("move-timezone", NEW_YORK).returncode == 0


def test_bindings_and_corrections_need_the_choice_too_for_a_bound_devices_points(store, office, database_url):
    put(store, drive(10, at("2026-06-02T08:00")), "jt808:139", phone="139")
    bind(store, "139", date(2026, 6, 2), "bus")
    office.exclude("bus", "2026-06-02", "2026-06-03", reason="towed")
    with pytest.raises(MileageError, match=r"(?s)bindings of jt808:139: 2026-06-02.*exclusions of bus: 2026-06-02"):
        move(database_url, keep=None)
