"""Trips' ids. Trips themselves are not stored: an id names an instant, and belongs to the trip that holds it."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.core.errors import NotFound
from mileage.core.messages import Message
from mileage.db.database import insert
from mileage.db.dialects import dialect_of
from mileage.timeline import timeline_schema

_TRIPS = timeline_schema.trips


class Anchor(NamedTuple):
    """The instant that an id names. The logbook lists adjustments among the trips, so they have ids too."""

    vehicle_key: str
    at_ms: int
    is_adjustment: bool


def ids(connection: sa.Connection, vehicle: str, from_ms: int, until_ms: int) -> dict[Anchor, int]:
    """Give the id of each of a vehicle's anchors between two instants, both included."""
    query = sa.select(_TRIPS).filter_by(vehicle_key=vehicle).where(_TRIPS.c.at_ms.between(from_ms, until_ms))
    return {_anchor_of(row): row.id for row in connection.execute(query)}


def add(connection: sa.Connection, anchors: list[Anchor]) -> None:
    """Give each anchor an id. One that has an id keeps it, since two listings may add the same at once."""
    keep_the_first = f"{dialect_of(connection).on_conflict(Anchor._fields)} at_ms = at_ms"
    rows = [(each.vehicle_key, each.at_ms, int(each.is_adjustment)) for each in anchors]
    insert(connection, _TRIPS, Anchor._fields, rows, keep_the_first)


def anchor(connection: sa.Connection, number: int) -> Anchor:
    """Give the anchor of an id, or raise `NotFound`."""
    fits_the_column = 0 < number < 2**62
    row = connection.execute(sa.select(_TRIPS).filter_by(id=number)).first() if fits_the_column else None
    if row is None:
        message = Message(
            "there is no trip {number}: `mileage trips` lists them",
            on_web="there is no trip {number}: see the list of trips",
            number=number,
        )
        raise NotFound(message)
    return _anchor_of(row)


def _anchor_of(row: sa.Row[*tuple[Any, ...]]) -> Anchor:
    return Anchor(row.vehicle_key, row.at_ms, row.is_adjustment)
