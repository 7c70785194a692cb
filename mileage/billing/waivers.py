"""Time whose km are neither charged nor set against the allowance. They stay in every report and on the statement.

Each stored row belongs to a line of the log. An undo negates its `entry`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import assignments, billing_schema
from mileage.billing.assignments import Assignment
from mileage.changes import log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.db.database import add_row, select
from mileage.vehicles import bindings

ACTION = "waive"


class Waiver(NamedTuple):
    from_ms: int
    until_ms: int
    entry: int
    reason: str


WaiversByVehicle = dict[str, list[Waiver]]
"""Each vehicle's are in the order of their starts."""


def read(connection: sa.Connection, vehicles: Collection[str] | None) -> WaiversByVehicle:
    """Give those that stand, of these vehicles or of all. An alias's count for its vehicle, as its assignments do."""
    rows = select(connection, "SELECT * FROM mileage_waiver WHERE entry > 0")
    if not rows:
        return {}
    histories = bindings.histories(connection, {row.vehicle_key for row in rows})
    found = defaultdict[str, list[Waiver]](list)
    for row in rows:
        as_entered = Assignment(row.vehicle_key, row.from_ms, row.until_ms)
        for part in assignments.as_bound(as_entered, histories.get(row.vehicle_key)):
            if vehicles is None or part.vehicle_key in vehicles:
                found[part.vehicle_key].append(Waiver(part.from_ms, part.until_ms, row.entry, row.reason))
    return {vehicle: sorted(own) for vehicle, own in found.items()}


def within(own: list[Waiver], from_ms: int, until_ms: int) -> Iterator[Waiver]:
    """Cut one vehicle's waivers to a period. Time that two of them cover goes to the earlier."""
    for each in own:
        part = each._replace(from_ms=max(from_ms, each.from_ms), until_ms=min(until_ms, each.until_ms))
        if part.from_ms < part.until_ms:
            yield part
            from_ms = part.until_ms


def write(connection: sa.Connection, vehicle: str, waiver: Waiver) -> None:
    add_row(connection, billing_schema.waivers, vehicle_key=vehicle, **waiver._asdict())
    log_periods.write(connection, waiver.entry, [LogPeriod(Whose.ASSIGNED, vehicle, waiver.from_ms, waiver.until_ms)])
