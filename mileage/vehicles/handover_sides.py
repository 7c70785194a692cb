"""Each vehicle's sides of the stretches across which a device came or left."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa
from msgspec import msgpack

from mileage.core.identity import folded
from mileage.days.chunk import check_format
from mileage.db.database import insert
from mileage.distance.handover import Side
from mileage.vehicles import vehicle_schema

Sides = Mapping[tuple[str, str], list[Side]]
"""By vehicle and source."""

_FORMAT = b"\x01"
_decode = msgpack.Decoder(list[Side]).decode


def of_alias(connection: sa.Connection, alias: str) -> Sides:
    return _read(connection, vehicle_schema.handovers.c.alias == folded(alias))


def of_vehicles(connection: sa.Connection, vehicles: list[str]) -> Sides:
    return _read(connection, vehicle_schema.handovers.c.vehicle_key.in_(vehicles))


def replace(connection: sa.Connection, alias: str, sides: Sides) -> None:
    connection.execute(vehicle_schema.handovers.delete().filter_by(alias=folded(alias)))
    rows = [(*key, folded(alias), _FORMAT + msgpack.encode(some)) for key, some in sorted(sides.items()) if some]
    insert(connection, vehicle_schema.handovers, vehicle_schema.handovers.columns.keys(), rows)


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Sides:
    found = defaultdict[tuple[str, str], list[Side]](list)
    for row in connection.execute(
        sa.select(vehicle_schema.handovers).where(condition).order_by(vehicle_schema.handovers.c.alias)
    ):
        check_format(row.data, _FORMAT, "a handover")
        found[row.vehicle_key, row.source] += _decode(row.data[1:])
    return found
