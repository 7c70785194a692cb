"""What a reparse has found, kept on disk until all frames are read. Only then is it known that none gives a point."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from enum import StrEnum
from itertools import groupby

from msgspec import msgpack

from mileage.core.calendar import Calendar
from mileage.core.identity import folded
from mileage.core.point import LATEST_MS, Point
from mileage.days.day import DayKey
from mileage.days.imports.spool import BATCH_DAYS, BATCH_POINTS
from mileage.days.reparsed_table import Placed
from mileage.days.striking import DecodedDay, Decodings
from workers.kafka.clients import Record

_decode_point = msgpack.Decoder(Point).decode

_POINTS_OF_CHANGED_DAYS = """
SELECT lookup_key, source, date, vehicle, kind, data FROM point
WHERE (lookup_key, source, date) IN (SELECT lookup_key, source, date FROM point WHERE kind IN (?, ?))
ORDER BY lookup_key, source, date, rowid
"""


class Found(StrEnum):
    """What a point was found to be. Each is a field of `Decodings`."""

    UNCHANGED = "unchanged"
    NEW = "new"
    OUTDATED = "outdated"
    UNJUDGED = "unjudged"


class Comparison:
    """Takes points in any order and gives them back by day. It also keeps the records that wait to be published."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._disk = sqlite3.connect("")  # a temporary file, deleted on closing
        self._disk.execute("CREATE TABLE point (lookup_key, source, date, vehicle, kind, data)")
        self._disk.execute("CREATE TABLE record (topic, key, value)")
        self.earliest_outdated_ms = LATEST_MS

    def add(self, kind: Found, points: Iterable[Placed]) -> None:
        for source, vehicle, point in points:
            day = self._calendar.date_of(point.time_ms).toordinal()
            row = folded(vehicle), source, day, vehicle, kind.value, msgpack.encode(point)
            self._disk.execute("INSERT INTO point VALUES (?, ?, ?, ?, ?, ?)", row)
            if kind is Found.OUTDATED:
                self.earliest_outdated_ms = min(self.earliest_outdated_ms, point.time_ms)

    def add_records(self, records: Iterable[Record]) -> None:
        self._disk.executemany("INSERT INTO record VALUES (?, ?, ?)", records)

    def changed_days(self) -> Iterator[list[DecodedDay]]:
        """Yield batches of the days that have a new or an outdated point, each with all of its points."""
        batch: list[DecodedDay] = []
        points = 0
        rows = self._disk.execute(_POINTS_OF_CHANGED_DAYS, (Found.NEW.value, Found.OUTDATED.value))
        for _, rows_of_day in groupby(rows, lambda row: row[:3]):
            by_spelling = defaultdict[DayKey, Decodings](Decodings)
            for _, source, day, vehicle, kind, data in rows_of_day:
                key = DayKey(date.fromordinal(day), source, vehicle)
                getattr(by_spelling[key], kind).append(_decode_point(data))
                points += 1
            batch += [DecodedDay(key, decodings) for key, decodings in by_spelling.items()]
            if points >= BATCH_POINTS or len(batch) >= BATCH_DAYS:
                yield batch
                batch = []
                points = 0
        if batch:
            yield batch

    def records(self) -> Iterator[Record]:
        """Yield the records in the order in which they were added."""
        yield from self._disk.execute("SELECT topic, key, value FROM record ORDER BY rowid")

    def close(self) -> None:
        self._disk.close()
