"""`mileage latest`: each vehicle's newest values, from whatever is on the event topics and the raw ones."""

import time

from confluent_kafka import Message as KafkaRecord
from msgspec import DecodeError, Struct, json

from mileage.core.identity import MQTT
from mileage.core.point import MAX_CLOCK_LEAD_MS, Terminal
from mileage.days.state import connect_redis
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.vehicles import latest
from mileage.vehicles.latest import Latest
from workers.gateway.directory import Directory
from workers.gateway.latest_writer import REFRESH_EVERY_S
from workers.sinks.loop import SetAside
from workers.sinks.reports import Reports


class _Raw(Struct, gc=False):
    """The little of a raw record that says whose newest it may be."""

    protocol: str
    event_time_ms: int | None
    received_at_ms: int
    vehicles: list[str] = []
    held: list[Terminal | None] = []


_decode = json.Decoder(_Raw).decode


class LatestProjector:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        self._store = store
        self._directory = Directory(store)
        self._refreshed_at = time.monotonic()
        self._redis = connect_redis(settings, settings.redis_database) if settings.redis_host else None
        self._reports = Reports(settings)
        self._raw = settings.raw_topics() if self._redis else []
        self._mqtt_topic = settings.event_topic(MQTT)
        self.topics = [*self._raw, *self._reports.topics]

    def write(self, records: list[KafkaRecord], _: SetAside[KafkaRecord]) -> None:
        if time.monotonic() - self._refreshed_at > REFRESH_EVERY_S:
            self._directory.refresh()
            self._refreshed_at = time.monotonic()
        values = latest.Waiting()
        frames = latest.Waiting()
        for record in records:
            if record.topic() in self._raw:
                self._note_frame(frames, record.value() or b"")
            elif report := self._reports.read(record):
                source, vehicle, _phone, point = report.event
                protocol = MQTT if record.topic() == self._mqtt_topic else source
                vehicle = self._directory.key_on(vehicle, point.time_ms)
                plate = self._directory.plate(vehicle)
                soc_percent = report.extras.soc_percent
                latest.hold(values, Latest.of(protocol, vehicle, plate, point, soc_percent, report.received_ms))
        if self._redis:
            latest.write_values(self._redis, [*values.values()])
            latest.write_frames(self._redis, [*frames.values()])
        with transaction(self._store.engine) as connection:
            latest.write_to_database(connection, self._store.calendar, [*values.values()])

    def _note_frame(self, frames: latest.Waiting, value: bytes) -> None:
        """Keep a raw record as the newest frame of each of its vehicles, unless it is held or its clock is ahead."""
        try:
            raw = _decode(value)
        except DecodeError:
            return
        if any(raw.held) or not raw.event_time_ms:
            return
        if raw.event_time_ms - raw.received_at_ms > MAX_CLOCK_LEAD_MS:
            return
        for vehicle in set(raw.vehicles):
            latest.hold(frames, Latest(raw.protocol, vehicle, "", raw.event_time_ms, raw.received_at_ms, {}, value))
