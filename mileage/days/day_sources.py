"""Which sources a vehicle has days from. It is apart from `day_table`, which loads the distance rules."""

from datetime import date

import sqlalchemy as sa

from mileage.db.database import BY_VEHICLE, select


def sources_with_rows(connection: sa.Connection, vehicles: list[str]) -> list[str]:
    """Return every source in which any of the vehicles has a day, whether or not a report shows it."""
    sql = f"SELECT source FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source > ? ORDER BY source LIMIT 1"
    sources: set[str] = set()
    for vehicle in vehicles:
        source = ""
        while rows := select(connection, sql, vehicle, source):  # each reads one row, however many days there are
            source = rows[0].source
            sources.add(source)
    return sorted(sources)


def sources_of(connection: sa.Connection, vehicle: str, first: date = date.min, last: date = date.max) -> list[str]:
    """Return the sources of those of a vehicle's days that a report shows, between two dates, both included."""
    sql = f"SELECT 1 FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ? AND stat_date BETWEEN ? AND ?"
    sql += " AND counted_in IS NULL LIMIT 1"
    sources = sources_with_rows(connection, [vehicle])
    return [source for source in sources if select(connection, sql, vehicle, source, str(first), str(last))]
