"""What partitions hold, how far the group has read them, and reading them beside it."""

import time
from collections.abc import Iterable, Iterator

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from mileage.errors import MileageError
from mileage.settings import Settings
from workers.kafka import clients
from workers.kafka.clients import POLL_RECORDS, TIMEOUT_S

Partition = tuple[str, int]
Spans = dict[Partition, range]

STALLED_S = 60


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
    admin = clients.admin(settings)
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
