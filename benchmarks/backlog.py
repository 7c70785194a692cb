"""`make bench`: each contender drains the same topic, from its first record to its last committed row."""

import argparse
import itertools
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from benchmarks import contenders
from benchmarks.harness import Usage, new_stack, save, servers
from mileage.changes import sequencer
from mileage.core.point import Event
from mileage.core.rules import SegmentRules
from mileage.days.store import open_store
from mileage.distance.segments import Segments
from mileage.simulation.fleet import Fleet
from scripts.services import Services
from scripts.stack import Stack, wait_for

START_MS = 1_780_358_400_000  # 08:00 in Shanghai
VEHICLES = 10_000
POINTS = 8_000_000
"""With fewer, much of Kafka Streams' time is the JVM's warm-up."""
PER_MESSAGE_POINTS = 20_000
"""That contender would take hours over the whole backlog."""
LOOK_EVERY_S = 0.25

COUNTED = "SELECT SUM(accepted_points + out_of_order_points) FROM vehicle_daily_mileage_jt808"
CHECKED = """SELECT vehicle_key, gps_mileage_km, speed_integral_km, COALESCE(odometer_mileage_km, -1), accepted_points,
  bad_jump_segments, long_gap_segments, out_of_order_points, odometer_anomalies FROM vehicle_daily_mileage_jt808"""


@dataclass
class Backlog:
    topic: str
    points: int = 0
    expected: dict[str, Segments] = field(default_factory=dict)
    """What each vehicle's row in the JT808 table must come to."""


def fill(services: Services, points: int) -> Backlog:
    """Put a simulated fleet's points on a new topic, interleaved in time."""
    stack = new_stack(services)
    backlog = Backlog(stack.topic)
    rules = SegmentRules()
    seconds = (points // VEHICLES + 2) * 11  # they are 10 s apart, and outages lose some
    fleet = Fleet(VEHICLES, stack.settings.calendar(), START_MS, seconds)

    def events() -> Iterator[Event]:
        for event in itertools.islice(fleet.events(), points):
            _, vehicle, _, point = event
            backlog.expected.setdefault(vehicle, Segments()).add([point], rules)
            yield event

    backlog.points = stack.publish(events())
    return backlog


def race(services: Services, backlog: Backlog, name: str) -> dict[str, Any]:
    """Time one contender on a database of its own. Our time includes numbering every change."""
    variables = contenders.variables_of(name) | {"KAFKA_TOPIC_JT808_EVENT": backlog.topic}
    with new_stack(services, **variables) as stack:
        processes = contenders.start(name, stack)
        began = wait_for("the first record", lambda: _first_record(stack), 180, 0.05)
        usage = Usage(services, **processes)
        stalest_s = _wait_for_every_point(stack, backlog, processes, usage)
        cpu_before_numbering_s = time.process_time()
        if name == "mileage":
            sequencer.catch_up(open_store(stack.settings))
        seconds = time.time() - began
        cpu_s = usage.cpu_s() | {"numbering": time.process_time() - cpu_before_numbering_s}
        _check(stack, backlog, name)
        return {
            "points": backlog.points,
            "seconds": round(seconds, 2),
            "points_per_s": round(backlog.points / seconds),
            "cpu_s_a_point": sum(cpu_s.values()) / backlog.points,
            "cpu_us_a_point": {part: round(1e6 * used / backlog.points, 2) for part, used in cpu_s.items()},
            "stalest_s": round(stalest_s, 1) or None,
            "largest_process_mb": usage.result()["largest_process_mb"],
        }


def main(points: int, runs: int, only: list[str]) -> None:
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in only}
    with servers() as services:
        whole = fill(services, points)
        part = fill(services, PER_MESSAGE_POINTS)
        for name in only * runs:
            result = race(services, part if name == "per_message" else whole, name)
            results[name].append(result)
            print(f"{name:14}{result}", flush=True)

    medians = {}
    for figure in ("points_per_s", "cpu_s_a_point"):
        medians[figure] = {name: statistics.median(run[figure] for run in some) for name, some in results.items()}
    print("Medians:", medians)
    save("bench", {"points": whole.points, **medians, "runs": results})


def _wait_for_every_point(stack: Stack, backlog: Backlog, processes: contenders.Processes, usage: Usage) -> float:
    """Return the longest that a point has waited between being read and being committed."""
    stalest_s = 0.0
    bridge = processes.get("bridge")
    with stack.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        for look in itertools.count():
            if (connection.exec_driver_sql(COUNTED).scalar() or 0) >= backlog.points:
                break
            time.sleep(LOOK_EVERY_S)
            usage.sample()
            contenders.check_running(stack)
            if bridge and look % 2:
                stalest_s = max(stalest_s, bridge.metric("mileage_bridge_oldest_uncommitted_seconds"))
    by_the_peers = map(float, re.findall(r"STALE (\S+)", _logs(stack)))
    return max([stalest_s, *by_the_peers])


def _logs(stack: Stack) -> str:
    return "".join(process.log.read_text() for process in stack.processes)


def _first_record(stack: Stack) -> float | None:
    """The peers say when. For the bridge it is when it got its partitions, which is a little earlier."""
    logs = _logs(stack)
    ours = [datetime.fromisoformat(text).timestamp() for text in re.findall(r"(\S+) INFO Reading", logs)]
    theirs = map(float, re.findall(r"FIRST (\S+)", logs))
    return min([*ours, *theirs], default=None)


def _check(stack: Stack, backlog: Backlog, name: str) -> None:
    rows = {vehicle: values for vehicle, *values in stack.sql(CHECKED)}
    for vehicle, day in backlog.expected.items():
        odometer_km = -1 if day.odometer_m is None else day.odometer_m / 1000
        km = day.gps_um / 1e9, day.speed_integral_um / 1e9, odometer_km
        wanted = *km, day.accepted, day.bad_jumps, day.long_gaps, day.out_of_order, day.odometer_anomalies
        if any(abs(float(got) - want) > 0.001 for got, want in zip(rows[vehicle], wanted, strict=True)):
            raise AssertionError(f"{name} has {rows[vehicle]} for {vehicle}, not {wanted}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=POINTS)
    parser.add_argument("--runs", type=int, default=3, help="the contenders take turns")
    parser.add_argument("--only", nargs="+", default=contenders.NAMES, help="contenders, or commits of ours")
    main(**vars(parser.parse_args()))
