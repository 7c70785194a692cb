"""What a vehicle's timelines read from the database. For a fleet's period it is read ahead, many vehicles at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.days import day_rows, day_schema, day_table
from mileage.days.day import MARK, Day, DayKey
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import batched
from mileage.distance import dashboard
from mileage.distance.handover import Side
from mileage.timeline import day_figures, reading_checks
from mileage.timeline.day_figures import DayFigure
from mileage.vehicles import handover_sides

VEHICLES_AT_ONCE = 1000
MARGIN = timedelta(4)
"""How much is read ahead on both sides of a period, for the days between which its ends lie."""

Sources = dict[str, dict[str, tuple[date, date]]]
"""By vehicle and then by source, a first and a last date outside which that source has no days."""


class Adjusted(NamedTuple):
    """Metres that nobody drove at any place: a day's adjustments, or its part of what a reading settles."""

    time_ms: int
    """The instant that decides which period gets them."""
    date: date
    """The day that they are booked to."""
    metres: int
    source: str
    reading: int = 0
    """The log entry of the reading that settles them, or 0 if they were adjusted by hand."""


class SettledPeriod(NamedTuple):
    """The time between two dashboard readings, in which the dashboard's rise is what counts."""

    before: dashboard.Dashboard
    reading: dashboard.Dashboard
    """The one that settles."""

    @property
    def from_ms(self) -> int:
        return self.before.time_ms

    @property
    def until_ms(self) -> int:
        return self.reading.time_ms


class _Row(NamedTuple):
    date: date
    counted_in: str | None
    edges: int
    token: int
    state: bytes
    figures: list[Any]
    """The values of `day_figures.COLUMNS`."""

    @property
    def is_live(self) -> bool:
        """Its state is only a mark, and has to be restored."""
        return self.state[:1] == MARK


class ReadAhead:
    """The rows of many vehicles' days from `first` to `last`, read in one query for each date."""

    def __init__(self, connection: sa.Connection, sources: Sources, first: date, last: date) -> None:
        self._connection = connection
        self._sources = sources
        self._first = first
        self._last = last
        self._rows = defaultdict[tuple[str, str], list[_Row]](list)
        """By vehicle and source, in order."""
        self._live = defaultdict[date, list[tuple[DayKey, int, bytes]]](list)
        """Each date's live days, as `day_table.unpacked` takes them."""
        self._restored = dict[date, dict[DayKey, Day]]()
        for day in every_date(first, last):
            self._read_date(day)

    def release(self) -> None:
        """From now on it holds nothing. Finished timelines refer to it until the garbage collector comes."""
        self._first = date.max
        self._last = date.min
        self._rows.clear()
        self._live.clear()
        self._restored.clear()

    def holds(self, first: date, last: date) -> bool:
        return self._first <= first and last <= self._last

    def rows(self, vehicle: str, source: str, first: date, last: date) -> list[_Row]:
        return [row for row in self._rows[vehicle, source] if first <= row.date <= last]

    def around(self, vehicle: str, source: str, when: date, size: int) -> dict[DayKey, Day] | None:
        """As `VehicleDays.around`, or None if some of those days may lie outside what was read."""
        rows = [row for row in self._rows[vehicle, source] if row.edges]
        rows_before = sum(row.date < when for row in rows)
        start = max(0, rows_before - 1)
        page = rows[start : start + size]

        source_begins, source_ends = self._sources[vehicle][source]
        has_start = rows_before > 0 or self._first <= source_begins
        is_full = len(page) == size and when <= self._last
        has_end = is_full or source_ends <= self._last
        return self.days(vehicle, source, page) if has_start and has_end else None

    def days(self, vehicle: str, source: str, rows: Sequence[_Row]) -> dict[DayKey, Day]:
        """Unpack the states of these rows."""
        live = {}
        packed = []
        for row in rows:
            key = DayKey(row.date, source, vehicle)
            if row.is_live:
                live[key] = self._live_days_on(row.date)[key]
            else:
                packed.append((key, row.token, row.state))
        return live | day_table.unpacked(self._connection, packed)

    def _live_days_on(self, day: date) -> dict[DayKey, Day]:
        """A live day costs as much to restore alone as with all the others of its date."""
        if day not in self._restored:
            self._restored[day] = day_table.unpacked(self._connection, self._live[day])
        return self._restored[day]

    def _read_date(self, day: date) -> None:
        # PyMySQL takes far longer over a dozen values than over one.
        columns = f"state, JSON_ARRAY(counted_in, edges, token, {', '.join(day_figures.COLUMNS)})"
        keys = (DayKey(day, source, vehicle) for vehicle, names in self._sources.items() for source in names)
        for key, state, values in day_rows.select(self._connection, day_schema.days, columns, keys):
            counted_in, edges, token, *figures = json.decode(values)
            self._rows[key.vehicle, key.source].append(_Row(day, counted_in, edges, token, state, figures))
            if state[:1] == MARK:
                self._live[day].append((key, token, state))


class VehicleDays(NamedTuple):
    """One vehicle's corrections and handovers, and the way to its stored days. The connection must be a snapshot."""

    store: Store
    connection: sa.Connection
    key: str
    sides: dict[str, list[Side]]
    """Its sides of handovers. Every one of its sources has an entry, and they are in the order of their priority."""
    readings: list[Correction]
    adjustments: list[Correction]
    ahead: ReadAhead | None

    def only(self, sources: Sequence[str]) -> "VehicleDays":
        """The same vehicle, as if it had no other sources than these."""
        return self._replace(sides={name: sides for name, sides in self.sides.items() if name in sources})

    def figures(self, source: str, first: date, last: date) -> list[DayFigure]:
        """The source's rows on these days, in order, without those that count toward another vehicle."""
        if self.ahead and self.ahead.holds(first, last):
            rows = self.ahead.rows(self.key, source, first, last)
            return [day_figures.of_row(row.date, source, *row.figures) for row in rows if row.counted_in is None]
        columns = day_schema.days.c
        found = day_figures.read(
            self.connection,
            day_schema.days,
            columns.vehicle_key == self.key,
            columns.source == source,
            columns.counted_in.is_(None),
            columns.stat_date.between(first, last),
        )
        return found[self.key, source]

    def carrying(self, source: str, first: date, last: date) -> dict[DayKey, Day]:
        """The days with metres carried over from a silence. Their rows do not say how much of those is a guess."""
        if self.ahead and self.ahead.holds(first, last):
            rows = self.ahead.rows(self.key, source, first, last)
            return self.ahead.days(self.key, source, [row for row in rows if row.figures[day_figures.CARRIED]])
        return self.read(source, "carried_m <> 0 AND stat_date BETWEEN ? AND ?", str(first), str(last))

    def around(self, source: str, when: date, size: int) -> dict[DayKey, Day]:
        """Up to `size` days in a row that have a fix or an odometer value, from the last one before that date."""
        if self.ahead:
            days = self.ahead.around(self.key, source, when, size)
            if days is not None:
                return days
        earlier = day_table.nearest(self.connection, self.key, source, when - timedelta(1), -1, 1, day_table.FIX_EDGES)
        since = earlier[0].date if earlier else when
        condition = f"edges >= {day_table.FIX_EDGES} AND stat_date >= ? ORDER BY stat_date LIMIT {size}"
        return self.read(source, condition, str(since))

    def read(self, source: str, condition: str, *values: object) -> dict[DayKey, Day]:
        """The source's days that meet a condition in SQL."""
        return day_table.of_vehicle(self.connection, self.key, source, condition, *values)

    def settled_periods(self) -> list[SettledPeriod]:
        pairs = dashboard.settled_periods(reading_checks.as_dashboard(self.readings))
        return [SettledPeriod(before, reading) for before, reading in pairs]

    def adjusted(self, day: date, metres: int, source: str) -> Adjusted:
        """Metres that were adjusted by hand. They lie at the day's last instant."""
        return Adjusted(self.store.calendar.end_ms(day) - 1, day, metres, source)

    def settled(self, day: date, metres: int, source: str, period: SettledPeriod) -> Adjusted:
        """A day's part of what a reading settles. It lies as near the day's last instant as it can in the period."""
        last_instant_ms = self.store.calendar.end_ms(day) - 1
        time_ms = max(period.from_ms, min(last_instant_ms, period.until_ms - 1))
        return Adjusted(time_ms, day, metres, source, period.reading.entry)


def read(
    store: Store,
    connection: sa.Connection,
    keys: Sequence[str],
    sources: Sequence[str] | None = None,
    period: tuple[date, date] | None = None,
) -> Iterator[VehicleDays]:
    """Each of the vehicles, with these sources or else all that it has. The days of the period are read ahead."""
    for batch in batched(keys, VEHICLES_AT_ONCE):
        vehicles = list(batch)
        known = _sources_of(connection, vehicles, sources)
        priorities = _priorities(connection, [key for key in vehicles if len(known[key]) > 1])
        readings = correction_table.read(connection, CorrectionKind.READING, vehicles)
        adjustments = correction_table.read(connection, CorrectionKind.ADJUSTMENT, vehicles)
        ahead = None
        if period:
            first, last = period
            ahead = ReadAhead(connection, known, first - MARGIN, last + MARGIN)
        sides = handover_sides.of_vehicles(connection, vehicles)
        for key in vehicles:
            own_sides = {source: sides[key, source] for source in by_priority(priorities, key, known[key])}
            yield VehicleDays(store, connection, key, own_sides, readings[key], adjustments[key], ahead)
        if ahead:
            ahead.release()


def by_priority(given: dict[str, str], vehicle: str, sources: Collection[str]) -> list[str]:
    """Sort the sources by the vehicle's own order, then by the fleet's, and then by name."""
    own_order = given.get(vehicle, "").split()
    fleet_order = given.get(labels.FLEET, "").split()
    order = [*own_order, *fleet_order, *sorted(sources)]
    return sorted(sources, key=order.index)


def every_date(first: date, last: date) -> list[date]:
    """From the first to the last, both included."""
    return [date.fromordinal(ordinal) for ordinal in range(first.toordinal(), last.toordinal() + 1)]


def _sources_of(connection: sa.Connection, vehicles: list[str], chosen: Sequence[str] | None) -> Sources:
    if chosen is None:
        return day_table.sources_by_vehicle(connection, vehicles)
    on_any_date = dict.fromkeys(chosen, (date.min, date.max))
    return dict.fromkeys(vehicles, on_any_date)


def _priorities(connection: sa.Connection, with_several_sources: list[str]) -> dict[str, str]:
    """The orders of sources that were set for these vehicles and for the fleet."""
    if not with_several_sources:
        return {}
    return labels.current(connection, labels.LabelKind.PRIORITY, [*with_several_sources, labels.FLEET])
