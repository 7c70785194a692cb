"""A month's statements as they would be issued now. A draft and a close are worked out in the same way."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

import sqlalchemy as sa

from mileage.billing import assignments, customers, forecast, issued, money
from mileage.billing.adjustments import ClosedMonth
from mileage.billing.issued import BilledRow
from mileage.billing.months import Month
from mileage.billing.moved import Moved
from mileage.billing.plans import Plans
from mileage.billing.pricing import set_prices
from mileage.billing.statement import Line, LineJob, Statement, Writer
from mileage.billing.usage import Meter, Use, VehicleMonth
from mileage.days import day_table
from mileage.days.store import Store
from mileage.jobs import job_list
from mileage.timeline.timeline import Timeline
from mileage.vehicles import plates


class Ledger:
    """Works out one month, for one customer or for all. It reads from a snapshot, and stores nothing.

    It starts empty, and is filled in this order:

    1. `measure` finds what each customer drove in the month.
    2. `find_adjustments` finds what has moved in the closed months.
    3. `drafts` prices what was measured, and gives the statements.
    4. `billed_rows` gives what a close must store beside them.
    """

    def __init__(
        self, store: Store, connection: sa.Connection, month: Month, now_ms: int, customer: str | None = None
    ) -> None:
        """`customer` is a folded name, or None for all customers."""
        self.month = month
        self._store = store
        self._connection = connection
        self._now_ms = now_ms
        self._customer = customer

        self._only_vehicles = None if customer is None else assignments.vehicles_ever_of(connection, [customer])
        self._assignments = assignments.read(connection, self._only_vehicles)
        self.plans = Plans(connection)
        self.closes = issued.closes(connection)
        self.meter = self.meter_of(month)

        self._months_by_vehicle = dict[str, VehicleMonth]()
        self._uses_by_customer = defaultdict[str, list[Use]](list)
        """The same objects as in `_months_by_vehicle`, so pricing them here prices them there."""
        self._adjustments_by_customer = defaultdict[str, list[Line]](list)
        self._billed_anew = list[BilledRow]()
        """What vehicles' closed months have been billed at, once the adjustments are issued."""

    @property
    def is_closed(self) -> bool:
        return issued.is_closed(self.month, self.closes)

    @property
    def has_assignments(self) -> bool:
        """Whether any vehicle is assigned at any time, in this month or another."""
        return bool(self._assignments)

    def meter_of(self, month: Month) -> Meter:
        return Meter(self._store, self._connection, month, self._assignments, self.plans)

    def earlier_open_months(self) -> list[Month]:
        """The months before this one since the last close. If there is none, they start with the first stored day."""
        if self.closes:
            first = Month.read(max(self.closes)).plus(1)
        else:
            first = Month.of(day_table.first_date(self._connection, only_shown=True) or self.month.first)
        return list(first.through(self.month.plus(-1)))

    def earlier_month_to_close(self) -> Month | None:
        """The first month that must be closed before this one, if any.

        That is one in which a vehicle is assigned. Before the first close, an assigned vehicle must also have driven.
        """
        for month in self.earlier_open_months():
            meter = self.meter_of(month)
            if not meter.assigned_vehicles():
                continue
            if self.closes or meter.has_assigned_km():
                return month
        return None

    def measure(self) -> None:
        """Measure the month of each assigned vehicle, and keep it for the statements."""
        for timeline in self.meter.timelines(self.meter.assigned_vehicles()):
            self._measure_vehicle(timeline)

    def priced_uses_of(self, customer: str) -> list[Use]:
        """Measure the month unless that has been done, and give one customer's uses with their prices."""
        if not self._months_by_vehicle:
            self.measure()
        set_prices(self._uses_by_customer[customer], self.plans, self.meter.month_ms)
        return self._uses_by_customer[customer]

    def adjustments_of(self, customer: str) -> list[Line]:
        """The lines that `find_adjustments` has found for one customer."""
        return self._adjustments_by_customer[customer]

    def find_adjustments(self) -> None:
        """Find the lines for what has moved in the closed months since the last close, and keep them."""
        if not self.closes:
            return
        calendar = self._store.calendar
        moved = Moved(self._connection, calendar, self.closes, self._assignments, self.plans, self._only_vehicles)
        for month in moved.months():
            closed_month = ClosedMonth(self._connection, self.meter_of(month), self.plans, self._writer, moved)
            adjustments = closed_month.adjustments()
            for customer, lines in adjustments.lines.items():
                self._adjustments_by_customer[customer] += lines
            self._billed_anew += _as_rows(month, adjustments.billed)

    def drafts(self) -> Iterator[tuple[str, Statement]]:
        """Price what was measured, and give each customer's folded name with its statement.

        A customer with no lines is left out, unless the ledger is for that customer.
        """
        keys = self._customers_to_bill()
        known = customers.read(self._connection, keys, undone_too=True)
        currencies = self._currencies_by_customer(keys)
        for key in keys:
            set_prices(self._uses_by_customer[key], self.plans, self.meter.month_ms)
            lines = self._distance_lines(key) + self._adjustments_by_customer[key]
            yield key, self._writer.statement(self.month, known[key], lines, currencies[key])

    def billed_rows(self) -> list[BilledRow]:
        """What each vehicle's month is billed at by the drafts, which must all have been taken first.

        It covers this month and the adjusted ones. The next close compares with these to find its adjustments.
        """
        return self._billed_anew + _as_rows(self.month, self._months_by_vehicle)

    def with_forecast(self, customer: str, draft: Statement) -> Statement:
        """Fill in what the draft's month will come to if each period goes on at its pace so far, and return it."""
        expected = [forecast.expected(use, self._now_ms) for use in self._uses_by_customer[customer]]
        set_prices(expected, self.plans, self.meter.month_ms)
        for use, line in zip(expected, draft.lines, strict=False):  # the lines after these are adjustments
            line.forecast_km = use.metres / 1000
        draft.forecast_km = sum(use.metres for use in expected) / 1000
        amount = sum((use.amount for use in expected), Decimal(0))
        draft.forecast_amount = money.rounded(amount, self.plans.decimals(draft.currency))
        return draft

    def _measure_vehicle(self, timeline: Timeline) -> None:
        measured = self.meter.vehicle_month(timeline)
        self._months_by_vehicle[timeline.key] = measured
        for use in measured.uses:
            self._uses_by_customer[use.period.customer].append(use)

    def _customers_to_bill(self) -> list[str]:
        if self._customer:
            return [self._customer]
        adjusted = [customer for customer, lines in self._adjustments_by_customer.items() if lines]
        return sorted({*self._uses_by_customer, *adjusted})

    def _currencies_by_customer(self, keys: list[str]) -> dict[str, set[str]]:
        """Those of each customer's issued statements and of its plans. There should be one."""
        currencies = issued.currencies(self._connection, keys)
        for assignment in assignments.every(self._assignments):
            currencies[assignment.customer].add(self.plans.terms_of(assignment).currency)
        return currencies

    def _distance_lines(self, customer: str) -> list[Line]:
        """One line for each of the customer's uses, which names the jobs that ended in its period."""
        finished = job_list.finished_for(
            self._store, self._connection, customer, self.meter.from_ms, self.meter.until_ms
        )
        jobs_by_vehicle = defaultdict[str, list[tuple[int, LineJob]]](list)
        for vehicle, end_ms, job_id, metres in finished:
            jobs_by_vehicle[vehicle].append((end_ms, LineJob(job_id, metres / 1000)))

        lines = list[Line]()
        for use in self._uses_by_customer[customer]:
            period = use.period
            line = self._writer.distance_line(self.month, use)
            jobs = jobs_by_vehicle[period.vehicle_key]
            line.jobs = [job for end_ms, job in jobs if period.from_ms <= end_ms < period.until_ms]
            lines.append(line)
        return lines

    @cached_property
    def _writer(self) -> Writer:
        vehicles = None if self._only_vehicles is None else list(self._only_vehicles)
        return Writer(self._store.calendar, self.plans, plates.read(self._connection, vehicles))


def _as_rows(month: Month, by_vehicle: dict[str, VehicleMonth]) -> list[BilledRow]:
    return [BilledRow(vehicle, str(month), each.reach, each.packed()) for vehicle, each in by_vehicle.items()]
