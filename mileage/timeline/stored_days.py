"""One vehicle's days in one source, read from the database as far as a timeline asks for them.

They are read a *page* at a time: a few that follow each other. A day's track is read only when a piece inside that day
is wanted.
"""

from collections import deque
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core import abandonment
from mileage.core.point import Point, in_time_order
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.distance import day_pieces
from mileage.distance.day_pieces import Outline
from mileage.distance.piece_sequence import Page
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece

FIRST_PAGE_DAYS = 3
"""The size of a page after a jump to another time."""
PAGE_DAYS = 40
"""The size of a page during a walk through the days."""
KEPT_PAGES = 2
"""Billing goes back and forth between the two ends of a period."""
TRACKS_AT_ONCE = 32


class _StoredPage(NamedTuple):
    days: dict[DayKey, Day]
    page: Page


class StoredDays:
    """A `SourceDays` whose connection must be a snapshot."""

    def __init__(self, store: Store, connection: sa.Connection, vehicle: str, source: str) -> None:
        self._store = store
        self._connection = connection
        self._vehicle = vehicle
        self._source = source
        self._days = dict[DayKey, Day]()
        """Those of the page that is in use."""
        self._kept_pages = deque[_StoredPage](maxlen=KEPT_PAGES)
        self._tracks = dict[DayKey, Callable[[DayKey], list[Point]]]()
        """For each day whose track has been read, the function that unpacks it."""

    def page_at(self, time_ms: int) -> Page:
        """Turn to the page that covers the instant. A walk through the days gets long pages, and a jump a short one."""
        for stored in self._kept_pages:
            if stored.page.from_ms <= time_ms < stored.page.until_ms:
                break
        else:
            when = self._store.calendar.date_of(time_ms)
            is_walking = bool(self._days) and max(self._days).date == when
            stored = self._read_page(when, PAGE_DAYS if is_walking else FIRST_PAGE_DAYS)
            self._kept_pages.append(stored)
        self._days = stored.days
        return stored.page

    def inside(self, day: Outline) -> list[Piece]:
        return day_pieces.inside(day, self.points(day))

    def points(self, day: Outline) -> list[Point]:
        abandonment.check()  # replaying the tracks that were read together takes no query
        key = DayKey(day.date, self._source, self._vehicle)
        if key not in self._tracks:
            self.page_at(day.first.time_ms)
            self._read_tracks_from(key)
        unpack = self._tracks[key]
        return in_time_order(unpack(key))

    def between(self, first: date, last: date) -> dict[DayKey, Day]:
        return self._read("stat_date BETWEEN ? AND ?", str(first), str(last))

    def _read(self, condition: str, *values: object) -> dict[DayKey, Day]:
        return day_table.of_vehicle(self._connection, self._vehicle, self._source, condition, *values)

    def _read_page(self, when: date, size: int) -> _StoredPage:
        """Up to `size` days in a row that have a fix or an odometer value, from the last one before that date."""
        store = self._store
        edges = day_table.FIX_EDGES
        earlier = day_table.nearest(self._connection, self._vehicle, self._source, when - timedelta(1), -1, 1, edges)
        since = earlier[0].date if earlier else when
        days = self._read(f"edges >= {edges} AND stat_date >= ? ORDER BY stat_date LIMIT {size}", str(since))
        outlines = []
        for key, day in sorted(days.items()):
            rules = store.rule_sets.get(self._connection, day.rules_id)
            if outline := day.outline(key, day.summarise(rules), rules, store.calendar):
                outlines.append(outline)
        may_have_later_days = len(days) == size
        from_ms = outlines[0].first.time_ms if earlier else BEGINNING_MS
        until_ms = outlines[-1].first.time_ms if may_have_later_days else END_MS
        return _StoredPage(days, Page(outlines, from_ms, until_ms))

    def _read_tracks_from(self, key: DayKey) -> None:
        """While days are asked for in order, ever more tracks are read together: 1, then 4, 16 and 32."""
        day_before = max((other for other in self._days if other < key), default=None)
        is_walking = day_before in self._tracks
        count = min(TRACKS_AT_ONCE, 4 * len(self._tracks)) if is_walking else 1
        keys = sorted(other for other in self._days if other >= key)[:count]
        unpack = correction_table.counted_tracks(self._connection, {each: self._days[each] for each in keys})
        self._tracks = dict.fromkeys(keys, unpack)
