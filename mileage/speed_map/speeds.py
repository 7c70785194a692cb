"""Reading the speed map."""

from collections.abc import Collection
from datetime import date
from typing import Any

import sqlalchemy as sa
from pygeohash import decode_exactly

from mileage.core.calendar import QUARTER_HOUR_MS, Calendar
from mileage.days import day_schema
from mileage.reports.daily import Selection
from mileage.speed_map import map_schema

MAX_CELLS = 20_000

Box = tuple[float, float, float, float]
"""West, south, east and north."""


def speed_cells(
    connection: sa.Connection, period: Selection, hours: Collection[int] | None, precision: int, box: Box
) -> dict[str, Any]:
    """Return the mean speed in each cell of the box, busiest first, and whether there were too many to list.

    `precision` is how many letters of the geohash name a cell, so a lower one gives larger cells.
    """
    west, south, east, north = box
    table = map_schema.cells.c
    name = sa.func.substr(table.cell, 1, precision).label("name")
    passes = sa.func.sum(table.passes)
    query = sa.select(name, passes, sa.func.sum(table.speed_sum)).where(table.passes > 0)
    query = query.where(table.stat_date.between(period.first, period.last))
    if hours is not None:
        query = query.where(table.hour.in_(hours))
    query = query.where(table.lon.between(west, east), table.lat.between(south, north))
    rows = connection.execute(query.group_by(name).order_by(passes.desc(), name).limit(MAX_CELLS + 1)).all()

    items = []
    for cell, count, speed_sum in rows[:MAX_CELLS]:
        mean_kmh = round(int(speed_sum) / int(count) / 10, 1)  # speeds are in tenths of a km/h
        items.append({"cell": cell, "bounds": _bounds(cell), "passes": int(count), "mean_kmh": mean_kmh})
    return {"items": items, "truncated": len(rows) > MAX_CELLS}


def newest_date(connection: sa.Connection) -> date | None:
    found: date | None = connection.scalar(sa.select(sa.func.max(map_schema.cells.c.stat_date)))
    return found


def fast_passes(
    connection: sa.Connection,
    calendar: Calendar,
    period: Selection,
    limit: int,
    offset: int,
    hours: Collection[int] | None = None,
) -> list[dict[str, Any]]:
    """Return a page of the fast passes, furthest above the usual speed first. A bound phone's are under its VIN."""
    table = map_schema.fast_passes.c
    same_day = sa.and_(*(column == table[column.name] for column in day_schema.days.primary_key))
    query = sa.select(map_schema.fast_passes, day_schema.days.c.counted_in).outerjoin(day_schema.days, same_day)
    query = query.where(*_passes_in(calendar, period, hours))
    query = query.order_by(table.usual_kmh - table.speed_kmh, *map_schema.fast_passes.primary_key)
    query = query.limit(limit).offset(offset)
    return [
        {
            "vehicle": row.counted_in or row.vehicle_key,
            "source": row.source,
            "time": calendar.wall_time(row.time_ms).isoformat(timespec="seconds"),
            "cell": row.cell,
            "bounds": _bounds(row.cell),
            "speed_kmh": row.speed_kmh,
            "usual_kmh": row.usual_kmh,
            "history": row.history,
        }
        for row in connection.execute(query)
    ]


def count_fast_passes(
    connection: sa.Connection, calendar: Calendar, period: Selection, hours: Collection[int] | None
) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(*_passes_in(calendar, period, hours))) or 0


def _passes_in(calendar: Calendar, period: Selection, hours: Collection[int] | None) -> list[sa.ColumnElement[bool]]:
    """Return the conditions for a fast pass to be in the period, and in one of these local hours."""
    table = map_schema.fast_passes.c
    conditions: list[sa.ColumnElement[bool]] = [table.stat_date.between(period.first, period.last)]
    if hours is not None:  # not every zone's hours begin on the hour, but all begin on a quarter
        quarters = range(*period.instants_ms(calendar), QUARTER_HOUR_MS)
        wanted = [time_ms for time_ms in quarters if calendar.hour_of(time_ms) in hours]
        conditions.append((table.time_ms - table.time_ms % QUARTER_HOUR_MS).in_(wanted))
    return conditions


def _bounds(cell: str) -> list[float]:
    """Return the cell's west, south, east and north edges."""
    lat, lon, half_lat, half_lon = decode_exactly(cell)
    return [round(edge, 6) for edge in (lon - half_lon, lat - half_lat, lon + half_lon, lat + half_lat)]
