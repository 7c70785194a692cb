"""Where each vehicle stands, for the fleet page: its newest day, and each month's sums before that day.

The rest is in the day's own row. So live traffic changes a summary once a day, and not once a batch.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import sqlalchemy as sa

from mileage.changes.change_queue import Batch, Cause
from mileage.core.calendar import Calendar
from mileage.db.database import BY_KEY, BY_VEHICLE, KEYS_PER_QUERY, batched, select_in, upsert
from mileage.reports import month_sums, report_schema
from mileage.vehicles import plates

_VEHICLE = report_schema.fleet_summary.c.vehicle_key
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


Months = dict[str, set[str]]
"""By vehicle."""


def follow(connection: sa.Connection, calendar: Calendar, batches: Iterable[Batch]) -> None:
    """Refresh the vehicles of these changed days. A live write to the summary's own day needs nothing."""
    live, stale = defaultdict[tuple[str, str], set[str]](set), defaultdict[str, Months](lambda: defaultdict(set))
    for batch in batches:
        for day, source, vehicle, counted_in, *_ in batch.days:
            if batch.cause != Cause.LIVE:
                stale[source][vehicle].add(day[:7])
            elif counted_in is None:
                live[source, day].add(vehicle)
    current = f"FROM mileage_standing {BY_KEY} WHERE source = ? AND stat_date = ? AND vehicle_key IN ({{keys}})"
    for (source, day), vehicles in live.items():
        counts = select_in(connection, f"SELECT COUNT(*) {current}", source, day, keys=list(vehicles))
        if sum(count for (count,) in counts) < len(vehicles):
            found = select_in(connection, f"SELECT vehicle_key {current}", source, day, keys=list(vehicles))
            for vehicle in vehicles - {vehicle for (vehicle,) in found}:
                stale[source][vehicle].add(day[:7])
    for source, months in stale.items():
        for keys in batched(sorted(months), KEYS_PER_QUERY):
            refresh(connection, calendar, source, {key: months[key] for key in keys})


def refresh(connection: sa.Connection, calendar: Calendar, source: str, months: Months) -> None:
    vehicles, newest = list(months), dict[str, tuple[str, list[int | None]]]()
    sql = f"SELECT v.vehicle_key, {_LOOKUPS} FROM mileage_vehicle v {BY_KEY} WHERE v.lookup_key IN ({{keys}})"
    for vehicle, day, *latest in select_in(connection, sql, *[source] * 4, keys=list(map(str.upper, vehicles))):
        if day:
            newest[vehicle] = str(day), latest
    sql = f"SELECT vehicle_key, stat_date FROM mileage_standing {BY_KEY} WHERE source = ? AND vehicle_key IN ({{keys}})"
    before = {vehicle: str(day) for vehicle, day in select_in(connection, sql, source, keys=vehicles)}
    if gone := before.keys() - newest.keys():
        connection.execute(report_schema.fleet_summary.delete().filter_by(source=source).where(_VEHICLE.in_(gone)))
    earlier_m = _sum_months(connection, source, months, before, {key: day for key, (day, _) in newest.items()})
    known, rows = plates.read(connection, vehicles), []
    for vehicle, (day, latest) in newest.items():
        plate = known.at(vehicle, calendar.end_ms(date.fromisoformat(day)) - 1)
        rows.append((vehicle, source, day, earlier_m.get((vehicle, day[:7]), 0), plate, *latest))
    columns = report_schema.fleet_summary.columns.keys()
    upsert(connection, report_schema.fleet_summary, columns[:2], columns[2:], sorted(rows))


def _sum_months(
    connection: sa.Connection, source: str, changed: Months, before: dict[str, str], newest: dict[str, str]
) -> dict[tuple[str, str], int]:
    """Also those of each vehicle's newest day, as it was and as it is. Returns the metres by vehicle and month."""
    alike = defaultdict[tuple[str, str], list[str]](list)
    for vehicle in {*changed, *newest}:
        days = [dates[vehicle] for dates in (before, newest) if vehicle in dates]
        for month in {*changed.get(vehicle, ()), *(day[:7] for day in days)}:
            end = str(month_sums.month_after(date.fromisoformat(f"{month}-01")))
            alike[month, min(end, newest.get(vehicle, end))].append(vehicle)
    return {
        (vehicle, month): metres
        for (month, until), some in sorted(alike.items())
        for vehicle, metres in month_sums.rewrite(connection, source, month, until, some).items()
    }
