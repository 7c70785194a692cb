"""Which vehicles' closed months may have moved since the last close, and why. It reads the change feed and the log."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

import sqlalchemy as sa

from mileage.billing.months import Month
from mileage.billing.plans import Plans
from mileage.calendar import Calendar
from mileage.distance.pieces import END_MS
from mileage.store import assignments, corrections, days, labels, schema, statements
from mileage.store.assignments import Held
from mileage.store.database import KEYS_PER_QUERY, batched
from mileage.store.labels import Kind
from mileage.store.statements import Reach, Seen

LATE_POINTS, PLAN = "late points", "a changed plan"
CAUSES = {
    "import": LATE_POINTS,
    "replace": "a replaced import",
    "undo": "an undo",
    "recompute": "a recompute",
    "exclude": "an exclusion",
    "adjust": "an adjustment by hand",
    **dict.fromkeys(("reading", "settle"), "a dashboard reading"),
    **dict.fromkeys(("bind", "unbind"), "a changed binding"),
    "hold": "a terminal that was held",
    "admit": "a terminal that was admitted",
    "assign": "a changed assignment",
    "plan": PLAN,
    "priority": "a changed order of sources",
    "mark": "a trip's purpose",
    "zones": "changed zones",
}
"""By the action in the log. A customer reads these, and so not the reasons that were typed there."""
TRIP_MS = 2 * 86_400_000

Causes = dict[int, str]
"""By the line of the log, which is 0 for live points."""
_Touch = tuple[str, int, int]
"""A vehicle and a period."""

_LINE, _CHANGE = schema.log.c, schema.changes.c


class Moved:
    def __init__(
        self,
        connection: sa.Connection,
        calendar: Calendar,
        closes: dict[str, Seen],
        held: Held,
        plans: Plans,
        only: Collection[str] | None,
    ) -> None:
        """`only` is of vehicles."""
        self._connection, self._calendar, self._held, self._plans, self._only = connection, calendar, held, plans, only
        self._first, self._last, self._seen = Month.read(min(closes)), Month.read(max(closes)), closes[max(closes)]
        self._earliest = min(self._first, Month.of(days.first_date(connection) or date.max))
        self.months = defaultdict[Month, dict[str, Causes]](dict)
        self.within = defaultdict[Month, set[str]](set)
        """Of those, the vehicles of which something has changed besides days after the month."""
        self._by_days()
        self._by_log()

    def causes(self, month: Month, reaches: dict[str, Reach]) -> dict[str, Causes]:
        """For those of its vehicles that did move."""
        found = {vehicle: dict(self.months[month].get(vehicle, {})) for vehicle in reaches}
        logged, day = set[tuple[str, date]](), schema.log_days.c
        query = sa.select(day.vehicle_key, day.source, day.stat_date, _LINE.id, _LINE.action)
        query = query.join(schema.log, _LINE.id == day.entry).where(self._seen.lines_since())
        changed = sa.select(_CHANGE.vehicle_key, _CHANGE.stat_date).where(_CHANGE.revision > self._seen.revision)
        for some in batched(list(reaches), KEYS_PER_QUERY):
            for vehicle, source, when, entry, action in self._connection.execute(
                query.where(day.vehicle_key.in_(some))
            ):
                first, last = reaches[vehicle].get(source, (month.first, month.last))
                if first <= when <= last:
                    found[vehicle][entry] = CAUSES.get(action, "a correction")
                    logged.add((vehicle, when))
            own = _CHANGE.vehicle_key.in_(some), _CHANGE.stat_date.between(month.first, month.last)
            for vehicle, _ in set(map(tuple, self._connection.execute(changed.where(*own)))) - logged:
                found[vehicle][0] = LATE_POINTS
        return {vehicle: causes or {0: LATE_POINTS} for vehicle, causes in found.items()}

    def _by_days(self) -> None:
        key = _CHANGE.vehicle_key, _CHANGE.source, sa.func.substr(_CHANGE.stat_date, 1, 7)
        query = sa.select(*key[:2], sa.func.min(_CHANGE.stat_date), sa.func.max(_CHANGE.stat_date)).group_by(*key)
        query = query.where(_CHANGE.revision > self._seen.revision)
        if self._only is not None and len(self._only) <= KEYS_PER_QUERY:
            query = query.where(_CHANGE.vehicle_key.in_(self._only))
        changed = defaultdict[str, list[tuple[str, date, date]]](list)
        for vehicle, source, first, last in self._connection.execute(query):
            changed[vehicle].append((source, first, last))
            if (month := Month.of(first)) < self._first:  # nothing says how far such a month reaches
                self._mark(vehicle, self._earliest, self._first)
            self._mark(vehicle, month, month)
        since = {vehicle: min(first for _, first, _ in some) for vehicle, some in changed.items()}
        for vehicle, billed, reach in statements.reaching(self._connection, since):
            for source, first, last in changed[vehicle]:
                if first <= (dates := reach.get(source, (date.min, date.max)))[1] and dates[0] <= last:
                    self._mark(vehicle, month := Month.read(billed), month, is_after=first > month.last)

    def _by_log(self) -> None:
        """The lines that can move km or money without changing any day."""
        undone = schema.log.alias()
        action = sa.func.coalesce(undone.c.action, _LINE.action)
        query = sa.select(_LINE.id, _LINE.action, _LINE.vehicle_key, _LINE.undoes, action.label("of_action"))
        query = query.outerjoin(undone, undone.c.id == _LINE.undoes).where(self._seen.lines_since())
        wanted = ("assign", "plan", "priority", "mark", "zones", "reading", "settle")
        for line in self._connection.execute(query.where(action.in_(wanted))).all():
            for vehicle, from_ms, until_ms in self._touched(line):
                ends_ms = (max(0, min(ms, self._calendar.end_ms(self._last.last))) for ms in (from_ms, until_ms - 1))
                first, last = (Month.of(self._calendar.date_of(time_ms)) for time_ms in ends_ms)
                self._mark(
                    vehicle, first, last, {line.id: CAUSES[line.of_action if line.of_action == "plan" else line.action]}
                )

    def _touched(self, line: Any) -> Iterator[_Touch]:
        entry, connection = line.undoes or line.id, self._connection
        if line.of_action == "assign":
            yield from (each[:3] for each in assignments.of_entry(connection, entry))
        elif line.of_action == "zones":
            yield from self._on_plans(
                {key for key, some in self._plans.history.items() if any(t.zones for _, t in some)}
            )
        elif line.of_action in ("reading", "settle"):
            yield from self._around_reading(entry, line.vehicle_key)
        for label in labels.of_entry(connection, entry) if line.of_action in ("plan", "priority", "mark") else ():
            if label.kind == Kind.PLAN:
                is_first = all(
                    label.from_ms <= from_ms for from_ms, _ in self._plans.history.get(label.vehicle_key, ())
                )
                yield from self._on_plans({label.vehicle_key}, 0 if is_first else label.from_ms)
            elif label.kind == Kind.PURPOSE:
                yield label.vehicle_key, label.from_ms - TRIP_MS, label.until_ms + TRIP_MS
            else:
                sources = days.sources_by_vehicle(
                    connection, [label.vehicle_key] if label.vehicle_key else [*self._held]
                )
                yield from ((vehicle, 0, END_MS) for vehicle, some in sources.items() if len(some) > 1)

    def _on_plans(self, keys: set[str], from_ms: int = 0) -> Iterator[_Touch]:
        on_them = (each for some in self._held.values() for each in some if each.plan in keys)
        return (each.clipped(from_ms, END_MS)[:3] for each in on_them if each.until_ms > from_ms)

    def _around_reading(self, entry: int, vehicle: str | None) -> Iterator[_Touch]:
        """It pins the silences from the reading before to the one after."""
        found = corrections.find(self._connection, entry=entry)
        for each in found:
            readings = corrections.read(self._connection, corrections.Kind.READING, [each.billed_to])[each.billed_to]
            times = [0, 0, *(reading.from_ms for reading in readings), END_MS, END_MS]
            yield each.billed_to, times[times.index(each.from_ms) - 2], times[times.index(each.from_ms) + 2]
        if vehicle and not found:
            yield vehicle, 0, END_MS

    def _mark(
        self, vehicle: str, first: Month, last: Month, causes: Causes | None = None, is_after: bool = False
    ) -> None:
        if self._only is None or vehicle in self._only:
            for month in max(first, self._earliest).through(min(last, self._last)):
                self.months[month].setdefault(vehicle, {}).update(causes or {})
                if not is_after:
                    self.within[month].add(vehicle)
