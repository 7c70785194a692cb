"""A month's vehicles as they are now, beside what was billed for them. Only those that may have moved are measured.

A vehicle's month has *moved* if its km or its price may have changed since it was billed. Its *reach* is the dates
whose days have a say in it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.billing import billed, causes, released_months
from mileage.billing.billed import MonthsByVehicle, VehicleMonth
from mileage.billing.causes import NO_LINE, Event
from mileage.billing.meter import Meter
from mileage.billing.months import Dates
from mileage.billing.moved import Moved
from mileage.billing.periods import Period
from mileage.billing.uses import PartlyBilled, Use, distances
from mileage.days import day_table
from mileage.timeline.timeline import Timeline

VehiclesByCustomer = dict[str, set[str]]


class Compared(NamedTuple):
    """One customer's month."""

    period: Period
    before: MonthsByVehicle
    """As it was billed."""
    now: MonthsByVehicle
    """With every vehicle of `before`, and yet to be priced. One that has not moved has a copy of what was billed."""
    moved: dict[str, list[Event]]
    """The vehicles that have moved, each with what has happened to it."""
    renamed: set[str]
    """The vehicles that were billed under another contract's name than `before` gives them."""


def unbilled_month(meter: Meter, customers: Collection[str]) -> dict[str, Compared]:
    """Measure a month of which nothing has been billed to these customers."""
    found = {key: Compared(meter.period_of(key), {}, {}, {}, set()) for key in customers}
    for timeline, customer in _each(meter, {key: meter.vehicles_of(key) for key in customers}):
        found[customer].now[timeline.key] = meter.vehicle_month(timeline, customer)
    return found


class BilledMonth:
    """The meter's month, for some customers that have been billed for it or could have been."""

    def __init__(self, connection: sa.Connection, meter: Meter, moved: Moved, customers: Collection[str]) -> None:
        """The connection must be a snapshot."""
        self._connection = connection
        self._meter = meter
        self._moved = moved
        self._months = dict[str, Compared]()
        stored = billed.read_months(connection, meter.month, customers)
        for key in customers:
            before = {vehicle: self._with_todays_contracts(each) for vehicle, each in stored[key].items()}
            now = {vehicle: _copy_of(each) for vehicle, each in before.items()}
            renamed = {vehicle for vehicle, each in stored[key].items() if each != before[vehicle]}
            self._months[key] = Compared(meter.period_of(key), before, now, {}, renamed)

    def compared(self, is_closed: bool) -> dict[str, Compared]:
        """Measure again what may have moved. In a month that is still open, any vehicle may have."""
        wanted = VehiclesByCustomer()
        suspects = self._moved.vehicles(self._meter.month)
        for key, month in self._months.items():
            vehicles = month.before.keys() | self._meter.vehicles_of(key)
            wanted[key] = vehicles & suspects if is_closed else vehicles
        self._measure(wanted, is_closed)
        self._find_events(is_closed)
        return self._months

    def with_skipped_vehicles(self, customers: Collection[str]) -> None:
        """Before these customers' month is priced again, measure those of their vehicles that it was never billed for.

        A close skips a month with no km, but such a vehicle still brings its allowance to a pool.
        """
        wanted = {key: self._meter.vehicles_of(key) - self._months[key].now.keys() for key in customers}
        for timeline, customer in _each(self._meter, wanted):
            self._months[customer].now[timeline.key] = self._meter.vehicle_month(timeline, customer)

    def _measure(self, wanted: VehiclesByCustomer, is_closed: bool) -> None:
        for timeline, customer in _each(self._meter, wanted):
            vehicle = timeline.key
            month = self._months[customer]
            before = month.before.get(vehicle)
            if is_closed and before and self._is_cleared_by_its_last_piece(timeline, customer, before):
                continue
            now = self._meter.vehicle_month(timeline, customer)
            if before:
                self._keep_as_billed(timeline, month.period, now, before)
            if self._has_moved(month.period, vehicle, before, now) or not (before and is_closed):
                month.now[vehicle] = now
                month.moved[vehicle] = []
            else:  # the next close goes by the newer reach and last piece
                month.now[vehicle] = VehicleMonth(before.reach | now.reach, month.now[vehicle].uses, now.last_piece)

    def _is_cleared_by_its_last_piece(self, timeline: Timeline, customer: str, before: VehicleMonth) -> bool:
        """If a month is closed on the first of the next, every vehicle's day goes on changing afterwards.

        If that moves km into the month or out of it, the month's own days change too. Else it can only move the piece
        across its end.
        """
        if before.last_piece is None or not self._moved.only_by_later_days(
            self._meter.period_of(customer), timeline.key
        ):
            return False
        return self._meter.last_piece(timeline, customer) == before.last_piece

    def _has_moved(self, period: Period, vehicle: str, before: VehicleMonth | None, now: VehicleMonth) -> bool:
        """A line of the log that touches the vehicle counts even with the same km, since it may change a price."""
        billed_uses = before.uses if before else []
        return distances(now.uses) != distances(billed_uses) or self._moved.is_touched_by_log(period, vehicle)

    def _find_events(self, is_closed: bool) -> None:
        reaches = defaultdict[Period, dict[str, Dates]](dict)
        for month in self._months.values():
            for vehicle in month.moved:
                reach = month.before.get(vehicle, month.now[vehicle]).reach
                dates = [month.period.dates, *reach.values(), *month.now[vehicle].reach.values()]
                reaches[month.period][vehicle] = Dates(
                    min(each.first for each in dates), max(each.last for each in dates)
                )
        events = {period: self._moved.events(period, own) for period, own in reaches.items()}
        for month in self._months.values():
            partly_billed = {use.contract: use.partly_billed for each in month.before.values() for use in each.uses}
            for vehicle in month.moved:
                uses = month.now[vehicle].uses + (month.before[vehicle].uses if vehicle in month.before else [])
                contracts = {use.contract for use in uses if is_closed or use.contract in partly_billed}
                billings = [partly_billed.get(contract) for contract in contracts]
                month.moved[vehicle] = _since_partly_billed(events[month.period][vehicle], billings, month.period)

    def _with_todays_contracts(self, month: VehicleMonth) -> VehicleMonth:
        return month._replace(uses=[self._meter.with_its_contract(use) for use in month.uses])

    def _keep_as_billed(self, timeline: Timeline, period: Period, now: VehicleMonth, before: VehicleMonth) -> None:
        """Undo in `now` what differs only since an earlier release billed the month, or an earlier method measured it.

        A correction or a priority touches all of its days. A use whose period has changed is measured afresh.
        """
        is_released = released_months.is_released(before)
        may_keep_days = not self._moved.may_be_measured_otherwise(period, timeline.key)
        is_repriced = self._moved.is_touched_by_log(period, timeline.key)
        has_changed = partial(self._moved.may_have_changed, timeline.key)
        for use in now.uses:
            has_earlier_method = any(day.margin is None for day in use.days)
            if is_released:
                released_months.put_on_days_of_return(timeline, use, self._meter.metres_by_zone)
            if (is_released or has_earlier_method) and may_keep_days:
                released_months.keep_untouched_days(timeline, use, before, has_changed, is_repriced)
        if is_released:
            sealed = day_table.sealed(self._connection, [timeline.key], *period.dates).get(timeline.key, set[date]())
            released_months.keep_sealed_splits(timeline, now.uses, before.uses, sealed)


def _since_partly_billed(events: list[Event], billings: list[PartlyBilled | None], period: Period) -> list[Event]:
    """Leave out the events that a final statement or a reissue has billed already.

    `billings` has an item for each of the vehicle's contracts. A final statement may also have billed a period that
    was still open, and has other ends by now.
    """
    last_entry = min((each.last_entry if each else NO_LINE for each in billings), default=NO_LINE)
    left = [event for event in events if event.entry == NO_LINE or event.entry > last_entry]
    if any(each and each.period_ms != period.measures_ms for each in billings):
        left.append(causes.changed_billing_day(period.dates))
    return left


def _each(meter: Meter, wanted: VehiclesByCustomer) -> Iterator[tuple[Timeline, str]]:
    """Give each wanted vehicle's timeline with each customer that it is wanted for."""
    customers = defaultdict[str, list[str]](list)
    for customer, vehicles in wanted.items():
        for vehicle in vehicles:
            customers[vehicle].append(customer)
    for timeline in meter.timelines(customers):
        for customer in customers[timeline.key]:
            yield timeline, customer


def _copy_of(month: VehicleMonth) -> VehicleMonth:
    """Pricing the copy leaves the original as it is."""
    uses: list[Use] = [structs.replace(use) for use in month.uses]
    return month._replace(uses=uses)
