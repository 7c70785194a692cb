"""Each customer's billing periods, and which of them are closed.

A period starts on the customer's billing day, and is named by the month of its last day. With the billing day 26, the
period 2026-06 runs from 26 May to 25 June. In a month that lacks that day, its last day stands in.

A closed period keeps its ends. So after a change of the day, the next period is shorter or longer than a month.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema, closes, customers
from mileage.billing.closes import Close
from mileage.billing.months import Dates, Month
from mileage.core.calendar import Calendar
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.db.database import insert, select, select_in

FIRST_MONTH = Month(2000, 1)


class Period(NamedTuple):
    month: Month
    dates: Dates
    from_ms: int
    until_ms: int
    whole_ms: int
    """The time that a month's allowance, fee and minimum are for: its length, but after a change of the billing day."""

    @property
    def instants_ms(self) -> tuple[int, int]:
        return self.from_ms, self.until_ms

    @property
    def measures_ms(self) -> tuple[int, int, int]:
        """All of it that a price depends on."""
        return self.from_ms, self.until_ms, self.whole_ms


class ClosedDay(NamedTuple):
    """The billing day with which a customer's periods were closed, from a month on."""

    customer: str
    month: str
    billing_day: int


class Periods:
    """Those of some customers, or with None of all, read once. Nobody's periods are the calendar's months."""

    def __init__(self, connection: sa.Connection, calendar: Calendar, keys: Collection[str] | None) -> None:
        self._calendar = calendar
        self.last_close_of_all = closes.last_of_all(connection)
        self._own_closes = closes.last_of_each(connection, keys)
        self._days = customers.billing_days(connection, keys)
        self._closed_days = defaultdict[str, list[ClosedDay]](list)
        for each in _read_closed_days(connection, keys):
            self._closed_days[each.customer].append(each)
        self._known = dict[tuple[Month, int, int], Period]()

    def last_close(self, customer: str) -> Close | None:
        """A close for all passes over a customer that has closed that month by itself, so its own then counts."""
        own = self._own_closes.get(customer)
        of_all = self.last_close_of_all
        if own and of_all and own.month < of_all.month:
            return of_all
        return own or of_all

    def is_closed(self, customer: str, month: Month) -> bool:
        last = self.last_close(customer)
        return last is not None and month <= last.month

    def first_open(self, customer: str) -> Month | None:
        """The month after the customer's last close. None if it has had none."""
        last = self.last_close(customer)
        return last.month.plus(1) if last else None

    def open_from_ms(self, customer: str) -> int:
        last = self.last_close(customer)
        return self.of(customer, last.month).until_ms if last else 0

    def has_a_billing_day(self, customer: str) -> bool:
        """False only if all of its periods are the calendar's months."""
        return self._days.get(customer, 1) != 1 or customer in self._closed_days

    def of(self, customer: str, month: Month) -> Period:
        day = day_before = 1
        if self.has_a_billing_day(customer):
            day = self._day(customer, month)
            day_before = self._day(customer, month.plus(-1))
        key = month, day_before, day
        if key not in self._known:
            self._known[key] = self._period(month, day_before, day)
        return self._known[key]

    def month_at(self, customer: str, time_ms: int) -> Month:
        """The name of the period that the instant lies in. One outside our century counts as its nearer end."""
        time_ms = max(EARLIEST_MS, min(time_ms, LATEST_MS))
        month = max(FIRST_MONTH, Month.of(self._calendar.date_of(time_ms)))
        return month if time_ms < self.of(customer, month).until_ms else month.plus(1)

    def days_to_keep(self, closing: Iterable[str]) -> list[ClosedDay]:
        """What a close of these customers must store, so that its periods keep their ends."""
        found = list[ClosedDay]()
        for customer in closing:
            kept = self._closed_days.get(customer)
            day = self._days.get(customer, 1)
            if day != (kept[-1].billing_day if kept else 1):
                first = self.first_open(customer)
                found.append(ClosedDay(customer, str(first) if first else "", day))
        return found

    def _day(self, customer: str, month: Month) -> int:
        """The billing day on which the period after this one starts."""
        if not self.is_closed(customer, month):
            return self._days.get(customer, 1)
        begun = [each for each in self._closed_days.get(customer, ()) if each.month <= str(month)]
        return begun[-1].billing_day if begun else 1

    def _period(self, month: Month, day_before: int, day: int) -> Period:
        midnight_ms = self._calendar.midnight_ms
        first = _day_after(month.plus(-1), day_before)
        after = _day_after(month, day)
        whole_ms = midnight_ms(after) - midnight_ms(_day_after(month.plus(-1), day))
        return Period(month, Dates(first, after - timedelta(days=1)), midnight_ms(first), midnight_ms(after), whole_ms)


def write_closed_days(connection: sa.Connection, days: list[ClosedDay]) -> None:
    insert(connection, billing_schema.closed_days, ClosedDay._fields, [tuple(each) for each in days])


def _day_after(month: Month, billing_day: int) -> date:
    """The first day after the period of that name."""
    if billing_day == 1:
        return month.plus(1).first
    return month.first.replace(day=min(billing_day, month.last.day))


def _read_closed_days(connection: sa.Connection, keys: Collection[str] | None) -> list[ClosedDay]:
    sql = "SELECT customer, month, billing_day FROM mileage_closed_day"
    if keys is None:
        rows = list(select(connection, sql))
    else:
        rows = list(select_in(connection, sql + " WHERE customer IN ({keys})", keys=list(keys)))
    return sorted(ClosedDay(*row) for row in rows)
