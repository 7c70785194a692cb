"""Which sources a vehicle has days from. It is apart from `day_table`, which loads the distance rules."""

from datetime import date

import sqlalchemy as sa

from mileage.days import day_schema


def sources_of(connection: sa.Connection, vehicle: str, first: date = date.min, last: date = date.max) -> list[str]:
    """Return the sources of those of a vehicle's days that a report shows, between two dates, both included."""
    table = day_schema.days.c
    query = sa.select(table.source).filter_by(vehicle_key=vehicle, counted_in=None).distinct()
    return sorted(connection.scalars(query.where(table.stat_date.between(first, last))))
