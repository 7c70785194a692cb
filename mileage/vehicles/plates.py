"""Vehicles' plates over time, from the register and from the bindings."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.identity import letters
from mileage.db import labels
from mileage.distance.pieces import END_MS
from mileage.vehicles import vehicle_schema


class Plates(NamedTuple):
    history: dict[str, list[tuple[int, str]]]
    """Each with the instant from which it holds, in order."""

    def at(self, vehicle: str, time_ms: int) -> str:
        history = self.history.get(vehicle, [])
        index = bisect_right(history, time_ms, key=lambda entry: entry[0])
        return history[index - 1][1] if index else ""


def read(connection: sa.Connection, vehicles: list[str] | None = None) -> Plates:
    """Of two from the same instant, the register's holds."""
    found, table = defaultdict[str, dict[int, str]](dict), vehicle_schema.bindings.c
    query = sa.select(table.vin, table.from_ms, table.plate).where(table.plate != "").order_by(table.plate)
    for vin, from_ms, plate in connection.execute(query if vehicles is None else query.where(table.vin.in_(vehicles))):
        found[vin][from_ms] = plate
    for label in labels.read(connection, labels.LabelKind.PLATE, vehicles):
        found[label.vehicle_key][label.from_ms] = label.value
    return Plates({vehicle: sorted(history.items()) for vehicle, history in found.items()})


class Holders:
    """Who had each plate, by what was entered. A plate that was entered with no nation is of any."""

    def __init__(self, connection: sa.Connection) -> None:
        table, histories = vehicle_schema.bindings.c, defaultdict[str, dict[int, tuple[str, str]]](dict)
        query = sa.select(table.vin, table.from_ms, table.plate).where(table.plate != "").order_by(table.plate)
        for vin, from_ms, plate in connection.execute(query):
            histories[vin][from_ms] = plate, ""
        for vin, history in labels.histories(connection, labels.LabelKind.PLATE).items():
            histories[vin] |= {label.from_ms: (label.value, label.note) for label in history}
        self._periods = defaultdict[str, list[tuple[int, int, str, str]]](list)
        for vin, steps in histories.items():
            for from_ms, until_ms in pairwise([*sorted(steps), END_MS]):
                self._periods[letters(steps[from_ms][0])].append((from_ms, until_ms, vin, steps[from_ms][1]))

    def periods(self, plate_key: str) -> list[tuple[int, int, str]]:
        _, nation, number = plate_key.split(":")
        return [each[:3] for each in self._periods.get(number, ()) if not nation or each[3] in ("", nation)]

    def at(self, plate_key: str, time_ms: int) -> str:
        """Of two, the one that got it later."""
        found = [(from_ms, vin) for from_ms, until_ms, vin in self.periods(plate_key) if from_ms <= time_ms < until_ms]
        return max(found)[1] if found else ""
