"""Running stored raw frames through today's decoders."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import msgspec

from mileage.core.identity import JT808, MQTT
from mileage.core.point import Event, Terminal
from mileage.days.store import Store
from mileage.inputs.protocols import gb32960, jt808
from mileage.inputs.protocols.frame import Frame, Status
from mileage.inputs.protocols.jt808_packets import Joiner
from workers.bridge.decoders import envelope_topic
from workers.gateway import mqtt, records
from workers.gateway.directory import Directory
from workers.gateway.first_keys import FirstKeys
from workers.gateway.known_terminals import KnownTerminals
from workers.kafka import clients, partitions, topics
from workers.kafka.publisher import Publisher

_decode = msgspec.json.Decoder(records.Raw).decode


class Reparsed(NamedTuple):
    frames: Counter[tuple[str, str]]
    """How many frames there were, by their old and their new status."""
    points: int


class _Decoded(NamedTuple):
    frame: Frame
    events: list[Event]
    senders: Sequence[Terminal | None]
    """The terminal behind each event, where that may be held."""


class _RawDecoder:
    """Decodes the raw records of one protocol. Give them in order, since a message may come in several frames."""

    def __init__(self, store: Store, protocol: str) -> None:
        self._settings = store.settings
        self._protocol = protocol
        self._directory = Directory(store)
        self._joiner = Joiner()
        self._readers = mqtt.readers(store.settings)
        self.terminals = KnownTerminals(store)

    def decode(self, raw: records.Raw) -> _Decoded | None:
        """Return what the frame holds by today's decoders. One that was refused stays so, and gives None."""
        if raw.parse_status == Status.REFUSED:
            return None
        data = bytes.fromhex(raw.hex)
        if self._protocol == MQTT:
            return self._decode_mqtt(raw, data)
        sender = raw.held[0] if raw.held else None
        if self._protocol == JT808:
            identity = sender.identity if sender else ""
            frame = self._joiner.add(jt808.unwrap(data), raw.received_at_ms, identity)
        else:
            frame = gb32960.unwrap(data)
        records.parse(frame, self._settings)
        if not raw.terminal:  # nobody vouched for a frame whose header could not be read then
            frame.fixes = []
        events = records.events(frame, self._directory)
        return _Decoded(frame, events, [sender] * len(events))

    def _decode_mqtt(self, raw: records.Raw, payload: bytes) -> _Decoded:
        frame, events, senders = mqtt.decode(self._readers, self._directory, raw.fields["topic"], payload)
        had_counted = raw.parse_status == Status.OK and not raw.held
        if had_counted:
            return _Decoded(frame, events, [None] * len(events))
        return _Decoded(frame, events, [self.terminals.mark_for(sender) for sender in senders])


def reparse(
    store: Store, protocol: str, from_ms: int | None, dry_run: bool, on_progress: Callable[[int, int], None]
) -> Reparsed:
    """Publish the points of stored frames again, under the keys that they first had.

    Points that are already stored change nothing, and those of a terminal that is still held stay held.
    """
    settings = store.settings
    decoder = _RawDecoder(store, protocol)
    topic = envelope_topic(settings, protocol)
    topics.ensure(settings, [topic])
    first_keys = FirstKeys(store, topic, from_ms)
    publisher = Publisher(settings)

    def publish(raw: records.Raw, decoded: _Decoded) -> None:
        frame = decoded.frame
        events = first_keys.restored(raw, frame, decoded.events)
        for event, fix, sender in zip(events, frame.fixes, decoded.senders, strict=False):
            held = sender if sender and decoder.terminals.mark_for(sender) else None
            publisher.send(*records.event_record(topic, event, fix, frame, raw.received_at_ms, held))

    counts = Counter[tuple[str, str]]()
    points = 0
    with closing(clients.observer(settings)) as client:
        spans = partitions.spans(client, [settings.raw_topic(protocol)], from_ms)
        total = sum(map(len, spans.values()))
        for some in partitions.read(client, spans):
            for record in some:
                try:
                    raw = _decode(record.value() or b"")
                    decoded = decoder.decode(raw)
                except (msgspec.DecodeError, ValueError, KeyError):
                    counts["not a raw record", ""] += 1
                    continue
                if decoded is None:
                    counts[raw.parse_status, Status.REFUSED] += 1
                    continue
                counts[raw.parse_status, decoded.frame.status] += 1
                points += len(decoded.events)
                if not dry_run:
                    publish(raw, decoded)
            on_progress(counts.total(), total)
    publisher.flush()
    return Reparsed(counts, points)
