"""Which topics the bridge reads, and how it reads each."""

from collections.abc import Callable

from confluent_kafka import Message

from mileage.errors import MileageError
from mileage.identity import GB32960, GTFS, JT808, MQTT
from mileage.point import Event
from mileage.settings import Settings
from mileage.sources import envelope
from mileage.sources.messages import MessageReader, load_readers
from workers.kafka import topics

Decoder = Callable[[Message], Event | None]
"""None is a record that carries no point."""

PROTOCOLS = (JT808, GB32960, MQTT, GTFS)


def decoders(settings: Settings) -> dict[str, Decoder]:
    """Our envelope on each protocol's topic, unless the topics file says otherwise."""
    ours: dict[str, Decoder] = {settings.event_topic(protocol): decode_envelope for protocol in PROTOCOLS}
    return ours | {topic: _mapped(reader) for topic, reader in _readers(settings).items()}


def on_existing_topics(settings: Settings) -> dict[str, Decoder]:
    """Creates the topics that are missing. A user who may not do that needs only the JT808 and dead-letter ones."""
    wanted = decoders(settings)
    needed = [settings.kafka_topic_jt808_event, settings.kafka_topic_dead_letter, *_readers(settings)]
    existing = topics.ensure(settings, needed, wanted)
    return {topic: decoder for topic, decoder in wanted.items() if topic in existing}


def envelope_topic(settings: Settings, protocol: str = JT808) -> str:
    """A topic on which the bridge expects our envelope: the protocol's own, unless that has another shape."""
    mapped = _readers(settings)
    for topic in map(settings.event_topic, (protocol, *PROTOCOLS)):
        if topic not in mapped:
            return topic
    raise MileageError("MILEAGE_TOPICS_FILE maps all four event topics: leave one for our own envelope")


def decode_envelope(record: Message) -> Event | None:
    value = record.value()
    return None if value is None else envelope.decode(value, record.timestamp()[1])


def _readers(settings: Settings) -> dict[str, MessageReader]:
    path = settings.mileage_topics_file
    return load_readers(path, "kafka", settings.calendar().zone) if path else {}


def _mapped(reader: MessageReader) -> Decoder:
    def decode(record: Message) -> Event | None:
        value, key = record.value(), (record.key() or b"").decode(errors="replace")
        return None if value is None else reader.read(value, max(0, record.timestamp()[1]), {"$key": key})

    return decode
