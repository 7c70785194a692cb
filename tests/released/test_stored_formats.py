"""What a release stored must open in every later one. `python -m scripts.release keep COMMIT` wrote each folder here.

`van` drives 20 km by its odometer, a point a minute from 23:52. Its fourth point is in no input, and its last three
are in the queued task. Its first day is compacted, and its second is loose, with a checkpoint.
"""

import csv
import json
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.core.point import Point
from mileage.days import day_schema, tracks, upkeep
from mileage.days.day import DayKey
from mileage.inputs.messages import envelope
from mileage.reports.explain import explain
from mileage.speed_map import cells
from mileage.vehicles import vehicle_schema
from scripts.stack import new_database, wait_for
from tests import reference
from tests.drives import NOON, at, days, drive, km_by_day, put, reported, sound, unbind

HERE = Path(__file__).parent
RELEASES = pytest.mark.parametrize("release", sorted(path.parent.name for path in HERE.glob("*/report.json")))
CHUNK_FORMATS = {"87beff2": {1, 2}, "d554ad7": {2, 4}}
TRACK = drive(20, at("2026-06-01T23:52"), odometer=sound, every_s=60)
JUNE_1, JUNE_2 = date(2026, 6, 1), date(2026, 6, 2)


def restore(release, url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(sa.make_url(url).database)) as old:
            old.executescript((HERE / release / "sqlite.sql").read_text())
        return
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in (HERE / release / "mysql.sql").read_text().split(";\n")[:-1]:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def inputs(count):
    files = sorted(HERE.glob("inputs/*.csv"))[:count]
    return [row for file in files for row in csv.DictReader(file.read_text().splitlines())]


def jt808_rows(release, count):
    """The first release was kept without live points."""
    live = sorted(HERE.glob("office/live-*.csv")) if release != "87beff2" else []
    return inputs(count) + [row for file in live for row in csv.DictReader(file.read_text().splitlines())]


def van_km(store):
    return [km for (vehicle, _), km in km_by_day(store).items() if vehicle == "van"]


def assert_as_released(now, then):
    """A release kept each silence on its day of return. So a vehicle that had one keeps only its columns' sums."""
    with_silences = {row["vehicle"] for row in then if row["carried_km"]}
    others = [{name: row[name] for name in then[0]} for row in now if row["vehicle"] not in with_silences]
    assert others == [row for row in then if row["vehicle"] not in with_silences]
    for vehicle, name in product(with_silences, ("distance_km", "odometer_km", "carried_km", "adjusted_km", "points")):
        sum_now, sum_then = (sum(row[name] for row in rows if row["vehicle"] == vehicle) for rows in (now, then))
        assert sum_now == pytest.approx(sum_then), (vehicle, name)


@RELEASES
def test_a_released_database_opens_whole(release, opened, database_url):
    restore(release, database_url)
    store, then = opened(database_url), json.loads((HERE / release / "report.json").read_text())
    assert_as_released(days(store), then)
    assert reference.actual_table(store.engine) == reference.expected_table(jt808_rows(release, 3))
    with store.engine.connect() as connection:
        formats = {data[0] for data in connection.scalars(sa.select(day_schema.chunks.c.data))}
        assert formats >= CHUNK_FORMATS[release]
        first, second = DayKey(JUNE_1, "jt808", "van"), DayKey(JUNE_2, "jt808", "van")
        assert tracks.read(connection, first, None) == TRACK[:3] + TRACK[4:8]
        assert tracks.read(connection, second, None) == [*TRACK[8:14], *TRACK[15:18], TRACK[14]]
        assert {one.speed for one in cells.read_passes(connection, [first])[first]} == {600}
    for row in days(store):
        if row["vehicle"] == "box-1":
            continue  # that name stands for three vehicles on its day
        told = explain(store, EVERYTHING, row["vehicle"], date.fromisoformat(row["date"])).as_json()
        assert sum(stretch["km"] for stretch in told["stretches"]) == pytest.approx(row["distance_km"], abs=0.0011)

    while upkeep.run_round(store, int(time.time()), upkeep.UpkeepProgress(), timedelta(0)):
        pass
    assert_as_released(days(store), then)


@RELEASES
def test_a_released_database_takes_new_late_and_repeated_points(release, opened, database_url):
    restore(release, database_url)
    store = opened(database_url)
    assert van_km(store) == [8, 9]
    assert (put(store, TRACK[18:], "van").new, put(store, TRACK, "van").new, van_km(store)) == (3, 1, [8, 12])
    assert reference.actual_table(store.engine)["2026-06-02", "van"]["gps_mileage_km"] == 12
    assert unbind(store, "13900000009", None) == 1
    assert km_by_day(store)["jt808:13900000009", "2026-06-02"] == pytest.approx(10, abs=0.002)


def test_a_day_of_the_first_method_keeps_its_figure_until_a_recompute(mileage, tmp_path):
    """`parked` wanders 12 m to and fro at a reported 4 km/h, which that method billed."""
    restore("87beff2", f"sqlite:///{tmp_path}/cli.db")
    june = ("--from", "2026-06-01", "--to", "2026-06-30")
    changes = json.loads(mileage("recompute", *june, "--dry-run", "--format", "json").stdout)
    assert [(each["vehicle"], each["before_km"], each["after_km"]) for each in changes] == [("parked", 0.708, 0)]
    assert [day["distance_km"] for day in reported(mileage, "--vehicle", "parked")] == [0.708]
    mileage("recompute", *june)
    assert [(day["distance_km"], day["rules"][:2]) for day in reported(mileage, "--vehicle", "parked")] == [(0, "v3")]


@RELEASES
def test_a_task_that_a_release_queued_runs_on_the_state_that_it_left(release, stack):
    restore(release, stack.variables["MILEAGE_DATABASE_URL"])
    held = json.loads((HERE / release / "redis.json").read_text())
    stack.redis.mset(held["state"])
    stack.broker.lpush("mileage.shard.0", json.dumps(held["task"]))
    stack.start("worker", "-c", "1")
    result = wait_for("the task", lambda: stack.broker.get(f"celery-task-meta-{held['task']['headers']['id']}"))
    assert b"SUCCESS" in result
    assert [day["distance_km"] for day in reported(stack.run, "--vehicle", "van")] == [8, 12]
    assert reference.actual_table(stack.engine) == reference.expected_table(jt808_rows(release, 4))
    assert stack.sql("SELECT COUNT(*) FROM vehicle_realtime_location") == [(1,)]


def test_a_released_envelope_decodes():
    value = bytes.fromhex(
        "0a054a5438303812084c4f434154494f4e1a0376616e2203313339288084f4b3e833308084f4b3e8"
        "333a26090000000000005e40110000000000003e40190000000000004e40200229000000000000f83f"
    )
    assert envelope.decode(value) == (
        "jt808",
        "van",
        "139",
        Point(NOON, 300_000_000, 1_200_000_000, 60_000, 1500, 2),
    )


@pytest.mark.parametrize(
    "after", ["INSERT INTO mileage_binding_copy", "DROP TABLE mileage_binding", "INSERT INTO mileage_binding SELECT"]
)
def test_released_bindings_survive_a_migration_that_crashes(after, opened, services):
    def crash(connection, cursor, statement, *_):
        if statement.strip().startswith(after):
            raise KeyboardInterrupt

    restore("87beff2", url := new_database(services))
    sa.event.listen(sa.Engine, "after_cursor_execute", crash)
    try:
        with pytest.raises(KeyboardInterrupt):
            opened(url)
    finally:
        sa.event.remove(sa.Engine, "after_cursor_execute", crash)
    with opened(url).engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT * FROM vehicle_identity_binding").all() == [
            ("bound-van", "浙A00009", "13900000009", "", date(2000, 1, 1))
        ]
        assert connection.scalars(sa.select(vehicle_schema.bindings.c.from_ms)).all() == [
            946_684_800_000 - 8 * 3_600_000
        ]
