"""A simulated fleet through the real bridge and the real task, with every server replaced by an embedded one."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from celery.app.trace import setup_worker_optimizations
from confluent_kafka import Producer
from pydantic import SecretStr

from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.simulation.fleet import Fleet
from workers import runtime
from workers.app import app
from workers.bridge.consumer import Bridge
from workers.bridge.decoders import decode_envelope
from workers.kafka.publisher import Publisher
from workers.kafka.shapes import Shape, Shapes

VEHICLES = 8
AHEAD_POINTS = 10_000
"""The embedded cluster silently keeps only about 20,000 records a partition, so the fleet is paced."""
GIVE_UP_S = 120


def run(database: Path, on_progress: Callable[[int, int], None]) -> Fleet:
    """Drive the fleet from yesterday's midnight until now. `runtime.store()` then holds its days."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # Celery reads these for itself
    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics(timeout=10).brokers.values()
    settings = Settings.model_construct(
        mileage_database_url=SecretStr(f"sqlite:///{database}"),
        kafka_bootstrap_servers=f"{broker.host}:{broker.port}",
        celery_broker_url=SecretStr("memory://demo"),
        mileage_shards=2,
        mileage_log_level="error",
    )
    runtime.use(settings)
    calendar = runtime.store().calendar
    topic = settings.kafka_topic_jt808_event
    now_ms = clock.now_ms()
    start_ms = calendar.midnight_ms(calendar.date_of(now_ms - 86_400_000))
    fleet = Fleet(VEHICLES, calendar, start_ms, (now_ms - start_ms) // 1000)
    made = cluster.list_topics(topic, timeout=10).topics[topic]  # asking for a topic creates it

    publisher = Publisher(settings)
    events = fleet.events()
    sent = 0
    with _pipeline(settings, {topic: Shape("demo", len(made.partitions))}) as bridge:
        give_up = time.monotonic() + GIVE_UP_S
        while more := publisher.send_events(topic, islice(events, AHEAD_POINTS)):
            publisher.flush()
            sent += more
            while bridge.pipeline.records_read < sent:
                if time.monotonic() > give_up:
                    raise MileageError(Message("the demo's bridge stalled: {unready}", unready=bridge.unready()))
                time.sleep(0.01)
            on_progress(sent - bridge.pipeline.buffer.points, VEHICLES * fleet.points_each)
    on_progress(sent, sent)
    return fleet


@contextmanager
def _pipeline(settings: Settings, shapes: Shapes) -> Iterator[Bridge]:
    bridge = Bridge(settings, {settings.kafka_topic_jt808_event: decode_envelope}, shapes)
    setup_worker_optimizations(app)
    worker = app.WorkController(
        pool="solo", prefetch_multiplier=8, without_heartbeat=True, without_mingle=True, without_gossip=True
    )
    threading.Thread(target=worker.start, daemon=True).start()
    thread = threading.Thread(target=bridge.run, daemon=True)
    thread.start()
    try:
        yield bridge
    finally:
        bridge.stopping.set()
        thread.join()
