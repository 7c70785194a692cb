"""Finding the stored days around some changed dates, as far as a stretch between days can reach.

Each query is bounded by dates where it can be. In a subquery for each vehicle, MySQL uses no such bound, and goes
through the vehicle's days from one end.
"""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.days.day import DayKey
from mileage.days.day_table import FIX_EDGES, ODOMETER_EDGES, Span
from mileage.db.database import BY_KEY, BY_VEHICLE, select, select_in
from mileage.distance.between_days import ODOMETER_REACH

_WITHIN_REACH = f"""
SELECT vehicle_key,
    MAX(CASE WHEN stat_date < ? THEN stat_date END),
    MAX(CASE WHEN stat_date < ? AND edges = {ODOMETER_EDGES} THEN stat_date END),
    MIN(CASE WHEN stat_date > ? THEN stat_date END),
    MIN(CASE WHEN stat_date > ? AND edges = {ODOMETER_EDGES} THEN stat_date END)
FROM mileage_day {BY_VEHICLE}
WHERE source = ? AND stat_date BETWEEN ? AND ? AND edges >= {FIX_EDGES} AND vehicle_key IN ({{keys}})
GROUP BY vehicle_key"""


class _Neighbours(NamedTuple):
    """The dates of a vehicle's neighbouring days, as text. Those that it lacks are left out."""

    before: dict[str, str]
    after: dict[str, str]


def around(connection: sa.Connection, span: Span, vehicles: list[str]) -> list[DayKey]:
    """Return each vehicle's days in the span, and beyond it on each side.

    That is as far as the nearest day with edges, or the nearest with an odometer if that is further.
    """
    first = span.first.isoformat()
    last = span.last.isoformat()
    neighbours = _neighbours(connection, span, vehicles)
    vehicles_by_reach = defaultdict[tuple[str, str], list[str]](list)
    for vehicle in vehicles:
        vehicles_by_reach[neighbours.before.get(vehicle, first), neighbours.after.get(vehicle, last)].append(vehicle)

    sql = f"SELECT stat_date, vehicle_key FROM mileage_day {BY_VEHICLE} WHERE source = ? AND stat_date BETWEEN ? AND ?"
    sql += " AND vehicle_key IN ({keys})"
    keys = []
    for reach, its_vehicles in vehicles_by_reach.items():
        for day, vehicle in select_in(connection, sql, span.source, *reach, keys=its_vehicles):
            keys.append(DayKey(date.fromisoformat(str(day)), span.source, vehicle))
    return keys


def _neighbours(connection: sa.Connection, span: Span, vehicles: list[str]) -> _Neighbours:
    first = span.first.isoformat()
    last = span.last.isoformat()
    earliest = (span.first - ODOMETER_REACH).isoformat()
    latest = (span.last + ODOMETER_REACH).isoformat()
    found = _Neighbours({}, {})
    rows = select_in(connection, _WITHIN_REACH, first, first, last, last, span.source, earliest, latest, keys=vehicles)
    for vehicle, before, odometer_before, after, odometer_after in rows:
        if before:
            found.before[vehicle] = str(odometer_before or before)
        if after:
            found.after[vehicle] = str(odometer_after or after)

    with_none_before = [vehicle for vehicle in vehicles if vehicle not in found.before]
    found.before.update(_far_neighbours(connection, span.source, with_none_before, "<", earliest))
    with_none_after = [vehicle for vehicle in vehicles if vehicle not in found.after]
    found.after.update(_far_neighbours(connection, span.source, with_none_after, ">", latest))
    return found


def _far_neighbours(connection: sa.Connection, source: str, vehicles: list[str], side: str, day: str) -> dict[str, str]:
    """Each vehicle's nearest date with edges beyond a day. `side` is `<` for one before it, and `>` for one after."""
    any_beyond = f"SELECT 1 FROM mileage_day {BY_KEY} WHERE stat_date {side} ? LIMIT 1"
    if not (vehicles and select(connection, any_beyond, day)):
        return {}
    direction = "DESC" if side == "<" else "ASC"
    order = f"vehicle_key {direction}, source {direction}, stat_date {direction}"  # the whole index, or MySQL sorts
    nearest = (
        f"SELECT stat_date FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = v.vehicle_key AND source = ?"
        f" AND edges >= {FIX_EDGES} AND stat_date {side} ? ORDER BY {order} LIMIT 1"
    )
    sql = f"SELECT v.vehicle_key, ({nearest}) FROM mileage_vehicle v {BY_KEY} WHERE v.lookup_key IN ({{keys}})"
    rows = select_in(connection, sql, source, day, keys=[vehicle.upper() for vehicle in vehicles])
    return {vehicle: str(found) for vehicle, found in rows if found}
