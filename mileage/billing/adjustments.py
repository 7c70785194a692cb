"""A closed month, measured and priced again. Whatever differs from what was billed becomes an adjustment line.

It compares with what was billed, and does not add up changes, so nothing can be adjusted twice.

A vehicle's month has *moved* if its km or its price has changed since it was billed. Its *reach* is the dates whose
days have a say in it. A `Meter` measures one month.
"""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from datetime import date
from functools import partial
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import issued, released_months
from mileage.billing.causes import CHANGED_PLAN, as_text
from mileage.billing.moved import NO_LINE, Causes, Moved
from mileage.billing.plans import Plans
from mileage.billing.pricing import set_prices
from mileage.billing.statement import Line, Writer, add_charges
from mileage.billing.usage import Meter, Use, VehicleMonth
from mileage.days import day_table
from mileage.timeline.timeline import Timeline

MonthsByVehicle = dict[str, VehicleMonth]
UsesByVehicle = dict[str, list[Use]]


class Adjustments(NamedTuple):
    lines: dict[str, list[Line]]
    """By customer."""
    billed: MonthsByVehicle
    """What these vehicles' month has been billed at, once the lines are issued."""


class ClosedMonth:
    """The meter's month, of which `moved` says which vehicles may have moved. The connection must be a snapshot."""

    def __init__(self, connection: sa.Connection, meter: Meter, plans: Plans, writer: Writer, moved: Moved) -> None:
        self._connection = connection
        self._meter = meter
        self._month = meter.month
        self._plans = plans
        self._writer = writer
        self._moved = moved

    def adjustments(self) -> Adjustments:
        """Compare the month as it is `now` with the month as it was billed `before`.

        For example, June was billed at 90 km, with 100 included and 1.00 for each km beyond. Then 25 km of June come
        late. June now costs 15.00, so the next statement gets a line of +25 km and +15.00.
        """
        # 1. Measure again the vehicles that may have moved, and see which did.
        suspects = self._suspects()
        before = self._read_billed(suspects)
        billable = [vehicle for vehicle in suspects if vehicle in before or self._meter.periods(vehicle)]
        now = self._measure(billable, before)
        moved = {vehicle for vehicle in now if self._has_moved(vehicle, before.get(vehicle), now[vehicle])}

        # 2. Add the other vehicles of their customers, since those may share an allowance with them.
        customers = _customers_of(moved, before) | _customers_of(moved, now)
        others = [vehicle for vehicle in self._vehicles_of(customers) if vehicle not in now]
        before |= self._read_billed(others)
        now |= self._measure([vehicle for vehicle in others if vehicle not in before], before)

        # 3. A vehicle that has not moved keeps what it was charged, unless the next step prices its customer again.
        for vehicle in before.keys() - moved:
            now[vehicle] = _as_billed(before[vehicle], now.get(vehicle))

        # 4. Price the month of each of those customers again, by that month's plans.
        old = _uses_by_customer(before)
        new = _uses_by_customer(now)
        for customer in customers:
            set_prices(chain.from_iterable(new[customer].values()), self._plans, self._meter.month_ms)

        # 5. Write a line for each difference, with its causes.
        reaches = dict[str, issued.Reach]()
        for customer in customers:
            for vehicle in _differing(old[customer], new[customer]):
                reaches[vehicle] = _reach_for_causes(vehicle, before, now, moved)
        causes = self._moved.causes(self._month, reaches)
        lines = {customer: self._lines(old[customer], new[customer], causes) for customer in customers}
        return Adjustments(lines, now)

    def _suspects(self) -> list[str]:
        """The vehicles that may have moved, less those that a look at one piece of their timeline clears.

        If a month is closed on the first of the next, every vehicle's day goes on changing afterwards. If that moves
        km into the month or out of it, the month's own days change too. Else it can only move the piece across its end.
        """
        billed = self._read_billed(sorted(self._moved.only_by_later_days(self._month)))
        last_pieces = {vehicle: each.last_piece for vehicle, each in billed.items() if each.last_piece}
        suspects = self._moved.vehicles(self._month)
        for timeline in self._meter.timelines(last_pieces):
            if self._meter.last_piece(timeline) == last_pieces[timeline.key]:
                suspects.discard(timeline.key)
        return sorted(suspects)

    def _has_moved(self, vehicle: str, before: VehicleMonth | None, now: VehicleMonth) -> bool:
        """A line of the log that touches the vehicle counts even with the same km, since it may change a price."""
        billed_uses = before.uses if before else []
        return _distances(now.uses) != _distances(billed_uses) or self._moved.is_touched_by_log(self._month, vehicle)

    def _vehicles_of(self, customers: set[str]) -> list[str]:
        """Those that any of the customers has in the month."""
        return [
            vehicle
            for vehicle in self._meter.assigned_vehicles()
            if any(period.customer in customers for period in self._meter.periods(vehicle))
        ]

    def _lines(self, old: UsesByVehicle, new: UsesByVehicle, causes: dict[str, Causes]) -> list[Line]:
        """Give one customer's lines.

        In a pool, one vehicle's km change what the others cost. The others get no line for that: it is added to the
        line with the most km, on the same plan if there is one.
        """
        lines = list[Line]()
        only_share_changed = list[str]()
        for vehicle in _differing(old, new):
            has_same_km = _distances(old[vehicle]) == _distances(new[vehicle])
            if has_same_km and CHANGED_PLAN not in causes[vehicle].values():
                only_share_changed.append(vehicle)
            else:
                lines.append(self._line(old[vehicle], new[vehicle], causes[vehicle]))

        for vehicle in only_share_changed:
            if not lines:
                lines.append(self._line(old[vehicle], new[vehicle], causes[vehicle]))
                continue
            plan = self._plans.terms_of(new[vehicle][0].period).name
            on_same_plan = [line for line in lines if line.plan == plan]
            largest = max(on_same_plan or lines, key=lambda line: abs(line.km))
            add_charges(largest, new[vehicle], old[vehicle])
        return [line for line in lines if line.km or line.amount]

    def _line(self, old: list[Use], new: list[Use], causes: Causes) -> Line:
        line = self._writer.adjustment_line(self._month, new, old)
        entries = sorted(causes)
        line.cause = as_text(causes[entry] for entry in entries)
        line.log = [entry for entry in entries if entry != NO_LINE]
        return line

    def _read_billed(self, vehicles: list[str]) -> MonthsByVehicle:
        """What these vehicles' month was last billed at. One that was not billed is left out."""
        rows = issued.read_billed(self._connection, str(self._month), vehicles)
        return {row.vehicle: VehicleMonth.from_row(row) for row in rows}

    def _measure(self, vehicles: list[str], before: MonthsByVehicle) -> MonthsByVehicle:
        sealed_dates = day_table.sealed(self._connection, vehicles, self._month.first, self._month.last)
        measured = MonthsByVehicle()
        for timeline in self._meter.timelines(vehicles):
            vehicle = timeline.key
            measured[vehicle] = self._meter.vehicle_month(timeline)
            if vehicle in before:
                self._keep_as_billed(timeline, measured[vehicle], before[vehicle], sealed_dates.get(vehicle, set()))
        return measured

    def _keep_as_billed(self, timeline: Timeline, now: VehicleMonth, billed: VehicleMonth, sealed: set[date]) -> None:
        """Undo in `now` what differs only since an earlier release billed the month, or an earlier method measured it.

        A correction or a priority touches all of its days. A use whose period has changed is measured afresh.
        """
        is_released = released_months.is_released(billed)
        may_keep_days = not self._moved.may_be_measured_otherwise(self._month, timeline.key)
        is_repriced = self._moved.is_touched_by_log(self._month, timeline.key)
        has_changed = partial(self._moved.may_have_changed, timeline.key)
        for use in now.uses:
            has_earlier_method = any(day.margin is None for day in use.days)
            if is_released:
                released_months.put_on_days_of_return(timeline, use, self._meter.metres_by_zone)
            if (is_released or has_earlier_method) and may_keep_days:
                released_months.keep_untouched_days(timeline, use, billed, has_changed, is_repriced)
        if is_released:
            released_months.keep_sealed_splits(timeline, now.uses, billed.uses, sealed)


def _as_billed(billed: VehicleMonth, measured: VehicleMonth | None) -> VehicleMonth:
    """Copy a month that has not moved, so that pricing it again leaves `billed` as it is.

    If it was measured again, the copy takes the newer reach and last piece, for the next close to go by.
    """
    uses = [copy(use) for use in billed.uses]
    if measured is None:
        return billed._replace(uses=uses)
    return VehicleMonth(billed.reach | measured.reach, uses, measured.last_piece)


def _reach_for_causes(vehicle: str, before: MonthsByVehicle, now: MonthsByVehicle, moved: set[str]) -> issued.Reach:
    """The dates in which to look for causes. What moved a month lies within the reach that it was billed with."""
    if vehicle in moved and vehicle in before:
        return before[vehicle].reach
    return now[vehicle].reach


def _distances(uses: list[Use]) -> list[object]:
    """All that the price of these uses depends on, besides the plans, in a form to compare."""
    found = list[object]()
    for use in uses:
        days = [
            (day.date, day.metres, day.private_m, day.zones or {}) for day in use.days if day.metres or day.adjusted_m
        ]
        found.append((use.period, days))
    return found


def _differing(old: UsesByVehicle, new: UsesByVehicle) -> list[str]:
    vehicles = sorted(old.keys() | new.keys())
    return [vehicle for vehicle in vehicles if _as_charged(old.get(vehicle, [])) != _as_charged(new.get(vehicle, []))]


def _as_charged(uses: list[Use]) -> list[object]:
    """The km and the prices of these uses, in a form to compare. Their ranges and grades are no part of that."""
    return [_distances(uses), [(use.included_m, use.charges, use.amount) for use in uses]]


def _customers_of(vehicles: Iterable[str], months: MonthsByVehicle) -> set[str]:
    customers = set[str]()
    for vehicle in vehicles:
        if vehicle in months:
            customers.update(use.period.customer for use in months[vehicle].uses)
    return customers


def _uses_by_customer(months: MonthsByVehicle) -> dict[str, UsesByVehicle]:
    """Any customer and any vehicle may be looked up in the result: an unknown one has no uses."""
    found = defaultdict[str, UsesByVehicle](lambda: defaultdict(list))
    for vehicle_month in months.values():
        for use in vehicle_month.uses:
            found[use.period.customer][use.period.vehicle_key].append(use)
    return found
