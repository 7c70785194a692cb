"""Trips' ids. Trips themselves are not stored: an id names an instant, and belongs to the trip that holds it."""

from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.errors import NotFound
from mileage.db.database import insert
from mileage.db.dialects import dialect_of
from mileage.timeline import timeline_schema


class Anchor(NamedTuple):
    vehicle_key: str
    at_ms: int
    is_adjustment: bool


_TRIP = timeline_schema.trips.c


def ids(connection: sa.Connection, vehicle: str, from_ms: int, until_ms: int) -> dict[Anchor, int]:
    query = (
        sa.select(timeline_schema.trips).filter_by(vehicle_key=vehicle).where(_TRIP.at_ms.between(from_ms, until_ms))
    )
    return {Anchor(*row[1:]): row.id for row in connection.execute(query)}


def add(connection: sa.Connection, anchors: list[Anchor]) -> None:
    """Two listings may add the same at once."""
    tail = f"{dialect_of(connection).on_conflict(Anchor._fields)} at_ms = at_ms"
    insert(
        connection,
        timeline_schema.trips,
        Anchor._fields,
        [(*each[:2], int(each.is_adjustment)) for each in anchors],
        tail,
    )


def anchor(connection: sa.Connection, number: int) -> Anchor:
    query = sa.select(timeline_schema.trips).filter_by(id=number if 0 < number < 2**62 else 0)
    if (row := connection.execute(query).first()) is None:
        raise NotFound(f"there is no trip {number}: `mileage trips` lists them")
    return Anchor(*row[1:])
