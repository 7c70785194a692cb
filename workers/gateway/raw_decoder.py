"""The events of a raw record: those that today's decoders give, and those that the gateway published for it."""

from collections.abc import Sequence
from typing import NamedTuple

from mileage.core.identity import JT808, MQTT, PHONE_KEY_PREFIX, is_phone_key
from mileage.core.point import Event, Terminal
from mileage.days.store import Store
from mileage.inputs.protocols import gb32960, jt808
from mileage.inputs.protocols.frame import Frame, Status
from mileage.inputs.protocols.jt808_packets import Joiner
from workers.gateway import mqtt, records
from workers.gateway.directory import Directory
from workers.gateway.first_keys import FirstKeys
from workers.gateway.known_terminals import KnownTerminals


class Decoded(NamedTuple):
    frame: Frame
    events: list[Event]
    """Under the keys that they first had."""
    held: Sequence[Terminal | None]
    """For each event, the terminal behind it if that is held."""
    is_conclusive: bool
    """False if the frame may hold points that this run cannot see.

    That is so for a packet whose message is not whole, and for an MQTT topic that these settings do not name.
    """


class RawDecoder:
    """Decodes the raw records of one protocol. Give them in order, since a message may come in several frames."""

    def __init__(self, store: Store, protocol: str, first_keys: FirstKeys) -> None:
        self._settings = store.settings
        self._protocol = protocol
        self._first_keys = first_keys
        self._directory = Directory(store)
        self._joiner = Joiner()
        self._readers = mqtt.readers(store.settings)
        self._terminals = KnownTerminals(store)

    def decode(self, raw: records.Raw) -> Decoded | None:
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
        events = self._first_keys.restored(raw, frame, records.events(frame, self._directory))
        held = sender if events and sender and self._terminals.mark_for(sender) else None
        return Decoded(frame, events, [held] * len(events), is_conclusive=frame.status != Status.FRAGMENT)

    def first_events(self, raw: records.Raw, todays: Sequence[Event] = ()) -> list[Event]:
        """Return the events that the gateway made of the frame.

        A record does not say which source an MQTT mapping gave, so that is taken from the frame's events of today.
        """
        if raw.parse_status == Status.REFUSED or not raw.points:
            return []
        frame = Frame(self._protocol, b"", Status.OK, raw.terminal, fixes=raw.points)
        if self._protocol != MQTT:
            return self._first_keys.restored(raw, frame, records.events(frame, self._directory))

        source = todays[0][0] if todays else self._mqtt_source(raw)
        vehicles = raw.vehicles or [raw.terminal] * len(raw.points)
        events: list[Event] = []
        for vehicle, fix in zip(vehicles, raw.points, strict=False):
            phone = vehicle.removeprefix(PHONE_KEY_PREFIX) if is_phone_key(vehicle) else ""
            events.append((source, vehicle, phone, fix.point(fix.status)))
        return events if raw.vehicles else self._first_keys.restored(raw, frame, events)

    def _decode_mqtt(self, raw: records.Raw, payload: bytes) -> Decoded:
        topic = raw.fields["topic"]
        frame, events, senders = mqtt.decode(self._readers, self._directory, topic, payload)
        had_counted = raw.parse_status == Status.OK and not raw.held
        held = [None if had_counted else self._terminals.mark_for(sender) for sender in senders]
        has_mapping = mqtt.reader_for(self._readers, topic) is not None
        return Decoded(frame, self._first_keys.restored(raw, frame, events), held, is_conclusive=has_mapping)

    def _mqtt_source(self, raw: records.Raw) -> str:
        reader = mqtt.reader_for(self._readers, raw.fields["topic"])
        return (reader and reader.source) or MQTT
