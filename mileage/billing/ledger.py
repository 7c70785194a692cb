"""Customers' documents as they would be issued now. It reads from a snapshot, and stores nothing.

For each customer, it goes through the months from the first that may have moved to the one that is asked for, measures
what it must of each, and hands that to the customer's `Account`. A draft and a close are worked out in the same way.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

import sqlalchemy as sa

from mileage.billing import assignments, billed, credits, customers, issued, issuers, remeasuring
from mileage.billing.account import Account, Asked
from mileage.billing.basis import Basis
from mileage.billing.billed import Balance
from mileage.billing.closes import Close
from mileage.billing.customers import Customer
from mileage.billing.meter import Meter
from mileage.billing.months import Month
from mileage.billing.moved import Moved
from mileage.billing.pricing import NO_CARRY
from mileage.billing.remeasuring import BilledMonth
from mileage.billing.statement import Line, LineJob, Statement
from mileage.billing.writer import Writer
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.inputs.times import typed_time
from mileage.vehicles import plates

ASSIGNMENTS_AT_ONCE = 1000
"""Customers are taken in rounds of about this size, so that they share queries and memory stays small."""

SuspectedMonths = defaultdict[str, set[Month]]
"""By customer."""


class Ledger:
    def __init__(self, store: Store, connection: sa.Connection, now_ms: int, keys: list[str] | None) -> None:
        """It is for the customers with these folded names, or with None for all."""
        self._store = store
        self._connection = connection
        self._now_ms = now_ms
        self._is_for_all = keys is None
        self.customers: dict[str, Customer] = customers.read(connection, keys, undone_too=True)
        vehicles = None if keys is None else assignments.vehicles_ever_of(connection, keys)
        self.basis = Basis(connection, store.calendar, vehicles, keys or ())

    def meter_of(self, month: Month, until_ms: int = END_MS) -> Meter:
        return Meter(self._store, self._connection, month, self.basis, until_ms)

    def accounts(self, asked: Asked, keys: Collection[str]) -> Iterator[Account]:
        """Work out these customers' accounts, in no order."""
        by_close = defaultdict[Close | None, list[str]](list)
        for key in keys:
            by_close[self.basis.periods.last_close(key)].append(key)
        for close, own in by_close.items():
            group = _Group(
                self._connection, self.basis, close, own, is_everybody=len(by_close) == 1 and self._is_for_all
            )
            suspected = group.suspected_months()
            for some in self._rounds(own):
                yield from self._accounts_of_round(asked, some, group, suspected)

    def statement(self, account: Account, lines: list[Line]) -> Statement:
        """Write the draft that has these lines. Its distances name the customer's jobs that ended in them."""
        key = account.customer
        self._name_jobs(key, [line for line in account.own_lines if line.kind == "distance"])
        return self._writer.statement(account.period, self.customers[key], lines, self._currencies[key])

    def empty_statement(self, key: str, month: Month) -> Statement:
        return self._writer.statement(self.basis.periods.of(key, month), self.customers[key], [], set())

    def _rounds(self, keys: list[str]) -> Iterator[list[str]]:
        some = list[str]()
        size = 0
        for key in keys:
            some.append(key)
            size += 1 + sum(len(each.assignments) for each in self.basis.contracts_of(key).values())
            if size >= ASSIGNMENTS_AT_ONCE:
                yield some
                some = []
                size = 0
        if some:
            yield some

    def _accounts_of_round(
        self, asked: Asked, keys: list[str], group: "_Group", suspected: SuspectedMonths
    ) -> Iterator[Account]:
        connection = self._connection
        balances = billed.read_balances(connection, keys)
        firsts = {key: self._first_month(asked, key, suspected[key], balances[key]) for key in keys}
        first = min(firsts.values())
        carries = billed.carries_before(connection, first, keys)
        accounts = [
            Account(key, asked, self.basis, self._writer, balances[key], carries.get(key, NO_CARRY)) for key in keys
        ]
        for month in first.through(asked.month):
            if group.is_closed(month):
                self._take_closed(month, accounts, group, suspected)
            else:
                self._take_open(asked, month, [each for each in accounts if firsts[each.customer] <= month])

        entered = credits.read(connection, keys)
        for account in accounts:
            account.finish(entered[account.customer], self._now_ms)
            yield account

    def _first_month(self, asked: Asked, key: str, suspected: set[Month], balance: Balance) -> Month:
        """The first that may have moved, that a document has billed a part of, or that is open and has a say."""
        periods = self.basis.periods
        months = [asked.month, *asked.billed_again, *suspected, *map(Month.read, balance.partly_billed)]
        starts_ms = [self.basis.time_billed_from_ms(key), asked.contract.from_ms if asked.contract else None]
        for start_ms in starts_ms:
            if start_ms is not None:
                begun = periods.month_at(key, start_ms)
                months.append(max(begun, periods.first_open(key) or begun))
        return min(months)

    def _take_closed(self, month: Month, accounts: list[Account], group: "_Group", suspected: SuspectedMonths) -> None:
        stored_carries = billed.read_carries(self._connection, month, [each.customer for each in accounts])
        to_price = {each.customer for each in accounts if each.must_price_again(month)}
        to_compare = to_price | {each.customer for each in accounts if month in suspected[each.customer]}
        compared = {}
        if to_compare:
            billed_month = BilledMonth(self._connection, self.meter_of(month), group.moved, to_compare)
            compared = billed_month.compared(is_closed=True)
            to_price |= {key for key, each in compared.items() if each.moved}
            billed_month.with_skipped_vehicles(to_price)
        for account in accounts:
            key = account.customer
            if key in to_price:
                account.take(compared[key], stored_carries.get(key))
                continue
            if key in compared:
                account.note_reaches(compared[key])
            account.pass_over(stored_carries.get(key))

    def _take_open(self, asked: Asked, month: Month, accounts: list[Account]) -> None:
        """For a final statement, the others in the contract's pool count for as long as it lasted."""
        meter = self.meter_of(month, asked.contract.until_ms if asked.contract else END_MS)
        partly_billed = {each.customer for each in accounts if each.is_partly_billed(month)}
        compared = remeasuring.unbilled_month(meter, {each.customer for each in accounts} - partly_billed)
        if partly_billed:
            # What has moved since a final statement may be older than the last close.
            seen = min(each.seen_when_billed(month) for each in accounts if each.customer in partly_billed)
            vehicles = assignments.vehicles_ever_of(self._connection, partly_billed)
            moved = Moved(self._connection, self.basis, Close(month, seen), partly_billed, vehicles)
            compared |= BilledMonth(self._connection, meter, moved, partly_billed).compared(is_closed=False)
        for account in accounts:
            account.take(compared[account.customer], stored_carry=None)

    def _name_jobs(self, customer: str, lines: list[Line]) -> None:
        from mileage.jobs import job_list  # it builds on this module

        if not lines or not self._has_jobs:
            return
        zone = self._store.calendar.zone
        by_vehicle = defaultdict[str, list[tuple[range, Line]]](list)
        for line in lines:
            by_vehicle[line.vehicle].append((range(typed_time(line.start, zone), typed_time(line.until, zone)), line))
        times_ms = [time_ms for own in by_vehicle.values() for time_ms, _ in own]
        from_ms = min(each.start for each in times_ms)
        until_ms = max(each.stop for each in times_ms)
        for vehicle, end_ms, job_id, metres in job_list.finished_for(
            self._store, self._connection, customer, from_ms, until_ms
        ):
            for time_ms, line in by_vehicle[vehicle]:
                if end_ms in time_ms:
                    line.jobs.append(LineJob(job_id, metres / 1000))

    @cached_property
    def _has_jobs(self) -> bool:
        from mileage.jobs import job_list  # it builds on this module

        return job_list.any_has_a_customer(self._connection)

    @cached_property
    def _currencies(self) -> dict[str, set[str]]:
        """Those of each customer's issued documents and of its plans. There should be one."""
        currencies = issued.currencies(self._connection, self.customers)
        for assignment in assignments.every(self.basis.assigned):
            currencies[assignment.customer].add(self.basis.plans.terms_of(assignment).currency)
        return currencies

    @cached_property
    def _writer(self) -> Writer:
        basis = self.basis
        vehicles = None if basis.vehicles is None else list(basis.vehicles)
        known_plates = plates.read(self._connection, vehicles)
        return Writer(basis.calendar, basis.plans, known_plates, basis.waivers, issuers.read(self._connection))


class _Group:
    """The customers that have the same last close, or none, and so look at the same changes."""

    def __init__(
        self, connection: sa.Connection, basis: Basis, close: Close | None, keys: list[str], is_everybody: bool
    ) -> None:
        self._connection = connection
        self._basis = basis
        self._close = close
        self._keys = keys
        self._is_everybody = is_everybody

    def is_closed(self, month: Month) -> bool:
        return self._close is not None and month <= self._close.month

    @cached_property
    def moved(self) -> Moved:
        assert self._close is not None  # only a closed month asks
        vehicles = None if self._is_everybody else assignments.vehicles_ever_of(self._connection, self._keys)
        return Moved(self._connection, self._basis, self._close, self._keys, vehicles)

    def suspected_months(self) -> SuspectedMonths:
        """For each customer, the closed months in which a vehicle that it has or was billed for may have moved."""
        found = SuspectedMonths(set)
        if not self._close:
            return found
        for month in self.moved.months():
            vehicles = self.moved.vehicles(month)
            keys = billed.customers_of(self._connection, month, vehicles)
            for vehicle in vehicles:
                for each in self._basis.assigned.get(vehicle, ()):
                    if each.overlaps(*self._basis.periods.of(each.customer, month).instants_ms):
                        keys.add(each.customer)
            for key in keys:
                found[key].add(month)
        return found
