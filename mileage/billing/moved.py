"""Which vehicles' closed months may have moved since the last close, and why. It reads the change feed and the log.

It may name too many, since `adjustments` measures each again. It must never name too few. What an upgrade alone
has changed is no cause.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import issued, touched
from mileage.billing.assignments import AssignmentsByVehicle
from mileage.billing.causes import CHANGED_PLAN, LATE_POINTS, of_action
from mileage.billing.issued import Reach, Seen
from mileage.billing.months import Dates, Month
from mileage.billing.plans import Plans
from mileage.changes import change_schema, log_periods, revisions
from mileage.changes.log_periods import Whose
from mileage.core.calendar import Calendar
from mileage.core.messages import Message
from mileage.days import day_table
from mileage.db.database import KEYS_PER_QUERY, batched

Causes = dict[int, Message]
"""Each cause, by its line of the log."""
NO_LINE = 0
"""In the place of a line of the log, which live points do not have."""

_LINE = change_schema.log.c
_CHANGE = change_schema.changes.c
_MOVING_KM = (Whose.READING, Whose.SOURCES, Whose.VEHICLE)
_ALL_DATES = Dates(date.min, date.max)


class _ChangedDays(NamedTuple):
    """From the first to the last changed day of one source in one month."""

    source: str
    dates: Dates


class Moved:
    """The suspects for an adjustment: each closed month's vehicles that something has touched since the last close.

    It measures and prices nothing. If June is closed and a plan then gets a new price from 1 June, every vehicle that
    was on that plan is a suspect for June. With `only_vehicles`, it passes over the other vehicles.
    """

    def __init__(
        self,
        connection: sa.Connection,
        calendar: Calendar,
        closes: dict[str, Seen],
        assigned: AssignmentsByVehicle,
        plans: Plans,
        only_vehicles: Collection[str] | None,
    ) -> None:
        self._connection = connection
        self._calendar = calendar
        self._assignments = assigned
        self._plans = plans
        self._only_vehicles = only_vehicles

        self._seen = closes[max(closes)]
        self._is_new_change = revisions.real_since(connection, self._seen.revision)
        self._first_close = Month.read(min(closes))
        self._last_close = Month.read(max(closes))
        first_day = day_table.first_date(connection) or date.max
        self._earliest = min(self._first_close, Month.of(first_day))  # the first close closed all earlier time too

        self._suspects = defaultdict[Month, dict[str, Causes]](dict)
        """Each month's vehicles that may have moved, with the causes that `_find_in_log` knows of."""
        self._changed_within = defaultdict[Month, set[str]](set)
        """Those suspects whose month itself was touched. The rest only have later days that changed."""
        self._measured_otherwise = set[tuple[Month, str]]()
        self._changed = self._changed_days()
        self._find_in_change_feed()
        self._find_in_log()

    def months(self) -> list[Month]:
        """The closed months that may have moved, in order."""
        return sorted(self._suspects)

    def vehicles(self, month: Month) -> set[str]:
        """The vehicles whose month may have moved."""
        return set(self._suspects[month])

    def only_by_later_days(self, month: Month) -> set[str]:
        """The suspects that only have changed days after the month. Just the silence across its end can have moved."""
        return self.vehicles(month) - self._changed_within[month]

    def is_touched_by_log(self, month: Month, vehicle: str) -> bool:
        """Whether a period in the log bears on the vehicle's month. A suspect from the change feed has no cause yet."""
        return bool(self._suspects[month].get(vehicle))

    def may_be_measured_otherwise(self, month: Month, vehicle: str) -> bool:
        """Whether a correction or a priority bears on the vehicle's month. Those may move km and change no day."""
        return (month, vehicle) in self._measured_otherwise

    def may_have_changed(self, vehicle: str, dates: Dates) -> bool:
        """False only if none of the vehicle's days on these dates has changed since the last close."""
        return any(run.dates.overlaps(dates) for run in self._changed.get(vehicle, ()))

    def causes(self, month: Month, reaches: dict[str, Reach]) -> dict[str, Causes]:
        """Take the vehicles whose month did move, each with its reach, and give at least one cause for each.

        A changed day that no line of the log explains was changed by late points.
        """
        found = {vehicle: dict(self._suspects[month].get(vehicle, {})) for vehicle in reaches}
        for vehicles in batched(list(reaches), KEYS_PER_QUERY):
            explained = set[tuple[str, date]]()
            for vehicle, source, day, entry, action in self._connection.execute(self._logged_days(vehicles)):
                reach = reaches[vehicle].get(source, Dates(month.first, month.last))
                if reach.first <= day <= reach.last:
                    found[vehicle][entry] = of_action(action)
                    explained.add((vehicle, day))
            for vehicle, day in self._connection.execute(self._changed_days_in(month, vehicles)):
                if (vehicle, day) not in explained:
                    found[vehicle][NO_LINE] = LATE_POINTS
        return {vehicle: causes or {NO_LINE: LATE_POINTS} for vehicle, causes in found.items()}

    def _logged_days(self, vehicles: Collection[str]) -> sa.Executable:
        """Select the vehicles' days that a line of the log has changed since the last close, with that line."""
        day = change_schema.log_days.c
        return (
            sa.select(day.vehicle_key, day.source, day.stat_date, _LINE.id, _LINE.action)
            .join(change_schema.log, _LINE.id == day.entry)
            .where(self._seen.lines_since(), day.vehicle_key.in_(vehicles))
        )

    def _changed_days_in(self, month: Month, vehicles: Collection[str]) -> sa.Executable:
        """Select the vehicles' days of the month that anything has changed since the last close."""
        return sa.select(_CHANGE.vehicle_key, _CHANGE.stat_date).where(
            self._is_new_change,
            _CHANGE.vehicle_key.in_(vehicles),
            _CHANGE.stat_date.between(month.first, month.last),
        )

    def _find_in_change_feed(self) -> None:
        """A changed day may move its own month, and any billed month whose reach it lies in."""
        changed = self._changed
        for vehicle, runs in changed.items():
            for run in runs:
                month = Month.of(run.dates.first)
                if month < self._first_close:  # it had no close of its own, and so no reach was stored for it
                    self._suspect(vehicle, self._earliest, self._first_close)
                self._suspect(vehicle, month, month)

        first_changed = {vehicle: min(run.dates.first for run in runs) for vehicle, runs in changed.items()}
        for vehicle, month, reach in issued.reaching(self._connection, first_changed):
            for run in changed[vehicle]:
                if run.dates.overlaps(reach.get(run.source, _ALL_DATES)):
                    self._suspect(vehicle, month, month, by_later_days=run.dates.first > month.last)

    def _changed_days(self) -> dict[str, list[_ChangedDays]]:
        """What has changed since the last close, by vehicle."""
        month = sa.func.substr(_CHANGE.stat_date, 1, len("2026-06"))
        first_day = sa.func.min(_CHANGE.stat_date)
        last_day = sa.func.max(_CHANGE.stat_date)
        query = (
            sa.select(_CHANGE.vehicle_key, _CHANGE.source, first_day, last_day)
            .where(self._is_new_change)
            .group_by(_CHANGE.vehicle_key, _CHANGE.source, month)
        )
        if self._only_vehicles is not None and len(self._only_vehicles) <= KEYS_PER_QUERY:
            query = query.where(_CHANGE.vehicle_key.in_(self._only_vehicles))
        changed = defaultdict[str, list[_ChangedDays]](list)
        for vehicle, source, first, last in self._connection.execute(query):
            changed[vehicle].append(_ChangedDays(source, Dates(first, last)))
        return changed

    def _find_in_log(self) -> None:
        """A change of a plan, an assignment or the like moves money and no day. Its line in the log has a period."""
        for logged in log_periods.read(self._connection, self._seen.lines_since()):
            # Undoing a plan counts as changing it, since that cause gets a statement line even where no km moved.
            cause = CHANGED_PLAN if logged.period.whose is Whose.PLAN else of_action(logged.action)
            for each in touched.by_line(self._connection, logged, self._assignments, self._plans):
                first = self._month_at(each.from_ms)
                last = self._month_at(each.until_ms - 1)
                self._suspect(each.vehicle, first, last, {logged.entry: cause})
                if logged.period.whose in _MOVING_KM and logged.action != "mark":
                    months = max(first, self._earliest).through(last)
                    self._measured_otherwise.update((month, each.vehicle) for month in months)

    def _month_at(self, time_ms: int) -> Month:
        """An instant after the last closed month counts as the first open month, so that END_MS has a month too."""
        open_from_ms = self._calendar.end_ms(self._last_close.last)
        return Month.of(self._calendar.date_of(max(0, min(time_ms, open_from_ms))))

    def _suspect(
        self, vehicle: str, first: Month, last: Month, causes: Causes | None = None, by_later_days: bool = False
    ) -> None:
        """Note that the vehicle's closed months from `first` to `last` may have moved."""
        if self._only_vehicles is not None and vehicle not in self._only_vehicles:
            return
        first = max(first, self._earliest)
        last = min(last, self._last_close)
        for month in first.through(last):
            self._suspects[month].setdefault(vehicle, {}).update(causes or {})
            if not by_later_days:
                self._changed_within[month].add(vehicle)
