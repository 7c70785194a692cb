"""The stored sides of handovers: each vehicle's part of the stretch across which a device came or left."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from mileage.core.identity import folded
from mileage.core.messages import Message
from mileage.db import blobs
from mileage.db.database import insert
from mileage.distance.handover import Side
from mileage.vehicles import vehicle_schema

Sides = Mapping[tuple[str, str], list[Side]]
"""By vehicle and source."""

CODEC = blobs.Codec[list[Side]](list[Side], blobs.Format(Message("a handover"), 2))


def of_alias(connection: sa.Connection, alias: str) -> Sides:
    """The sides of one device's handovers."""
    return _read(connection, vehicle_schema.handovers.c.alias == folded(alias))


def of_vehicles(connection: sa.Connection, vehicles: list[str]) -> Sides:
    """These vehicles' sides, of any device. Looking up a vehicle and source without any gives an empty list."""
    return _read(connection, vehicle_schema.handovers.c.vehicle_key.in_(vehicles))


def replace(connection: sa.Connection, alias: str, sides: Sides) -> None:
    """Store these in place of all of the device's sides."""
    table = vehicle_schema.handovers
    connection.execute(table.delete().filter_by(alias=folded(alias)))
    rows = [
        (vehicle, source, folded(alias), CODEC.pack(own_sides))
        for (vehicle, source), own_sides in sorted(sides.items())
        if own_sides
    ]
    insert(connection, table, table.columns.keys(), rows)


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Sides:
    found = defaultdict[tuple[str, str], list[Side]](list)
    query = sa.select(vehicle_schema.handovers).where(condition).order_by(vehicle_schema.handovers.c.alias)
    for row in connection.execute(query):
        found[row.vehicle_key, row.source] += CODEC.unpack(row.data)
    return found
