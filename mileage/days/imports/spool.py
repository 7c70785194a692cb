"""Regrouping events by vehicle and day on disk, so that an import costs the same in any row order."""

import hashlib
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
"""A source, a vehicle's folded key, and a date."""

# What waits in memory goes to disk at either of these.
BUFFER_POINTS = 500_000
BUFFER_DAYS = 50_000

# A batch ends with the day that reaches either of these, or with the vehicle that reaches half of either.
BATCH_POINTS = 50_000
BATCH_DAYS = 1000
MAX_BATCH_POINTS = 250_000
"""At this many points a batch ends even in the middle of a day."""

_decode = msgpack.Decoder(Arrival).decode


class Spool:
    """Takes events in any order, and gives them back by vehicle and day. Within a day, points keep their order."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._disk = sqlite3.connect("")  # a temporary file, deleted on closing
        self._disk.execute("CREATE TABLE part (day TEXT, data BLOB)")
        self._buffer: dict[Key, PackedArrival] = {}
        self._ended: list[tuple[Key, PackedArrival]] = []
        """What waits for the disk too, but takes no more points."""
        self.points = 0

    def add(self, events: Iterable[Event]) -> None:
        """Take the events in. No more than a buffer's worth stays in memory."""
        buffer = self._buffer
        quarter = -1
        day = date.min
        for source, vehicle, phone, point in events:
            if point.time_ms // QUARTER_HOUR_MS != quarter:  # in every zone, dates change on a quarter of an hour
                quarter = point.time_ms // QUARTER_HOUR_MS
                day = self._calendar.date_of(point.time_ms)
            key = source, identity.folded(vehicle), day
            arrival = buffer.get(key)
            if arrival is not None and len(arrival.vehicle) != len(vehicle):
                self._ended.append((key, buffer.pop(key)))  # two paddings of a phone may be stored apart
                arrival = None
            if arrival is None:
                if len(buffer) + len(self._ended) >= BUFFER_DAYS:
                    self._spill()
                arrival = PackedArrival(source, vehicle, phone, bytearray())
                buffer[key] = arrival
            packing.pack_into(arrival, phone, point)
            self.points += 1
            if self.points % BUFFER_POINTS == 0 or arrival.points == BATCH_POINTS:
                self._spill()

    def batches(self) -> Iterator[list[Arrival]]:
        """Yield batches of whole days, so that each day is folded once, and of whole vehicles where that is near."""
        self._spill()
        batch = _Batch()
        last_vehicle = ""
        rows = self._disk.execute("SELECT day, data FROM part ORDER BY day, rowid")
        for day, parts in groupby(rows, itemgetter(0)):
            vehicle, _, _ = day.rpartition("\n")
            if vehicle != last_vehicle and batch.is_half_full():
                yield batch.take()
            last_vehicle = vehicle

            for _, data in parts:
                if batch.points >= MAX_BATCH_POINTS:
                    yield batch.take()
                batch.add(_decode(data))
            batch.days += 1

            if batch.is_full():
                yield batch.take()
        if batch.arrivals:
            yield batch.take()

    def digest(self) -> str:
        """Return a text that is the same whenever the same events were added in the same order."""
        self._spill()
        digest = hashlib.sha256()
        for (data,) in self._disk.execute("SELECT data FROM part ORDER BY rowid"):
            digest.update(data)
        return digest.hexdigest()

    def close(self) -> None:
        self._disk.close()

    def _spill(self) -> None:
        """Move all that is in memory to disk, under a text that sorts by source, vehicle and date."""
        rows = (
            (f"{source}\n{key}\n{day}", msgpack.encode(arrival.as_arrival()))
            for (source, key, day), arrival in [*self._ended, *self._buffer.items()]
        )
        self._disk.executemany("INSERT INTO part VALUES (?, ?)", rows)
        self._buffer.clear()
        self._ended.clear()


class _Batch:
    """The arrivals that `Spool.batches` has gathered for its next batch."""

    def __init__(self) -> None:
        self.arrivals: list[Arrival] = []
        self.points = 0
        self.days = 0

    def add(self, arrival: Arrival) -> None:
        self.arrivals.append(arrival)
        self.points += len(arrival.points)

    def is_half_full(self) -> bool:
        return 2 * self.points >= BATCH_POINTS or 2 * self.days >= BATCH_DAYS

    def is_full(self) -> bool:
        return self.points >= BATCH_POINTS or self.days >= BATCH_DAYS

    def take(self) -> list[Arrival]:
        """Return the arrivals, and begin a new batch."""
        arrivals = self.arrivals
        self.arrivals = []
        self.points = 0
        self.days = 0
        return arrivals
