"""What a vehicle's timelines read. For a fleet's period it is read ahead, many vehicles at a time."""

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
from mileage.timeline import day_figures, stored_timelines
from mileage.timeline.day_figures import DayFigure
from mileage.vehicles import handover_sides

VEHICLES_AT_ONCE = 1000
MARGIN = timedelta(4)
"""Read ahead on both sides of the period, for the days between which its ends lie."""


Sources = dict[str, dict[str, tuple[date, date]]]
"""Each vehicle's, with dates outside which they have no days."""


class Adjusted(NamedTuple):
    """Metres that nobody drove at any place: a day's adjustments, or its part of what a reading settles."""

    time_ms: int
    date: date
    metres: int
    source: str
    reading: int = 0
    """The entry of the one that settles."""


class _Row(NamedTuple):
    date: date
    counted_in: str | None
    edges: int
    token: int
    state: bytes
    figures: list[Any]


class ReadAhead:
    def __init__(self, connection: sa.Connection, sources: Sources, first: date, last: date) -> None:
        self._sources = sources
        self.first, self.last, self.rows = first, last, defaultdict[tuple[str, str], list[_Row]](list)
        self._connection, self._live = connection, defaultdict[date, list[tuple[DayKey, int, bytes]]](list)
        self._restored = dict[date, dict[DayKey, Day]]()
        # PyMySQL takes far longer over a dozen values than over one.
        columns = f"state, JSON_ARRAY(counted_in, edges, token, {', '.join(day_figures.COLUMNS)})"
        for day in map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)):
            keys = (DayKey(day, source, vehicle) for vehicle, names in sources.items() for source in names)
            for key, state, values in day_rows.select(connection, day_schema.days, columns, keys):
                counted_in, edges, token, *rest = json.decode(values)
                self.rows[key.vehicle, key.source].append(_Row(day, counted_in, edges, token, state, rest))
                if state[:1] == MARK:
                    self._live[day].append((key, token, state))

    def release(self) -> None:
        """From now on it holds nothing. Finished timelines refer to it until the garbage collector comes."""
        self.first, self.last = date.max, date.min
        for held in (self.rows, self._live, self._restored):
            held.clear()

    def holds(self, first: date, last: date) -> bool:
        return self.first <= first and last <= self.last

    def around(self, vehicle: str, source: str, when: date, size: int) -> dict[DayKey, Day] | None:
        """None if some of them may lie outside what was read."""
        rows, (first, last) = [row for row in self.rows[vehicle, source] if row.edges], self._sources[vehicle][source]
        start = sum(row.date < when for row in rows) - 1
        page = rows[max(0, start) : max(0, start) + size]
        if (start >= 0 or self.first <= first) and ((len(page) == size and when <= self.last) or last <= self.last):
            return self.days(vehicle, source, page)
        return None

    def days(self, vehicle: str, source: str, rows: Sequence[_Row]) -> dict[DayKey, Day]:
        """A live day costs as much to restore alone as with all the others of its date."""
        keyed = [(DayKey(row.date, source, vehicle), row.token, row.state) for row in rows]
        for day in {key.date for key, _, state in keyed if state[:1] == MARK} - self._restored.keys():
            self._restored[day] = day_table.unpacked(self._connection, self._live[day])
        live = {key: self._restored[key.date][key] for key, _, state in keyed if state[:1] == MARK}
        return live | day_table.unpacked(self._connection, [each for each in keyed if each[0] not in live])


class VehicleDays(NamedTuple):
    """The connection must be a snapshot."""

    store: Store
    connection: sa.Connection
    key: str
    sides: dict[str, list[Side]]
    """For each of its sources, in the order of their priority."""
    readings: list[Correction]
    adjustments: list[Correction]
    ahead: ReadAhead | None

    def only(self, sources: Sequence[str]) -> "VehicleDays":
        return self._replace(sides={name: sides for name, sides in self.sides.items() if name in sources})

    def figures(self, source: str, first: date, last: date) -> list[DayFigure]:
        if self.ahead and self.ahead.holds(first, last):
            rows = (row for row in self.ahead.rows[self.key, source] if first <= row.date <= last)
            return [day_figures.of_row(row.date, source, *row.figures) for row in rows if row.counted_in is None]
        table = day_schema.days.c
        own = table.vehicle_key == self.key, table.source == source, table.counted_in.is_(None)
        return day_figures.read(self.connection, day_schema.days, *own, table.stat_date.between(first, last))[
            self.key, source
        ]

    def carrying(self, source: str, first: date, last: date) -> dict[DayKey, Day]:
        """The days whose rows do not say how much of them is a guess."""
        if self.ahead and self.ahead.holds(first, last):
            rows = (row for row in self.ahead.rows[self.key, source] if first <= row.date <= last)
            return self.ahead.days(self.key, source, [row for row in rows if row.figures[day_figures.CARRIED]])
        return self.read(source, "carried_m <> 0 AND stat_date BETWEEN ? AND ?", str(first), str(last))

    def around(self, source: str, when: date, size: int) -> dict[DayKey, Day]:
        """So many days with edges in a row, from the last one before that date."""
        if self.ahead and (found := self.ahead.around(self.key, source, when, size)) is not None:
            return found
        earlier = day_table.nearest(self.connection, self.key, source, when - timedelta(1), -1, 1, day_table.FIX_EDGES)
        condition = f"edges >= {day_table.FIX_EDGES} AND stat_date >= ? ORDER BY stat_date LIMIT {size}"
        return self.read(source, condition, str(earlier[0].date if earlier else when))

    def read(self, source: str, condition: str, *values: object) -> dict[DayKey, Day]:
        return day_table.of_vehicle(self.connection, self.key, source, condition, *values)

    def settled_periods(self) -> list[tuple[dashboard.Dashboard, dashboard.Dashboard]]:
        return dashboard.settled_periods(stored_timelines.as_dashboard(self.readings))

    def adjusted(self, day: date, metres: int, source: str, period: tuple[dashboard.Dashboard, ...] = ()) -> Adjusted:
        """At the day's last instant, but what settles a period stays inside it."""
        time_ms = self.store.calendar.end_ms(day) - 1
        if not period:
            return Adjusted(time_ms, day, metres, source)
        return Adjusted(
            max(period[0].time_ms, min(time_ms, period[1].time_ms - 1)), day, metres, source, period[1].entry
        )


def read(
    store: Store,
    connection: sa.Connection,
    keys: Sequence[str],
    sources: Sequence[str] | None = None,
    period: tuple[date, date] | None = None,
) -> Iterator[VehicleDays]:
    """With these sources, or else all that each has. The days of the period are read ahead."""
    for some in map(list, batched(keys, VEHICLES_AT_ONCE)):
        known: Sources = dict.fromkeys(some, dict.fromkeys(sources or (), (date.min, date.max)))
        known = day_table.sources_by_vehicle(connection, some) if sources is None else known
        several = [key for key in some if len(known[key]) > 1]
        given = labels.current(connection, labels.LabelKind.PRIORITY, [*several, labels.FLEET]) if several else {}
        readings, adjustments = (
            correction_table.read(connection, kind, some)
            for kind in (CorrectionKind.READING, CorrectionKind.ADJUSTMENT)
        )
        ahead = period and ReadAhead(connection, known, period[0] - MARGIN, period[1] + MARGIN)
        sides = handover_sides.of_vehicles(connection, some)
        for key in some:
            ordered = {name: sides[key, name] for name in by_priority(given, key, known[key])}
            yield VehicleDays(store, connection, key, ordered, readings[key], adjustments[key], ahead)
        if ahead:
            ahead.release()


def by_priority(given: dict[str, str], vehicle: str, sources: Collection[str]) -> list[str]:
    """The vehicle's own order, then the fleet's, and then by name."""
    order = [*given.get(vehicle, "").split(), *given.get(labels.FLEET, "").split(), *sorted(sources)]
    return sorted(sources, key=order.index)
