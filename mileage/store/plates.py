"""Vehicles' plates over time, from the register and from the bindings."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from mileage.store import labels, schema


class Plates(NamedTuple):
    history: dict[str, list[tuple[int, str]]]
    """Each with the instant from which it holds, in order."""

    def at(self, vehicle: str, time_ms: int) -> str:
        history = self.history.get(vehicle, [])
        index = bisect_right(history, time_ms, key=lambda entry: entry[0])
        return history[index - 1][1] if index else ""


def read(connection: sa.Connection, vehicles: list[str] | None = None) -> Plates:
    """Of two from the same instant, the register's holds."""
    found, table = defaultdict[str, dict[int, str]](dict), schema.bindings.c
    query = sa.select(table.vin, table.from_ms, table.plate).where(table.plate != "").order_by(table.plate)
    for vin, from_ms, plate in connection.execute(query if vehicles is None else query.where(table.vin.in_(vehicles))):
        found[vin][from_ms] = plate
    for label in labels.read(connection, labels.Kind.PLATE, vehicles):
        found[label.vehicle_key][label.from_ms] = label.value
    return Plates({vehicle: sorted(history.items()) for vehicle, history in found.items()})
