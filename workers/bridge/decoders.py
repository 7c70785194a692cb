"""Which topics the bridge reads, and how it reads each."""

from collections.abc import Callable

from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import GB32960, GTFS, JT808, MQTT
from mileage.core.messages import Message
from mileage.core.point import Event, HeldEvent
from mileage.core.settings import Settings
from mileage.inputs.messages import envelope, framed
from mileage.inputs.messages.framing import MAGIC, FramedParser
from mileage.inputs.messages.mapped import MessageReader, load_readers
from workers.kafka import topics
from workers.kafka.registry import Registry

Decoder = Callable[[KafkaRecord], Event | HeldEvent | None]
"""None is a record that carries no point."""

PROTOCOLS = (JT808, GB32960, MQTT, GTFS)


def decoders(settings: Settings) -> dict[str, Decoder]:
    """Return the decoder of each topic: our envelope on each protocol's, unless the topics file says otherwise."""
    registry = _registry(settings)
    by_topic = dict.fromkeys(map(settings.event_topic, PROTOCOLS), _enveloped(registry))
    for topic, reader in _readers(settings, registry).items():
        by_topic[topic] = _mapped(reader)
    return by_topic


def mapped(settings: Settings) -> dict[str, MessageReader]:
    """The topics that the topics file names."""
    return _readers(settings, _registry(settings))


def on_existing_topics(settings: Settings) -> dict[str, Decoder]:
    """Create the topics that are missing, and return the decoders of those that then exist.

    A Kafka user who may not create topics needs only the JT808 and dead-letter ones.
    """
    wanted = decoders(settings)
    needed = [settings.kafka_topic_jt808_event, settings.kafka_topic_dead_letter, *_readers(settings)]
    existing = topics.ensure(settings, needed, wanted)
    return {topic: decoder for topic, decoder in wanted.items() if topic in existing}


def envelope_topic(settings: Settings, protocol: str = JT808) -> str:
    """A topic on which the bridge expects our envelope: the protocol's own, unless that has another shape."""
    taken = _readers(settings)
    for topic in map(settings.event_topic, (protocol, *PROTOCOLS)):
        if topic not in taken:
            return topic
    raise MileageError(Message("MILEAGE_TOPICS_FILE maps all four event topics: leave one for our own envelope"))


def _enveloped(registry: FramedParser | None) -> Decoder:
    def decode(record: KafkaRecord) -> Event | HeldEvent | None:
        if (value := record.value()) is None:
            return None
        try:
            return envelope.decode(value, record)
        except BadPoint as error:  # looking for framing only now costs plain records nothing
            if error.reason != "corrupt" or not value.startswith(MAGIC):
                raise
        return envelope.decode(framed.plain_envelope(value, registry), record)

    return decode


decode_envelope = _enveloped(None)


def _registry(settings: Settings) -> FramedParser | None:
    return Registry(settings).parse if settings.schema_registry_url else None


def _readers(settings: Settings, registry: FramedParser | None = None) -> dict[str, MessageReader]:
    path = settings.mileage_topics_file
    return load_readers(path, "kafka", settings.calendar().zone, registry) if path else {}


def _mapped(reader: MessageReader) -> Decoder:
    def decode(record: KafkaRecord) -> Event | None:
        if (value := record.value()) is None:
            return None
        _, timestamp_ms = record.timestamp()
        return reader.read(value, max(0, timestamp_ms), reader.key_fields(record.key() or b""))

    return decode
