"""What all connections share, and the one way by which a frame leaves."""

from typing import NamedTuple

from mileage.core.point import Event, Terminal
from mileage.days.store import Store
from mileage.inputs.protocols.frame import Fix, Frame
from mileage.inputs.protocols.jt808_packets import Joiner
from workers.bridge.decoders import envelope_topic
from workers.gateway import records
from workers.gateway.directory import Accept, Directory
from workers.gateway.known_terminals import KnownTerminals
from workers.gateway.latest_writer import LatestWriter
from workers.gateway.sink import Sink
from workers.kafka.clients import Record
from workers.monitoring.metrics import GatewayMetrics


class Topics(NamedTuple):
    """Where the records of one protocol go."""

    raw: str
    events: str


class Context:
    def __init__(self, store: Store, accept: Accept, protocols: list[str]) -> None:
        self.store = store
        self.settings = store.settings
        self.accept = accept
        self.metrics = GatewayMetrics()
        self.directory = Directory(store)
        self.joiner = Joiner()
        self.sink = Sink(self.settings, self.metrics)
        self.latest_writer = LatestWriter(store, self.directory)
        self.terminals = KnownTerminals(store)
        self.send = self.sink.send
        self.nats = None
        if self.settings.nats_url:
            from workers.gateway.nats_sink import NatsSink  # needs an extra

            self.nats = NatsSink(self.settings, self.metrics, self.sink)
            self.send = self.nats.send
        self.topics = {
            protocol: Topics(self.settings.raw_topic(protocol), envelope_topic(self.settings, protocol))
            for protocol in protocols
        }

    def lets_in(self, vehicle: str) -> bool:
        return bool(vehicle) and (self.accept is not Accept.BOUND or self.directory.knows(vehicle))

    def records_of(self, frame: Frame, events: list[Event], senders: list[Terminal], received_ms: int) -> list[Record]:
        """Return the records to publish for a frame: its raw record, and then one for each event.

        `senders` has the terminal behind each event. With no events, it may still have the frame's. Each vehicle's
        newest point is also noted for the latest values, unless its terminal is held.
        """
        raw_topic, event_topic = self.topics[frame.protocol]
        held = [self.terminals.mark_for(each) for each in senders]
        raw = records.raw_record(frame, events, received_ms, held)
        self.metrics.frames(frame.protocol, frame.status).inc()

        outgoing = [(raw_topic, frame.terminal.encode(), raw)]
        newest_events: dict[str, Event] = {}
        newest_fixes: dict[str, Fix] = {}
        for event, fix, held_terminal in zip(events, frame.fixes, held, strict=False):
            outgoing.append(records.event_record(event_topic, event, fix, frame, received_ms, held_terminal))
            if held_terminal:
                continue
            _, vehicle, _, _ = event
            if vehicle not in newest_fixes or fix.time_ms >= newest_fixes[vehicle].time_ms:
                newest_events[vehicle] = event
                newest_fixes[vehicle] = fix
        if self.settings.gateway_writes_latest:
            for vehicle, event in newest_events.items():
                self.latest_writer.note(frame.protocol, event, newest_fixes[vehicle].soc_percent, received_ms, raw)
        return outgoing
