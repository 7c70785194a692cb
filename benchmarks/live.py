"""`make bench-live`: contenders in turns under one live load, timed from Kafka to the row in the JT808 table."""

import argparse
import random
import statistics
import struct
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from benchmarks import contenders
from benchmarks.harness import Usage, new_stack, percentile, save, servers
from mileage.core import clock
from mileage.core.identity import JT808
from mileage.core.point import Event, Point
from mileage.inputs.messages import envelope
from scripts.stack import Stack, wait_for
from workers.kafka import topics
from workers.kafka.publisher import Publisher

INTERVAL_MS = 10_000
"""How often each vehicle reports."""
MOST_LATE_MS = 60_000
TICK_MS = 100
PROBES = 200
FIRST_DRIVEN_MS = 1_767_225_600_000  # the start of 2026
SQUARES_APART_E7 = 9000
COUNTED = "SUM(accepted_points + out_of_order_points) FROM vehicle_daily_mileage_jt808"

Record = tuple[bytes, bytes]
"""A key and a value."""
_as_double = struct.Struct("<d").pack


class Load(NamedTuple):
    vehicles: int
    late: float
    """The share of the points that come 10 to 60 s late."""
    seconds: int
    warm_up: int
    """So many of those seconds are not measured. In them every row is created, and a JVM compiles its code."""


class Wait(NamedTuple):
    sent_at: float
    seconds: float


def event(number: int, time_ms: int) -> Event:
    """Round and round at 54 km/h, on a square of its own."""
    metres = (time_ms - FIRST_DRIVEN_MS) * 15 // 1000
    side, along = divmod(metres % 40_000, 10_000)
    north, east = [(along, 0), (10_000, along), (10_000 - along, 10_000), (0, 10_000 - along)][side]
    lat_e7 = 300_000_000 + number % 1000 * SQUARES_APART_E7 + north * 90
    lon_e7 = 1_200_000_000 + east * 104
    point = Point(time_ms, lat_e7, lon_e7, 54_000, 10**7 + metres // 100 * 100, 2)
    return JT808, f"LSMDEM0{number:010}", f"139{number:08}", point


class Stamp:
    """Makes the envelopes of `event` for one instant. Encoding each would take a tenth of a core from the contender."""

    def __init__(self, time_ms: int) -> None:
        sample = event(0, time_ms)
        _, vin, phone, point = sample
        self._lat_e7 = point.lat_e7 or 0
        self._before_vin, _, rest = envelope.encode(sample, time_ms).partition(vin.encode())
        self._before_phone, _, rest = rest.partition(phone.encode())
        self._before_lat, _, self._end = rest.rpartition(_as_double(self._lat_e7 / 1e7))

    def record(self, number: int) -> Record:
        vin = b"LSMDEM0%010d" % number
        lat = _as_double((self._lat_e7 + number % 1000 * SQUARES_APART_E7) / 1e7)
        parts = self._before_vin, vin, self._before_phone, b"139%08d" % number, self._before_lat, lat, self._end
        return vin, b"".join(parts)


def ticks(load: Load) -> Iterator[list[Record]]:
    """Yield the records of each tick, when its time has come."""
    rng = random.Random(1)
    late_by_tick = defaultdict[int, list[Record]](list)
    start_ms = clock.now_ms()
    assert Stamp(start_ms).record(7)[1] == envelope.encode(event(7, start_ms), start_ms)
    for tick_ms in range(0, load.seconds * 1000, TICK_MS):
        now_ms = start_ms + tick_ms
        time.sleep(max(0, now_ms / 1000 - time.time()))
        first = load.vehicles * (tick_ms % INTERVAL_MS) // INTERVAL_MS
        end = load.vehicles * (tick_ms % INTERVAL_MS + TICK_MS) // INTERVAL_MS
        due = []
        for record in map(Stamp(now_ms).record, range(first, end)):
            if rng.random() < load.late:
                late_by_tick[tick_ms + rng.randrange(INTERVAL_MS, MOST_LATE_MS, TICK_MS)].append(record)
            else:
                due.append(record)
        yield due + late_by_tick.pop(tick_ms, [])


class Probes(threading.Thread):
    """Watches some vehicles' rows in the JT808 table, and times each of their points until the row counts it."""

    def __init__(self, stack: Stack, vehicles: int) -> None:
        super().__init__(daemon=True)
        self.waits = list[Wait]()
        self.stopping = threading.Event()
        self._stack = stack
        self._every_s = 0.1 if vehicles <= 10_000 else 0.25  # looking takes CPU from the contender
        self._vehicles = [event(number, 0)[1] for number in range(0, vehicles, vehicles // PROBES)]
        self._sent_at = {vehicle.encode(): deque[float]() for vehicle in self._vehicles}

    @property
    def have_seen_all(self) -> bool:
        return not any(self._sent_at.values())

    def expect(self, records: list[Record]) -> None:
        """Call this just before sending the records."""
        now = time.time()
        for key, _ in records:
            if key in self._sent_at:
                self._sent_at[key].append(now)

    def run(self) -> None:
        counted = dict.fromkeys(self._vehicles, 0)
        today = clock.today(self._stack.settings.calendar().zone)
        names = ", ".join(map(repr, self._vehicles))
        query = f"SELECT vehicle_key, {COUNTED} FORCE INDEX (uk_jt808_daily_mileage)"
        query += f" WHERE stat_date IN ('{today}', '{today + timedelta(1)}') AND vehicle_key IN ({names}) GROUP BY 1"
        with self._stack.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            while not self.stopping.wait(self._every_s):
                for vehicle, points in connection.exec_driver_sql(query).all():
                    for _ in range(int(points) - counted[vehicle]):
                        sent_at = self._sent_at[vehicle.encode()].popleft()
                        self.waits.append(Wait(sent_at, time.time() - sent_at))
                    counted[vehicle] = int(points)


def run(name: str, load: Load) -> dict[str, Any]:
    """Measure one contender on servers of its own."""
    with servers() as services, new_stack(services, **contenders.variables_of(name)) as stack:
        topics.ensure(stack.settings, [stack.topic])
        processes = contenders.start(name, stack)
        return measure(stack, processes, load)


def measure(stack: Stack, processes: contenders.Processes, load: Load) -> dict[str, Any]:
    """Put the load on a stack whose processes have been started."""
    publisher = Publisher(stack.settings)
    probes = Probes(stack, load.vehicles)
    probes.start()

    sent = 0
    sent_in_warm_up = 0
    binlog_after_warm_up = 0
    usage = None
    began = time.time()
    for tick, records in enumerate(ticks(load)):
        probes.expect(records)
        for key, value in records:
            publisher.send(stack.topic, key, value)
        sent += len(records)
        if tick * TICK_MS == load.warm_up * 1000:
            usage = Usage(stack.services, **processes)
            sent_in_warm_up = sent
            binlog_after_warm_up = _binlog_bytes(stack)
        if usage and tick * TICK_MS % 5000 == 0:
            usage.sample()
            contenders.check_running(stack)
    assert usage, "the run is no longer than its warm-up"
    assert time.time() - began < load.seconds + 1, "the load could not be generated in time"
    used = usage.result()
    binlog_bytes = _binlog_bytes(stack) - binlog_after_warm_up

    publisher.flush()
    wait_for("the probes' points", lambda: probes.have_seen_all, 600)
    probes.stopping.set()
    probes.join()
    wait_for("every point", lambda: stack.sql(f"SELECT {COUNTED}") == [(sent,)], 600, 2)

    waits = [wait.seconds for wait in sorted(probes.waits) if wait.sent_at >= began + load.warm_up]
    third = len(waits) // 3
    return {
        "p50_s": percentile(waits, 0.5),
        "p99_s": percentile(waits, 0.99),
        "p50_s_by_third": [percentile(waits[n * third : (n + 1) * third], 0.5) for n in range(3)],
        "binlog_bytes_a_point": round(binlog_bytes / (sent - sent_in_warm_up)),
        **used,
    }


def main(load: Load, runs: int, only: list[str]) -> None:
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in only}
    for name in only * runs:
        results[name].append(run(name, load))
        print(f"{name:14}{results[name][-1]}", flush=True)

    medians = {}
    for figure in ("p50_s", "p99_s"):
        medians[figure] = {name: statistics.median(each[figure] for each in some) for name, some in results.items()}
    print("Medians:", medians)
    save("bench-live", {**load._asdict(), **medians, "runs": results})


def _binlog_bytes(stack: Stack) -> int:
    return sum(size for _, size, *_ in stack.sql("SHOW BINARY LOGS"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=100_000)
    parser.add_argument("--late", type=float, default=0.1, help="the share of the points that are 10 to 60 s late")
    parser.add_argument("--seconds", type=int, default=720)
    parser.add_argument("--warm-up", type=int, default=120, help="how many of those seconds are not measured")
    parser.add_argument("--runs", type=int, default=1, help="the contenders take turns")
    parser.add_argument(
        "--only", nargs="+", default=["mileage", "kafka_streams"], help="contenders, or commits of ours"
    )
    options = parser.parse_args()
    main(Load(options.vehicles, options.late, options.seconds, options.warm_up), options.runs, options.only)
