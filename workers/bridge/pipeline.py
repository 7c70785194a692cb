"""From Kafka records to stored batches. The live bridge and a replay differ only in where records come from."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping

from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import BadPoint
from mileage.core.identity import folded
from mileage.core.point import Event, HeldEvent
from mileage.core.settings import Settings
from mileage.days.receipt import Refusal
from mileage.inputs.messages import envelope
from mileage.inputs.messages.framing import RegistryAway
from workers.bridge.buffer import Buffer, Offsets
from workers.bridge.decoders import Decoder, envelope_topic
from workers.bridge.dispatcher import Dispatcher
from workers.bridge.fetched import Fetched
from workers.bridge.in_flight import BACKLOG_LINGER_S, LINGER_S, InFlight
from workers.kafka import clients
from workers.kafka.dead_letters import Letter, Outbox
from workers.kafka.partitions import Partition
from workers.monitoring.metrics import BridgeMetrics

LOG_EACH_REASON_EVERY_S = 10
REGISTRY_PAUSE_S = 1

log = logging.getLogger(__name__)


class Pipeline:
    """Give it records with `take_in`, and keep calling `advance`, which returns the offsets that are done."""

    def __init__(self, settings: Settings, decoders: Mapping[str, Decoder]) -> None:
        self.metrics = BridgeMetrics(decoders)
        self.records_read = 0
        self._settings = settings
        self._decoders = decoders
        self._outbox = Outbox(settings)
        self._envelope_topic = envelope_topic(settings)
        self._behind_until = 0.0
        self._logged_at: dict[str, float] = {}
        self._decode_again_at = 0.0
        self.start_afresh()

    def start_afresh(self) -> None:
        """Drop all that was read and is not stored yet."""
        settings = self._settings
        shards = settings.mileage_shards
        deadline_s = settings.mileage_task_deadline.total_seconds()
        self.buffer = Buffer(shards, settings.mileage_buffer_points, time.monotonic)
        self._in_flight = InFlight(self.buffer, shards, deadline_s, time.monotonic)
        self.offsets = self._in_flight.offsets
        self._dispatcher = Dispatcher(self._in_flight, self.metrics, self._refused)
        self._undecoded: deque[Fetched] = deque()
        self._registry_trouble: str | None = None

    @property
    def is_full(self) -> bool:
        return self.buffer.is_full or self._outbox.is_full or bool(self._undecoded)

    @property
    def is_empty(self) -> bool:
        return not self.buffer.points and not self._undecoded and self._outbox.deliver()

    def trouble(self) -> str | None:
        """Say what keeps points from being stored, or return None if nothing does."""
        if trouble := self._dispatcher.trouble or self._registry_trouble:
            return trouble
        for delivery in list(self._in_flight.by_shard.values()):  # a copy, since another thread asks
            if delivery.trouble:
                return delivery.trouble
        return self._outbox.trouble()

    def take_in(self, fetched: list[Fetched]) -> None:
        """Decode and buffer these records, or keep them until there is room."""
        if sum(len(each.records) for each in fetched) >= clients.POLL_RECORDS:
            self._behind_until = time.monotonic() + LINGER_S / 2
        self._undecoded += fetched
        self._decode()

    def forget(self, partitions: set[Partition]) -> None:
        """What was read from these is still stored, but its offsets are not committed."""
        self.buffer.forget(partitions)
        self.offsets.forget(partitions)
        for each in self._undecoded:
            if each.where in partitions:
                each.next_offset = None

    def advance(self, hurry: bool = False) -> Offsets:
        """Move the batches on. Returns offsets before which everything is in the database or a dead letter."""
        self._decode()
        self._dispatcher.step(self._linger_s(hurry))
        if not self._outbox.deliver():
            return {}
        return self.buffer.committable()

    def _linger_s(self, hurry: bool) -> float:
        """Return how long a shard's points should now wait for more, before they become a batch."""
        if hurry or self.is_full:
            return 0
        if time.monotonic() < self._behind_until:
            return BACKLOG_LINGER_S
        return LINGER_S

    def _decode(self) -> None:
        while self._undecoded and not (self.buffer.is_full or self._outbox.is_full):
            if time.monotonic() < self._decode_again_at:
                return
            fetched = self._undecoded[0]
            topic, _ = fetched.where
            self.buffer.add(topic, self._events(fetched, self._decoders[topic]), {})
            if not fetched.records:
                self._undecoded.popleft()
                self._registry_trouble = None
                if fetched.next_offset is not None:
                    self.buffer.add(topic, (), {fetched.where: fetched.next_offset})

    def _events(self, fetched: Fetched, decode: Decoder) -> Iterator[Event | HeldEvent]:
        """Yield the records' events, and set aside those that are unusable.

        If the Schema Registry is away, the records that have to wait for it are left in `fetched`.
        """
        records = fetched.records
        ignored = 0
        unusable = 0
        read = len(records)
        for record in records:
            try:
                event = decode(record)
            except RegistryAway as error:
                read = next(index for index, each in enumerate(records) if each is record)
                self._wait_for_registry(str(error))
                break
            except Exception as error:  # else one record would stop every start of the bridge
                self._set_aside(_letter(record, error))
                unusable += 1
                continue
            if event is None:
                ignored += 1
            else:
                yield event
        fetched.records = records[read:]
        self.records_read += read
        counts = {"point": read - ignored - unusable, "ignored": ignored, "dead_letter": unusable}
        for outcome, count in counts.items():
            if count:
                self.metrics.records.labels(outcome).inc(count)

    def _wait_for_registry(self, trouble: str) -> None:
        if trouble != self._registry_trouble:
            log.error("Reading waits, since %s", trouble)
        self._registry_trouble = trouble
        self._decode_again_at = time.monotonic() + REGISTRY_PAUSE_S

    def _refused(self, refusal: Refusal) -> None:
        """A batch no longer knows its records, so each point is written as an envelope again."""
        arrival = refusal.arrival
        topic = self._envelope_topic
        for point in arrival.points:
            value = envelope.encode((arrival.source, arrival.vehicle, arrival.phone, point), 0, held=arrival.held)
            key = folded(arrival.vehicle).encode()
            self._set_aside(Letter(refusal.reason, refusal.message, "worker", topic, key, value))

    def _set_aside(self, letter: Letter) -> None:
        self._outbox.add(letter)
        self.metrics.dead_letters.labels(letter.reason).inc()
        logged_at = self._logged_at.get(letter.reason, -LOG_EACH_REASON_EVERY_S)
        if time.monotonic() - logged_at >= LOG_EACH_REASON_EVERY_S:
            self._logged_at[letter.reason] = time.monotonic()
            log.warning("Dead letter from %s (%s): %s", letter.origin, letter.reason, letter.message)


def _letter(record: KafkaRecord, error: Exception) -> Letter:
    if isinstance(error, BadPoint):
        return Letter.of(record, error.reason, str(error))
    return Letter.of(record, "undecodable", f"the decoder failed with {type(error).__name__}: {error}")
