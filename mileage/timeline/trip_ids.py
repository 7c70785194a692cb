"""Trips' ids. Trips themselves are not stored: an id names a moment, and belongs to the trip that holds it.

An id is worked out from the vehicle and the minute in which the trip was first seen moving, so listing writes nothing.
Its last six digits count the minutes, and the others are a hash. It has 15 digits, which a spreadsheet keeps.

Some ids are stored, and a trip that holds one is listed under it: those of marked trips, and all that earlier releases
gave out.
"""

import hashlib
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.days import day_schema
from mileage.db.database import insert, select
from mileage.db.dialects import dialect_of
from mileage.timeline import timeline_schema

MINUTE_MS = 60_000
TRIP_IDS = range(10**14, 9 * 10**14)
ADJUSTMENT_IDS = range(9 * 10**14, 10**15)
"""The logbook lists adjustments among the trips, so they have ids too. Nothing is looked up by those."""
_MINUTES = 10**6
"""The count of minutes starts again after this many, which is nearly two years."""

_TRIPS = timeline_schema.trips


class Anchor(NamedTuple):
    """The instant that an id names."""

    vehicle_key: str
    at_ms: int
    is_adjustment: bool


def of_trip(vehicle: str, time_ms: int) -> int:
    """Work out the id that names the minute of this instant."""
    minute = time_ms // MINUTE_MS
    code = _hashed(vehicle, minute) % (len(TRIP_IDS) // _MINUTES)
    return TRIP_IDS[code * _MINUTES + minute % _MINUTES]


def of_adjustment(vehicle: str, from_ms: int, until_ms: int) -> int:
    return ADJUSTMENT_IDS[_hashed(vehicle, from_ms, until_ms) % len(ADJUSTMENT_IDS)]


def minutes_named(connection: sa.Connection, calendar: Calendar, number: int) -> list[Anchor]:
    """Give the start of each vehicle's minute for which `of_trip` gives this id. There is hardly ever more than one."""
    if number not in TRIP_IDS:
        return []
    time_by_date = {}
    for time_ms in range(number % _MINUTES * MINUTE_MS, LATEST_MS, _MINUTES * MINUTE_MS):
        if time_ms >= EARLIEST_MS:
            for days in (-1, 0, 1):  # the vehicle may have its row on only one side of a midnight
                time_by_date[calendar.date_of(time_ms) + timedelta(days)] = time_ms
    day = day_schema.days.c
    rows = connection.execute(sa.select(day.vehicle_key, day.stat_date).where(day.stat_date.in_(time_by_date)))
    possible = {Anchor(row.vehicle_key, time_by_date[row.stat_date], is_adjustment=False) for row in rows}
    return sorted(each for each in possible if of_trip(each.vehicle_key, each.at_ms) == number)


def stored(connection: sa.Connection, vehicle: str, from_ms: int, until_ms: int) -> dict[Anchor, int]:
    """Give a vehicle's stored ids, by their anchors between two instants, both included."""
    sql = "SELECT * FROM mileage_trip WHERE vehicle_key = ? AND at_ms BETWEEN ? AND ?"
    return {_anchor_of(row): row.id for row in select(connection, sql, vehicle, from_ms, until_ms)}


def stored_anchor(connection: sa.Connection, number: int) -> Anchor | None:
    fits_the_column = 0 < number < 2**62
    row = connection.execute(sa.select(_TRIPS).filter_by(id=number)).first() if fits_the_column else None
    return None if row is None else _anchor_of(row)


def keep(connection: sa.Connection, number: int, anchor: Anchor) -> None:
    """Store an id, unless it is stored already."""
    keep_the_first = f"{dialect_of(connection).on_conflict(['id'])} at_ms = at_ms"
    row = (number, anchor.vehicle_key, anchor.at_ms, int(anchor.is_adjustment))
    insert(connection, _TRIPS, ("id", *Anchor._fields), [row], keep_the_first)


def _hashed(vehicle: str, *numbers: int) -> int:
    text = " ".join([vehicle, *map(str, numbers)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")


def _anchor_of(row: sa.Row[*tuple[Any, ...]]) -> Anchor:
    return Anchor(row.vehicle_key, row.at_ms, bool(row.is_adjustment))
