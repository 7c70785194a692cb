"""Entering a job for each of 10,000 vehicles at once, and then the fleet call under live traffic.

Each vehicle has driven for an hour. Its job began 25 minutes ago, and has a stop every 10 km. Everything goes through
Kafka and HTTP, so that `--against` can give an earlier release the same points and the same jobs, in turns.
"""

import argparse
import json
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx
from msgspec import structs

from benchmarks.harness import Usage, new_stack, releases, save, servers
from benchmarks.live import INTERVAL_MS, event
from mileage.core.point import Event
from scripts.servers import free_port
from scripts.services import Services
from scripts.stack import Process, Stack
from workers.kafka.publisher import Publisher

DRIVEN_MS = 3_600_000
ON_THE_JOB_MS = 1_500_000
BETWEEN_STOPS_MS = 10_000_000 // 15
TICK_MS = 50
WARM_UP_S = 10
BETWEEN_CALLS_S = 1.5
JOB_TABLES = ("mileage_job", "mileage_job_progress", "mileage_job_watch", "mileage_news")

START_MS = (int(time.time()) - 2 * 3600) * 1000
"""The vehicles' clock is behind ours, and stands still between turns. So no release has a silence to catch up on."""


def zone_at_noon() -> str:
    """A time zone in which it is now about noon, so that no run crosses midnight."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+}"


def report(number: int, time_ms: int) -> Event:
    """Each vehicle is at a place of its own on its round."""
    source, vehicle, phone, point = event(number, time_ms - START_MS + number * 2671)
    return source, vehicle, phone, structs.replace(point, time_ms=time_ms)


def job(number: int, started_ms: int) -> dict[str, Any]:
    """Four stops on the vehicle's round. It reaches the first after 19 to 30 minutes."""
    second_stop_ms = started_ms + 1_800_000 + number * 7919 % BETWEEN_STOPS_MS
    stops = []
    for index in range(-1, 3):
        _, vehicle, _, point = report(number, second_stop_ms + index * BETWEEN_STOPS_MS)
        place = point.measurements()
        stops.append({"name": "stop", "lat": place["lat"], "lon": place["lon"]})
    started_at = datetime.fromtimestamp(started_ms / 1000, UTC).isoformat()
    return {"id": number, "vehicle": vehicle, "started_at": started_at, "stops": stops}


class Fleet:
    """One release, with a database of its own in which the vehicles have driven for an hour."""

    def __init__(self, stack: Stack, vehicles: int) -> None:
        self._stack = stack
        self._vehicles = vehicles
        self._clock_ms = START_MS + DRIVEN_MS
        self._token = stack.run("token", "create", "bench", "--role", "write").stdout.strip()

        times_ms = range(START_MS, self._clock_ms, INTERVAL_MS)
        stack.publish(report(number, time_ms) for number in range(vehicles) for time_ms in times_ms)
        with self._running("worker", "bridge"):
            stack.drain(timeout_s=900)

    def enter_jobs(self) -> dict[str, float]:
        """Time one request with every job, until each has its progress. Any earlier jobs are wiped first."""
        for table in JOB_TABLES:
            self._stack.sql(f"TRUNCATE TABLE {table}")
        jobs = [job(number, self._clock_ms - ON_THE_JOB_MS) for number in range(self._vehicles)]
        with self._serving() as (api, server):
            api.get("fleet").raise_for_status()  # takes in the changes that wait, which is no part of entering
            usage = Usage(self._stack.services, serve=server)
            began = time.monotonic()
            api.post("jobs", json=jobs).raise_for_status()
            while self._stack.sql("SELECT COUNT(*) FROM mileage_job_progress") != [(self._vehicles,)]:
                api.get("jobs", params={"limit": 1}).raise_for_status()  # a reader derives what the writer has left
            entering_s = time.monotonic() - began
            cpu_s = usage.cpu_s()
        return {"entering_s": entering_s, "entering_cpu_s": cpu_s["serve"] + cpu_s["mysql"]}

    def call_under_traffic(self, seconds: int) -> dict[str, float]:
        """Time the fleet call again and again, while each vehicle reports every 10 s."""
        calls_s = []
        with self._serving() as (api, server), self._running("worker", "bridge", "beat") as processes:
            traffic = threading.Thread(target=self._drive, args=[WARM_UP_S + seconds], daemon=True)
            traffic.start()
            time.sleep(WARM_UP_S)
            usage = Usage(self._stack.services, serve=server, worker=processes["worker"])
            while traffic.is_alive():
                began = time.monotonic()
                body = api.get("fleet").raise_for_status().content
                calls_s.append(time.monotonic() - began)
                on_jobs = [vehicle for vehicle in json.loads(body)["vehicles"] if vehicle["job"]]
                assert len(on_jobs) == self._vehicles, "some vehicles have no job"
                time.sleep(BETWEEN_CALLS_S)
            cores = {f"{name}_cores": used for name, used in usage.result()["cores"].items()}
            self._stack.drain()
        return {"fleet_call_s": statistics.median(calls_s), "slowest_call_s": max(calls_s), **cores}

    def _drive(self, seconds: int) -> None:
        """Send the fleet's next reports at the pace of the real clock. The vehicles take turns."""
        publisher = Publisher(self._stack.settings)
        began = time.monotonic()
        for driven_ms in range(0, seconds * 1000, TICK_MS):
            time.sleep(max(0, began + driven_ms / 1000 - time.monotonic()))
            into_the_round_ms = (self._clock_ms - START_MS) % INTERVAL_MS
            first = self._vehicles * into_the_round_ms // INTERVAL_MS
            after_last = self._vehicles * (into_the_round_ms + TICK_MS) // INTERVAL_MS
            reports = [report(number, self._clock_ms) for number in range(first, after_last)]
            publisher.send_events(self._stack.topic, reports)
            self._clock_ms += TICK_MS
        publisher.flush()

    @contextmanager
    def _running(self, *commands: str) -> Iterator[dict[str, Process]]:
        """Only the release whose turn it is has any process."""
        processes = {command: self._stack.start(command) for command in commands}
        processes["worker"].ready()
        processes["bridge"].ready()
        yield processes
        for process in reversed(processes.values()):
            process.stop()

    @contextmanager
    def _serving(self) -> Iterator[tuple[httpx.Client, Process]]:
        port = free_port()
        server = self._stack.start("serve", "--port", str(port)).ready(port)
        address = f"http://127.0.0.1:{port}/api/v1"
        headers = {"Authorization": f"Bearer {self._token}"}
        with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=600) as api:
            yield api, server
        server.stop()


def compare(services: Services, code_by_release: dict[str, Path], vehicles: int, turns: int, seconds: int) -> Any:
    """By release, each figure's median over the turns."""
    runs: dict[str, dict[str, list[float]]] = {release: defaultdict(list) for release in code_by_release}

    def note(release: str, figures: dict[str, float]) -> None:
        print(release, {name: round(value, 2) for name, value in figures.items()}, flush=True)
        for name, value in figures.items():
            runs[release][name].append(value)

    with ExitStack() as stacks:
        fleets = {}
        for release, code in code_by_release.items():
            stack = stacks.enter_context(new_stack(services, PYTHONPATH=str(code), MILEAGE_TIMEZONE=zone_at_noon()))
            fleets[release] = Fleet(stack, vehicles)
        for _ in range(turns):
            for release, fleet in fleets.items():
                note(release, fleet.enter_jobs())
        for _ in range(turns):
            for release, fleet in fleets.items():
                note(release, fleet.call_under_traffic(seconds))

    medians = {}
    for release, figures in runs.items():
        medians[release] = {name: round(statistics.median(values), 2) for name, values in figures.items()}
    return medians


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=15, help="for how long each turn calls the fleet")
    parser.add_argument("--against", metavar="COMMIT", help="also measure this release")
    options = parser.parse_args()
    with releases(options.against) as found, servers() as running:
        result = compare(running, found, options.vehicles, options.turns, options.seconds)
    print(result)
    save("jobs", result)
