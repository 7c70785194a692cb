"""One vehicle's days in one source, read from the database as far as a timeline asks for them.

They are read a *page* at a time: a few that follow each other. A day's profile is read only when a piece inside that
day is wanted, and its track only if it has no fresh profile, or if every position is wanted.
"""

from collections import deque
from collections.abc import Callable
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from mileage.core import abandonment
from mileage.core.point import Point, in_time_order
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import Day, DayKey, TrackState
from mileage.days.store import Store
from mileage.distance import day_pieces
from mileage.distance.day_pieces import Outline
from mileage.distance.piece_sequence import Page
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from mileage.timeline import profile_table, profiles
from mileage.timeline.profiles import Stamped

if TYPE_CHECKING:
    from mileage.distance.zones import Zones

FIRST_PAGE_DAYS = 3
"""The size of a page after a jump to another time."""
PAGE_DAYS = 40
"""The size of a page during a walk through the days."""
KEPT_PAGES = 3
"""Billing goes back and forth between the two ends of a period, and through the days between."""
TRACKS_AT_ONCE = 32

Detail = Callable[["StoredDays", Outline], list[Piece]]
"""Gives the pieces inside a day in the form that some reader needs, such as `StoredDays.steps`."""


class _StoredPage(NamedTuple):
    days: dict[DayKey, Day]
    page: Page


class StoredDays:
    """The connection must be a snapshot. In whichever form a day's pieces are given, they have the same metres."""

    def __init__(self, store: Store, connection: sa.Connection, vehicle: str, source: str) -> None:
        self._store = store
        self._connection = connection
        self._vehicle = vehicle
        self._source = source
        self._stop_ms = profiles.stop_ms_of(store)
        self._days = dict[DayKey, Day]()
        """Those of the page that is in use."""
        self._kept_pages = deque[_StoredPage](maxlen=KEPT_PAGES)
        self._tracks = dict[DayKey, Callable[[DayKey], list[Point]]]()
        """For each day whose track has been read, the function that unpacks it."""
        self._profiles = dict[DayKey, bytes | None]()
        """Those that were last read together."""
        self._walk_until = date.min
        self._loaded = dict[DayKey, Day]()
        """Days in a row that have a fix or an odometer value, in order: see `load`."""

    def expect(self, first: date, last: date) -> None:
        """Make ready for a walk through these dates, which then takes fewer queries."""
        self._walk_until = last
        size = min(PAGE_DAYS, (last - first).days + 1 + FIRST_PAGE_DAYS)
        self._kept_pages.appendleft(self._read_page(first - timedelta(1), size))

    def load(self, first: date, last: date) -> None:
        """Read in one query what a cut of these dates needs: their days, and the pages at both ends."""
        beyond = timedelta(FIRST_PAGE_DAYS - 1)
        days = day_table.with_edges(self._connection, self._vehicle, self._source, first - beyond, last + beyond)
        self._loaded = dict(sorted(days.items()))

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

    def steps(self, day: Outline) -> list[Piece]:
        """A piece for each step between reports. Those of a profile have positions only at drives' ends."""
        if stored := self._fresh_profile(day):
            return stored.profile.steps(day)
        return day_pieces.inside(day, self.points(day))

    def steps_with_positions(self, day: Outline) -> list[Piece]:
        """The steps by a replay, so that each has its positions. A sealed day has only its profile's."""
        if self._state_of(day).is_sealed:
            return self.steps(day)
        return day_pieces.inside(day, self.points(day))

    def joined(self, day: Outline) -> list[Piece]:
        """A piece for each drive, stop and silence. A day that was sealed under another length of a stop has steps."""
        stored = self._fresh_profile(day)
        if stored and stored.profile.stop_ms == self._stop_ms:
            return stored.profile.joined(day)
        state = self._state_of(day)
        if state.is_sealed:
            return self.steps(day)
        return profiles.made(state, day, self.points(day), self._stop_ms, None).profile.joined(day)

    def zoned(self, day: Outline, zones: "Zones") -> list[Piece]:
        """The silences, and pieces between them that have their metres by zone. A sealed day keeps the zones it had."""
        stored = self._fresh_profile(day)
        if stored and stored.zones_stamp == zones.stamp:
            return stored.profile.zoned(day)
        state = self._state_of(day)
        if stored is None or not state.is_sealed:
            stored = profiles.made(state, day, self.points(day), self._stop_ms, zones)
        return stored.profile.zoned(day)

    def points(self, day: Outline) -> list[Point]:
        abandonment.check()  # replaying the tracks that were read together takes no query
        if self._state_of(day).is_sealed:
            return []
        key = self._key(day)
        if key not in self._tracks:
            self._read_tracks_from(key)
        unpack = self._tracks[key]
        return in_time_order(unpack(key))

    def between(self, first: date, last: date) -> dict[DayKey, Day]:
        """Every day on these dates. It takes no query if each of them has a day that was loaded, or is kept."""
        dates = (last - first).days + 1
        for days in [self._loaded, *(stored.days for stored in self._kept_pages)]:
            found = {key: day for key, day in days.items() if first <= key.date <= last}
            if len(found) == dates:
                return found
        return self._read("stat_date BETWEEN ? AND ?", str(first), str(last))

    def _key(self, day: Outline) -> DayKey:
        return DayKey(day.date, self._source, self._vehicle)

    def _state_of(self, day: Outline) -> Day:
        """It turns to the day's page."""
        key = self._key(day)
        if key not in self._days:
            self.page_at(day.first.time_ms)
        return self._days[key]

    def _fresh_profile(self, day: Outline) -> Stamped | None:
        key = self._key(day)
        state = self._days.get(key) or self._state_of(day)
        if state.track_state is TrackState.LOOSE:
            return None
        if key not in self._profiles:
            self._read_profiles_from(key)
        return profiles.fresh(self._profiles[key], state, day)

    def _read(self, condition: str, *values: object) -> dict[DayKey, Day]:
        return day_table.of_vehicle(self._connection, self._vehicle, self._source, condition, *values)

    def _read_page(self, when: date, size: int) -> _StoredPage:
        """Up to `size` days in a row that have a fix or an odometer value, from the last one before that date."""
        store = self._store
        days = self._from_the_one_before(when, size)
        outlines = []
        for key, day in sorted(days.items()):
            rules = store.rule_sets.get(self._connection, day.rules_id)
            if outline := day.outline(key, day.summarise(rules), rules, store.calendar):
                outlines.append(outline)
        has_earlier_day = bool(days) and min(days).date < when
        may_have_later_days = len(days) == size
        from_ms = outlines[0].first.time_ms if has_earlier_day else BEGINNING_MS
        until_ms = outlines[-1].first.time_ms if may_have_later_days else END_MS
        return _StoredPage(days, Page(outlines, from_ms, until_ms))

    def _from_the_one_before(self, when: date, size: int) -> dict[DayKey, Day]:
        """It takes no query if all of them were loaded."""
        keys = list(self._loaded)
        start = sum(key.date < when for key in keys) - 1
        if start >= 0 and start + size <= len(keys):
            return {key: self._loaded[key] for key in keys[start : start + size]}
        return day_table.from_the_one_before(self._connection, DayKey(when, self._source, self._vehicle), size)

    def _read_profiles_from(self, key: DayKey) -> None:
        """A walk through the days gets those of the rest of the page together."""
        keys = sorted(other for other in self._days if other >= key)
        if key.date > self._walk_until and self._day_before(key) not in self._profiles:
            keys = [key]
        found = profile_table.of_vehicle(self._connection, key, keys[-1].date)
        self._profiles = {each: found.get(each) for each in keys}

    def _read_tracks_from(self, key: DayKey) -> None:
        """While days are asked for in order, ever more tracks are read together: 1, then 4, 16 and 32."""
        is_walking = self._day_before(key) in self._tracks
        count = min(TRACKS_AT_ONCE, 4 * len(self._tracks)) if is_walking else 1
        keys = sorted(other for other in self._days if other >= key)[:count]
        unpack = correction_table.counted_tracks(self._connection, {each: self._days[each] for each in keys})
        self._tracks = dict.fromkeys(keys, unpack)

    def _day_before(self, key: DayKey) -> DayKey | None:
        return max((other for other in self._days if other < key), default=None)


class DaysInDetail:
    """A `SourceDays` that gives the stored days' pieces in one form."""

    def __init__(self, stored: StoredDays, detail: Detail) -> None:
        self._stored = stored
        self._detail = detail

    def page_at(self, time_ms: int) -> Page:
        return self._stored.page_at(time_ms)

    def inside(self, day: Outline) -> list[Piece]:
        return self._detail(self._stored, day)

    def points(self, day: Outline) -> list[Point]:
        return self._stored.points(day)

    def between(self, first: date, last: date) -> dict[DayKey, Day]:
        return self._stored.between(first, last)
