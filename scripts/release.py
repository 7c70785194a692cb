"""Running a released commit's own code on real servers.

python -m scripts.release keep COMMIT       write what it stores to tests/released/COMMIT
python -m scripts.release upgrade COMMIT    kill it in mid-stream, and have today's code finish
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from mileage.ingest.bulk import record_all
from mileage.simulation.fleet import Fleet
from mileage.store.day import DayKey
from mileage.store.store import open_store
from scripts.chaos.arena import compare
from scripts.servers import free_port
from scripts.services import Services
from scripts.stack import ROOT, Stack, settings_from, wait_for
from workers.tasks.routing import ALL_QUEUES

KEPT = ROOT / "tests" / "released"
START_MS = 1_780_358_400_000  # 08:00 in Shanghai


def keep(stack: Stack, release: dict[str, str], commit: str) -> None:
    """The inputs are tests/released/inputs. The first is compacted, the next two are not, and the last is queued."""
    folder, inputs = KEPT / commit, sorted(os.listdir(shutil.copytree(KEPT / "inputs", stack.folder / "in")))
    inputs = [f"in/{name}" for name in inputs]  # an import records its paths
    sqlite = {"MILEAGE_DATABASE_URL": f"sqlite:///{stack.folder}/kept.db", "REDIS_HOST": ""}
    steps: list[list[object]] = [["import", file, "--source", "jt808"] for file in inputs[:-1]]
    steps[1:1] = [["bind", "13900000009", "bound-van", "--plate", "浙A00009"], ["upkeep"]]
    for database in ({}, sqlite):
        for step in steps:
            stack.run(*step, **release | database).check_returncode()
    port = str(free_port())
    gateway = stack.start("gateway", "--jt808-port", "0", "--gb32960-port", port, **release).ready()
    stack.run("simulate", "--protocol", "gb32960", "--port", port, "--vehicles", 1, "--history", 1, "--minutes", 0)
    gateway.stop()
    stack.run("publish", inputs[-1], **release).check_returncode()
    bridge = stack.start("bridge", MILEAGE_SHARDS="1", KAFKA_TOPIC_PREFIX="unread", **release)
    wait_for("a queued task", lambda: stack.broker.llen(ALL_QUEUES[0]))
    bridge.kill()

    folder.mkdir(exist_ok=True)
    report = stack.run("report", "--from", "2000-01-01", "--to", "2099-01-01", "--format", "json", **release)
    (folder / "report.json").write_text(report.stdout)
    (folder / "mysql.sql").write_text("".join(f"{statement};\n" for statement in _mysql_dump(stack)))
    with closing(sqlite3.connect(stack.folder / "kept.db")) as kept:
        (folder / "sqlite.sql").write_text("".join(f"{statement}\n" for statement in kept.iterdump()))
    state: Any = stack.redis
    (task,) = map(json.loads, stack.broker.lrange(ALL_QUEUES[0], 0, -1))
    task["headers"]["origin"] = "bridge"
    held = {"state": {key.decode(): state.get(key).decode() for key in sorted(state.keys())}, "task": task}
    (folder / "redis.json").write_text(json.dumps(held, indent=1, ensure_ascii=False) + "\n")


def upgrade(stack: Stack, release: dict[str, str], commit: str) -> None:
    """Every vehicle goes on driving after the kill, so every day ends up measured by today's method."""
    calendar = stack.settings.calendar()
    events = list(Fleet(200, calendar, START_MS, 4 * 3600).events())
    third = len(events) // 3
    worker, bridge = stack.start("worker", **release).ready(), stack.start("bridge", **release).ready()
    stack.publish(events[:third])
    wait_for("the release's first rows", lambda: stack.sql("SELECT 1 FROM mileage_day LIMIT 1"))
    wait_for("a task to begin", lambda: stack.redis.keys("vehicle:mileage:lock:*") or not stack.lag(), every_s=0.001)
    worker.kill()
    stack.publish(events[third : 2 * third])
    queued = wait_for("queued tasks", lambda: sum(map(stack.broker.llen, ALL_QUEUES)), every_s=2)
    bridge.kill()
    (stored,) = stack.sql("SELECT SUM(points) FROM mileage_day")[0]
    print(f"Killed {commit} with {stored:,} points stored and {queued} tasks in Redis.", flush=True)

    stack.start("worker"), stack.start("bridge")
    stack.publish(events[2 * third :])
    stack.drain()
    undisturbed = open_store(settings_from({"MILEAGE_DATABASE_URL": f"sqlite:///{stack.folder}/calm.db"}))
    list(record_all(undisturbed, events))
    keys = {DayKey(calendar.date_of(point.time_ms), source, vehicle) for source, vehicle, _, point in events}
    compare(open_store(stack.settings), undisturbed, keys)
    print(f"Today's code finished {len(events):,} points in {len(keys)} days, and no row differs.")


def _mysql_dump(stack: Stack) -> Iterator[str]:
    with stack.engine.connect() as connection:
        driver: Any = connection.connection.driver_connection
        for name, kind in sorted(stack.sql("SHOW FULL TABLES"), key=lambda table: table[1]):
            made = stack.sql(f"SHOW CREATE TABLE {name}")[0][1]
            yield f"CREATE {made[made.index('VIEW') :]}" if kind == "VIEW" else made
            for row in stack.sql(f"SELECT * FROM {name}") if kind != "VIEW" else ():
                values = (f"x'{value.hex()}'" if isinstance(value, bytes) else driver.escape(value) for value in row)
                yield f"INSERT INTO {name} VALUES ({', '.join(values)})"


def main(action: str, commit: str) -> None:
    with tempfile.TemporaryDirectory(prefix="mileage-release-") as name:
        folder = Path(name)
        subprocess.run(["git", "archive", "--output", folder / "code.tar", commit], cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "code.tar", folder / "code")
        services = Services(folder)
        try:
            services.start()
            with Stack(services, folder) as stack:
                {"keep": keep, "upgrade": upgrade}[action](stack, {"PYTHONPATH": str(folder / "code")}, commit)
        finally:
            services.stop(signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
