"""Regrouping events by vehicle and day on disk, so that an import costs the same in any row order."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter

from msgspec import Raw, msgpack

from mileage.core import identity
from mileage.core.calendar import QUARTER_HOUR_MS, Calendar
from mileage.core.point import Arrival, PackedArrival
from mileage.inputs.event_batch import EventBatch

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

_NONE_YET = date.min, None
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
        self._latest: dict[str, tuple[date, PackedArrival]] = {}
        """Where each vehicle's latest point went. Most go there again, and this is quicker than making their key."""
        self._quarter = -1
        self._day = date.min
        """The quarter of an hour that the latest point was in, and its date."""
        self.points = 0

    def add(self, batches: Iterable[EventBatch]) -> None:
        """Take the events in. No more than a buffer's worth stays in memory."""
        for batch in batches:
            self._add(batch.sources, batch.vehicles, batch.phones, batch.times_ms, batch.points)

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

    def _add(
        self, sources: list[str], vehicles: list[str], phones: list[str], times_ms: list[int], points: list[Raw]
    ) -> None:
        buffer_points = BUFFER_POINTS  # as locals, these are C numbers once compiled
        batch_points = BATCH_POINTS
        quarter_ms = QUARTER_HOUR_MS
        for index in range(len(points)):
            time_ms = times_ms[index]
            if time_ms // quarter_ms != self._quarter:  # in every zone, dates change on a quarter of an hour
                self._quarter = time_ms // quarter_ms
                self._day = self._calendar.date_of(time_ms)

            source = sources[index]
            vehicle = vehicles[index]
            phone = phones[index]
            latest_day, arrival = self._latest.get(vehicle, _NONE_YET)
            if arrival is None or latest_day != self._day or arrival.source != source:
                arrival = self._arrival_for(source, vehicle, phone, self._day)
                self._latest[vehicle] = self._day, arrival

            arrival.packed += points[index]
            arrival.points += 1
            if phone:
                arrival.phone = phone
            self.points += 1
            if self.points % buffer_points == 0 or arrival.points == batch_points:
                self._spill()

    def _arrival_for(self, source: str, vehicle: str, phone: str, day: date) -> PackedArrival:
        """Find the arrival that takes a vehicle's points of this day, or begin one."""
        key = source, identity.folded(vehicle), day
        arrival = self._buffer.get(key)
        if arrival is not None and len(arrival.vehicle) != len(vehicle):
            self._ended.append((key, self._buffer.pop(key)))  # two paddings of a phone may be stored apart
            self._latest.clear()
            arrival = None
        if arrival is None:
            if len(self._buffer) + len(self._ended) >= BUFFER_DAYS:
                self._spill()
            arrival = PackedArrival(source, vehicle, phone, bytearray())
            self._buffer[key] = arrival
        return arrival

    def _spill(self) -> None:
        """Move all that is in memory to disk, under a text that sorts by source, vehicle and date."""
        rows = (
            (f"{source}\n{key}\n{day}", msgpack.encode(arrival.as_arrival()))
            for (source, key, day), arrival in [*self._ended, *self._buffer.items()]
        )
        self._disk.executemany("INSERT INTO part VALUES (?, ?)", rows)
        self._buffer.clear()
        self._ended.clear()
        self._latest.clear()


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
