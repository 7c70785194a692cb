"""The key that a phone's point was first published under. Under today's binding, `reparse` would bill it twice."""

from bisect import bisect_left
from collections import defaultdict
from contextlib import closing, suppress
from datetime import date
from functools import cached_property, lru_cache
from math import inf

import sqlalchemy as sa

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

_PhoneDay = tuple[date, str, str]
"""With the source and the phone."""


class FirstKeys:
    def __init__(self, store: Store, event_topic: str, from_ms: int | None) -> None:
        self._store, self._topic, self._from_ms = store, event_topic, from_ms
        self._stored, self._times = lru_cache(16)(self._read_stored), lru_cache(256)(self._read_times)

    def restored(self, raw: Raw, frame: Frame, events: list[Event]) -> list[Event]:
        """`events` are the frame's, under today's bindings."""
        if frame.protocol != JT808 and not is_phone_key(frame.terminal):
            return events
        # A corrected mapping may name another sender, and a corrected clock other times.
        kept = raw.vehicles if _bare(raw.terminal) == _bare(frame.terminal) else []
        by_time = {fix.time_ms: vehicle for fix, vehicle in zip(raw.points, kept, strict=False)}
        only = kept[0] if len(set(kept)) == 1 else None
        return [
            (event[0], by_time.get(event[3].time_ms) or only or self._search(event, raw.received_at_ms), *event[2:])
            for event in events
        ]

    def _search(self, event: Event, received_ms: int) -> str:
        """For a record with no keys. A point that is nowhere yet goes with the rest of its drive."""
        source, todays_key, _, point = event
        day, _, phone = where = self._phone_day(event)
        sent = self._sent.get(where, {})
        keys = sorted({*sent, *self._stored(day, source).get(phone, ())})
        if len(keys) < 2:
            return keys[0] if keys else todays_key

        def remoteness(key: str) -> tuple[bool, float, float]:
            times = self._times(DayKey(day, source, key))
            at = bisect_left(times, point.time_ms)
            apart_ms = min((abs(ms - point.time_ms) for ms in times[max(0, at - 1) : at + 1]), default=inf)
            # Of two keys in use around that time, the one in use for less time came between the other's spells.
            return apart_ms > 0, sent[key].stop - sent[key].start if received_ms in sent.get(key, ()) else inf, apart_ms

        return min(keys, key=remoteness)

    @cached_property
    def _sent(self) -> dict[_PhoneDay, dict[str, range]]:
        """When the event topic received each key. It also has the points that are not stored yet."""
        found: dict[_PhoneDay, dict[str, range]] = defaultdict(dict)
        with closing(clients.observer(self._store.settings)) as client:
            for some in partitions.read(client, partitions.spans(client, [self._topic], self._from_ms)):
                for record in some:
                    with suppress(BadPoint):
                        decoded = decode_envelope(record)
                        event = decoded.event if isinstance(decoded, HeldEvent) else decoded
                        if event and event[2]:
                            at_ms = VehicleEnvelope.FromString(record.value() or b"").received_at_ms
                            spans = found[self._phone_day(event)]
                            span = spans.get(event[1], range(at_ms, at_ms + 1))
                            spans[event[1]] = range(min(span.start, at_ms), max(span.stop, at_ms + 1))
        return found

    def _read_stored(self, day: date, source: str) -> dict[str, list[str]]:
        """The keys that hold points of that day, by the phone that last sent one."""
        found, table = defaultdict(list), day_schema.days.c
        query = sa.select(table.vehicle_key).where(table.stat_date == day, table.source == source)
        with snapshot(self._store.engine) as connection:
            for some in batched(list(connection.scalars(query)), DAYS_PER_QUERY):
                for key, stored in day_table.read(
                    connection, [DayKey(day, source, vehicle) for vehicle in some]
                ).items():
                    found[_bare(stored.phone)].append(key.vehicle)
        return found

    def _read_times(self, key: DayKey) -> list[int]:
        with snapshot(self._store.engine) as connection:
            chunks = tracks.read_chunks(connection, key, day_table.read(connection, [key]).get(key))
        return sorted(point.time_ms for each in chunks for point in each.points(key))

    def _phone_day(self, event: Event) -> _PhoneDay:
        source, _, phone, point = event
        return self._store.calendar.date_of(point.time_ms), source, _bare(phone)


def _bare(phone: str) -> str:
    return folded(bare_phone(phone))
