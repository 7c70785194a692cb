"""What all connections share, and the one way by which a frame leaves."""

from mileage.point import Event, Terminal
from mileage.protocols.frame import Fix, Frame
from mileage.protocols.jt808_packets import Joiner
from mileage.store.store import Store
from workers.bridge.decoders import envelope_topic
from workers.gateway import records
from workers.gateway.directory import Accept, Directory
from workers.gateway.known_terminals import KnownTerminals
from workers.gateway.latest_writer import LatestWriter
from workers.gateway.sink import Sink
from workers.kafka.clients import Record
from workers.monitoring.metrics import GatewayMetrics


class Context:
    def __init__(self, store: Store, accept: Accept, protocols: list[str]) -> None:
        self.store, self.settings, self.accept = store, store.settings, accept
        self.metrics, self.directory, self.joiner = GatewayMetrics(), Directory(store), Joiner()
        self.sink, self.latest_writer = Sink(self.settings, self.metrics), LatestWriter(store, self.directory)
        self.terminals = KnownTerminals(store)
        self.send, self.nats = self.sink.send, None
        if self.settings.nats_url:
            from workers.gateway.nats_sink import NatsSink  # needs an extra

            self.nats = NatsSink(self.settings, self.metrics, self.sink)
            self.send = self.nats.send
        self.topics = {name: (self.settings.raw_topic(name), envelope_topic(self.settings, name)) for name in protocols}

    def lets_in(self, vehicle: str) -> bool:
        return bool(vehicle) and (self.accept is not Accept.BOUND or self.directory.knows(vehicle))

    def records_of(self, frame: Frame, events: list[Event], senders: list[Terminal], received_ms: int) -> list[Record]:
        """`senders` has the terminal behind each event. With no events, it may still have the frame's."""
        raw_topic, event_topic = self.topics[frame.protocol]
        held = [self.terminals.mark_for(each) for each in senders]
        raw = records.raw_record(frame, events, received_ms, held)
        self.metrics.frames(frame.protocol, frame.status).inc()

        outgoing = [(raw_topic, frame.terminal.encode(), raw)]
        newest: dict[str, tuple[Event, Fix]] = {}
        for event, fix, held_terminal in zip(events, frame.fixes, held, strict=False):
            outgoing.append(records.event_record(event_topic, event, fix, frame, received_ms, held_terminal))
            vehicle = event[1]
            if not held_terminal and (vehicle not in newest or fix.time_ms >= newest[vehicle][1].time_ms):
                newest[vehicle] = event, fix
        if self.settings.gateway_writes_latest:
            for event, fix in newest.values():
                self.latest_writer.note(frame.protocol, event, fix.soc_percent, received_ms, raw)
        return outgoing
