import csv
import gzip
import json
import time

import pytest
import sqlalchemy as sa

from scripts.servers import free_port
from scripts.stack import fetch, wait_for
from tests import reference
from tests.drives import VIN, as_csv, drive, records, reported


def flower_tasks(port):
    return list(json.loads(fetch(port, "/api/tasks")[1]).values())


@pytest.mark.slow
def test_real_trucks_through_two_workers_give_the_plain_rules_rows_despite_an_outage(shared, stack):
    files, port = sorted(shared.glob("data/odometer/truck_*"))[:2], free_port()
    workers = [stack.start("worker", "-c", "1"), stack.start("-A", "workers.app", "worker", "-c", "1", module="celery")]
    bridge, flower = stack.start("bridge"), stack.start("flower", "--port", str(port))
    rows = [row for file in files for row in csv.DictReader(gzip.decompress(file.read_bytes()).decode().splitlines())]
    expected = reference.expected_table(rows)
    for process in (*workers, bridge):
        process.ready()
    flower.ready(port, "/healthcheck")

    assert stack.run("publish", *files[:1]).returncode == 0
    stack.services.mysql.stop()
    try:
        assert stack.run("publish", *files[1:]).returncode == 0
        wait_for("retries in Flower", lambda: any(task["retries"] for task in flower_tasks(port)))
        assert stack.lag() > 0
    finally:
        stack.services.mysql.start()
    stack.drain()
    assert reference.actual_table(stack.engine) == expected

    day, vehicle = min(expected)
    key = f"vehicle:mileage:jt808:daily:{day}:{vehicle}"
    assert isinstance(json.loads(stack.redis.get(key)), dict)
    assert 3 * 86_400 - 600 < stack.redis.ttl(key) <= 3 * 86_400
    tasks = [task for task in flower_tasks(port) if task["state"] == "SUCCESS"]
    assert len({task["worker"] for task in tasks}) == 2
    assert all("points of" in task["args"] for task in tasks if task["args"])
    shown = fetch(port, "/api/workers?refresh=1")[1] + fetch(port, "/api/tasks")[1] + fetch(port, "/broker")[1]
    logged = "".join(process.log.read_text() for process in stack.processes)
    assert "mileage.record" in shown
    assert not [s for s in (stack.services.redis.password, stack.services.mysql.password) if s in shown + logged]

    days = reported(stack.run)
    stack.run("publish", *files)
    sqlite = {"MILEAGE_DATABASE_URL": f"sqlite:///{stack.folder}/same.db", "REDIS_HOST": ""}
    stack.run("import", "--source", "jt808", *files, **sqlite)
    stack.drain()
    assert (reference.actual_table(stack.engine), reported(stack.run)) == (expected, days)
    assert reference.actual_table(sa.create_engine(sqlite["MILEAGE_DATABASE_URL"])) == expected
    assert reported(lambda *arguments: stack.run(*arguments, **sqlite)) == days


def test_replay_recompute_upkeep_and_status_work_beside_the_live_group(stack):
    rows = records(drive(10) + drive(10, from_km=20, start=drive(20)[-1].time_ms), VIN)
    (stack.folder / "a.csv").write_text(as_csv(rows))
    bridge = stack.start("bridge")
    worker = stack.start(
        "worker", "-c", "2", MILEAGE_LOG_FORMAT="json", MILEAGE_LOG_LEVEL="debug", MILEAGE_ESTIMATE_MAX_GAP_S="900"
    )
    stack.run("publish", "a.csv")
    stack.drain()
    assert bridge.metric("vehicle_stat_writes_total", topic=stack.topic, status="ok") == len(rows)
    assert worker.ready().metric("mileage_worker_points_total", outcome="new") == len(rows)
    lines = [json.loads(line) for line in worker.log.read_text().splitlines()]
    assert {"task_id", "shard"} <= next(line for line in lines if line["message"].startswith("Stored")).keys()

    days = reported(stack.run)
    for table in ("mileage_day", "mileage_track", "vehicle_daily_mileage_jt808"):
        stack.sql(f"DELETE FROM {table}")
    assert stack.run("replay", "--from", int(time.time()) - 600).stdout == f"Replayed {len(rows)} records.\n"
    assert reported(stack.run) == days
    assert "1 day on 1 worker: 0 changed" in stack.run("recompute", "--from", "2026-06-01", "--to", "2026-06-30").stderr

    stack.start("-A", "workers.app", "call", "mileage.upkeep", module="celery")
    wait_for("upkeep to build the speed map", lambda: stack.sql("SELECT 1 FROM mileage_cell LIMIT 1"))
    status = stack.run("status")
    assert (status.returncode, "1 bridge in" in status.stdout, "Workers: 1" in status.stdout) == (0, True, True)
    assert (bridge.stop(), worker.stop()) == (0, 0)


def test_the_demo_needs_no_servers_and_ignores_those_that_are_set(process):
    result = process(
        "demo", REDIS_HOST="127.0.0.1", REDIS_PORT="1", KAFKA_SECURITY_PROTOCOL="SSL", CELERY_BROKER_URL="x"
    )
    rows = [line.split() for line in result.stdout.splitlines() if line.startswith("20")]
    assert (result.returncode, result.stderr) == (0, "")
    for _, _, true_km, distance_km, *_ in rows[:8]:
        assert abs(float(distance_km) / float(true_km) - 1) < 0.03
    assert len(rows) >= 8
    assert [line[:3] for line in result.stdout.splitlines() if line.startswith("J-")] == ["J-1", "J-2"]
