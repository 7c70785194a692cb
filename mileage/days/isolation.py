"""Keeping one bad vehicle from blocking the rest of its batch."""

import logging
from collections.abc import Sequence

from sqlalchemy.exc import DBAPIError

from mileage.core.identity import folded
from mileage.core.point import Arrival, Point
from mileage.days.imports.withdrawal import Origin
from mileage.days.receipt import Receipt, Refusal
from mileage.days.record import record
from mileage.days.store import Store
from mileage.db import faults

CANARY = "mileage:canary"
MAX_BAD_VEHICLES = 20
"""More than this in one batch is no coincidence."""

log = logging.getLogger(__name__)


def record_isolating(store: Store, arrivals: Sequence[Arrival], origin: Origin | None = None) -> Receipt:
    """Like `record`, but a vehicle whose own data makes the transaction fail is refused, and the rest stored.

    A passing fault, or one that is not a vehicle's own, is raised, and nothing is refused because of it.
    """
    vehicles: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        vehicles.setdefault(folded(arrival.vehicle), []).append(arrival)
    receipt, groups, bad_vehicles = Receipt(), [list(vehicles.values())], 0
    while groups:
        group = groups.pop()
        try:
            receipt.add(record(store, [arrival for vehicle in group for arrival in vehicle], origin=origin))
        except Exception as error:
            if not _may_be_one_vehicles(error) or bad_vehicles == MAX_BAD_VEHICLES:
                raise
            if len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
                continue
            record(store, [_canary(group[0][0])], dry_run=True)  # raises if a harmless vehicle fails as well
            log.exception("The points of %s cannot be stored", group[0][0].vehicle)
            receipt.refusals += [Refusal("bad_vehicle", faults.describe(error), arrival) for arrival in group[0]]
            bad_vehicles += 1
    return receipt


def _may_be_one_vehicles(error: Exception) -> bool:
    if isinstance(error, DBAPIError):
        return faults.is_about_values(error)
    return not faults.is_passing(error) and not faults.is_about_the_setup(error)


def _canary(like: Arrival) -> Arrival:
    return Arrival(like.source, CANARY, "", [Point(like.points[0].time_ms, 1, 1, 0, 1)])
