"""A stack with a fleet streaming through it, and a second database that gets the same points undisturbed."""

import random
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from confluent_kafka import KafkaException

from mileage.days import day_schema, day_table, tracks
from mileage.days.bulk import record_all
from mileage.days.day import DayKey
from mileage.days.store import Store, open_store
from mileage.db.database import snapshot
from mileage.db.dialects import dialect_of
from mileage.simulation.fleet import Fleet
from scripts.chaos.feed import Feed
from scripts.stack import Process, Stack, settings_from, wait_for
from workers.kafka import clients, partitions, topics

VEHICLES = 40
START_MS = 1_780_326_000_000  # 23:00 in Shanghai, so that the first stream crosses midnight
SMALL_FETCHES = {"KAFKA_CONFIG_BATCH_NUM_MESSAGES": "20", "KAFKA_CONFIG_MAX_PARTITION_FETCH_BYTES": "2000"}
"""So that a small backlog takes many fetches, and partitions overtake each other as they do in a large one."""
QUICK = SMALL_FETCHES | {
    "MILEAGE_TASK_DEADLINE": "PT3S",
    "MILEAGE_BUFFER_POINTS": "1500",
    "KAFKA_CONFIG_SESSION_TIMEOUT_MS": "6000",
    "MILEAGE_SHARDS": "4",
}
"""Shorter waits than the defaults, and a buffer that an outage fills."""
_MAY_DIFFER = {"id", "updated_at", "token", "state", "written_s", "track_state"}


class Arena:
    feed: Feed

    def __init__(self, stack: Stack, seed: int) -> None:
        self.stack, self.random = stack, random.Random(seed)
        self.in_flight = 0
        """Points that were read and not yet stored at the latest strike."""
        self.undisturbed = open_store(settings_from({"MILEAGE_DATABASE_URL": f"sqlite:///{stack.folder}/calm.db"}))
        self.database = open_store(settings_from(stack.variables | {"JT808_MILEAGE_STATE_STORE": "memory"}))
        self._events = Fleet(VEHICLES, self.database.calendar, START_MS, 100 * 86_400, 120, seed).events()
        self._read_before = 0.0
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
        self.in_flight, self._read_before = 0, self.bridge.metric("mileage_bridge_records_total")
        self.feed = Feed(self.stack, self._events)
        try:
            time.sleep(self.random.uniform(0.1, 0.8))
            yield
        finally:
            sent = self.feed.finish()
            list(record_all(self.undisturbed, sent))
        self._drain()
        assert self.in_flight, "no points were in flight when the fault struck"
        date_of = self.database.calendar.date_of
        compare(
            self.database,
            self.undisturbed,
            {DayKey(date_of(point.time_ms), source, vehicle) for source, vehicle, _, point in sent},
        )

    @contextmanager
    def workers_frozen(self) -> Iterator[None]:
        for worker in self.workers:
            worker.send(signal.SIGSTOP)
        try:
            yield
        finally:
            for worker in self.workers:
                worker.send(signal.SIGCONT)

    def points_read(self) -> float:
        """Since this stream began, if the bridge has run throughout."""
        return self.bridge.metric("mileage_bridge_records_total") - self._read_before

    def wait_for_points_in_flight(self) -> None:
        """Return at a moment when the bridge holds points that are not in the database yet."""
        self.in_flight = int(wait_for("points in flight", lambda: self.bridge.metric("mileage_bridge_buffered_points")))

    def freeze_in_transaction(self) -> Process:
        """Stop a worker while it holds row locks."""
        give_up = time.monotonic() + 90
        while time.monotonic() < give_up:
            wait_for("a task to begin", lambda: self.stack.redis.keys("vehicle:mileage:lock:*"), every_s=0.003)
            time.sleep(self.random.uniform(0, 0.01))
            worker = self.random.choice(self.workers)
            worker.send(signal.SIGSTOP)
            if self._has_a_stuck_transaction():
                self.wait_for_points_in_flight()
                return worker
            worker.send(signal.SIGCONT)
        raise TimeoutError("no worker was caught in a transaction")

    def _has_a_stuck_transaction(self) -> bool:
        """Whether one and the same holds locks for half a second. The other worker's come and go."""
        query = "SELECT engine_transaction_id FROM performance_schema.data_locks WHERE object_schema = DATABASE()"
        stuck = set(self.stack.sql(query))
        for _ in range(10):
            if not stuck:
                return False
            time.sleep(0.05)
            stuck &= set(self.stack.sql(query))
        return bool(stuck)

    def _drain(self) -> None:
        def is_drained() -> bool:
            with suppress(KafkaException):
                return partitions.lag(client, [self.stack.topic]) == {self.stack.topic: 0}
            return False

        with closing(clients.observer(self.stack.settings)) as client:
            wait_for("the group's offsets to reach the end", is_drained, 180, 0.2)


def compare(store: Store, undisturbed: Store, keys: set[DayKey]) -> None:
    got, expected = _contents(store, keys), _contents(undisturbed, keys)
    different = [key for key in got.keys() | expected.keys() if got.get(key) != expected.get(key)]
    assert not different, f"{len(different)} rows differ, such as {min(different)}"


def _contents(store: Store, keys: set[DayKey]) -> dict[tuple[Any, ...], object]:
    """Every row of both tables, and these days' states, with their tracks in the order of arrival."""
    contents: dict[tuple[Any, ...], object] = {}
    with snapshot(store.engine) as connection:
        for table in (
            day_schema.days,
            day_schema.jt808_table(store.settings.jt808_mileage_mysql_table, dialect_of(store.engine)),
        ):
            for row in connection.execute(sa.select(*(c for c in table.columns if c.name not in _MAY_DIFFER))):
                contents[table.name, row.stat_date, row.vehicle_key] = tuple(row)
        for key, day in day_table.read(connection, keys).items():
            contents["track", key.date, key.vehicle] = tracks.read(connection, key, day), day.estimate, day.segments
    return contents
