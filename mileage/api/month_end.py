"""Billing, for programs: `Database.billing`. The commands and the routes call this too."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from mileage.billing import assigning, assignments, closing, customers, plans, terms
from mileage.billing.months import Month
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.inputs.mapping import Mapping as InputMapping
from mileage.inputs.sheets import billing_files
from mileage.inputs.sheets.billing_files import AssignmentRequest
from mileage.inputs.times import TimeReader, typed_time
from mileage.reports import filters

Time = dt.datetime | dt.date | str
File = str | PathLike[str]
Row = dict[str, Any]


class MonthEnd:
    """A month is text such as `2026-06`. A price may be text, a number or a `Decimal`, and an amount is text."""

    def __init__(self, store: Store, author: Author) -> None:
        self._store, self._author = store, author

    def set_plan(
        self,
        name: str,
        *,
        per_km: object,
        currency: str,
        included_km: object = 0,
        tiers: Mapping[Any, object] | None = None,
        pooled: bool = False,
        zones: Mapping[str, object] | None = None,
        private_free: bool = False,
        start: Time | None = None,
        only_new: bool = False,
        reason: str = "",
    ) -> Row:
        """`tiers` has the price from each number of km beyond the allowance, and `zones` the price in each zone.

        With `only_new`, a plan of that name is refused, and not changed.
        """
        wanted = plans.terms(name, included_km, per_km, currency, tiers or {}, pooled, zones or {}, private_free)
        return retrying(terms.set_plan, self._store, self._by(reason), wanted, self._ms(start), only_new).as_json()

    def plans(self) -> list[Row]:
        with snapshot(self._store.engine) as connection:
            return list(plans.Plans(connection).rows(self._store.calendar))

    def set_customer(
        self,
        customer: str,
        *,
        name: str | None = None,
        reference: str | None = None,
        address: str | None = None,
        language: str | None = None,
        only_new: bool = False,
        reason: str = "",
    ) -> Row:
        """What is None stays, and an empty text takes it away. With `only_new`, a known customer is refused."""
        said = {"customer": customer, "name": name, "reference": reference, "address": address, "language": language}
        wanted = [terms.customer(said)]
        return retrying(terms.set_customers, self._store, self._by(reason), "", wanted, only_new).as_json()

    def load_customers(self, path: File, *, reason: str = "", **mapping: Any) -> Row:
        found = billing_files.read_customers(Path(path), InputMapping().merged(**mapping), terms.customer)
        return retrying(terms.set_customers, self._store, self._by(reason), Path(path).name, found).as_json()

    def customers(self) -> list[Row]:
        with snapshot(self._store.engine) as connection:
            return [each.as_row() for each in customers.read(connection).values()]

    def assign(
        self,
        vehicle: str,
        customer: str,
        start: Time,
        until: Time | None = None,
        *,
        plan: str | None = None,
        replace: bool = False,
        reason: str = "",
    ) -> Row:
        wanted = AssignmentRequest(
            vehicle, customer, typed_time(start, self._store.calendar.zone), self._ms(until), plan
        )
        return retrying(assigning.assign, self._store, self._by(reason), "", [("", wanted)], replace).as_json()

    def load_assignments(
        self, path: File, *, plan: str | None = None, replace: bool = False, reason: str = "", **mapping: Any
    ) -> Row:
        """`plan` is for the rows that name none."""
        found = billing_files.read_assignments(Path(path), InputMapping().merged(**mapping), self._store.calendar.zone)
        found = [(place, each._replace(plan=each.plan or plan)) for place, each in found]
        return retrying(assigning.assign, self._store, self._by(reason), Path(path).name, found, replace).as_json()

    def unassign(self, vehicle: str, start: Time, until: Time | None = None, *, reason: str = "") -> Row:
        period_ms = typed_time(start, self._store.calendar.zone), self._ms(until)
        return retrying(assigning.unassign, self._store, self._by(reason), vehicle, *period_ms).as_json()

    def assignments(self, *, vehicle: str | None = None, customer: str | None = None) -> list[Row]:
        keys = None if vehicle is None else filters.every_key(self._store, vehicle)
        with snapshot(self._store.engine) as connection:
            if customer is None:
                held = assignments.read(connection, keys)
            else:
                held = assignments.of_customer(connection, customers.key_of(connection, customer))
            wanted = {key: some for key, some in held.items() if keys is None or key in keys}
            return list(customers.assignment_rows(connection, self._store.calendar, wanted))

    def review(self, month: str, *, vehicle: str | None = None, accepted: bool = False) -> list[Row]:
        """With `accepted`, also the findings that are no longer open."""
        keys = None if vehicle is None else filters.every_key(self._store, vehicle)
        return closing.review_rows(self._store, Month.read(month), keys, accepted)

    def accept(self, vehicle: str, date: dt.date | str, *, reason: str, kind: str | None = None) -> Row:
        """`date` may also be a month, for all of the vehicle's findings in it."""
        try:
            first, last = (month := Month.read(str(date))).first, month.last
        except MileageError:
            first = last = TimeReader(self._store.calendar.zone).read_date(str(date))
        return retrying(terms.accept, self._store, self._by(reason), vehicle, first, last, kind).as_json()

    def close(self, month: str, *, force: bool = False, reason: str = "") -> Row:
        """If it was closed already, `id` is None and nothing changes."""
        return closing.close(self._store, self._by(reason), Month.read(month), force)

    def statement(self, month: str, customer: str) -> Row:
        (found,) = closing.read(self._store, Month.read(month), closing.customer_key(self._store, customer))
        return dict(msgspec.to_builtins(found))

    def statements(self, month: str) -> list[Row]:
        return list(map(msgspec.to_builtins, closing.read(self._store, Month.read(month), None)))

    def _by(self, reason: str) -> Author:
        return replace(self._author, reason=reason)

    def _ms(self, time: Time | None) -> int | None:
        return None if time is None else typed_time(time, self._store.calendar.zone)
