"""A live fleet, each vehicle reporting every 10 s: the time from Kafka to a committed row, and what it costs."""

import argparse
import heapq
import random
import threading
import time
from collections import deque
from datetime import timedelta
from typing import Any

from benchmarks.harness import Usage, new_stack, percentile, save, servers
from mileage.core import clock
from mileage.core.identity import JT808
from mileage.core.point import Event, Point
from mileage.db.database import BY_KEY
from scripts.services import Services
from scripts.stack import Stack
from workers.kafka.publisher import Publisher

INTERVAL_MS, TICK_MS, LATE_MS = 10_000, 50, 60_000
PROBES = 200
WARM_UP_S = 40


def event(number: int, time_ms: int) -> Event:
    """Round and round at 54 km/h, on a square of its own."""
    metres = time_ms % 10**8 * 15 // 1000
    side, along = divmod(metres % 40_000, 10_000)
    north, east = [(along, 0), (10_000, along), (10_000 - along, 10_000), (0, 10_000 - along)][side]
    lat_e7, lon_e7 = 300_000_000 + number % 1000 * 9000 + north * 90, 1_200_000_000 + east * 104
    return (
        JT808,
        f"LSMDEM0{number:010}",
        f"139{number:08}",
        Point(time_ms, lat_e7, lon_e7, 54_000, 10**7 + metres // 100 * 100, 2),
    )


class Probes(threading.Thread):
    """Watches some vehicles' rows, and times each of their points until the row counts it."""

    def __init__(self, stack: Stack, vehicles: int) -> None:
        super().__init__(daemon=True)
        self.sent = {event(number, 0)[1]: deque[float]() for number in range(0, vehicles, vehicles // PROBES)}
        self.waits, self.stopping, self._stack = list[tuple[float, float]](), False, stack
        self._every_s = max(0.1, vehicles / 200_000)

    def run(self) -> None:
        seen, names = dict.fromkeys(self.sent, 0), ", ".join(map(repr, self.sent))
        today = clock.today(self._stack.settings.calendar().zone)
        query = f"SELECT vehicle_key, SUM(points) FROM mileage_day {BY_KEY} WHERE source = '{JT808}'"
        query += f" AND stat_date IN ('{today}', '{today + timedelta(1)}') AND vehicle_key IN ({names}) GROUP BY 1"
        with self._stack.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            while not self.stopping:
                for vehicle, points in connection.exec_driver_sql(query).all():
                    for _ in range(int(points) - seen[vehicle]):
                        sent_at = self.sent[vehicle].popleft()
                        self.waits.append((sent_at, time.time() - sent_at))
                    seen[vehicle] = int(points)
                time.sleep(self._every_s)


def run(services: Services, vehicles: int, late: float, seconds: int) -> dict[str, Any]:
    with new_stack(services) as stack:
        worker, bridge, _ = stack.start("worker").ready(), stack.start("bridge").ready(), stack.start("beat")
        publisher, probes, rng = Publisher(stack.settings), Probes(stack, vehicles), random.Random(1)
        held, backlog, usage = list[tuple[int, int, Event]](), list[float](), None
        start_ms, binlog, sent = int(time.time() * 1000), _binlog_bytes(stack), 0
        probes.start()
        for tick_ms in range(0, seconds * 1000, TICK_MS):
            now_ms = start_ms + tick_ms
            time.sleep(max(0, now_ms / 1000 - time.time()))
            first, last = (vehicles * (tick_ms % INTERVAL_MS + more) // INTERVAL_MS for more in (0, TICK_MS))
            due = []
            for number in range(first, last):
                if rng.random() < late:
                    heapq.heappush(
                        held, (now_ms + rng.randrange(INTERVAL_MS, LATE_MS), rng.getrandbits(60), event(number, now_ms))
                    )
                else:
                    due.append(event(number, now_ms))
            while held and held[0][0] <= now_ms:
                due.append(heapq.heappop(held)[2])
            for _, vehicle, _, _ in due:
                if vehicle in probes.sent:
                    probes.sent[vehicle].append(time.time())
            sent += publisher.send_events(stack.topic, due)
            if tick_ms >= WARM_UP_S * 1000 and tick_ms % 5000 == 0:
                usage = usage or Usage(services, worker=worker, bridge=bridge)
                usage.sample()
                backlog.append(sent - bridge.metric("vehicle_stat_writes_total", status="ok"))
        used = usage.result() if usage else {}
        publisher.flush()
        stack.drain(600)
        probes.stopping = True
        probes.join()
        assert stack.sql("SELECT SUM(points) FROM mileage_day") == [(sent,)], "points were lost"
        waits = [wait for sent_at, wait in probes.waits if sent_at >= start_ms / 1000 + WARM_UP_S]
        third = max(1, len(backlog) // 3)
        return {
            "vehicles": vehicles,
            "late": late,
            "p50_s": percentile(waits, 0.5),
            "p99_s": percentile(waits, 0.99),
            "unstored_points_by_third": [round(sum(backlog[n * third : (n + 1) * third]) / third) for n in range(3)],
            "binlog_bytes_a_point": round((_binlog_bytes(stack) - binlog) / sent),
            "disk_bytes_a_point": round(_track_bytes(stack) / sent),
            **used,
        }


def size_mysql(services: Services, gigabytes: int) -> None:
    """Durability stays at its default."""
    with new_stack(services) as stack:
        for variable in ("innodb_buffer_pool_size", "innodb_redo_log_capacity"):
            stack.sql(f"SET GLOBAL {variable} = {gigabytes << 30}")


def _binlog_bytes(stack: Stack) -> int:
    return sum(row[1] for row in stack.sql("SHOW BINARY LOGS"))


def _track_bytes(stack: Stack) -> int:
    tables = "mileage_track", "mileage_journal", "mileage_save"
    stack.sql(f"ANALYZE TABLE {', '.join(tables)}")
    return sum(stack.sql(f"SHOW TABLE STATUS LIKE '{table}'")[0][6] for table in tables)  # Data_length


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--late", type=float, nargs="+", default=[0, 0.1], help="the share that is 10 to 60 s late")
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--mysql-gb", type=int, help="the size of the buffer pool, and of the redo log")
    options, results = parser.parse_args(), []
    for size in options.vehicles:
        for share in options.late:
            with servers() as running:
                if options.mysql_gb:
                    size_mysql(running, options.mysql_gb)
                results.append(run(running, size, share, options.seconds))
            print(results[-1], flush=True)
    save("live", results)
