"""Where each vehicle stands, for the fleet page: its newest day, and the month's distance before that day.

The rest is in the day's own row. So live traffic changes a summary once a day, and not once a batch.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import sqlalchemy as sa

from mileage.calendar import Calendar
from mileage.store import plates, schema
from mileage.store.change_queue import Batch, Cause
from mileage.store.database import BY_KEY, BY_VEHICLE, KEYS_PER_QUERY, batched, select_in, upsert

_VEHICLE = schema.fleet_summary.c.vehicle_key
_NEWEST = f"""(SELECT {{}} FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = v.vehicle_key AND source = ? AND {{}}
               ORDER BY stat_date DESC LIMIT 1)"""
_LOOKUPS = ", ".join(
    _NEWEST.format(*lookup)
    for lookup in (
        ("stat_date", "counted_in IS NULL"),
        ("lat_e7", "lat_e7 IS NOT NULL"),
        ("lon_e7", "lat_e7 IS NOT NULL"),
        ("last_ms", "last_ms > 0"),
    )
)


def follow(connection: sa.Connection, calendar: Calendar, batches: Iterable[Batch]) -> None:
    """Refresh the vehicles of these changed days. A live write to the summary's own day needs nothing."""
    live, corrected = defaultdict[tuple[str, str], set[str]](set), defaultdict[str, set[str]](set)
    for batch in batches:
        for day, source, vehicle, counted_in, *_ in batch.days:
            if batch.cause != Cause.LIVE:
                corrected[source].add(vehicle)
            elif counted_in is None:
                live[source, day].add(vehicle)
    for source, some in corrected.items():
        for keys in batched(sorted(some), KEYS_PER_QUERY):
            connection.execute(schema.fleet_summary.delete().filter_by(source=source).where(_VEHICLE.in_(keys)))
    stale = corrected
    current = f"FROM mileage_standing {BY_KEY} WHERE source = ? AND stat_date = ? AND vehicle_key IN ({{keys}})"
    for (source, day), vehicles in live.items():
        counts = select_in(connection, f"SELECT COUNT(*) {current}", source, day, keys=list(vehicles))
        if sum(count for (count,) in counts) < len(vehicles):
            found = select_in(connection, f"SELECT vehicle_key {current}", source, day, keys=list(vehicles))
            stale[source] |= vehicles - {vehicle for (vehicle,) in found}
    for source, some in stale.items():
        for keys in batched(sorted(some), KEYS_PER_QUERY):
            _refresh(connection, calendar, source, list(keys))


def _refresh(connection: sa.Connection, calendar: Calendar, source: str, vehicles: list[str]) -> None:
    sql = f"SELECT v.vehicle_key, {_LOOKUPS} FROM mileage_vehicle v {BY_KEY} WHERE v.folded_key IN ({{keys}})"
    by_newest: dict[str, dict[str, list[int | None]]] = defaultdict(dict)
    for vehicle, newest, *latest in select_in(connection, sql, *[source] * 4, keys=list(map(str.upper, vehicles))):
        if newest:
            by_newest[str(newest)][vehicle] = latest
    sql = f"SELECT vehicle_key, SUM(distance_m) FROM mileage_day {BY_VEHICLE}"
    sql += " WHERE source = ? AND stat_date >= ? AND stat_date < ? AND vehicle_key IN ({keys}) GROUP BY vehicle_key"
    known, rows = plates.read(connection, vehicles), []
    for newest, some in by_newest.items():
        earlier = dict(select_in(connection, sql, source, newest[:8] + "01", newest, keys=list(some)))
        for vehicle, latest in some.items():
            plate = known.at(vehicle, calendar.end_ms(date.fromisoformat(newest)) - 1)
            rows.append((vehicle, source, newest, int(earlier.get(vehicle, 0)), plate, *latest))
    columns = schema.fleet_summary.columns.keys()
    upsert(connection, schema.fleet_summary, columns[:2], columns[2:], sorted(rows))
