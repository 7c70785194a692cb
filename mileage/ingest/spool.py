"""Regrouping events by vehicle and day on disk, so that an import costs the same in any row order."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from msgspec import msgpack

from mileage.calendar import Calendar
from mileage.identity import folded
from mileage.point import Arrival, Event

BUFFER_POINTS = 100_000
BATCH_POINTS, BATCH_DAYS = 50_000, 1000
MAX_BATCH_POINTS = 250_000

_decode = msgpack.Decoder(Arrival).decode


class Spool:
    """Within a vehicle's day, points keep the order in which they were added."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._disk = sqlite3.connect("")  # a temporary file, deleted on closing
        self._disk.execute("CREATE TABLE part (day TEXT, data BLOB)")
        self._buffer: dict[tuple[str, str], Arrival] = {}
        self._ended: list[tuple[tuple[str, str], Arrival]] = []
        self.points = 0

    def add(self, events: Iterable[Event]) -> None:
        buffer = self._buffer
        for source, vehicle, phone, point in events:
            key = source, folded(vehicle)
            arrival = buffer.get(key)
            if arrival and len(arrival.vehicle) != len(vehicle):
                self._ended.append((key, buffer.pop(key)))  # two paddings of a phone may be stored apart
                arrival = None
            if arrival is None:
                arrival = buffer[key] = Arrival(source, vehicle, phone, [])
            elif phone:
                arrival.phone = phone
            arrival.points.append(point)
            self.points += 1
            if self.points % BUFFER_POINTS == 0:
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
            (f"{source}\n{key}\n{day}", msgpack.encode(Arrival(source, arrival.vehicle, arrival.phone, points)))
            for (source, key), arrival in [*self._ended, *self._buffer.items()]
            for day, points in self._calendar.split(arrival.points).items()
        )
        self._disk.executemany("INSERT INTO part VALUES (?, ?)", rows)
        self._buffer.clear()
        self._ended.clear()
