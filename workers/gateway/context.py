"""What all connections share, and the one way by which a frame reaches Kafka."""

from mileage.identity import folded
from mileage.point import Event
from mileage.protocols.frame import Frame
from mileage.protocols.jt808_packets import Joiner
from mileage.sources import envelope
from mileage.store.store import Store
from workers.bridge.decoders import envelope_topic
from workers.gateway import records
from workers.gateway.directory import Accept, Directory
from workers.gateway.latest_writer import LatestWriter
from workers.gateway.sink import Record, Sink
from workers.monitoring.metrics import GatewayMetrics


class Context:
    def __init__(self, store: Store, accept: Accept, protocols: list[str]) -> None:
        self.store, self.settings, self.accept = store, store.settings, accept
        self.metrics, self.directory, self.joiner = GatewayMetrics(), Directory(store), Joiner()
        self.sink, self.latest_writer = Sink(self.settings, self.metrics), LatestWriter(store, self.directory)
        self.topics = {name: (self.settings.raw_topic(name), envelope_topic(self.settings, name)) for name in protocols}

    def admits(self, vehicle: str | None) -> bool:
        return vehicle is not None and (self.accept is not Accept.BOUND or self.directory.knows(vehicle))

    def records_of(self, frame: Frame, events: list[Event], received_ms: int) -> list[Record]:
        (raw_topic, event_topic), raw = self.topics[frame.protocol], records.raw_record(frame, events, received_ms)
        self.metrics.frames(frame.protocol, frame.status).inc()
        if events:
            newest = max(events, key=lambda event: event[3].time_ms)
            self.latest_writer.note(frame.protocol, newest, frame.fixes[0].soc_percent, received_ms, raw)
        published = [(event_topic, folded(event[1]).encode(), envelope.encode(event, received_ms)) for event in events]
        return [(raw_topic, frame.terminal.encode(), raw), *published]
