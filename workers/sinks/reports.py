"""The event topics as the bridge reads them, with what a record says beside its point."""

from typing import NamedTuple

from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import BadPoint
from mileage.core.point import Event, HeldEvent
from mileage.core.settings import Settings
from mileage.inputs.messages import envelope
from mileage.inputs.messages.envelope import Extras
from workers.bridge import decoders


class Report(NamedTuple):
    event: Event
    received_ms: int
    extras: Extras


class Reports:
    def __init__(self, settings: Settings) -> None:
        self._decoders = decoders.decoders(settings)
        self._mapped = decoders.mapped(settings)
        self.topics = list(self._decoders)

    def read(self, record: KafkaRecord) -> Report | None:
        """Return a record's report, or None if it has no point or a held one.

        A record that cannot be read gives None too, since it is the bridge's to set aside.
        """
        topic = record.topic() or ""
        value = record.value() or b""
        _, kafka_ms = record.timestamp()
        try:
            event = self._decoders[topic](record)
            if event is None or isinstance(event, HeldEvent):
                return None
            if reader := self._mapped.get(topic):
                return Report(event, kafka_ms, reader.extras(reader.fields(value)))
        except BadPoint:
            return None
        received_ms, extras = envelope.beside_the_point(value)
        return Report(event, received_ms or kafka_ms, extras)
