"""Where each vehicle stands, for the fleet page: its newest day, and the month's distance before that day.

The rest is in the day's own row. So live traffic changes a summary once a day, and not once a batch.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import sqlalchemy as sa

from mileage.store import bindings, schema
from mileage.store.database import BY_KEY, BY_VEHICLE, select_in, upsert
from mileage.store.day import DayKey

_NEWEST = f"""(SELECT {{}} FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = v.vehicle_key AND source = ? AND {{}}
               ORDER BY stat_date DESC LIMIT 1)"""
_LOOKUPS = ", ".join(
    _NEWEST.format(*lookup)
    for lookup in (
        ("stat_date", "counted_in IS NULL"),
        ("lat_e7", "lat_e7 IS NOT NULL"),
        ("lon_e7", "lat_e7 IS NOT NULL"),
    )
)


def follow(connection: sa.Connection, written: Iterable[DayKey]) -> None:
    """After writing these billed days, refresh the vehicles for which one is not the summary's own day."""
    groups: dict[tuple[str, date], list[str]] = defaultdict(list)
    for key in written:
        groups[key.source, key.date].append(key.vehicle)
    stale: dict[str, set[str]] = defaultdict(set)
    current = f"FROM mileage_standing {BY_KEY} WHERE source = ? AND stat_date = ? AND vehicle_key IN ({{keys}})"
    for (source, day), vehicles in groups.items():
        values = source, day.isoformat()
        counts = select_in(connection, f"SELECT COUNT(*) {current}", *values, keys=vehicles)
        if sum(count for (count,) in counts) < len(vehicles):
            found = select_in(connection, f"SELECT vehicle_key {current}", *values, keys=vehicles)
            stale[source] |= set(vehicles) - {vehicle for (vehicle,) in found}
    for source, some in stale.items():
        _refresh(connection, source, sorted(some))


def refresh_all_sources(connection: sa.Connection, vehicles: list[str]) -> None:
    table = schema.days.c
    sources = set(connection.scalars(sa.select(table.source).where(table.vehicle_key.in_(vehicles)).distinct()))
    connection.execute(schema.fleet_summary.delete().where(schema.fleet_summary.c.vehicle_key.in_(vehicles)))
    for source in sorted(sources):
        _refresh(connection, source, sorted(vehicles))


def _refresh(connection: sa.Connection, source: str, vehicles: list[str]) -> None:
    sql = f"SELECT v.vehicle_key, {_LOOKUPS} FROM mileage_vehicle v {BY_KEY} WHERE v.folded_key IN ({{keys}})"
    by_newest: dict[str, dict[str, list[int | None]]] = defaultdict(dict)
    for vehicle, newest, *position in select_in(connection, sql, *[source] * 3, keys=list(map(str.upper, vehicles))):
        if newest:
            by_newest[str(newest)][vehicle] = position
    sql = f"SELECT vehicle_key, SUM(distance_m) FROM mileage_day {BY_VEHICLE}"
    sql += " WHERE source = ? AND stat_date >= ? AND stat_date < ? AND vehicle_key IN ({keys}) GROUP BY vehicle_key"
    plates, rows = bindings.plates(connection, vehicles), []
    for newest, positions in by_newest.items():
        earlier = dict(select_in(connection, sql, source, newest[:8] + "01", newest, keys=list(positions)))
        for vehicle, position in positions.items():
            plate = plates.on(vehicle, date.fromisoformat(newest))
            rows.append((vehicle, source, newest, int(earlier.get(vehicle, 0)), plate, *position))
    columns = schema.fleet_summary.columns.keys()
    upsert(connection, schema.fleet_summary, columns[:2], columns[2:], sorted(rows))
