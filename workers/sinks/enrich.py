"""`mileage enrich`: each position, with its derived speed and its geohash, onto the enriched topic.

A vehicle's previous fix is saved only once Kafka has what followed from it, together with the place of the record. So a
record that is read again is either passed over or gives the same message again.
"""

import hashlib
from collections import defaultdict
from typing import NamedTuple

from confluent_kafka import Message as KafkaRecord
from msgspec import json
from pygeohash import encode

from mileage.core.errors import MileageError
from mileage.core.identity import folded
from mileage.core.messages import Message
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
from workers.sinks.loop import SetAside
from workers.sinks.reports import Report, Reports


class _Position(NamedTuple):
    key: str
    """Under which its vehicle is remembered."""
    record: KafkaRecord
    report: Report


class Enricher:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        self._store = store
        self._reports = Reports(settings)
        self._writer = KafkaWriter(settings)
        self._rules = settings.segment_rules()
        self._group = group_of(settings, "enrich")
        self._out = settings.enriched_topic()
        self.topics = self._reports.topics
        topics.ensure(settings, [self._out])

    def write(self, records: list[KafkaRecord], _: SetAside[KafkaRecord]) -> None:
        by_topic = defaultdict[str | None, list[_Position]](list)
        for record in records:
            report = self._reports.read(record)
            if report is None:
                continue
            source, vehicle, _phone, point = report.event
            if has_fix(point):
                by_topic[record.topic()].append(_Position(f"{source} {folded(vehicle)}", record, report))
        for topic, positions in by_topic.items():
            self._write_topic(topic, positions)

    def _write_topic(self, topic: str | None, positions: list[_Position]) -> None:
        reader = hashlib.sha256(f"{self._group} {topic}".encode()).hexdigest()[:16]
        keys = list({position.key for position in positions})
        with self._store.engine.connect() as connection:
            known = previous_fixes.read(connection, reader, keys)
        outgoing = []
        for position in positions:
            if enriched := self._enriched(known, position):
                outgoing.append(enriched)
        self._writer.write(outgoing, _raise_refusal)
        with transaction(self._store.engine) as connection:
            previous_fixes.write(connection, reader, known)

    def _enriched(self, known: dict[str, Remembered], position: _Position) -> Record | None:
        """Return the position's record for the enriched topic, and remember it in `known`. A repeat gives None."""
        key, record, report = position
        source, vehicle, _, fix = report.event
        partition = record.partition() or 0
        offset = record.offset() or 0
        _, kafka_ms = record.timestamp()
        if last := known.get(key):
            was_written = last.partition == partition and offset <= last.offset and kafka_ms <= last.kafka_ms
            if was_written or measured(fix) == measured(last.previous.suspect or last.previous.fix):
                return None
            previous = last.previous
            speed_kmh = follow(previous, fix, self._rules)
        else:
            previous = Previous(fix)
            speed_kmh = None
        known[key] = Remembered(previous, partition, offset, kafka_ms)
        lat = (fix.lat_e7 or 0) / 1e7
        lon = (fix.lon_e7 or 0) / 1e7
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


def _raise_refusal(record: Record, _reason: str, message: str) -> None:
    """Stand in for setting a record aside. Our own small messages are refused only by a topic that takes none."""
    topic, _, _ = record
    raise MileageError(Message("Kafka refuses a record for {topic}: {message}", topic=topic, message=message))
