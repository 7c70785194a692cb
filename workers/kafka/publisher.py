"""Putting records on Kafka, and knowing that they arrived."""

from collections.abc import Callable, Iterable

from confluent_kafka import KafkaError
from confluent_kafka import Message as KafkaRecord

from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.identity import folded
from mileage.core.messages import Message
from mileage.core.point import Event
from mileage.core.settings import Settings
from mileage.inputs.messages import envelope
from mileage.inputs.messages.envelope import Extras
from workers.kafka import clients

GIVE_UP_MS = 120_000


class Publisher:
    def __init__(self, settings: Settings) -> None:
        self._errors: list[KafkaError] = []
        self._producer = clients.producer(
            settings,
            message_timeout_ms=GIVE_UP_MS,
            linger_ms=20,
            delivery_report_only_error=True,
            on_delivery=self._failed,
        )

    def send_events(
        self,
        topic: str,
        events: Iterable[Event],
        received_ms: int | None = None,
        extras: Callable[[Event], Extras] | None = None,
    ) -> int:
        """Send each event as an envelope, keyed by vehicle so that its order holds. Returns how many there were."""
        count = 0
        for event in events:
            _, vehicle, _, _ = event
            value = envelope.encode(event, received_ms or clock.now_ms(), extras(event) if extras else None)
            self.send(topic, folded(vehicle).encode(), value)
            count += 1
        return count

    def send(self, topic: str, key: bytes | None, value: bytes) -> None:
        while True:
            try:
                return self._producer.produce(topic, value, key)
            except BufferError:
                self._producer.poll(0.02)
                self._check()

    def flush(self) -> None:
        """Return once Kafka has all that was sent, or raise MileageError."""
        while self._producer.flush(0.5):
            self._check()
        self._check()

    def _failed(self, error: KafkaError | None, _: KafkaRecord) -> None:
        if error:
            self._errors[:] = [error]

    def _check(self) -> None:
        if self._errors:
            message = Message(
                "Kafka did not take every record ({cause}): sending again is safe", cause=self._errors.pop().str()
            )
            raise MileageError(message)
