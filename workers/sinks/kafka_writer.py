"""Writing a batch to Kafka, in order and however long that takes: the relay's writer, and the enriched feed's end."""

from collections.abc import Callable
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message

from mileage.core.settings import Settings
from workers.kafka import clients, topics
from workers.kafka.clients import Record

_ITS_OWN_FAULT = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.INVALID_RECORD)


class KafkaWriter:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._known, self._errors = settings, set[str](), list[tuple[KafkaError, Record]]()
        self._make = partial(
            clients.producer, settings, message_timeout_ms=0, delivery_report_only_error=True, on_delivery=self._failed
        )
        self._producer = self._make()

    def write(self, records: list[Record], set_aside: Callable[[Record, str, str], None]) -> None:
        if new := {topic for topic, _, _ in records if topic} - self._known:
            self._known |= topics.ensure(self._settings, new)
        self._errors.clear()
        for record in records:
            self._produce(record)
        while self._producer.flush(1):
            pass
        for error, _ in self._errors:
            if error.code() not in _ITS_OWN_FAULT:
                self._producer, self._known = self._make(), set()
                raise KafkaException(error)
        for error, record in self._errors:
            set_aside(record, "refused", error.str())

    def _produce(self, record: Record) -> None:
        topic, key, value = record
        if not topic:
            return self._errors.append((KafkaError(KafkaError.INVALID_RECORD, "no gateway wrote this message"), record))
        while True:
            try:
                return self._producer.produce(topic, value, key)
            except BufferError:
                self._producer.poll(0.02)
            except KafkaException as error:
                return self._errors.append((error.args[0], record))

    def _failed(self, error: KafkaError | None, record: Message) -> None:
        if error:
            self._errors.append((error, (record.topic() or "", record.key() or b"", record.value() or b"")))
