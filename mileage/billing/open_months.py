"""Months close in order. One may be skipped if it has nothing to bill, and is then closed with the next."""

from collections.abc import Collection

import sqlalchemy as sa

from mileage.billing.ledger import Ledger
from mileage.billing.meter import Meter
from mileage.billing.months import Month
from mileage.days import day_table


def before(connection: sa.Connection, ledger: Ledger, month: Month, keys: Collection[str]) -> list[Month]:
    """Give the months before this one that any of the customers has yet to close, or that nobody has closed for all.

    With no close so far, they start with the first stored day, or with the first month that counts even with no km.
    """
    periods = ledger.basis.periods
    first_day = day_table.first_date(connection, only_shown=True) or month.first
    firsts = list[Month]()
    for key in keys:
        if first_open := periods.first_open(key):
            firsts.append(first_open)
            continue
        firsts.append(Month.of(first_day))
        if (from_ms := ledger.basis.time_billed_from_ms(key)) is not None:
            firsts.append(periods.month_at(key, from_ms))
    return list(min(firsts, default=month).through(month.plus(-1)))


def first_to_close(connection: sa.Connection, ledger: Ledger, month: Month, keys: Collection[str]) -> Month | None:
    """Give the first month that one of the customers must close before this one, if any.

    That is one in which it has a vehicle. Before its first close, that must also have driven, or be on a plan on which
    a month counts even with no km.
    """
    periods = ledger.basis.periods
    for earlier in before(connection, ledger, month, keys):
        meter = ledger.meter_of(earlier)
        waiting = [key for key in keys if not periods.is_closed(key, earlier) and meter.vehicles_of(key)]
        if any(periods.last_close(key) or _has_something_to_bill(ledger, meter, key) for key in waiting):
            return earlier
    return None


def _has_something_to_bill(ledger: Ledger, meter: Meter, customer: str) -> bool:
    for timeline in meter.timelines(meter.vehicles_of(customer)):
        for period in meter.periods(timeline.key, customer):
            if ledger.basis.plans.terms_of(period).bills_time or meter.use(timeline, period).metres:
                return True
    return False
