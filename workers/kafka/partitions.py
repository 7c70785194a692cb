"""What partitions hold, how far the group has read them, and reading them beside it."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from mileage.core.errors import MileageError
from mileage.core.settings import Settings
from workers.kafka import clients
from workers.kafka.clients import POLL_RECORDS, TIMEOUT_S

Partition = tuple[str, int]
Spans = dict[Partition, range]

STALLED_S = 60


class Progress(NamedTuple):
    at: float
    """On the monotonic clock."""
    held: Spans
    done: dict[Partition, int]
    """The group's offsets."""

    def has_reached(self, ends: dict[Partition, int]) -> bool:
        return all(where in self.held and self._next(where) >= end for where, end in ends.items())

    def lag(self) -> dict[str, int]:
        """Records that the group has not committed, by topic."""
        behind = dict.fromkeys((topic for topic, _ in self.held), 0)
        for where, span in self.held.items():
            behind[where[0]] += max(0, span.stop - self._next(where))
        return behind

    def _next(self, where: Partition) -> int:
        return max(self.held[where].start, self.done.get(where, 0))


def spans(client: Consumer, names: Iterable[str], from_ms: int | None = None) -> Spans:
    """The offsets that each partition of these topics holds now, from a time if one is given."""
    known = client.list_topics(timeout=TIMEOUT_S).topics
    return spans_of(client, [(name, n) for name in names if name in known for n in known[name].partitions], from_ms)


def spans_of(client: Consumer, partitions: list[Partition], from_ms: int | None = None) -> Spans:
    if not partitions:
        return {}

    def at(moment: int) -> dict[Partition, int]:
        found = client.offsets_for_times([TopicPartition(*where, moment) for where in partitions], TIMEOUT_S)
        return {(each.topic, each.partition): each.offset for each in _sound(found)}

    starts, ends = at(-2 if from_ms is None else from_ms), at(-1)  # -2 is the earliest, and -1 the latest
    return {where: range(starts[where] if starts[where] >= 0 else end, end) for where, end in ends.items()}


def commits(client: Consumer, partitions: Iterable[Partition]) -> list[TopicPartition]:
    """The group's commits, for the partitions that have one."""
    wanted = [TopicPartition(*where) for where in partitions]
    return [each for each in _sound(client.committed(wanted, TIMEOUT_S) if wanted else []) if each.offset >= 0]


def committed(client: Consumer, partitions: Iterable[Partition]) -> dict[Partition, int]:
    return {(each.topic, each.partition): each.offset for each in commits(client, partitions)}


def progress(client: Consumer, names: Iterable[str]) -> Progress:
    at, held = time.monotonic(), spans(client, names)
    return Progress(at, held, committed(client, held))


def lag(client: Consumer, names: Iterable[str]) -> dict[str, int]:
    return progress(client, names).lag()


def members(settings: Settings, group_id: str | None = None) -> int:
    admin = clients.admin(settings)
    (group,) = admin.describe_consumer_groups([group_id or settings.kafka_group_id], request_timeout=TIMEOUT_S).values()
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


def _sound(answers: list[TopicPartition]) -> list[TopicPartition]:
    """A partition's own error would otherwise read as an empty partition, or as one with no commit."""
    for each in answers:
        if each.error:
            raise KafkaException(each.error)
    return answers
