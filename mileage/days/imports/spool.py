"""Regrouping events by vehicle and day on disk, so that an import costs the same in any row order."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter

from msgspec import msgpack

from mileage.core import identity
from mileage.core import point as packing
from mileage.core.calendar import QUARTER_HOUR_MS, Calendar
from mileage.core.point import Arrival, Event, PackedArrival

Key = tuple[str, str, date]

BUFFER_POINTS, BUFFER_DAYS = 500_000, 50_000
BATCH_POINTS, BATCH_DAYS = 50_000, 1000
MAX_BATCH_POINTS = 250_000

_decode = msgpack.Decoder(Arrival).decode


class Spool:
    """Within a vehicle's day, points keep the order in which they were added."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._disk = sqlite3.connect("")  # a temporary file, deleted on closing
        self._disk.execute("CREATE TABLE part (day TEXT, data BLOB)")
        self._buffer: dict[Key, PackedArrival] = {}
        self._ended: list[tuple[Key, PackedArrival]] = []
        self.points = 0

    def add(self, events: Iterable[Event]) -> None:
        buffer, quarter, day = self._buffer, -1, date.min
        for source, vehicle, phone, point in events:
            if point.time_ms // QUARTER_HOUR_MS != quarter:
                quarter, day = point.time_ms // QUARTER_HOUR_MS, self._calendar.date_of(point.time_ms)
            key = source, identity.folded(vehicle), day
            arrival = buffer.get(key)
            if arrival is not None and len(arrival.vehicle) != len(vehicle):
                self._ended.append((key, buffer.pop(key)))  # two paddings of a phone may be stored apart
                arrival = None
            if arrival is None:
                if len(buffer) + len(self._ended) >= BUFFER_DAYS:
                    self._spill()
                arrival = buffer[key] = PackedArrival(source, vehicle, phone, bytearray())
            packing.pack_into(arrival, phone, point)
            self.points += 1
            if self.points % BUFFER_POINTS == 0 or arrival.points == BATCH_POINTS:
                self._spill()

    def batches(self) -> Iterator[list[Arrival]]:
        """Batches of whole days, so that each day is folded once, and of whole vehicles where that is near."""
        self._spill()
        batch: list[Arrival] = []
        points, days, vehicle = 0, 0, ""
        for day, parts in groupby(self._disk.execute("SELECT day, data FROM part ORDER BY day, rowid"), itemgetter(0)):
            if vehicle != (vehicle := day.rpartition("\n")[0]) and (
                2 * points >= BATCH_POINTS or 2 * days >= BATCH_DAYS
            ):
                yield batch
                batch, points, days = [], 0, 0
            for _, data in parts:
                if points >= MAX_BATCH_POINTS:
                    yield batch
                    batch, points, days = [], 0, 0
                batch.append(_decode(data))
                points += len(batch[-1].points)
            days += 1
            if points >= BATCH_POINTS or days >= BATCH_DAYS:
                yield batch
                batch, points, days = [], 0, 0
        if batch:
            yield batch

    def close(self) -> None:
        self._disk.close()

    def _spill(self) -> None:
        rows = (
            (f"{source}\n{key}\n{day}", msgpack.encode(arrival.as_arrival()))
            for (source, key, day), arrival in [*self._ended, *self._buffer.items()]
        )
        self._disk.executemany("INSERT INTO part VALUES (?, ?)", rows)
        self._buffer.clear()
        self._ended.clear()
