"""Keeping one bad vehicle from blocking the rest of its batch."""

import logging
from collections.abc import Sequence

from mileage.core.identity import folded
from mileage.core.messages import verbatim
from mileage.core.point import Arrival, Point
from mileage.days.bad_rows import may_come_from_the_data, work_around_bad_items
from mileage.days.imports.withdrawal import Origin
from mileage.days.receipt import Receipt, Refusal
from mileage.days.record import record
from mileage.days.store import Store
from mileage.db import faults

CANARY = "mileage:canary"
"""The key of a made-up vehicle with one harmless point. If even that cannot be stored, no vehicle is to blame."""
MAX_BAD_VEHICLES = 20
"""More than this in one batch is no coincidence."""

log = logging.getLogger(__name__)


def record_isolating(store: Store, arrivals: Sequence[Arrival], origin: Origin | None = None) -> Receipt:
    """Like `record`, but a vehicle whose own data makes the transaction fail is refused, and the rest stored.

    A passing fault, or one that is not a vehicle's own, is raised, and nothing is refused because of it.
    """
    by_vehicle: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        by_vehicle.setdefault(folded(arrival.vehicle), []).append(arrival)

    receipt = Receipt()
    bad_vehicles: list[str] = []

    def record_vehicles(vehicles: list[list[Arrival]]) -> None:
        their_arrivals = [arrival for of_vehicle in vehicles for arrival in of_vehicle]
        receipt.add(record(store, their_arrivals, origin=origin))

    def may_be_one_vehicles_fault(error: Exception) -> bool:
        return len(bad_vehicles) < MAX_BAD_VEHICLES and may_come_from_the_data(error)

    def refuse(of_vehicle: list[Arrival], error: Exception) -> None:
        first = of_vehicle[0]
        record(store, [_canary(first)], dry_run=True)  # raises if a harmless vehicle fails as well
        log.error("The points of %s cannot be stored", first.vehicle, exc_info=error)
        cause = verbatim(faults.describe(error))
        for arrival in of_vehicle:
            receipt.refusals.append(Refusal("bad_vehicle", cause, arrival))
        bad_vehicles.append(first.vehicle)

    work_around_bad_items(list(by_vehicle.values()), record_vehicles, may_be_one_vehicles_fault, refuse)
    return receipt


def _canary(like: Arrival) -> Arrival:
    """One harmless point, of the same source and time as this arrival."""
    return Arrival(like.source, CANARY, "", [Point(like.points[0].time_ms, 1, 1, 0, 1)])
