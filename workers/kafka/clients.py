"""Kafka clients with our defaults, which any `KAFKA_CONFIG_` setting overrides."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings

T = TypeVar("T")
Record = tuple[str, bytes, bytes]
"""Topic, key and value."""

POLL_RECORDS = 5000
FETCH_BYTES = 4 << 20
TIMEOUT_S = 10
_CALLBACKS = ("error_cb", "on_delivery", "on_commit", "stats_cb")

_library_log = logging.getLogger("librdkafka")
_library_log.addFilter(lambda record: "CONFWARN" not in record.getMessage())  # all clients share the user's properties
_library_log.addHandler(logging.NullHandler())


def producer(settings: Settings, **required: Any) -> Producer:
    """Make a producer that keeps each key's order through retries, and partitions as Java clients do."""
    defaults = {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",
        "compression.type": "lz4",
        "reconnect.backoff.max.ms": 2000,
    }
    return _made(Producer, _configured(settings, defaults, required))


def consumer(settings: Settings, fetch_bytes: int = FETCH_BYTES, **required: Any) -> Consumer:
    """Make a consumer that commits only when told to, and creates no topic."""
    chosen = settings.kafka_properties()
    largest = chosen.get("message.max.bytes", "")
    least = int(largest) if largest.isdecimal() else 0  # librdkafka refuses a smaller fetch
    defaults = {
        "group.id": settings.kafka_group_id,
        "auto.offset.reset": "earliest",
        "fetch.queue.backoff.ms": 10,  # the default of a second starves a fast reader
        "queued.min.messages": 20_000,  # more would only take memory, and be out of the CPU's cache when they are read
        # Equal, so that a backlog is read deep from one partition at a time: fewer vehicles, each with more points.
        "fetch.max.bytes": max(fetch_bytes, least),
        "max.partition.fetch.bytes": fetch_bytes,
        "reconnect.backoff.max.ms": 2000,
    }
    if not _broker_runs_the_group(settings):
        defaults["session.timeout.ms"] = 10_000  # how long a killed bridge's partitions wait
        defaults["heartbeat.interval.ms"] = 1000
    fixed = {"enable_auto_offset_store": False, "enable_auto_commit": False, "allow_auto_create_topics": False}
    return _made(Consumer, _configured(settings, defaults, fixed | required))


def member(settings: Settings, on_commit: Callable[..., None]) -> Consumer:
    """Make the live group's consumer. It reports an offset out of range, where librdkafka would move on in silence."""
    return consumer(settings, auto_offset_reset="error", enable_partition_eof=True, on_commit=on_commit)


def observer(settings: Settings) -> Consumer:
    """Make a consumer that reads beside the live group and can see its offsets, but never joins it or commits."""
    return consumer(settings, enable_partition_eof=True)


def admin(settings: Settings, **required: Any) -> AdminClient:
    fixed = {"allow_auto_create_topics": False}
    return _made(AdminClient, _configured(settings, {"reconnect.backoff.max.ms": 2000}, fixed | required))


def starts_at_end(settings: Settings) -> bool:
    """Whether a new group is to pass over what the topics already hold."""
    return settings.kafka_properties().get("auto.offset.reset", "").lower() in ("latest", "largest", "end")


def is_incremental(settings: Settings) -> bool:
    """Whether a rebalance names only the partitions that move."""
    strategy = settings.kafka_properties().get("partition.assignment.strategy", "")
    return _broker_runs_the_group(settings) or "cooperative" in strategy


def _broker_runs_the_group(settings: Settings) -> bool:
    return settings.kafka_properties().get("group.protocol", "").lower() == "consumer"


def _configured(settings: Settings, defaults: dict[str, Any], required: dict[str, Any]) -> dict[str, Any]:
    """Lay the user's properties over `defaults`, and `required` over both. In `required`, `a_b` stands for `a.b`."""
    fixed = {}
    for name, value in required.items():
        property_name = name if name in _CALLBACKS else name.replace("_", ".")
        fixed[property_name] = value
    return defaults | settings.kafka_properties() | fixed | {"logger": _library_log}


def _made(kind: Callable[[dict[str, Any]], T], properties: dict[str, Any]) -> T:
    try:
        return kind(properties)
    except KafkaException as error:
        raise MileageError(
            Message("the Kafka client refuses its settings ({cause}): check KAFKA_*", cause=error.args[0].str())
        ) from None
