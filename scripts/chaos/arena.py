"""A stack with a fleet streaming through it, and a second database that gets the same points undisturbed."""

import random
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import sqlalchemy as sa

from mileage.ingest.bulk import record_all
from mileage.point import Event
from mileage.simulation.fleet import Fleet
from mileage.store import schema, tracks
from mileage.store.day import DayKey
from mileage.store.dialects import dialect_of
from mileage.store.store import Store, open_store
from scripts.stack import Process, Stack, settings_from, wait_for
from workers.kafka import topics
from workers.kafka.publisher import Publisher

VEHICLES, POINTS_PER_TICK, TICK_S = 40, 40, 0.1
START_MS = 1_780_326_000_000  # 23:00 in Shanghai, so that the first stream crosses midnight
QUICK = {
    "MILEAGE_TASK_DEADLINE": "PT3S",
    "MILEAGE_BUFFER_POINTS": "3000",
    "KAFKA_CONFIG_SESSION_TIMEOUT_MS": "6000",
    "MILEAGE_SHARDS": "4",
}
"""Shorter waits than the defaults, and a buffer that an outage fills."""
_MAY_DIFFER = {"id", "updated_at", "token", "state", "written_s", "track_state"}


class Arena:
    def __init__(self, stack: Stack, seed: int) -> None:
        self.stack, self.random = stack, random.Random(seed)
        self.in_flight = 0
        """Points that were read and not yet stored at the latest strike."""
        self.undisturbed = open_store(settings_from({"MILEAGE_DATABASE_URL": f"sqlite:///{stack.folder}/calm.db"}))
        self.database = open_store(settings_from(stack.variables | {"JT808_MILEAGE_STATE_STORE": "memory"}))
        self._events = Fleet(VEHICLES, self.database.calendar, START_MS, 100 * 86_400, 120, seed).events()
        self._touched: set[DayKey] = set()
        topics.ensure(stack.settings, [stack.topic])
        self.bridge, self.workers = stack.start("bridge"), list[Process]()
        self.scale(2)
        self.bridge.ready()

    def scale(self, count: int) -> None:
        while len(self.workers) > count:
            assert self.workers.pop(0).stop() == 0, "a worker did not stop cleanly"
        self.workers += [self.stack.start("worker", "-c", "1") for _ in range(count - len(self.workers))]
        for worker in self.workers:
            worker.ready()

    @contextmanager
    def streaming(self) -> Iterator[None]:
        """Points flow until the block ends. Then the stack must catch up unaided, and agree in every row."""
        sent, stop, publisher = list[Event](), threading.Event(), Publisher(self.stack.settings)

        def feed() -> None:
            while not stop.wait(TICK_S):
                sent.extend(tick := list(islice(self._events, POINTS_PER_TICK)))
                publisher.send_events(self.stack.topic, tick)

        self.in_flight, feeder = 0, threading.Thread(target=feed)
        feeder.start()
        try:
            time.sleep(self.random.uniform(0.6, 1.1))
            yield
            time.sleep(0.3)
        finally:
            stop.set()
            feeder.join()
            publisher.flush()
            list(record_all(self.undisturbed, sent))
        self.stack.drain(180)
        assert self.in_flight, "no points were in flight when the fault struck"
        date_of = self.database.calendar.date_of
        compare(
            self.database,
            self.undisturbed,
            {DayKey(date_of(point.time_ms), source, vehicle) for source, vehicle, _, point in sent},
        )

    def aim(self) -> None:
        """Return at a moment when the bridge holds points that are not in the database yet."""
        self.in_flight = int(wait_for("points in flight", lambda: self.bridge.metric("mileage_bridge_buffered_points")))

    def freeze_in_transaction(self) -> Process:
        """Stop a worker while it holds row locks."""
        give_up, locks = (
            time.monotonic() + 90,
            "SELECT 1 FROM performance_schema.data_locks WHERE object_schema = DATABASE()",
        )
        while time.monotonic() < give_up:
            wait_for("a task to begin", lambda: self.stack.redis.keys("vehicle:mileage:lock:*"), every_s=0.001)
            time.sleep(self.random.uniform(0, 0.01))
            worker = self.random.choice(self.workers)
            worker.send(signal.SIGSTOP)
            if all(time.sleep(0.05) or self.stack.sql(locks) for _ in range(3)):  # type: ignore[func-returns-value]
                self.aim()
                return worker
            worker.send(signal.SIGCONT)
        raise TimeoutError("no worker was caught in a transaction")


def compare(store: Store, undisturbed: Store, keys: set[DayKey]) -> None:
    got, expected = _contents(store, keys), _contents(undisturbed, keys)
    different = [key for key in got.keys() | expected.keys() if got.get(key) != expected.get(key)]
    assert not different, f"{len(different)} rows differ, such as {min(different)}"


def _contents(store: Store, keys: set[DayKey]) -> dict[tuple[Any, ...], object]:
    """Every row of both tables, and these days' tracks in their order of arrival."""
    contents: dict[tuple[Any, ...], object] = {}
    with store.engine.connect() as connection:
        for table in (
            schema.days,
            schema.jt808_table(store.settings.jt808_mileage_mysql_table, dialect_of(store.engine)),
        ):
            for row in connection.execute(sa.select(*(c for c in table.columns if c.name not in _MAY_DIFFER))):
                contents[table.name, row.stat_date, row.vehicle_key] = tuple(row)
        for key in keys:
            contents["track", key.date, key.vehicle] = tracks.read(connection, key)
    return contents
