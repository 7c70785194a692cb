"""One vehicle's timeline in one source, read from its stored days as far as it is asked for."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.distance import dashboard
from mileage.distance.course import Course, Page
from mileage.distance.day_pieces import Outline
from mileage.distance.handover import Side, carved
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from mileage.point import Point, in_time_order
from mileage.store import corrections, days, timelines
from mileage.store.corrections import Correction
from mileage.store.day import Day, DayKey
from mileage.store.store import Store

FIRST_PAGE_DAYS, PAGE_DAYS, TRACKS_AT_ONCE = 3, 40, 32


class Adjusted(NamedTuple):
    """Metres that nobody drove at any place: a day's adjustments, or its part of what a reading settles."""

    time_ms: int
    date: date
    metres: int
    source: str
    reading: int = 0
    """The entry of the one that settles."""


class Vehicle(NamedTuple):
    """What its timelines share. The connection must be a snapshot."""

    store: Store
    connection: sa.Connection
    key: str
    readings: list[Correction]
    adjustments: list[Correction]

    def settled_periods(self) -> list[tuple[dashboard.Dashboard, dashboard.Dashboard]]:
        return dashboard.settled_periods(timelines.as_dashboard(self.readings))

    def adjusted(self, day: date, metres: int, source: str, period: tuple[dashboard.Dashboard, ...] = ()) -> Adjusted:
        """At the day's last instant, but what settles a period stays inside it."""
        time_ms = self.store.calendar.end_ms(day) - 1
        if not period:
            return Adjusted(time_ms, day, metres, source)
        return Adjusted(
            max(period[0].time_ms, min(time_ms, period[1].time_ms - 1)), day, metres, source, period[1].entry
        )


class SourceTimeline:
    def __init__(self, vehicle: Vehicle, source: str, sides: list[Side]) -> None:
        self.source, self.sides, self._vehicle, self._days = source, sides, vehicle, dict[DayKey, Day]()
        self._tracks: dict[DayKey, Callable[[DayKey], list[Point]]] = {}
        self.pieces = Course(self._page_at, self._points, self._refined).pieces

    def carrying(self, first: date, last: date) -> dict[date, Day]:
        """The days whose rows do not say how much of them is a guess."""
        found = self._read("carried_m <> 0 AND stat_date BETWEEN ? AND ?", str(first), str(last))
        return {key.date: day for key, day in found.items()}

    def adjusted(self, since: date) -> list[Adjusted]:
        vehicle, found = self._vehicle, list[Adjusted]()
        periods = {period[1].entry: period for period in vehicle.settled_periods()}
        stored = self._read("stat_date >= ?", str(since)) if periods or vehicle.adjustments else {}
        for key, day in sorted(stored.items()):
            if day.booked:
                settled = [
                    vehicle.adjusted(key.date, m, self.source, periods[entry]) for entry, m in day.booked.settlements
                ]
                rules = vehicle.store.rule_sets.get(vehicle.connection, day.rules_id)
                left_m = day.figure(day.summarise(rules)).adjusted_m - sum(each.metres for each in settled)
                found += [*settled, vehicle.adjusted(key.date, left_m, self.source)]
        return [each for each in found if each.metres]

    def _read(self, condition: str, *values: object) -> dict[DayKey, Day]:
        return days.of_vehicle(self._vehicle.connection, self._vehicle.key, self.source, condition, *values)

    def _page_at(self, time_ms: int) -> Page:
        store, connection, vehicle, *_ = self._vehicle
        when, size = store.calendar.date_of(time_ms), PAGE_DAYS if self._days else FIRST_PAGE_DAYS
        earlier = days.nearest(connection, vehicle, self.source, when - timedelta(1), -1, 1, days.FIX_EDGES)
        condition = f"edges >= {days.FIX_EDGES} AND stat_date >= ? ORDER BY stat_date LIMIT {size}"
        self._days, outlines = self._read(condition, str(earlier[0].date if earlier else when)), []
        for key, day in sorted(self._days.items()):
            rules, more_m = store.rule_sets.get(connection, day.rules_id), sum(each.own_m for each in day.handed)
            if outline := day.outline(key, day.summarise(rules), rules, store.calendar, more_m):
                outlines.append(outline)
        from_ms = outlines[0].first.time_ms if earlier else BEGINNING_MS
        return Page(outlines, from_ms, outlines[-1].first.time_ms if len(self._days) == size else END_MS)

    def _points(self, day: Outline) -> list[Point]:
        """While days are asked for in order, ever more are read ahead."""
        key = DayKey(day.date, self.source, self._vehicle.key)
        if key not in self._tracks:
            earlier = [each for each in self._days if each < key]
            count = min(TRACKS_AT_ONCE, 4 * len(self._tracks)) if earlier and max(earlier) in self._tracks else 1
            ahead = {each: self._days[each] for each in sorted(self._days.keys() - earlier)[:count]}
            self._tracks = dict.fromkeys(ahead, corrections.counted_tracks(self._vehicle.connection, ahead))
        return in_time_order(self._tracks[key](key))

    def _refined(self, silence: Piece) -> list[Piece]:
        pieces = carved(silence, self.sides, self._vehicle.store.calendar)
        instants = [each.from_ms for each in self._vehicle.readings if silence.start_ms < each.from_ms < silence.end_ms]
        if pieces != [silence] or not (instants and silence.metres > 0):
            return pieces
        pins = [(0, 0)]
        for time_ms in (time_ms for time_ms in instants if time_ms in self._pinned_m):
            pins.append((time_ms, max(pins[-1][1], min(self._pinned_m[time_ms], silence.metres))))
        return [structs.replace(silence, pins=tuple(pins[1:]))]

    @cached_property
    def _pinned_m(self) -> dict[int, int]:
        """How far into its silence each reading lies, where the others decide that."""
        store, connection, vehicle, readings, adjustments = self._vehicle
        stored = days.read(connection, days.keys_of(connection, vehicle, date.min, date.max))
        every = timelines.checked(store, connection, stored, readings, adjustments, every_source=True)
        own = {one.reading.from_ms: one for one in every if one.source == self.source}
        found = {time_ms: (one.place, one.check) for time_ms, one in own.items()}
        places = dashboard.pinned(found, {time_ms for time_ms, one in own.items() if one.reading.settles})
        return {time_ms: metres - own[time_ms].timeline.at(time_ms).least_m for time_ms, metres in places.items()}
