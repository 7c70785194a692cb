"""Which vehicles' billed months may have moved since a close, and why. It reads the change feed and the log.

It may name too many, since `remeasuring` measures each again. It must never name too few. What an upgrade alone
has changed is no cause.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import billed, billing_schema, causes, closes, touched
from mileage.billing.basis import Basis
from mileage.billing.causes import Aspect, Event
from mileage.billing.closes import Close
from mileage.billing.months import Dates, Month
from mileage.billing.periods import Period
from mileage.billing.touched import Touched
from mileage.changes import change_schema, log_periods, revisions
from mileage.core.point import LATEST_MS
from mileage.days import day_table
from mileage.db.database import KEYS_PER_QUERY, batched

_LINE = change_schema.log.c
_CHANGE = change_schema.changes.c
_UNDONE = change_schema.log.alias()
_ACTION = sa.func.coalesce(_UNDONE.c.action, _LINE.action).label("action")
"""For an undo, that of the line which it takes back."""
_ALL_DATES = Dates(date.min, date.max)


class _ChangedDays(NamedTuple):
    """From the first to the last changed day of one source in one month."""

    source: str
    dates: Dates


class _Logged(NamedTuple):
    """A line of the log that may move money, and need not have changed any day."""

    touched: Touched
    event: Event


class Moved:
    """The suspects for an adjustment: each closed month's vehicles that something has touched since the close.

    It measures and prices nothing. If June is closed and a plan then gets a new price from 1 June, every vehicle that
    was on that plan is a suspect for June. It is for some customers that have the same last close. With
    `only_vehicles`, it passes over the other vehicles.
    """

    def __init__(
        self,
        connection: sa.Connection,
        basis: Basis,
        close: Close,
        customers: Collection[str],
        only_vehicles: Collection[str] | None,
    ) -> None:
        self._connection = connection
        self._basis = basis
        self._calendar = basis.calendar
        self._only_vehicles = only_vehicles

        self._seen = close.seen
        self._is_new_change = revisions.real_since(connection, close.seen.revision)
        self._last_close = close.month
        self._first_close = min([close.month, *map(Month.read, closes.months(connection)[:1])])
        self._earliest = self._earliest_month(customers)
        self._months_ahead = int(any(map(basis.periods.has_a_billing_day, customers)))
        """A day lies in the period of its month's name, or with a billing day perhaps in the next."""

        self._suspects = defaultdict[Month, set[str]](set)
        self._logged = defaultdict[str, list[_Logged]](list)
        self._changed = self._changed_days()
        self._find_in_change_feed()
        self._find_in_log()
        self._find_in_bindings()

    def months(self) -> list[Month]:
        """The closed months that may have moved, in order."""
        return sorted(self._suspects)

    def vehicles(self, month: Month) -> set[str]:
        """The vehicles whose month may have moved."""
        return self._suspects.get(month, set())

    def only_by_later_days(self, period: Period, vehicle: str) -> bool:
        """Whether only days after the period have changed. Then just the silence across its end can have moved."""
        is_later = all(run.dates.first > period.dates.last for run in self._changed.get(vehicle, ()))
        return is_later and not self.is_touched_by_log(period, vehicle)

    def is_touched_by_log(self, period: Period, vehicle: str) -> bool:
        """Whether a period in the log bears on the vehicle's month."""
        return bool(self._logged_in(period, vehicle))

    def may_be_measured_otherwise(self, period: Period, vehicle: str) -> bool:
        """Whether a correction or a priority bears on the vehicle's month. Those may move km and change no day."""
        return any(event.moves & (Aspect.DRIVEN | Aspect.ADJUSTED) for event in self._logged_in(period, vehicle))

    def may_have_changed(self, vehicle: str, dates: Dates) -> bool:
        """False only if none of the vehicle's days on these dates has changed since the close."""
        return any(run.dates.overlaps(dates) for run in self._changed.get(vehicle, ()))

    def events(self, period: Period, reaches: dict[str, Dates]) -> dict[str, list[Event]]:
        """Take vehicles, each with the dates that have a say in its month, and give what has happened to those.

        A changed day whose km no line of the log explains was changed by late points.
        """
        found = {vehicle: self._logged_in(period, vehicle) for vehicle in reaches}
        changed = [vehicle for vehicle, reach in reaches.items() if self.may_have_changed(vehicle, reach)]
        for vehicles in batched(changed, KEYS_PER_QUERY):
            first = min(reaches[vehicle].first for vehicle in vehicles)
            last = max(reaches[vehicle].last for vehicle in vehicles)
            explained = set[tuple[str, date]]()
            for row in self._connection.execute(self._logged_days(vehicles, Dates(first, last))):
                event = Event(row.id, row.action, row.undoes is not None, Dates(row.stat_date, row.stat_date))
                if event.dates.overlaps(reaches[row.vehicle_key]):
                    found[row.vehicle_key].append(event)
                    if Aspect.DRIVEN in event.moves:
                        explained.add((row.vehicle_key, row.stat_date))
            for vehicle, day in self._connection.execute(self._changed_days_in(vehicles, Dates(first, last))):
                if (vehicle, day) not in explained and Dates(day, day).overlaps(reaches[vehicle]):
                    found[vehicle].append(causes.late_points(Dates(day, day)))
        return found

    def _earliest_month(self, customers: Collection[str]) -> Month:
        """The first close closed all earlier time too, as far back as there is anything to bill or to give back."""
        first_day = day_table.first_date(self._connection) or date.max
        months = [self._first_close, Month.of(first_day), billed.first_month(self._connection) or self._first_close]
        for customer in customers:
            if (from_ms := self._basis.time_billed_from_ms(customer)) is not None:
                months.append(self._basis.periods.month_at(customer, from_ms))
        return min(months)

    def _logged_in(self, period: Period, vehicle: str) -> list[Event]:
        own = self._logged.get(vehicle, ())
        return [event for time, event in own if time.from_ms < period.until_ms and period.from_ms < time.until_ms]

    def _logged_days(self, vehicles: Collection[str], dates: Dates) -> sa.Executable:
        """Select the vehicles' days that a line of the log has changed since the close, with that line."""
        day = change_schema.log_days.c
        return (
            sa.select(day.vehicle_key, day.stat_date, _LINE.id, _LINE.undoes, _ACTION)
            .select_from(change_schema.log_days)
            .join(change_schema.log, _LINE.id == day.entry)
            .outerjoin(_UNDONE, _UNDONE.c.id == _LINE.undoes)
            .where(self._seen.lines_since(), day.vehicle_key.in_(vehicles), day.stat_date.between(*dates))
        )

    def _changed_days_in(self, vehicles: Collection[str], dates: Dates) -> sa.Executable:
        """Select the vehicles' days that anything has changed since the close."""
        query = sa.select(_CHANGE.vehicle_key, _CHANGE.stat_date).distinct()
        return query.where(self._is_new_change, _CHANGE.vehicle_key.in_(vehicles), _CHANGE.stat_date.between(*dates))

    def _find_in_change_feed(self) -> None:
        """A changed day may move its own month, and any billed month whose reach it lies in."""
        changed = self._changed
        for vehicle, runs in changed.items():
            for run in runs:
                month = Month.of(run.dates.first)
                if month < self._first_close:  # it had no close of its own, and so no reach was stored for it
                    self._suspect(vehicle, self._earliest, self._first_close)
                self._suspect(vehicle, month, month.plus(self._months_ahead))

        first_changed = {vehicle: min(run.dates.first for run in runs) for vehicle, runs in changed.items()}
        for vehicle, month, reach in billed.reaching(self._connection, first_changed):
            if any(run.dates.overlaps(reach.get(run.source, _ALL_DATES)) for run in changed[vehicle]):
                self._suspect(vehicle, month, month)

    def _changed_days(self) -> dict[str, list[_ChangedDays]]:
        """What has changed since the close, by vehicle."""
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
            for each in touched.by_line(self._connection, logged, self._basis.assigned, self._basis.plans):
                time = self._with_what_goes_on(each) if logged.action == "assign" else each
                self._note(time, logged.entry, logged.action, logged.is_undo)

    def _with_what_goes_on(self, time: Touched) -> Touched:
        """An assignment hands its contract's number on to those that follow without a break, so they move too."""
        until_ms = time.until_ms
        for each in self._basis.assigned.get(time.vehicle, ()):
            if each.from_ms <= until_ms < each.until_ms and each.customer in self._customers_with_numbers:
                until_ms = each.until_ms
        return time._replace(until_ms=until_ms)

    @cached_property
    def _customers_with_numbers(self) -> set[str]:
        """Those that have ever had a contract with a number, even if that is undone."""
        row = billing_schema.assignments.c
        return set(self._connection.scalars(sa.select(row.customer).where(row.contract != "").distinct()))

    def _find_in_bindings(self) -> None:
        """A binding takes a key's assignments to another vehicle, also in a month that has a fee and no day."""
        details = sa.func.coalesce(_UNDONE.c.details, _LINE.details).label("details")
        query = sa.select(_LINE.id, _LINE.undoes, _ACTION, details).select_from(change_schema.log)
        query = query.outerjoin(_UNDONE, _UNDONE.c.id == _LINE.undoes)
        query = query.where(self._seen.lines_since(), _ACTION.in_(["bind", "unbind"]), details.is_not(None))
        for line in self._connection.execute(query).all():
            for each in touched.by_bindings(self._connection, line.details):
                self._note(each, line.id, line.action, line.undoes is not None)

    def _note(self, time: Touched, entry: int, action: str, is_undo: bool) -> None:
        dates = Dates(self._date_at(time.from_ms), self._date_at(time.until_ms - 1))
        self._logged[time.vehicle].append(_Logged(time, Event(entry, action, is_undo, dates)))
        self._suspect(time.vehicle, Month.of(dates.first), Month.of(dates.last).plus(self._months_ahead))

    def _date_at(self, time_ms: int) -> date:
        """Time with no start or no end has a date too."""
        return self._calendar.date_of(max(0, min(time_ms, LATEST_MS)))

    def _suspect(self, vehicle: str, first: Month, last: Month) -> None:
        """Note that the vehicle's closed months from `first` to `last` may have moved."""
        if self._only_vehicles is None or vehicle in self._only_vehicles:
            for month in max(first, self._earliest).through(min(last, self._last_close)):
                self._suspects[month].add(vehicle)
