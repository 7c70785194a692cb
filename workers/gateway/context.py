"""What all connections share, and the one way by which a frame leaves."""

from mileage.point import Event
from mileage.protocols.frame import Frame
from mileage.protocols.jt808_packets import Joiner
from mileage.store.store import Store
from workers.bridge.decoders import envelope_topic
from workers.gateway import records
from workers.gateway.directory import Accept, Directory
from workers.gateway.latest_writer import LatestWriter
from workers.gateway.sink import Sink
from workers.kafka.clients import Record
from workers.monitoring.metrics import GatewayMetrics


class Context:
    def __init__(self, store: Store, accept: Accept, protocols: list[str]) -> None:
        self.store, self.settings, self.accept = store, store.settings, accept
        self.metrics, self.directory, self.joiner = GatewayMetrics(), Directory(store), Joiner()
        self.sink, self.latest_writer = Sink(self.settings, self.metrics), LatestWriter(store, self.directory)
        self.send, self.nats = self.sink.send, None
        if self.settings.nats_url:
            from workers.gateway.nats_sink import NatsSink  # needs an extra

            self.nats = NatsSink(self.settings, self.metrics, self.sink)
            self.send = self.nats.send
        self.topics = {name: (self.settings.raw_topic(name), envelope_topic(self.settings, name)) for name in protocols}

    def admits(self, vehicle: str | None) -> bool:
        return vehicle is not None and (self.accept is not Accept.BOUND or self.directory.knows(vehicle))

    def records_of(self, frame: Frame, events: list[Event], received_ms: int) -> list[Record]:
        (raw_topic, event_topic), raw = self.topics[frame.protocol], records.raw_record(frame, events, received_ms)
        self.metrics.frames(frame.protocol, frame.status).inc()
        pairs = [*zip(events, frame.fixes, strict=False)]
        if pairs and self.settings.gateway_writes_latest:
            in_order = sorted(pairs, key=lambda pair: pair[1].time_ms) if len(pairs) > 1 else pairs
            for event, fix in {pair[0][1]: pair for pair in in_order}.values():
                self.latest_writer.note(frame.protocol, event, fix.soc_percent, received_ms, raw)
        published = [records.event_record(event_topic, event, fix, frame, received_ms) for event, fix in pairs]
        return [(raw_topic, frame.terminal.encode(), raw), *published]
