"""The faults. Each strikes while points are in flight, and leaves one bridge and two workers running."""

import random
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

from sqlalchemy.exc import DBAPIError

from mileage.corrections import recompute
from mileage.days import upkeep
from mileage.db.retry import retrying
from scripts.chaos import restoring
from scripts.chaos.arena import Arena
from scripts.chaos.topic_faults import partitions_added, topic_recreated
from scripts.stack import fetch, wait_for
from workers.bridge.in_flight import MAX_QUEUED
from workers.tasks.routing import ALL_QUEUES

Fault = Callable[[Arena], None]


def worker_killed(arena: Arena) -> None:
    worker = arena.freeze_in_transaction()
    worker.kill()
    arena.workers.remove(worker)
    arena.scale(2)


def worker_child_killed(arena: Arena) -> None:
    worker = arena.freeze_in_transaction()
    for child in worker.family()[1:]:
        child.kill()
    worker.send(signal.SIGCONT)


def worker_frozen_past_its_lock(arena: Arena) -> None:
    resends = arena.bridge.metric("mileage_bridge_resends_total")
    worker = arena.freeze_in_transaction()
    wait_for("the batch to be sent again", lambda: arena.bridge.metric("mileage_bridge_resends_total") > resends)
    time.sleep(1)
    worker.send(signal.SIGCONT)


def worker_frozen_past_its_session(arena: Arena) -> None:
    """MySQL has ended its transaction, and others have moved its days on, when it wakes."""
    worker = arena.freeze_in_transaction()
    time.sleep(26)
    worker.send(signal.SIGCONT)


def bridge_killed(arena: Arena) -> None:
    """The workers are held up first, so that a bridge that commits too early has had time to."""
    with arena.workers_frozen():
        arena.wait_for_points_in_flight()
        time.sleep(arena.random.uniform(1, 1.5))
        arena.bridge.kill()
    arena.bridge = arena.stack.start("bridge").ready()


def second_bridge_joins_and_leaves(arena: Arena) -> None:
    arena.wait_for_points_in_flight()
    second = arena.stack.start("bridge", MILEAGE_SHARDS=str(arena.random.randint(1, 8))).ready()
    time.sleep(1)
    arena.wait_for_points_in_flight()
    assert second.stop() == 0


def shard_count_changes(arena: Arena) -> None:
    arena.wait_for_points_in_flight()
    assert arena.bridge.stop() == 0
    arena.bridge = arena.stack.start("bridge", MILEAGE_SHARDS=str(arena.random.choice([1, 3, 5, 16]))).ready()


def workers_go_1_4_1(arena: Arena) -> None:
    for count in (1, 4, 1, 2):
        arena.wait_for_points_in_flight()
        arena.scale(count)


def redis_flushed(arena: Arena) -> None:
    worker = arena.freeze_in_transaction()
    arena.stack.redis.flushall()
    worker.send(signal.SIGCONT)


def redis_restarted(arena: Arena) -> None:
    arena.wait_for_points_in_flight()
    arena.stack.services.redis.stop(signal.SIGKILL)
    time.sleep(arena.random.uniform(0.5, 2))
    arena.stack.services.redis.start()


def redis_restored_from_an_old_snapshot(arena: Arena) -> None:
    arena.stack.redis.save()
    time.sleep(2)
    redis_restarted(arena)
    (arena.stack.services.redis.folder / "dump.rdb").unlink()


def mysql_killed(arena: Arena) -> None:
    worker = arena.freeze_in_transaction()
    arena.stack.services.mysql.stop(signal.SIGKILL)
    worker.send(signal.SIGCONT)
    arena.stack.services.mysql.start()


def mysql_away(arena: Arena, away_s: float = 4) -> None:
    arena.wait_for_points_in_flight()
    rebalances = arena.bridge.log.read_text().count("Reading")
    arena.stack.services.mysql.stop()
    try:
        arena.feed.send(arena.stack.settings.mileage_buffer_points)
        time.sleep(away_s)
        wait_for("the bridge to say so", lambda: fetch(arena.bridge.port, "/readyz")[0] == 503)
        assert (
            arena.bridge.metric("mileage_bridge_buffered_points") <= arena.stack.settings.mileage_buffer_points + 5000
        )
        assert max(arena.stack.broker.llen(queue) for queue in ALL_QUEUES) <= MAX_QUEUED
        assert arena.bridge.log.read_text().count("Reading") == rebalances, "the bridge lost its place in the group"
    finally:
        arena.stack.services.mysql.start()


def mysql_away_for_minutes(arena: Arena) -> None:
    mysql_away(arena, 150)


def mysql_read_only(arena: Arena) -> None:
    arena.wait_for_points_in_flight()
    arena.stack.sql("SET GLOBAL super_read_only = ON")
    time.sleep(arena.random.uniform(2, 4))
    arena.stack.sql("SET GLOBAL read_only = OFF")


def mysql_table_full(arena: Arena) -> None:
    """A stock InnoDB table has no limit to reach, so a trigger makes each write to ours need room in one that has."""
    stack, table = arena.stack, arena.random.choice(["mileage_queue", "mileage_day", "vehicle_daily_mileage_jt808"])
    stack.sql("CREATE TABLE ballast (filler BINARY(255)) ENGINE=MEMORY MAX_ROWS=1")
    stack.sql("INSERT INTO ballast VALUES ('')")
    with suppress(DBAPIError):
        while True:
            stack.sql("INSERT INTO ballast SELECT filler FROM ballast")
    arena.wait_for_points_in_flight()
    stack.sql(f"CREATE TRIGGER no_room BEFORE INSERT ON {table} FOR EACH ROW INSERT INTO ballast VALUES ('')")
    try:
        wait_for("the bridge to say why", lambda: "is full" in fetch(arena.bridge.port, "/readyz")[1])
        assert not arena.bridge.metric("mileage_dead_letters_total")
    finally:
        stack.sql("DROP TRIGGER no_room")
        stack.sql("DROP TABLE ballast")


def mysql_restored_from_a_backup(arena: Arena) -> None:
    """Points keep coming throughout. The bridge is left running, or else it is restarted like the workers."""
    stack = arena.stack
    arena.wait_for_points_in_flight()
    backup = restoring.back_up(stack)
    offsets = "SELECT SUM(next_offset) FROM mileage_offset"
    at_the_backup = stack.sql(offsets)
    wait_for("points that the backup lacks", lambda: stack.sql(offsets) != at_the_backup)
    arena.wait_for_points_in_flight()
    arena.scale(0)
    restarts_the_bridge = arena.random.random() < 0.5
    if restarts_the_bridge:
        arena.bridge.kill()
    restoring.restore(stack, backup)
    arena.database.engine.dispose()
    if restarts_the_bridge:
        arena.bridge = stack.start("bridge").ready()
    arena.scale(2)


def kafka_restarted(arena: Arena) -> None:
    arena.wait_for_points_in_flight()
    arena.stack.services.kafka.stop(arena.random.choice([signal.SIGKILL, signal.SIGTERM]))
    arena.stack.services.kafka.start()


def upkeep_without_redis_locks(arena: Arena) -> None:
    """Another writer that knows nothing of Redis, so only the row locks keep it apart from the workers."""
    arena.wait_for_points_in_flight()
    store, stop = arena.database, time.monotonic() + 1.5
    (newest,) = arena.stack.sql("SELECT MAX(stat_date) FROM mileage_day")[0]
    while time.monotonic() < stop:
        for job in recompute.plan(store, newest or date.min, date.max):
            retrying(recompute.recompute, store, job, False)
        retrying(upkeep.compact, store, int(time.time()), timedelta(0))


QUICK_FAULTS: list[Fault] = [
    worker_killed,
    worker_child_killed,
    worker_frozen_past_its_lock,
    bridge_killed,
    second_bridge_joins_and_leaves,
    shard_count_changes,
    workers_go_1_4_1,
    redis_flushed,
    redis_restarted,
    redis_restored_from_an_old_snapshot,
    mysql_killed,
    mysql_away,
    mysql_read_only,
    mysql_table_full,
    mysql_restored_from_a_backup,
    kafka_restarted,
    partitions_added,
    topic_recreated,
    upkeep_without_redis_locks,
]
SLOW_FAULTS: list[Fault] = [worker_frozen_past_its_session, mysql_away_for_minutes]
COSTLY_FAULTS: list[Fault] = [workers_go_1_4_1, mysql_restored_from_a_backup, kafka_restarted]
"""Most of their time goes into starting processes, so they are drawn a third as often."""


def plan(count: int, chance: random.Random) -> list[Fault]:
    """Every fault once, as far as the count allows, and then the quick ones at random."""
    weights = [1 if fault in COSTLY_FAULTS else 3 for fault in QUICK_FAULTS]
    faults = [*QUICK_FAULTS, *SLOW_FAULTS, *chance.choices(QUICK_FAULTS, weights, k=count)][:count]
    chance.shuffle(faults)
    return faults
