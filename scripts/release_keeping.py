"""Having a released commit fill a MySQL and a SQLite database, and keeping both under tests/released."""

import json
import shlex
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from scripts.servers import free_port
from scripts.stack import ROOT, Stack, clean_environment, wait_for
from workers.tasks.routing import ALL_QUEUES

KEPT = ROOT / "tests" / "released"

Release = dict[str, str]
"""The variables under which a process runs the release's code."""

_WITH_A_KNOWN_TOKEN = """
import secrets
from workers.cli.main import main
secrets.token_hex = lambda size: "00" * size
main()
"""
"""The tests must know a token, and a random one would look like a secret."""


def keep(stack: Stack, release: Release, commit: str) -> None:
    """The inputs are in tests/released: `inputs` for the days, and `office` for all that is built on them."""
    folder = KEPT / commit
    folder.mkdir(exist_ok=True)
    for name in ("inputs", "office"):
        shutil.copytree(KEPT / name, stack.folder / name)  # an import records its paths

    sqlite_file = stack.folder / "kept.db"
    with Stack(stack.services, stack.folder, MILEAGE_DATABASE_URL=f"sqlite:///{sqlite_file}") as on_sqlite:
        _fill(on_sqlite, release)
        with closing(sqlite3.connect(sqlite_file)) as connection:
            (folder / "sqlite.sql").write_text("".join(f"{statement}\n" for statement in connection.iterdump()))
        _write_json(folder / "sqlite-answers.json", _answers(on_sqlite, release))

    _fill(stack, release)
    (folder / "mysql.sql").write_text("".join(f"{statement};\n" for statement in _mysql_dump(stack)))
    _write_json(folder / "redis.json", _redis_with_a_queued_task(stack, release))
    _write_json(folder / "mysql-answers.json", _answers(stack, release))
    report = _run(stack, release, "report --from 2000-01-01 --to 2099-01-01 --format json")
    (folder / "report.json").write_text(report)


def commands_in(name: str) -> list[str]:
    lines = (KEPT / "office" / name).read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def _fill(stack: Stack, release: Release) -> None:
    """The first input is compacted, and the next two are not. The live points come last, so they stay in the queue."""
    _run(stack, release, "import inputs/1-compacted.csv --source jt808")
    _run(stack, release, "bind 13900000009 bound-van --plate 浙A00009")
    _run(stack, release, "upkeep")
    _run(stack, release, "import inputs/2-loose.csv --source jt808")
    _run(stack, release, "import inputs/3-late.csv --source jt808")
    for command in commands_in("work.txt"):
        _run(stack, release, command)
    _create_known_token(stack, release)
    _connect_terminals(stack, release)
    _send_live_points(stack, release)


def _create_known_token(stack: Stack, release: Release) -> None:
    command = [sys.executable, "-c", _WITH_A_KNOWN_TOKEN, "token", "create", "portal", "--customer", "North"]
    environment = clean_environment() | stack.variables | release
    subprocess.run([*command, "--role", "read"], env=environment, cwd=stack.folder, check=True, capture_output=True)


def _connect_terminals(stack: Stack, release: Release) -> None:
    """One of each protocol. Their points are of today, so they go to topics that nobody reads."""
    ports = {"jt808": str(free_port()), "gb32960": str(free_port())}
    unread = {"KAFKA_TOPIC_PREFIX": "unread", "KAFKA_TOPIC_JT808_EVENT": "unread.event.jt808.v1"}
    flags = ["--jt808-port", ports["jt808"], "--gb32960-port", ports["gb32960"]]
    gateway = stack.start("gateway", *flags, **release, **unread).ready()
    for protocol, port in ports.items():
        _run(stack, release, f"simulate --protocol {protocol} --port {port} --vehicles 1 --history 1 --minutes 0")
    gateway.stop()


def _send_live_points(stack: Stack, release: Release) -> None:
    """The first file gives its day a save, and the others go to the journal."""
    processes = [stack.start("worker", "-c", "1", **release), stack.start("bridge", **release)]
    for process in processes:
        process.ready()
    for number in (1, 2, 3):
        _run(stack, release, f"publish office/live-{number}.csv")
        stack.drain()
    for process in reversed(processes):
        process.stop()
    if not stack.sql("SELECT 1 FROM mileage_journal"):
        sys.exit("The journal is empty, since a period ended just now: run this again.")


def _redis_with_a_queued_task(stack: Stack, release: Release) -> dict[str, object]:
    _run(stack, release, "publish inputs/4-queued.csv")
    bridge = stack.start("bridge", MILEAGE_SHARDS="1", **release)
    wait_for("a queued task", lambda: stack.broker.llen(ALL_QUEUES[0]))
    bridge.kill()
    (task,) = map(json.loads, stack.broker.lrange(ALL_QUEUES[0], 0, -1))
    task["headers"]["origin"] = "bridge"
    redis: Any = stack.redis
    state = {key.decode(): redis.get(key).decode() for key in sorted(redis.keys())}
    return {"state": state, "task": task}


def _answers(stack: Stack, release: Release) -> dict[str, object]:
    questions = commands_in("questions.txt")
    return {question: json.loads(_run(stack, release, f"{question} --format json")) for question in questions}


def _run(stack: Stack, release: Release, command: str) -> str:
    done = stack.run(*shlex.split(command), **release)
    if done.returncode:
        sys.exit(f"`mileage {command}` failed: {done.stderr}")
    return done.stdout


def _mysql_dump(stack: Stack) -> Iterator[str]:
    with stack.engine.connect() as connection:
        driver: Any = connection.connection.driver_connection
        for name, kind in sorted(stack.sql("SHOW FULL TABLES"), key=lambda table: table[1]):
            made = stack.sql(f"SHOW CREATE TABLE {name}")[0][1]
            if kind == "VIEW":
                yield f"CREATE {made[made.index('VIEW') :]}"
                continue
            yield made
            for row in stack.sql(f"SELECT * FROM {name}"):
                values = (f"x'{value.hex()}'" if isinstance(value, bytes) else driver.escape(value) for value in row)
                yield f"INSERT INTO {name} VALUES ({', '.join(values)})"


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")
