"""Kafka clients with our defaults, which any `KAFKA_CONFIG_` setting overrides."""

import logging
from typing import Any

from confluent_kafka import Consumer, Producer
from confluent_kafka.admin import AdminClient

from mileage.settings import Settings

POLL_RECORDS = 5000
FETCH_BYTES = 4 << 20
TIMEOUT_S = 10

_library_log = logging.getLogger("librdkafka")
_library_log.addFilter(lambda record: "CONFWARN" not in record.getMessage())  # all clients share the user's properties
_library_log.addHandler(logging.NullHandler())


def producer(settings: Settings, **required: Any) -> Producer:
    """Keeps each key's order through retries, and partitions as Java clients do."""
    defaults = {"enable.idempotence": True, "partitioner": "murmur2_random", "compression.type": "lz4"}
    return Producer(_configured(settings, defaults | {"reconnect.backoff.max.ms": 2000}, required))


def consumer(settings: Settings, **required: Any) -> Consumer:
    defaults = {
        "group.id": settings.kafka_group_id,
        "auto.offset.reset": "earliest",
        "session.timeout.ms": 10_000,  # how long a killed bridge's partitions wait
        "heartbeat.interval.ms": 1000,
        "auto.commit.interval.ms": 1000,
        "fetch.queue.backoff.ms": 10,  # the default of a second starves a fast reader
        # Equal, so that a backlog is read deep from one partition at a time: fewer vehicles, each with more points.
        "fetch.max.bytes": FETCH_BYTES,
        "max.partition.fetch.bytes": FETCH_BYTES,
        "reconnect.backoff.max.ms": 2000,
    }
    return Consumer(_configured(settings, defaults, {"enable_auto_offset_store": False} | required))


def observer(settings: Settings) -> Consumer:
    """Reads beside the live group, and can see its offsets, but never joins it or commits."""
    return consumer(settings, enable_auto_commit=False, enable_partition_eof=True)


def admin(settings: Settings, **required: Any) -> AdminClient:
    return AdminClient(_configured(settings, {}, required))


def _configured(settings: Settings, defaults: dict[str, Any], required: dict[str, Any]) -> dict[str, Any]:
    fixed = {
        name if name in ("error_cb", "on_delivery") else name.replace("_", "."): value
        for name, value in required.items()
    }
    return defaults | settings.kafka_properties() | fixed | {"logger": _library_log}
