"""The dead-letter topic: records that could not be used, each with its reason and origin in headers."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka import Message as KafkaRecord

from mileage.core.settings import Settings
from mileage.inputs.messages.envelope import MAX_RECORD_BYTES
from workers.kafka import clients, partitions, topics

MAX_WAITING_BYTES = 16 << 20
MAX_MESSAGE_CHARACTERS = 1000
STUCK_S = 10
_OVERHEAD_BYTES = 1000
_HEADERS = ("reason", "message", "origin", "replay_to")
"""The fields of a letter that travel as headers."""

log = logging.getLogger(__name__)


class Letter(NamedTuple):
    reason: str
    message: str
    origin: str
    """`topic:partition:offset`, `nats`, or `worker` for points that a worker refused."""
    replay_to: str
    """The topic on which `value` can be read. Empty if the value had to be cut short."""
    key: bytes | None
    value: bytes

    @classmethod
    def of(cls, record: KafkaRecord, reason: str, message: str) -> "Letter":
        topic, partition = partitions.partition_of(record)
        origin = f"{topic}:{partition}:{record.offset()}"
        return cls.within_limits(reason, message, origin, topic, record.key(), record.value() or b"")

    @classmethod
    def within_limits(
        cls, reason: str, message: str, origin: str, topic: str, key: bytes | None, value: bytes
    ) -> "Letter":
        replay_to = topic if len(value) <= MAX_RECORD_BYTES else ""
        # A message may quote the record, and Kafka takes neither a huge header nor half a surrogate pair.
        message = message[:MAX_MESSAGE_CHARACTERS].encode(errors="replace").decode()
        return cls(reason, message, origin, replay_to, key and key[:1000], value[:MAX_RECORD_BYTES])


class Stored(NamedTuple):
    id: str
    """`partition:offset` in the dead-letter topic."""
    time_ms: int
    letter: Letter


class Outbox:
    """Keeps each letter until Kafka has it."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.kafka_topic_dead_letter
        self._producer = clients.producer(settings, message_timeout_ms=0)
        self._unsent: deque[Letter] = deque()
        self._waiting_bytes = 0
        self._try_again_at = 0.0
        self._moved_at = 0.0

    @property
    def is_full(self) -> bool:
        return self._waiting_bytes > MAX_WAITING_BYTES

    def trouble(self) -> str | None:
        is_stuck = self._waiting_bytes and time.monotonic() - self._moved_at > STUCK_S
        return f"dead letters cannot be written to {self._topic}" if is_stuck or self.is_full else None

    def add(self, letter: Letter) -> None:
        if not self._waiting_bytes:
            self._moved_at = time.monotonic()
        self._unsent.append(letter)
        self._waiting_bytes += len(letter.value) + _OVERHEAD_BYTES

    def deliver(self) -> bool:
        """Send the letters that wait, and return whether Kafka now has every one."""
        while self._unsent and time.monotonic() >= self._try_again_at:
            letter = self._unsent.popleft()
            headers: dict[str, str | bytes | None] = {name: getattr(letter, name) for name in _HEADERS}
            try:
                report = partial(self._reported, letter)
                self._producer.produce(self._topic, letter.value, letter.key, headers=headers, on_delivery=report)
            except (BufferError, KafkaException) as error:
                self._keep(letter, error)
        if self._waiting_bytes:
            self._producer.flush(0.1)
        return not self._waiting_bytes

    def _reported(self, letter: Letter, error: KafkaError | None, _: KafkaRecord) -> None:
        if error:
            self._keep(letter, error.str())
        else:
            self._waiting_bytes -= len(letter.value) + _OVERHEAD_BYTES
            self._moved_at = time.monotonic()

    def _keep(self, letter: Letter, error: object) -> None:
        if time.monotonic() >= self._try_again_at:
            log.error("Offsets are held back, since %s cannot be written: %s", self._topic, error)
            self._try_again_at = time.monotonic() + 5
        self._unsent.append(letter)


def read(settings: Settings, from_ms: int | None = None, only: tuple[int, int] | None = None) -> Iterator[Stored]:
    """The letters that are there now; with `only`, the one at that partition and offset."""
    topic = settings.kafka_topic_dead_letter
    topics.existing(settings)
    with closing(clients.observer(settings)) as client:
        spans = partitions.spans(client, [topic], from_ms)
        if only:
            partition, offset = only
            where = (topic, partition)
            spans = {where: range(offset, offset + 1)} if offset in spans.get(where, ()) else {}
        for records in partitions.read(client, spans):
            for record in records:
                yield _stored(record)


def _stored(record: KafkaRecord) -> Stored:
    headers = dict(record.headers() or ())
    texts = {}
    for name in _HEADERS:
        texts[name] = bytes(headers.get(name) or b"").decode(errors="replace")  # type: ignore[arg-type]
    letter = Letter(**texts, key=record.key(), value=record.value() or b"")
    _, time_ms = record.timestamp()
    return Stored(f"{record.partition()}:{record.offset()}", time_ms, letter)
