"""Some topics, read by a consumer group of their reader's own."""

import logging
from collections.abc import Iterable
from contextlib import closing

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.kafka import clients, partitions, topics
from workers.kafka.dead_letters import Letter

BATCH_RECORDS = 10_000
RECORDS_AT_ONCE = clients.POLL_RECORDS // 5
BATCH_S = 0.5
MAX_BATCH_BYTES = 16 << 20
QUEUED_KB = 4096
FETCH_BYTES = 1 << 20
"""A fetch is compressed, and takes some fifty times its size as records."""

log = logging.getLogger(__name__)


def group_of(settings: Settings, name: str) -> str:
    return f"{settings.kafka_group_id}-{name}"


class KafkaSource:
    def __init__(self, settings: Settings, name: str, wanted: Iterable[str], from_ms: int | None = None) -> None:
        """Join the group of this name. With `from_ms`, the group first goes back or forward to that time."""
        self._settings = settings
        self._group = group_of(settings, name)
        self._errors = list[KafkaError]()
        self._topics = sorted(topics.ensure(settings, [], wanted))
        self._next = dict[partitions.Partition, int]()
        if from_ms is not None:
            self._move_to(from_ms)
        self._consumer = clients.consumer(
            settings,
            FETCH_BYTES,
            group_id=self._group,
            queued_max_messages_kbytes=QUEUED_KB,
            error_cb=self._errors.append,
        )
        self._consumer.subscribe(self._topics)

    def read(self) -> list[KafkaRecord]:
        found = list[KafkaRecord]()
        size = 0
        errors = list[KafkaError]()
        while len(found) < BATCH_RECORDS and size < MAX_BATCH_BYTES:
            some = self._consumer.consume(RECORDS_AT_ONCE, BATCH_S)
            errors += filter(None, map(KafkaRecord.error, some))
            found += (record for record in some if not record.error())
            size += sum(map(len, some))
            if len(some) < RECORDS_AT_ONCE:
                break
        self._next = {partitions.partition_of(record): (record.offset() or 0) + 1 for record in found}
        if (errors or self._errors) and not found:
            topics.ensure(self._settings, [], self._topics)  # raises while Kafka is away
        self._errors.clear()
        if errors and not found:
            raise KafkaException(errors[-1])
        return found

    def commit(self) -> None:
        offsets = [TopicPartition(*where, offset) for where, offset in self._next.items()]
        try:
            self._consumer.commit(offsets=offsets, asynchronous=False)
        except KafkaException as error:
            log.warning("A batch may be read again, since it cannot be committed: %s", error.args[0].str())

    def topic_of(self, record: KafkaRecord) -> str:
        return record.topic() or ""

    def letter(self, record: KafkaRecord, reason: str, message: str) -> Letter:
        return Letter.of(record, reason, message)

    def lag(self) -> int:
        with closing(clients.consumer(self._settings, group_id=self._group)) as client:
            return sum(partitions.lag(client, self._topics).values())

    def close(self) -> None:
        self._consumer.close()

    def _move_to(self, from_ms: int) -> None:
        with closing(clients.consumer(self._settings, group_id=self._group)) as client:
            spans = partitions.spans(client, self._topics, from_ms)
            starts = [TopicPartition(*where, span.start) for where, span in spans.items()]
            try:
                client.commit(offsets=starts, asynchronous=False)
            except KafkaException as error:
                cause = error.args[0].str()
                message = Message(
                    "the group {group} cannot be moved ({cause}): stop its other processes, and wait ten seconds",
                    group=self._group,
                    cause=cause,
                )
                raise MileageError(message) from None
