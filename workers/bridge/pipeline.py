"""From Kafka records to stored batches. The live bridge and a replay differ only in where records come from."""

import logging
import time
from collections.abc import Iterator, Mapping
from itertools import groupby

from confluent_kafka import Message

from mileage.errors import BadPoint
from mileage.identity import folded
from mileage.ingest.record import Refusal
from mileage.point import Event
from mileage.settings import Settings
from mileage.sources import envelope
from workers.bridge.buffer import Buffer, Offsets
from workers.bridge.decoders import Decoder, envelope_topic
from workers.bridge.dispatcher import Dispatcher
from workers.bridge.in_flight import BACKLOG_LINGER_S, LINGER_S, InFlight
from workers.kafka import clients
from workers.kafka.dead_letters import Letter, Outbox
from workers.monitoring.metrics import BridgeMetrics

LOG_EACH_REASON_EVERY_S = 10

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, settings: Settings, decoders: Mapping[str, Decoder]) -> None:
        shards, deadline_s = settings.mileage_shards, settings.mileage_task_deadline.total_seconds()
        self.metrics, self.records_read = BridgeMetrics(), 0
        self.buffer = Buffer(shards, settings.mileage_buffer_points, time.monotonic)
        self._decoders, self._outbox = decoders, Outbox(settings)
        self._envelope_topic = envelope_topic(settings)
        self._in_flight = InFlight(self.buffer, shards, deadline_s, time.monotonic)
        self._dispatcher = Dispatcher(self._in_flight, self.metrics, self._refused)
        self._behind_until = 0.0
        self._logged_at: dict[str, float] = {}
        for topic in decoders:
            for status in ("ok", "retry", "error"):  # a counter's first rise is seen only if it began at 0
                self.metrics.writes.labels(topic, status)

    @property
    def is_full(self) -> bool:
        return self.buffer.is_full or self._outbox.is_full

    @property
    def is_empty(self) -> bool:
        return not self.buffer.points and self._outbox.deliver()

    def trouble(self) -> str | None:
        stuck = (delivery.trouble for delivery in list(self._in_flight.by_shard.values()) if delivery.trouble)
        return self._dispatcher.trouble or next(
            stuck, "dead letters cannot be written" if self._outbox.is_full else None
        )

    def take_in(self, records: list[Message]) -> None:
        if len(records) >= clients.POLL_RECORDS:
            self._behind_until = time.monotonic() + LINGER_S / 2
        for topic, of_topic in groupby(records, Message.topic):
            for partition, of_partition in groupby(of_topic, Message.partition):
                some, name = list(of_partition), str(topic)
                offsets = {(name, partition or 0): (some[-1].offset() or 0) + 1}
                self.buffer.add(name, self._events(some, self._decoders[name]), offsets)
                self.records_read += len(some)

    def advance(self, hurry: bool = False) -> Offsets:
        """Move the batches on. Returns offsets before which everything is in the database or a dead letter."""
        linger_s = BACKLOG_LINGER_S if time.monotonic() < self._behind_until else LINGER_S
        self._dispatcher.step(0 if hurry or self.is_full else linger_s)
        return self.buffer.committable() if self._outbox.deliver() else {}

    def _events(self, records: list[Message], decode: Decoder) -> Iterator[Event]:
        ignored = unusable = 0
        for record in records:
            try:
                event = decode(record)
            except BadPoint as error:
                self._set_aside(Letter.of(record, error.reason, str(error)))
                unusable += 1
                continue
            if event is None:
                ignored += 1
            else:
                yield event
        counts = {"point": len(records) - ignored - unusable, "ignored": ignored, "dead_letter": unusable}
        for outcome, count in counts.items():
            if count:
                self.metrics.records.labels(outcome).inc(count)

    def _refused(self, refusal: Refusal) -> None:
        """A batch no longer knows its records, so each point is written as an envelope again."""
        arrival, topic = refusal.arrival, self._envelope_topic
        for point in arrival.points:
            value = envelope.encode((arrival.source, arrival.vehicle, arrival.phone, point), 0)
            key = folded(arrival.vehicle).encode()
            self._set_aside(Letter(refusal.reason, refusal.message, "worker", topic, key, value))

    def _set_aside(self, letter: Letter) -> None:
        self._outbox.add(letter)
        self.metrics.dead_letters.labels(letter.reason).inc()
        if time.monotonic() - self._logged_at.get(letter.reason, -LOG_EACH_REASON_EVERY_S) >= LOG_EACH_REASON_EVERY_S:
            self._logged_at[letter.reason] = time.monotonic()
            log.warning("Dead letter from %s (%s): %s", letter.origin, letter.reason, letter.message)
