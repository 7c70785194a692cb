"""Running stored raw frames through today's decoders."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

import msgspec

from mileage.identity import JT808, MQTT
from mileage.point import Event, Terminal
from mileage.protocols import gb32960, jt808
from mileage.protocols.frame import Frame, Status
from mileage.protocols.jt808_packets import Joiner
from mileage.store.store import Store
from workers.bridge.decoders import envelope_topic
from workers.gateway import mqtt, records
from workers.gateway.directory import Directory
from workers.gateway.first_keys import FirstKeys
from workers.gateway.known_terminals import KnownTerminals
from workers.kafka import clients, partitions, topics
from workers.kafka.publisher import Publisher

_decode = msgspec.json.Decoder(records.Raw).decode


def reparse(
    store: Store, protocol: str, from_ms: int | None, dry_run: bool, on_progress: Callable[[int, int], None]
) -> tuple[Counter[tuple[str, str]], int]:
    """Publishes the points again, under the keys they first had; those already stored change nothing.

    The points of a terminal that is still held stay held.

    Returns the frames by their old and new status, and how many points there were.
    """
    settings, directory, joiner = store.settings, Directory(store), Joiner()
    readers, topic = mqtt.readers(settings), envelope_topic(settings, protocol)

    terminals = KnownTerminals(store)

    def decode(raw: records.Raw) -> tuple[Frame, list[Event], Sequence[Terminal | None]]:
        """Also gives the terminal behind each event, where that may be held."""
        data = bytes.fromhex(raw.hex)
        if protocol == MQTT:
            frame, events, senders = mqtt.decode(readers, directory, raw.fields["topic"], data)
            had_counted = raw.parse_status == Status.OK and not raw.held
            return frame, events, [None] * len(events) if had_counted else [*map(terminals.mark_for, senders)]
        sender = raw.held[0] if raw.held else None
        if protocol == JT808:
            frame = joiner.add(jt808.unwrap(data), raw.received_at_ms, sender.identity if sender else "")
        else:
            frame = gb32960.unwrap(data)
        records.parse(frame, settings)
        if not raw.terminal:  # nobody vouched for a frame whose header could not be read then
            frame.fixes = []
        events = records.events(frame, directory)
        return frame, events, [sender] * len(events)

    topics.ensure(settings, [topic])
    first_keys = FirstKeys(store, topic, from_ms)
    counts, points, publisher = Counter[tuple[str, str]](), 0, Publisher(settings)
    with closing(clients.observer(settings)) as client:
        spans = partitions.spans(client, [settings.raw_topic(protocol)], from_ms)
        for some in partitions.read(client, spans):
            for record in some:
                try:
                    raw = _decode(record.value() or b"")
                    frame, events, senders = (None, [], ()) if raw.parse_status == Status.REFUSED else decode(raw)
                except (msgspec.DecodeError, ValueError, KeyError):
                    counts["not a raw record", ""] += 1
                    continue
                counts[raw.parse_status, frame.status if frame else Status.REFUSED] += 1
                if frame and not dry_run:
                    restored = first_keys.restored(raw, frame, events)
                    for event, fix, sender in zip(restored, frame.fixes, senders, strict=False):
                        held = sender if sender and terminals.mark_for(sender) else None
                        publisher.send(*records.event_record(topic, event, fix, frame, raw.received_at_ms, held))
                points += len(events)
            on_progress(counts.total(), sum(map(len, spans.values())))
    publisher.flush()
    return counts, points
