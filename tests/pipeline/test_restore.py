"""A database that is restored from a backup reads again what it lost, and notices the statements that it lost."""

import json

import pytest

from mileage.database import using
from mileage.errors import Conflict
from mileage.store.store import open_store
from scripts.chaos import restoring, topic_changes
from scripts.stack import wait_for
from tests import reference
from tests.drives import as_csv, drive, records, sound
from workers.kafka import statement_check

TRACKS = {f"van-{number}": drive(30, odometer=sound) for number in range(12)}
EXPECTED = reference.expected_table([row for vehicle, track in TRACKS.items() for row in records(track, vehicle)])


def publish(stack, part):
    stack.publish(("jt808", vehicle, "", each) for vehicle, track in TRACKS.items() for each in track[part])


def accepted(stack):
    return stack.sql("SELECT COALESCE(SUM(accepted_points), 0) FROM vehicle_daily_mileage_jt808")[0][0]


def test_new_points_do_not_overtake_those_that_the_backup_lacks(stack):
    """Partitions are added after the backup, so they must wait their turn again too."""
    bridge, worker = stack.start("bridge"), stack.start("worker", "-c", "1")
    publish(stack, slice(60))
    stack.drain()
    backup = restoring.back_up(stack)
    publish(stack, slice(60, 90))
    stack.drain()
    topic_changes.grow(stack, 8)
    publish(stack, slice(90, 120))
    stack.drain()
    bridge.stop(), worker.stop()

    restoring.restore(stack, backup)
    publish(stack, slice(120, None))
    assert "lacks points" in stack.run("doctor").stdout
    assert "lacks points" in stack.run("close", "2026-06").stderr
    stack.start("worker", "-c", "1").ready()
    replay = stack.run("replay", "--from", "2000-01-01")
    assert (replay.returncode, "the database was restored" in replay.stdout, accepted(stack)) == (0, True, 12 * 60)
    bridge = stack.start("bridge").ready()
    stack.drain()
    assert reference.actual_table(stack.engine) == EXPECTED
    assert bridge.metric("mileage_bridge_rewinds_total") == 1
    assert stack.run("doctor").returncode == 0


def test_a_backup_from_before_the_first_point_is_filled_with_no_new_point_to_prompt_it(stack):
    stack.run("migrate")
    backup = restoring.back_up(stack)
    bridge, worker = stack.start("bridge"), stack.start("worker", "-c", "1")
    publish(stack, slice(None))
    stack.drain()
    bridge.stop(), worker.stop()

    restoring.restore(stack, backup)
    stack.start("bridge"), stack.start("worker", "-c", "1")
    wait_for("the points", lambda: accepted(stack) == 12 * 181, 60)
    assert reference.actual_table(stack.engine) == EXPECTED


def test_statements_that_the_backup_lacks_stop_a_close_until_a_person_accepts_the_loss(stack):
    (stack.folder / "june.csv").write_text(as_csv(records(TRACKS["van-0"], "van")))
    stack.run("import", "june.csv")
    stack.run("assign", "van", "North", "--from", "2026-06-01", "--until", "2026-06-03")
    backup = restoring.back_up(stack)
    assert "1 statement" in stack.run("close", "2026-06").stdout
    stack.run("publish-changes")
    assert "ok   restore" in stack.run("doctor").stdout

    restoring.restore(stack, backup)
    doctor, close = stack.run("doctor"), stack.run("close", "2026-06", "--force")
    assert (doctor.returncode, "FIX  restore" in doctor.stdout, "2026-06" in doctor.stdout) == (1, True, True)
    assert (close.returncode, "statements of 2026-06 that this database lacks" in close.stderr) == (1, True)

    store = open_store(stack.settings)
    with pytest.raises(Conflict, match="2026-06"):
        using(store).billing.close("2026-06")
    assert "2026-06" in stack.run("accept-lost-statements", "--reason", "withdrawn").stdout
    assert using(store).billing.close("2026-06")["statements"] == 1
    stack.run("publish-changes")
    assert statement_check.lost_months(store.engine, store.settings) == set()
    assert "withdrawn" in [line["reason"] for line in json.loads(stack.run("log", "--format", "json").stdout)]
    store.engine.dispose()
