"""Kafka clients with our defaults, which any `KAFKA_CONFIG_` setting overrides."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from mileage.errors import MileageError
from mileage.settings import Settings

Partition = tuple[str, int]
Spans = dict[Partition, range]

POLL_RECORDS = 5000
FETCH_BYTES = 4 << 20
TIMEOUT_S = 10
STALLED_S = 60

log = logging.getLogger(__name__)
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


def topics(settings: Settings) -> set[str]:
    errors: list[KafkaError] = []
    admin = AdminClient(_configured(settings, {}, {"error_cb": errors.append}))
    try:
        return set(admin.list_topics(timeout=TIMEOUT_S / 2).topics)
    except KafkaException as error:
        admin.poll(0)
        cause = next((seen for seen in errors if seen.code() != KafkaError._ALL_BROKERS_DOWN), error.args[0])
        raise MileageError(
            f"Kafka at {settings.kafka_bootstrap_servers} cannot be reached ({cause.str().partition(' (after')[0]}): "
            "start it, or check KAFKA_BOOTSTRAP_SERVERS and the KAFKA_ security settings"
        ) from None


def ensure_topics(settings: Settings, needed: Iterable[str], optional: Iterable[str] = ()) -> set[str]:
    """Create the topics that are missing, and return those that now exist."""
    needed, existing = set(needed), topics(settings)
    wanted = needed | set(optional)
    if missing := sorted(wanted - existing):
        admin = AdminClient(_configured(settings, {}, {}))
        new = [NewTopic(name, settings.kafka_topic_partitions) for name in missing]
        for name, created in admin.create_topics(new, request_timeout=30, operation_timeout=20).items():
            error = created.exception()
            if error is None or error.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS:
                continue
            problem = f"the topic {name} is missing and cannot be created ({error.args[0].str()})"
            if name in needed:
                raise MileageError(f"{problem}: create it, or let this Kafka user do so")
            log.warning("Going on, though %s", problem)
            wanted.remove(name)
        give_up = time.monotonic() + TIMEOUT_S
        while wanted - topics(settings) and time.monotonic() < give_up:  # the brokers learn of it a moment later
            time.sleep(0.1)
    return wanted


def spans(client: Consumer, names: Iterable[str], from_ms: int | None = None) -> Spans:
    """The offsets that each partition of these topics holds now, from a time if one is given."""
    known = client.list_topics(timeout=TIMEOUT_S).topics
    partitions = [(name, number) for name in names if name in known for number in known[name].partitions]
    if not partitions:
        return {}

    def at(moment: int) -> dict[Partition, int]:
        found = client.offsets_for_times([TopicPartition(*where, moment) for where in partitions], TIMEOUT_S)
        return {(each.topic, each.partition): each.offset for each in found}

    starts, ends = at(-2 if from_ms is None else from_ms), at(-1)  # -2 is the earliest, and -1 the latest
    return {where: range(starts[where] if starts[where] >= 0 else end, end) for where, end in ends.items()}


def committed(client: Consumer, partitions: Iterable[Partition]) -> dict[Partition, int]:
    """The group's offsets, for the partitions that have one."""
    wanted = [TopicPartition(*where) for where in partitions]
    found = client.committed(wanted, TIMEOUT_S) if wanted else []
    return {(each.topic, each.partition): each.offset for each in found if each.offset >= 0}


def lag(client: Consumer, names: Iterable[str]) -> dict[str, int]:
    """Records that the group has not committed, by topic."""
    held = spans(client, names)
    done, behind = committed(client, held), dict.fromkeys((topic for topic, _ in held), 0)
    for where, span in held.items():
        behind[where[0]] += max(0, span.stop - max(span.start, done.get(where, 0)))
    return behind


def members(settings: Settings) -> int:
    admin = AdminClient(_configured(settings, {}, {}))
    (group,) = admin.describe_consumer_groups([settings.kafka_group_id], request_timeout=TIMEOUT_S).values()
    return 0 if group.exception() else len(group.result().members)


def read(client: Consumer, wanted: Spans) -> Iterator[list[Message]]:
    """The records in these spans, for an `observer`. A list may be empty, so the caller gets its turn."""
    ends = {where: span.stop for where, span in wanted.items() if span}
    client.assign([TopicPartition(*where, wanted[where].start) for where in ends])
    heard = time.monotonic()
    while ends:
        records = []
        for message in client.consume(POLL_RECORDS, 0.05):
            where, offset, error = partition_of(message), message.offset() or 0, message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if where in ends and not error and offset < ends[where]:
                records.append(message)
            if where in ends and (error or offset + 1 >= ends[where]):
                del ends[where]
        if not records and ends and time.monotonic() - heard > STALLED_S:
            raise MileageError(f"Kafka has sent nothing for {STALLED_S} s: check it, and run this again")
        yield records
        heard = time.monotonic() if records else heard


def partition_of(message: Message) -> Partition:
    return message.topic() or "", message.partition() or 0


def _configured(settings: Settings, defaults: dict[str, Any], required: dict[str, Any]) -> dict[str, Any]:
    fixed = {
        name if name in ("error_cb", "on_delivery") else name.replace("_", "."): value
        for name, value in required.items()
    }
    return defaults | settings.kafka_properties() | fixed | {"logger": _library_log}
