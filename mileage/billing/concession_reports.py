"""Listing the waivers and the credits that stand, each with whether it has been billed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import assignments, billed, concessions, credits, customers, waivers
from mileage.billing.assignments import Assignment
from mileage.billing.months import Month
from mileage.billing.periods import Periods
from mileage.billing.plans import Plans
from mileage.billing.uses import Waived
from mileage.billing.waivers import Waiver
from mileage.days.store import Store
from mileage.db.database import snapshot

Row = dict[str, Any]

WAIVER_COLUMNS = ["id", "vehicle", "customer", "from", "until", "reason", "billed", "billed_km"]
CREDIT_COLUMNS = ["id", "customer", "amount", "currency", "reason", "billed"]


class _Share(NamedTuple):
    """One customer's part of a waiver."""

    entry: int
    vehicle: str
    customer: str


def waiver_rows(store: Store, vehicles: Collection[str] | None, customer: str | None) -> list[Row]:
    """Give rows of `WAIVER_COLUMNS` by vehicle and start. A waiver has one for each customer within its time.

    It is `billed` once documents cover all of that customer's time in it. `billed_km` are the km that they have waived
    so far. `customer` is a folded name.
    """
    calendar = store.calendar
    with snapshot(store.engine) as connection:
        by_vehicle = waivers.read(connection, vehicles)
        assigned = assignments.read(connection, list(by_vehicle))
        names = customers.names(connection, undone_too=True)
        held = {
            (vehicle, waiver): _held_ms(waiver, assigned.get(vehicle, []))
            for vehicle in sorted(by_vehicle)
            for waiver in by_vehicle[vehicle]
        }
        on_documents = _on_documents(connection, Periods(connection, calendar, None), held)
    rows = []
    for (vehicle, waiver), ms_by_customer in held.items():
        for key in ms_by_customer or [assignments.NOBODY]:
            parts = on_documents[_Share(waiver.entry, vehicle, key)]
            billed_ms = sum(part.until_ms - part.from_ms for part in parts)
            row = {
                "id": waiver.entry,
                "vehicle": vehicle,
                "customer": names.get(key, ""),
                "from": calendar.brief(waiver.from_ms),
                "until": calendar.brief(waiver.until_ms),
                "reason": waiver.reason,
                "billed": bool(parts) and billed_ms >= ms_by_customer[key],
                "billed_km": sum(part.metres for part in parts) / 1000,
            }
            if customer in (None, key):
                rows.append(row)
    return rows


def credit_rows(store: Store, customer: str | None) -> list[Row]:
    """Give rows of `CREDIT_COLUMNS` in the order of the log. A charge has a negative amount, as it was entered."""
    rows = []
    with snapshot(store.engine) as connection:
        names = customers.names(connection, [customer] if customer else None, undone_too=True)
        by_customer = credits.read(connection, names)
        balances = billed.read_balances(connection, by_customer)
        plans = Plans(connection)
        for key, own in by_customer.items():
            currency = concessions.currency_of(connection, plans, key)
            for credit in filter(lambda each: each.stands, own):
                row = {
                    "id": credit.entry,
                    "customer": names[key],
                    "amount": str(credit.amount),
                    "currency": currency,
                    "reason": credit.reason,
                    "billed": bool(balances[key].credits.get(credit.entry)),
                }
                rows.append(row)
    return sorted(rows, key=lambda row: row["id"])


def _held_ms(waiver: Waiver, of_vehicle: list[Assignment]) -> Counter[str]:
    """For how long each customer has the vehicle within the waiver."""
    held_ms = Counter[str]()
    for each in of_vehicle:
        if each.overlaps(waiver.from_ms, waiver.until_ms):
            held_ms[each.customer] += min(each.until_ms, waiver.until_ms) - max(each.from_ms, waiver.from_ms)
    return held_ms


def _on_documents(
    connection: sa.Connection, periods: Periods, held: dict[tuple[str, Waiver], Counter[str]]
) -> defaultdict[_Share, list[Waived]]:
    """Give the parts of these waivers that have been billed. Only the months that they lie in are read."""
    customers_by_month = defaultdict[Month, set[str]](set)
    for (_vehicle, waiver), holders in held.items():
        for key in holders:
            for month in periods.month_at(key, waiver.from_ms).through(periods.month_at(key, waiver.until_ms - 1)):
                customers_by_month[month].add(key)
    found = defaultdict[_Share, list[Waived]](list)
    for month, keys in customers_by_month.items():
        for share, part in _waived_in(billed.read_months(connection, month, keys)):
            found[share].append(part)
    return found


def _waived_in(month: billed.MonthsByCustomer) -> Iterator[tuple[_Share, Waived]]:
    for customer, by_vehicle in month.items():
        for vehicle, as_billed in by_vehicle.items():
            for use in as_billed.uses:
                yield from ((_Share(part.entry, vehicle, customer), part) for part in use.waived)
