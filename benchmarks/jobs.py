"""10,000 vehicles on jobs under live traffic: the fleet call beside deriving it, and how soon a change shows.

Each has driven for an hour, and has a job with a stop every 10 km. The fleet is called once for each timed point.
"""

import argparse
import json
import math
import statistics
import threading
import time
from collections.abc import Iterator
from typing import Any

import httpx
from msgspec import structs

from benchmarks.harness import Usage, new_stack, percentile, save, servers
from benchmarks.live import INTERVAL_MS, TICK_MS, event
from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.api.database import using
from mileage.core.point import Arrival, Event
from mileage.days.record import record
from mileage.days.store import Store, open_store
from mileage.db.database import batched, snapshot
from mileage.jobs import job_updates
from mileage.jobs.job_derivation import derive
from mileage.jobs.rules import pace
from mileage.jobs.rules.answer import Answer
from mileage.jobs.rules.forecast import forecasts
from scripts.servers import free_port
from scripts.stack import Stack
from workers.kafka.publisher import Publisher

DRIVEN_MS, BETWEEN_STOPS_MS, WARM_UP_S = 3_600_000, 10_000_000 // 15, 30
START_MS = int(time.time()) * 1000 - DRIVEN_MS


def report(number: int, time_ms: int) -> Event:
    """Each is at a place of its own on the round."""
    source, vehicle, phone, point = event(number, time_ms - START_MS + number * 2671)
    return source, vehicle, phone, structs.replace(point, time_ms=time_ms)


def job(number: int, started_ms: int, store: Store) -> dict[str, Any]:
    first_ms = started_ms + 1_800_000 + number * 7919 % BETWEEN_STOPS_MS
    points = (report(number, first_ms + index * BETWEEN_STOPS_MS)[3] for index in range(-1, 3))
    stops = [{"name": "stop", "lat": (each.lat_e7 or 0) / 1e7, "lon": (each.lon_e7 or 0) / 1e7} for each in points]
    return {
        "id": number,
        "vehicle": report(number, started_ms)[1],
        "started_at": store.calendar.show(started_ms),
        "stops": stops,
    }


class Traffic(threading.Thread):
    def __init__(self, stack: Stack, vehicles: int) -> None:
        super().__init__(daemon=True)
        self._stack, self._vehicles, self.stopping = stack, vehicles, False
        self.newest: tuple[str, int] = "", 0

    def run(self) -> None:
        publisher, now_ms = Publisher(self._stack.settings), int(time.time()) * 1000
        while not self.stopping:
            time.sleep(max(0, (now_ms := now_ms + TICK_MS) / 1000 - time.time()))
            first, last = (self._vehicles * (now_ms % INTERVAL_MS + more) // INTERVAL_MS for more in (0, TICK_MS))
            publisher.send_events(self._stack.topic, due := [report(number, now_ms) for number in range(first, last)])
            self.newest = (due[-1][1], now_ms) if due else self.newest
        publisher.flush()


def on_request(store: Store, keys: list[str]) -> Iterator[dict[str, Any]]:
    for some in batched(keys, job_updates.VEHICLES_A_ROUND):
        with snapshot(store.engine) as connection:
            for each in derive(store, connection, dict.fromkeys(some, 0)):
                expected = dict(forecasts(each.queue, each.seen, pace.DEFAULT))
                yield from (
                    Answer(one, expected.get(one.job.id), each.seen).brief(store.calendar, 0) for one in each.queue
                )


def run(stack: Stack, vehicles: int, seconds: int) -> dict[str, Any]:
    store, result = open_store(stack.settings), dict[str, Any]()
    for numbers in batched(range(vehicles), 500):
        times = range(START_MS, START_MS + DRIVEN_MS, INTERVAL_MS)
        record(store, [Arrival(*report(n, START_MS)[:3], [report(n, ms)[3] for ms in times]) for n in numbers])
    began = time.monotonic()
    using(store).jobs.put_all([job(number, START_MS + DRIVEN_MS - 1_500_000, store) for number in range(vehicles)])
    job_updates.update_due(store, job_updates.ALL)
    result["entering_s"] = round(time.monotonic() - began, 1)

    for numbers in batched(range(vehicles), 500):  # the time that entering them took
        times = range(START_MS + DRIVEN_MS, int(time.time() * 1000), INTERVAL_MS)
        record(store, [Arrival(*report(n, START_MS)[:3], [report(n, ms)[3] for ms in times]) for n in numbers])
    job_updates.update_due(store, job_updates.Effort(math.inf, math.inf, 0))

    processes = {name: stack.start(name).ready() for name in ("worker", "bridge")}
    processes["serve"] = stack.start("serve", "--port", str(port := free_port())).ready(port)
    stack.start("beat")
    headers = {"Authorization": f"Bearer {tokens.create(store, 'bench', Role.CLERK)}"}
    api = httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", headers=headers, trust_env=False, timeout=120)
    (traffic := Traffic(stack, vehicles)).start()
    time.sleep(WARM_UP_S)
    usage, stop = Usage(stack.services, **processes), time.monotonic() + seconds
    calls, points, edits, behind = list[float](), list[float](), list[float](), list[int]()

    def shown(vehicle: str) -> Any:
        return api.get("fleet", params={"search": vehicle}).json()["vehicles"][0]["job"]

    while time.monotonic() < stop:
        began, body = time.monotonic(), api.get("fleet").content
        calls.append(time.monotonic() - began)
        assert sum(each["job"] is not None for each in json.loads(body)["vehicles"]) == vehicles
        time.sleep(3)
        vehicle, sent_ms = traffic.newest
        while shown(vehicle)["position_at"] < store.calendar.show(sent_ms):
            time.sleep(0.2)
        points.append(time.time() - sent_ms / 1000)
        time.sleep(3)
        given, began = api.get(f"jobs/{len(calls)}").json(), time.monotonic()
        api.put(f"jobs/{len(calls)}", json=given | {"stops": [*given["stops"], given["stops"][0]]}).raise_for_status()
        assert len(shown(given["vehicle"])["stops"]) == len(given["stops"]) + 1
        edits.append(time.monotonic() - began)
        behind.append(stack.sql("SELECT COUNT(*) FROM mileage_job_watch WHERE due_ms <= 1")[0][0])
        usage.sample()
    result |= usage.result() | {"call_ms": round(1000 * statistics.median(calls)), "vehicles_behind": behind}
    result |= {"point_shows_s": _spread(points), "edit_shows_s": _spread(edits), "samples": len(points)}

    traffic.stopping = True
    traffic.join()
    stack.drain()
    served = {each["job"]["id"]: each["job"] for each in api.get("fleet").json()["vehicles"]}
    for process in stack.processes:
        process.kill()
    began, keys = time.monotonic(), [report(number, START_MS)[1] for number in range(vehicles)]
    derived = list(on_request(store, keys))
    result["derived_ms"] = round(1000 * (time.monotonic() - began))
    reached = [
        [sum(bool(stop["arrived_at"]) for stop in one["stops"]) for one in (each, served[each["id"]])]
        for each in derived
    ]
    return result | {
        "provisional_off_km": _spread([abs(each["done_km"] - served[each["id"]]["done_km"]) for each in derived]),
        "stops_reached": sum(pair[0] for pair in reached),
        "jobs_with_other_stops_reached": sum(pair[0] != pair[1] for pair in reached),
    }


def _spread(values: list[float]) -> dict[str, float]:
    return {"median": percentile(values, 0.5), "worst": percentile(values, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=180)
    options = parser.parse_args()
    with servers() as services, new_stack(services) as running:
        print(found := run(running, options.vehicles, options.seconds))
    save("jobs", found)
