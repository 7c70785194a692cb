"""Vehicles' plates over time, from the register and from the bindings."""

from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.history import Dated, History, histories_by_key
from mileage.core.identity import letters
from mileage.db import labels
from mileage.db.labels import LabelKind
from mileage.distance.pieces import END_MS
from mileage.vehicles import vehicle_schema


class Plates(NamedTuple):
    """Which plate each vehicle had."""

    history: dict[str, History[Dated[str]]]

    def at(self, vehicle: str, time_ms: int) -> str:
        """The vehicle's plate at the instant, or an empty text."""
        history = self.history.get(vehicle)
        plate = history.at(time_ms) if history else None
        return plate.value if plate else ""


class Holding(NamedTuple):
    """A time in which a vehicle had a plate."""

    from_ms: int
    until_ms: int
    vehicle: str


class _Entered(NamedTuple):
    from_ms: int
    plate: str
    nation: str


def read(connection: sa.Connection, vehicles: list[str] | None = None) -> Plates:
    """The plates of these vehicles, or of all. Of two from the same instant, the register's holds."""
    found = [(vin, Dated(from_ms, plate)) for vin, from_ms, plate in _of_bindings(connection, vehicles)]
    for label in labels.read(connection, LabelKind.PLATE, vehicles):
        found.append((label.vehicle_key, Dated(label.from_ms, label.value)))
    return Plates(histories_by_key(found))


def number_of(plate_key: str) -> str:
    """The letters and digits in a plate's key, without its nation."""
    _, _, number = plate_key.rpartition(":")
    return number


class Holders:
    """Which vehicle had each plate, by what was entered. A plate that was entered with no nation is of any."""

    def __init__(self, connection: sa.Connection) -> None:
        found = [(vin, _Entered(from_ms, plate, "")) for vin, from_ms, plate in _of_bindings(connection, None)]
        for vehicle, entered in labels.histories(connection, LabelKind.PLATE).items():
            found += [(vehicle, _Entered(label.from_ms, label.value, label.note)) for label in entered]

        self._by_number = defaultdict[str, list[tuple[str, Holding]]](list)
        """By a plate's letters and digits, each holding of it with the nation that was entered."""
        for vehicle, history in histories_by_key(found).items():
            for from_ms, until_ms, entry in history.periods(END_MS):
                self._by_number[letters(entry.plate)].append((entry.nation, Holding(from_ms, until_ms, vehicle)))

    def periods(self, plate_key: str) -> list[Holding]:
        """Each time in which a vehicle had the plate. They may overlap."""
        _prefix, nation, number = plate_key.split(":")
        return [
            holding
            for entered_nation, holding in self._by_number.get(number, ())
            if not nation or entered_nation in ("", nation)
        ]

    def at(self, plate_key: str, time_ms: int) -> str:
        """The vehicle that had the plate at the instant, or an empty text. Of two, the one that got it later."""
        current = [each for each in self.periods(plate_key) if each.from_ms <= time_ms < each.until_ms]
        if not current:
            return ""
        return max(current, key=lambda each: (each.from_ms, each.vehicle)).vehicle


def _of_bindings(connection: sa.Connection, vehicles: list[str] | None) -> sa.Result[str, int, str]:
    """The vehicle, the instant and the plate of each binding that names a plate."""
    columns = vehicle_schema.bindings.c
    query = sa.select(columns.vin, columns.from_ms, columns.plate).where(columns.plate != "").order_by(columns.plate)
    if vehicles is not None:
        query = query.where(columns.vin.in_(vehicles))
    return connection.execute(query)
