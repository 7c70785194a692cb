"""Each vehicle's sides of the stretches across which a device came or left."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from mileage.core.identity import folded
from mileage.db import blobs
from mileage.db.database import insert
from mileage.distance.handover import Side
from mileage.vehicles import vehicle_schema

Sides = Mapping[tuple[str, str], list[Side]]
"""By vehicle and source."""

CODEC = blobs.Codec[list[Side]](list[Side], blobs.Format("a handover", 1))


def of_alias(connection: sa.Connection, alias: str) -> Sides:
    return _read(connection, vehicle_schema.handovers.c.alias == folded(alias))


def of_vehicles(connection: sa.Connection, vehicles: list[str]) -> Sides:
    return _read(connection, vehicle_schema.handovers.c.vehicle_key.in_(vehicles))


def replace(connection: sa.Connection, alias: str, sides: Sides) -> None:
    connection.execute(vehicle_schema.handovers.delete().filter_by(alias=folded(alias)))
    rows = [(*key, folded(alias), CODEC.pack(some)) for key, some in sorted(sides.items()) if some]
    insert(connection, vehicle_schema.handovers, vehicle_schema.handovers.columns.keys(), rows)


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Sides:
    found = defaultdict[tuple[str, str], list[Side]](list)
    for row in connection.execute(
        sa.select(vehicle_schema.handovers).where(condition).order_by(vehicle_schema.handovers.c.alias)
    ):
        found[row.vehicle_key, row.source] += CODEC.unpack(row.data)
    return found
