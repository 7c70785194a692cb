"""`mileage latest`: each vehicle's newest values, from whatever is on the event topics and the raw ones."""

import time
from collections.abc import Callable
from contextlib import suppress

from confluent_kafka import Message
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
        self._store, self._directory, self._refreshed_at = store, Directory(store), time.monotonic()
        self._redis = connect_redis(settings, settings.redis_database) if settings.redis_host else None
        self._reports, self._raw = Reports(settings), settings.raw_topics() if self._redis else []
        self._mqtt_topic, self.topics = settings.event_topic(MQTT), [*self._raw, *self._reports.topics]

    def write(self, records: list[Message], _: Callable[[Message, str, str], None]) -> None:
        if time.monotonic() - self._refreshed_at > REFRESH_EVERY_S:
            self._directory.refresh()
            self._refreshed_at = time.monotonic()
        values, frames = latest.Waiting(), latest.Waiting()
        for record in records:
            if record.topic() in self._raw:
                self._note_frame(frames, record.value() or b"")
            elif report := self._reports.read(record):
                source, vehicle, _phone, point = report.event
                protocol = MQTT if record.topic() == self._mqtt_topic else source
                vehicle = self._directory.key_on(vehicle, point.time_ms)
                who = protocol, vehicle, self._directory.plate(vehicle)
                latest.hold(values, Latest.of(*who, point, report.extras.soc_percent, report.received_ms))
        if self._redis:
            latest.write_values(self._redis, [*values.values()])
            latest.write_frames(self._redis, [*frames.values()])
        with transaction(self._store.engine) as connection:
            latest.write_to_database(connection, self._store.calendar, [*values.values()])

    def _note_frame(self, frames: latest.Waiting, value: bytes) -> None:
        with suppress(DecodeError):
            raw = _decode(value)
            if any(raw.held):
                return
            if raw.event_time_ms and raw.event_time_ms - raw.received_at_ms <= MAX_CLOCK_LEAD_MS:
                for vehicle in set(raw.vehicles):
                    latest.hold(
                        frames, Latest(raw.protocol, vehicle, "", raw.event_time_ms, raw.received_at_ms, {}, value)
                    )
