"""What partitions hold, how far the group has read them, and reading them beside it."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.kafka import clients
from workers.kafka.clients import POLL_RECORDS, TIMEOUT_S

Partition = tuple[str, int]
"""A topic, and the number of one of its partitions."""
Spans = dict[Partition, range]
"""A range of offsets for each partition."""

STALLED_S = 60
# What Kafka takes in the place of a time, to give a partition's two ends.
_EARLIEST = -2
_LATEST = -1


class Progress(NamedTuple):
    """What the partitions held at one moment, and how far the group had read them."""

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
            topic, _ = where
            behind[topic] += max(0, span.stop - self._next(where))
        return behind

    def _next(self, where: Partition) -> int:
        return max(self.held[where].start, self.done.get(where, 0))


def spans(client: Consumer, names: Iterable[str], from_ms: int | None = None) -> Spans:
    """The offsets that each partition of these topics holds now, from a time if one is given."""
    known = client.list_topics(timeout=TIMEOUT_S).topics
    partitions = []
    for name in names:
        if name in known:
            partitions += [(name, number) for number in known[name].partitions]
    return spans_of(client, partitions, from_ms)


def spans_of(client: Consumer, partitions: list[Partition], from_ms: int | None = None) -> Spans:
    """Return the offsets that these partitions hold now, from a time if one is given."""
    if not partitions:
        return {}

    def at(moment: int) -> dict[Partition, int]:
        found = client.offsets_for_times([TopicPartition(*where, moment) for where in partitions], TIMEOUT_S)
        return {(each.topic, each.partition): each.offset for each in _sound(found)}

    starts = at(_EARLIEST if from_ms is None else from_ms)
    ends = at(_LATEST)
    held = {}
    for where, end in ends.items():
        has_records_since = starts[where] >= 0
        held[where] = range(starts[where] if has_records_since else end, end)
    return held


def commits(client: Consumer, partitions: Iterable[Partition]) -> list[TopicPartition]:
    """The group's commits, for the partitions that have one."""
    wanted = [TopicPartition(*where) for where in partitions]
    if not wanted:
        return []
    answers = _sound(client.committed(wanted, TIMEOUT_S))
    return [answer for answer in answers if answer.offset >= 0]


def committed(client: Consumer, partitions: Iterable[Partition]) -> dict[Partition, int]:
    return {(each.topic, each.partition): each.offset for each in commits(client, partitions)}


def progress(client: Consumer, names: Iterable[str]) -> Progress:
    at = time.monotonic()
    held = spans(client, names)
    return Progress(at, held, committed(client, held))


def lag(client: Consumer, names: Iterable[str]) -> dict[str, int]:
    return progress(client, names).lag()


def members(settings: Settings, group_id: str | None = None) -> int:
    """Count the consumers in a group, which is the bridge's by default."""
    admin = clients.admin(settings)
    (group,) = admin.describe_consumer_groups([group_id or settings.kafka_group_id], request_timeout=TIMEOUT_S).values()
    return 0 if group.exception() else len(group.result().members)


def read(client: Consumer, wanted: Spans) -> Iterator[list[KafkaRecord]]:
    """The records in these spans, for an `observer`. A list may be empty, so the caller gets its turn."""
    ends = {where: span.stop for where, span in wanted.items() if span}
    client.assign([TopicPartition(*where, wanted[where].start) for where in ends])
    heard = time.monotonic()
    while ends:
        records = []
        for message in client.consume(POLL_RECORDS, 0.05):
            where = partition_of(message)
            offset = message.offset() or 0
            error = message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if where not in ends:
                continue
            is_at_end = bool(error)
            if not is_at_end and offset < ends[where]:
                records.append(message)
            if is_at_end or offset + 1 >= ends[where]:
                del ends[where]
        if not records and ends and time.monotonic() - heard > STALLED_S:
            raise MileageError(
                Message("Kafka has sent nothing for {stalled_s} s: check it, and run this again", stalled_s=STALLED_S)
            )
        yield records
        if records:
            heard = time.monotonic()


def partition_of(message: KafkaRecord) -> Partition:
    return message.topic() or "", message.partition() or 0


def _sound(answers: list[TopicPartition]) -> list[TopicPartition]:
    """Raise a partition's own error, which would otherwise read as an empty partition, or as one with no commit."""
    for each in answers:
        if each.error:
            raise KafkaException(each.error)
    return answers
