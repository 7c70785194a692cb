"""Writing a batch to Kafka, in order and however long that takes: the relay's writer, and the enriched feed's end."""

from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka import Message as KafkaRecord

from mileage.core.settings import Settings
from workers.kafka import clients, topics
from workers.kafka.clients import Record
from workers.sinks.loop import SetAside

_ITS_OWN_FAULT = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.INVALID_RECORD)


class KafkaWriter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known = set[str]()
        self._errors = list[tuple[KafkaError, Record]]()
        self._producer = self._new_producer()

    def _new_producer(self) -> Producer:
        return clients.producer(
            self._settings, message_timeout_ms=0, delivery_report_only_error=True, on_delivery=self._failed
        )

    def write(self, records: list[Record], set_aside: SetAside[Record]) -> None:
        """Return once Kafka has every record that it can take. One that is at fault itself is set aside."""
        new_topics = {topic for topic, _, _ in records if topic} - self._known
        if new_topics:
            self._known |= topics.ensure(self._settings, new_topics)
        self._errors.clear()
        for record in records:
            self._produce(record)
        while self._producer.flush(1):
            pass
        for error, _ in self._errors:
            if error.code() not in _ITS_OWN_FAULT:
                self._producer = self._new_producer()
                self._known = set()
                raise KafkaException(error)
        for error, record in self._errors:
            set_aside(record, "refused", error.str())

    def _produce(self, record: Record) -> None:
        topic, key, value = record
        if not topic:
            self._errors.append((KafkaError(KafkaError.INVALID_RECORD, "no gateway wrote this message"), record))
            return
        while True:
            try:
                self._producer.produce(topic, value, key)
                return
            except BufferError:
                self._producer.poll(0.02)
            except KafkaException as error:
                self._errors.append((error.args[0], record))
                return

    def _failed(self, error: KafkaError | None, message: KafkaRecord) -> None:
        if error:
            record = (message.topic() or "", message.key() or b"", message.value() or b"")
            self._errors.append((error, record))
