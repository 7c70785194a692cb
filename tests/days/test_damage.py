"""One day's unreadable rows stay as they are, and stop nothing else."""

import time
from datetime import timedelta
from functools import partial

import pytest
import sqlalchemy as sa

from mileage.core.errors import LaterRelease
from mileage.core.point import Arrival
from mileage.days import day_schema, upkeep
from mileage.days.isolation import record_isolating
from mileage.speed_map import map_schema
from tests.drives import drive, km_by_day, put

COLUMNS = {"chunk": day_schema.chunks.c.data, "state": day_schema.days.c.state, "passes": map_schema.passes.c.data}


def stored(store, column):
    with store.engine.connect() as connection:
        return connection.scalars(sa.select(column).filter_by(vehicle_key="bad")).all()


def overwrite(store, column, data):
    with store.engine.begin() as connection:
        connection.execute(column.table.update().filter_by(vehicle_key="bad").values({column: data}))


def most_passes(store):
    with store.engine.connect() as connection:
        return connection.scalar(sa.select(sa.func.max(map_schema.cells.c.passes)))


@pytest.fixture
def run(mileage, database_url):
    return partial(mileage, MILEAGE_DATABASE_URL=database_url)


@pytest.mark.parametrize(
    ("database_url", "kind", "data"),
    [
        ("mysql", "chunk", b"\x02junk"),
        ("mysql", "state", b"\x02\xc1"),
        ("mysql", "passes", b"\x01junk"),
        ("sqlite", "chunk", b""),
        ("sqlite", "chunk", b"\xde\xad"),
        ("sqlite", "state", b""),
    ],
    indirect=["database_url"],
)
def test_upkeep_sets_an_unreadable_day_aside_and_takes_it_up_once_it_is_restored(store, run, kind, data):
    column = COLUMNS[kind]
    put(store, drive(1), "bad")
    run("upkeep")
    for vehicle in ("a", "bad", "z"):
        put(store, drive(3), vehicle)
    with store.engine.begin() as connection:  # one chunk, so that one value restores it
        connection.execute(day_schema.chunks.delete().filter_by(vehicle_key="bad", seq=0))
    (sound,), figures = stored(store, column), km_by_day(store)
    overwrite(store, column, data)

    result = run("upkeep")
    assert (result.returncode, result.stdout[:18]) == (0, f"Compacted {2 + (kind == 'passes')} tracks")
    for told in (result.stderr, run("doctor").stdout):
        assert "bad on 2026-06-02 (jt808) is set aside" in told
        assert f"in {column.table.name} cannot be read" in told
    assert (stored(store, column), km_by_day(store)) == ([data], figures)

    overwrite(store, column, sound)
    assert (run("upkeep").stderr, "set aside" in run("doctor").stdout, most_passes(store)) == ("", False, 3)


def test_more_bad_days_than_a_round_holds_are_logged_once_an_hour_and_never_sealed(opened, database_url, caplog):
    store, now_s = opened(database_url, MILEAGE_TRACK_RETENTION="P1D"), int(time.time()) + 400 * 86_400
    for number in range(21):
        put(store, drive(1), f"bad-{number}")
    with store.engine.begin() as connection:
        connection.execute(day_schema.chunks.update().values(data=b"\x01junk"))
    put(store, drive(1), "good")
    done, logged = upkeep.UpkeepProgress(), []
    for later_s in (0, 3560, 3600):
        while upkeep.run_round(store, now_s + later_s, done):
            pass
        logged.append(caplog.text.count("is set aside"))
    assert (done.compacted, done.sealed, logged) == (1, 1, [21, 21, 42])


def test_a_chunk_from_a_later_release_is_not_called_damaged(store, run):
    for vehicle in ("bad", "good"):
        put(store, drive(1), vehicle)
    overwrite(store, COLUMNS["chunk"], b"\x05new")
    result = run("upkeep")
    assert ("1 track" in result.stdout, "upgrade mileage" in result.stderr) == (True, True)
    assert ("backup" in result.stderr, stored(store, COLUMNS["chunk"])) == (False, [b"\x05new"])


def test_upkeep_stops_once_a_later_release_has_migrated(store):
    put(store, drive(1))
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE mileage_schema_version SET version_num = '9999'")
    with pytest.raises(LaterRelease, match="schema 9999"):
        upkeep.run_round(store, int(time.time()), upkeep.UpkeepProgress(), timedelta(0))


def test_a_damaged_chunk_costs_a_batch_one_vehicle_and_a_command_one_line(store, run):
    put(store, drive(1), "bad")
    overwrite(store, COLUMNS["chunk"], b"\xde\xad")
    receipt = record_isolating(store, [Arrival("jt808", vehicle, "", drive(2)) for vehicle in ("bad", "good")])
    assert (receipt.new, [refusal.reason for refusal in receipt.refusals]) == (13, ["bad_vehicle"])
    assert "chunk 0 of bad on 2026-06-02 in mileage_track cannot be read" in run("explain", "bad", "2026-06-02").stderr
