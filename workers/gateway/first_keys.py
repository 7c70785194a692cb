"""The key that a phone's point was first published under. Under today's binding, `reparse` would bill it twice."""

from bisect import bisect_left
from collections import defaultdict
from contextlib import closing, suppress
from datetime import date
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

import sqlalchemy as sa
from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import BadPoint
from mileage.core.identity import JT808, bare_phone, folded, is_phone_key
from mileage.core.point import Event, HeldEvent
from mileage.days import day_schema, day_table, tracks
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.db.database import batched, snapshot
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope
from mileage.inputs.protocols.frame import Frame
from workers.bridge.decoders import decode_envelope
from workers.gateway.records import Raw
from workers.kafka import clients, partitions

DAYS_PER_QUERY = 1000


class _PhoneDay(NamedTuple):
    day: date
    source: str
    phone: str


class _Remoteness(NamedTuple):
    """How badly a key fits a point. The key with the least is chosen, so the fields are in order of weight."""

    lacks_the_point: bool
    in_use_ms: float
    """How long the key was in use, or infinity if it was not in use when the point was received.

    Of two keys in use around that time, the one in use for less time came between two periods of the other.
    """
    nearest_point_ms: float


class FirstKeys:
    def __init__(self, store: Store, event_topic: str, from_ms: int | None) -> None:
        self._store = store
        self._topic = event_topic
        self._from_ms = from_ms
        self._stored = lru_cache(16)(self._read_stored)
        self._times = lru_cache(256)(self._read_times)

    def restored(self, raw: Raw, frame: Frame, events: list[Event]) -> list[Event]:
        """Take a frame's events under today's bindings, and return them under the keys that they first had."""
        if frame.protocol != JT808 and not is_phone_key(frame.terminal):
            return events
        # A corrected mapping may name another sender, and a corrected clock other times.
        kept = raw.vehicles if _bare(raw.terminal) == _bare(frame.terminal) else []
        by_time = {fix.time_ms: vehicle for fix, vehicle in zip(raw.points, kept, strict=False)}
        only_key = kept[0] if len(set(kept)) == 1 else None
        restored = []
        for event in events:
            source, _, phone, point = event
            key = by_time.get(point.time_ms) or only_key or self._search(event, raw.received_at_ms)
            restored.append((source, key, phone, point))
        return restored

    def _search(self, event: Event, received_ms: int) -> str:
        """Find the key of a point whose record names none. One that is nowhere yet goes with the rest of its drive."""
        source, todays_key, _, point = event
        where = self._phone_day(event)
        sent = self._sent.get(where, {})
        stored = self._stored(where.day, source).get(where.phone, ())
        keys = sorted({*sent, *stored})
        if not keys:
            return todays_key
        if len(keys) == 1:
            return keys[0]

        def remoteness(key: str) -> _Remoteness:
            times = self._times(DayKey(where.day, source, key))
            at = bisect_left(times, point.time_ms)
            neighbours = times[max(0, at - 1) : at + 1]
            apart_ms = min((abs(time_ms - point.time_ms) for time_ms in neighbours), default=inf)
            in_use = sent.get(key, range(0))
            in_use_ms = in_use.stop - in_use.start if received_ms in in_use else inf
            return _Remoteness(lacks_the_point=apart_ms > 0, in_use_ms=in_use_ms, nearest_point_ms=apart_ms)

        return min(keys, key=remoteness)

    @cached_property
    def _sent(self) -> dict[_PhoneDay, dict[str, range]]:
        """When the event topic received each key. It also has the points that are not stored yet."""
        found: dict[_PhoneDay, dict[str, range]] = defaultdict(dict)
        with closing(clients.observer(self._store.settings)) as client:
            for some in partitions.read(client, partitions.spans(client, [self._topic], self._from_ms)):
                for record in some:
                    with suppress(BadPoint):
                        self._note_sent(record, found)
        return found

    def _note_sent(self, record: KafkaRecord, found: dict[_PhoneDay, dict[str, range]]) -> None:
        """Widen the span of the record's key to take in the time at which the record was received."""
        decoded = decode_envelope(record)
        event = decoded.event if isinstance(decoded, HeldEvent) else decoded
        if event is None:
            return
        _, key, phone, _ = event
        if not phone:
            return
        at_ms = VehicleEnvelope.FromString(record.value() or b"").received_at_ms
        spans = found[self._phone_day(event)]
        span = spans.get(key, range(at_ms, at_ms + 1))
        spans[key] = range(min(span.start, at_ms), max(span.stop, at_ms + 1))

    def _read_stored(self, day: date, source: str) -> dict[str, list[str]]:
        """The keys that hold points of that day, by the phone that last sent one."""
        found = defaultdict(list)
        table = day_schema.days.c
        query = sa.select(table.vehicle_key).where(table.stat_date == day, table.source == source)
        with snapshot(self._store.engine) as connection:
            for some in batched(list(connection.scalars(query)), DAYS_PER_QUERY):
                keys = [DayKey(day, source, vehicle) for vehicle in some]
                for key, stored in day_table.read(connection, keys).items():
                    found[_bare(stored.phone)].append(key.vehicle)
        return found

    def _read_times(self, key: DayKey) -> list[int]:
        with snapshot(self._store.engine) as connection:
            stored = day_table.read(connection, [key]).get(key)
            chunks = tracks.read_chunks(connection, key, stored)
        return sorted(point.time_ms for each in chunks for point in each.points(key))

    def _phone_day(self, event: Event) -> _PhoneDay:
        source, _, phone, point = event
        return _PhoneDay(self._store.calendar.date_of(point.time_ms), source, _bare(phone))


def _bare(phone: str) -> str:
    return folded(bare_phone(phone))
