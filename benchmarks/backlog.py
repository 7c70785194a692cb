"""`make bench`: each contender drains the same topic, from its first record to its last committed row."""

import argparse
import itertools
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from benchmarks.harness import BUILD, Usage, new_stack, save, servers
from benchmarks.peers.rules import UPSERT
from mileage.changes import sequencer
from mileage.core.point import Event
from mileage.core.rules import SegmentRules
from mileage.days.store import open_store
from mileage.distance.segments import Segments
from mileage.simulation.fleet import Fleet
from scripts import toolchain
from scripts.services import Services
from scripts.stack import ROOT, Process, Stack, clean_environment, wait_for

START_MS = 1_780_358_400_000  # 08:00 in Shanghai
VEHICLES, SLICE_POINTS = 10_000, 20_000
QUIX = ("quixstreams>=3.23,<4", "protobuf>=7.35,<8", "PyMySQL[rsa]")
CHECKED = """SELECT vehicle_key, gps_mileage_km, speed_integral_km, COALESCE(odometer_mileage_km, -1), accepted_points,
  bad_jump_segments, long_gap_segments, out_of_order_points, odometer_anomalies FROM vehicle_daily_mileage_jt808"""


@dataclass
class Backlog:
    topic: str
    points: int = 0
    expected: dict[str, Segments] = field(default_factory=dict)


def fill(services: Services, points: int) -> Backlog:
    stack, rules = new_stack(services), SegmentRules()
    backlog, each = Backlog(stack.topic), -(-points // VEHICLES)
    fleet = Fleet(VEHICLES, stack.settings.calendar(), START_MS, each * 11 + 10)  # 10 s apart, and outages lose some

    def events() -> Iterator[Event]:
        for _, event in zip(range(points), fleet.events(), strict=False):
            backlog.expected.setdefault(event[1], Segments()).add([event[3]], rules)
            yield event

    backlog.points = stack.publish(events())
    return backlog


def mileage(stack: Stack) -> dict[str, Process]:
    worker = stack.start("worker").ready()
    return {"worker": worker, "bridge": stack.start("bridge")}


def per_message(stack: Stack) -> dict[str, Process]:
    return {f"peer {n}": _peer(stack, sys.executable, "-m", "benchmarks.peers.per_message") for n in (1, 2)}


def quix(stack: Stack) -> dict[str, Process]:
    python = BUILD / "quix" / "bin" / "python"
    if not (BUILD / "quix" / ".complete").exists():  # it pins another confluent-kafka
        subprocess.run([sys.executable, "-m", "venv", BUILD / "quix"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *QUIX], check=True)
        (BUILD / "quix" / ".complete").touch()
    shutil.copy(ROOT / "mileage/inputs/messages/envelope_pb2.py", stack.folder)
    return {f"peer {n}": _peer(stack, str(python), "-m", "benchmarks.peers.quix") for n in (1, 2)}


def kafka_streams(stack: Stack) -> dict[str, Process]:
    folder = shutil.copytree(ROOT / "benchmarks/peers/kafka_streams", BUILD / "kafka_streams", dirs_exist_ok=True)
    toolchain.maven(folder, "compile", toolchain.COPY_DEPENDENCIES)
    path = f"{folder}/target/classes:{folder}/target/dependency/*"
    return {"peer": _peer(stack, str(toolchain.program("java")), "-XX:+UseParallelGC", "-cp", path, "Peer")}


CONTENDERS: dict[str, Callable[[Stack], dict[str, Process]]] = {
    each.__name__: each for each in (mileage, per_message, quix, kafka_streams)
}


def race(services: Services, backlog: Backlog, name: str) -> dict[str, Any]:
    with new_stack(services, KAFKA_TOPIC_JT808_EVENT=backlog.topic) as stack, stack.engine.connect() as connection:
        stack.run("migrate")
        store = open_store(stack.settings) if name == "mileage" else None
        processes = CONTENDERS[name](stack)
        began = wait_for("the first record", lambda: _first_record(stack), 180, 0.05)
        usage, stalest_s, looks = Usage(services, **processes), 0.0, itertools.count()
        count = "SELECT SUM(accepted_points + out_of_order_points) FROM vehicle_daily_mileage_jt808"
        while (connection.exec_driver_sql(count).scalar() or 0) < backlog.points:
            connection.rollback()
            time.sleep(0.2)
            usage.sample()
            if ended := [process.log for process in stack.processes if process.popen.poll() is not None]:
                raise RuntimeError(ended[0].read_text()[-3000:])
            if "bridge" in processes and next(looks) % 2:
                stalest_s = max(stalest_s, processes["bridge"].metric("mileage_bridge_oldest_uncommitted_seconds"))
        if store:
            sequencer.catch_up(store)
        seconds, used = time.time() - began, usage.result()
        stalest_s = max([stalest_s, *map(float, re.findall(r"STALE (\S+)", _logs(stack)))])
        _check(stack, backlog, name)
    return {"points": backlog.points, "seconds": round(seconds, 2), "stalest_s": round(stalest_s, 1) or None, **used}


def ceiling(services: Services, backlog: Backlog) -> dict[str, Any]:
    with new_stack(services, KAFKA_TOPIC_JT808_EVENT=backlog.topic, PEER_POINTS=str(backlog.points)) as stack:
        _peer(stack, sys.executable, "-m", "benchmarks.peers.per_message", "--ceiling").popen.wait()
        return {"points": backlog.points, "seconds": round(time.time() - (_first_record(stack) or 0), 2)}


def main(points: int, runs: int, only: list[str]) -> None:
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in only}
    with servers() as services:
        whole, part = fill(services, points), fill(services, SLICE_POINTS)
        for name in only * runs:
            backlog = part if name == "per_message" else whole
            result = ceiling(services, whole) if name == "ceiling" else race(services, backlog, name)
            results[name].append(result | {"points_per_s": round(backlog.points / result["seconds"])})
            print(f"{name:14}{results[name][-1]}", flush=True)
    medians = {name: statistics.median(run["points_per_s"] for run in some) for name, some in results.items()}
    print("Median points/s:", medians)
    save("bench", {"points_per_s": medians, "runs": results})


def _peer(stack: Stack, *command: str) -> Process:
    url = stack.settings.database_url()
    login = {"USER": url.username, "PASSWORD": url.password, "PORT": url.port, "DATABASE": url.database}
    login |= {"UPSERT": UPSERT.replace("%s", "?"), "FLUSH_MS": 4000}
    variables = {f"PEER_{name}": str(value) for name, value in login.items()} | clean_environment() | stack.variables
    stack.processes.append(Process(list(command), variables, stack.folder, "peer"))
    return stack.processes[-1]


def _logs(stack: Stack) -> str:
    return "".join(process.log.read_text() for process in stack.processes)


def _first_record(stack: Stack) -> float | None:
    """The peers say when. For the bridge it is when it got its partitions, which is a little earlier."""
    logs = _logs(stack)
    ours = [datetime.fromisoformat(text).timestamp() for text in re.findall(r"(\S+) INFO Reading", logs)]
    return min([*ours, *map(float, re.findall(r"FIRST (\S+)", logs))], default=None)


def _check(stack: Stack, backlog: Backlog, name: str) -> None:
    rows = {vehicle: values for vehicle, *values in stack.sql(CHECKED)}
    for vehicle, day in backlog.expected.items():
        km = day.gps_um / 1e9, day.speed_integral_um / 1e9, -1 if day.odometer_m is None else day.odometer_m / 1000
        wanted = *km, day.accepted, day.bad_jumps, day.long_gaps, day.out_of_order, day.odometer_anomalies
        if any(abs(float(got) - want) > 0.001 for got, want in zip(rows[vehicle], wanted, strict=True)):
            raise AssertionError(f"{name} has {rows[vehicle]} for {vehicle}, not {wanted}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3, help="the contenders take turns")
    parser.add_argument("--only", nargs="+", default=[*CONTENDERS, "ceiling"], choices=[*CONTENDERS, "ceiling"])
    main(**vars(parser.parse_args()))
