"""From a period in the log to the vehicles that it is about, as things stand now."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.billing import assignments
from mileage.billing.assignments import Assignment, AssignmentsByVehicle
from mileage.billing.plans import Plans
from mileage.changes.log_periods import Logged, LogPeriod, Whose
from mileage.corrections import correction_table
from mileage.corrections.correction_table import CorrectionKind
from mileage.days import day_table
from mileage.distance.pieces import END_MS
from mileage.timeline.reading_checks import as_dashboard
from mileage.vehicles import vehicle_keys
from mileage.vehicles.bindings import Binding


class Touched(NamedTuple):
    """A period of one vehicle that a line of the log may have changed."""

    vehicle: str
    from_ms: int
    until_ms: int


def by_line(connection: sa.Connection, logged: Logged, assigned: AssignmentsByVehicle, plans: Plans) -> list[Touched]:
    """Give the vehicles that the period is about, each with its part of it."""
    period = logged.period
    match period.whose:
        case Whose.VEHICLE:
            return [Touched(period.subject, period.from_ms, period.until_ms)]
        case Whose.ASSIGNED:
            return [Touched(each.vehicle_key, each.from_ms, each.until_ms) for each in reassigned(connection, [period])]
        case Whose.CUSTOMER:
            return []
        case Whose.PLAN:
            if all(period.from_ms <= version.from_ms for version in plans.versions(period.subject)):
                period = period._replace(from_ms=0)  # a plan's first terms hold for all earlier time
            return list(_on_plans(assigned, {period.subject}, period))
        case Whose.ZONE_PRICES:
            return list(_on_plans(assigned, plans.with_zone_prices(), period))
        case Whose.SOURCES:
            vehicles = [period.subject] if period.subject else list(assigned)
            sources = day_table.sources_by_vehicle(connection, vehicles)
            return [Touched(key, period.from_ms, period.until_ms) for key, own in sources.items() if len(own) > 1]
        case Whose.READING:
            return [_around_reading(connection, logged)]


def reassigned(connection: sa.Connection, periods: list[LogPeriod]) -> Iterator[Assignment]:
    """Give those of the periods in which an assignment has changed, each under the vehicle that it counts for."""
    as_entered = [
        Assignment(period.subject, period.from_ms, period.until_ms)
        for period in periods
        if period.whose is Whose.ASSIGNED
    ]
    return assignments.following_bindings(connection, as_entered)


def by_bindings(connection: sa.Connection, details: str) -> Iterator[Touched]:
    """Take the details of a line that bound or unbound keys. An assigned key's time has moved to another vehicle."""
    before, after = json.decode(details, type=tuple[list[Binding], list[Binding]])
    changed = set(before) ^ set(after)
    for key in vehicle_keys.existing(connection, sorted({binding.key for binding in changed})):
        if assignments.customers_ever_of(connection, [key]):
            yield Touched(key, 0, END_MS)
            yield from (Touched(binding.vin, binding.from_ms, END_MS) for binding in changed)


def _on_plans(assigned: AssignmentsByVehicle, plans: set[str], period: LogPeriod) -> Iterator[Touched]:
    """The parts of the period in which a vehicle is on one of these plans."""
    for assignment in assignments.every(assigned):
        if assignment.plan in plans and assignment.overlaps(period.from_ms, period.until_ms):
            part = assignment.clipped(period.from_ms, period.until_ms)
            yield Touched(part.vehicle_key, part.from_ms, part.until_ms)


def _around_reading(connection: sa.Connection, logged: Logged) -> Touched:
    """A reading pins the silences between its neighbours, so this goes out to the second reading on each side.

    If the line's reading no longer stands, its place is unknown, and the whole period is touched.
    """
    entered = correction_table.find(connection, entry=logged.entry)
    if not entered:
        return Touched(logged.period.subject, logged.period.from_ms, logged.period.until_ms)
    (reading,) = entered
    standing = correction_table.of_vehicle(connection, CorrectionKind.READING, reading.billed_to)
    in_order = as_dashboard(standing)
    place = [each.entry for each in in_order].index(reading.entry)
    from_ms = in_order[place - 2].from_ms if place >= 2 else 0
    until_ms = in_order[place + 2].until_ms if place + 2 < len(in_order) else END_MS
    return Touched(reading.billed_to, from_ms, until_ms)
