"""`mileage enrich`: each position, with its derived speed and its geohash, onto the enriched topic.

A vehicle's previous fix is saved only once Kafka has what followed from it, together with the place of the record. So a
record that is read again is either passed over or gives the same message again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable

from confluent_kafka import Message
from msgspec import json
from pygeohash import encode

from mileage.core.errors import MileageError
from mileage.core.identity import folded
from mileage.core.point import measured
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.distance.derived_speed import Previous, follow
from mileage.distance.gps import has_fix
from mileage.distance.passes import PRECISION
from mileage.history import previous_fixes
from mileage.history.previous_fixes import Remembered
from mileage.inputs.mapping import SPEED_UNITS
from workers.kafka import topics
from workers.kafka.clients import Record
from workers.sinks.kafka_source import group_of
from workers.sinks.kafka_writer import KafkaWriter
from workers.sinks.reports import Report, Reports

_Position = tuple[str, Message, Report]
"""With the key under which its vehicle is remembered."""


class Enricher:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        self._store, self._reports, self._writer = store, Reports(settings), KafkaWriter(settings)
        self._rules, self._group, self._out = (
            settings.segment_rules(),
            group_of(settings, "enrich"),
            settings.enriched_topic(),
        )
        self.topics = self._reports.topics
        topics.ensure(settings, [self._out])

    def write(self, records: list[Message], _: Callable[[Message, str, str], None]) -> None:
        by_topic = defaultdict[str | None, list[_Position]](list)
        for record in records:
            if (report := self._reports.read(record)) and has_fix(report.event[3]):
                by_topic[record.topic()].append((f"{report.event[0]} {folded(report.event[1])}", record, report))
        for topic, positions in by_topic.items():
            reader = hashlib.sha256(f"{self._group} {topic}".encode()).hexdigest()[:16]
            with self._store.engine.connect() as connection:
                known = previous_fixes.read(connection, reader, list({key for key, _, _ in positions}))
            self._writer.write([each for position in positions if (each := self._enriched(known, *position))], _never)
            with transaction(self._store.engine) as connection:
                previous_fixes.write(connection, reader, known)

    def _enriched(self, known: dict[str, Remembered], key: str, record: Message, report: Report) -> Record | None:
        source, vehicle, _, fix = report.event
        partition, offset, kafka_ms = record.partition() or 0, record.offset() or 0, record.timestamp()[1]
        if last := known.get(key):
            was_written = last.partition == partition and offset <= last.offset and kafka_ms <= last.kafka_ms
            if was_written or measured(fix) == measured(last.previous.suspect or last.previous.fix):
                return None
        speed_kmh = follow(last.previous, fix, self._rules) if last else None
        known[key] = Remembered(last.previous if last else Previous(fix), partition, offset, kafka_ms)
        lat, lon = (fix.lat_e7 or 0) / 1e7, (fix.lon_e7 or 0) / 1e7
        message = {
            "vehicle": vehicle,
            "source": source,
            "time": self._store.calendar.show(fix.time_ms),
            "location": {"type": "Point", "coordinates": (lon, lat)},
            "speed_kmh": speed_kmh and round(speed_kmh, 3),
            "speed_mph": speed_kmh and round(speed_kmh / SPEED_UNITS["mph"], 3),
            "geohash": encode(lat, lon, PRECISION),
        }
        if report.extras.route_id:
            message["route_id"] = report.extras.route_id
        return self._out, folded(vehicle).encode(), json.encode(message)


def _never(record: Record, _: str, message: str) -> None:
    """Our own small messages are refused only by a topic that takes none."""
    raise MileageError(f"Kafka refuses a record for {record[0]}: {message}")
