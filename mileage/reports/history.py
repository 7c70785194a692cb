"""A vehicle's stored points, a page at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core import paging
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.messages import AND, Message, joined
from mileage.core.point import Point, in_time_order
from mileage.corrections import correction_table
from mileage.days import day_schema, day_table
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.gps import has_fix
from mileage.reports.daily import Row, Selection
from mileage.reports.derived_speeds import DerivedSpeeds


class _PointKey(NamedTuple):
    """A point's place in the listing. It is no count of rows, so late points never shift a page."""

    time_ms: int = 0
    number: int = 0
    """Among the points of that same time, from 1."""


def history(store: Store, scope: Scope, selection: Selection, cursor: str | None, limit: int) -> dict[str, Any]:
    """Give `items` in order of time, and `next_cursor`. The selection must come down to one vehicle and one source."""
    after = _PointKey()
    if cursor:
        after = _PointKey(*paging.read_cursor(cursor, paging.instant_ms, paging.number))
    with snapshot(store.engine) as connection:
        page = paging.by_key(_items_after(store, connection, scope, selection, after), limit)
    return {"items": page.rows, "next_cursor": page.next}


def _items_after(
    store: Store, connection: sa.Connection, scope: Scope, selection: Selection, after: _PointKey
) -> Iterator[tuple[_PointKey, Row]]:
    """Each day is followed from its first point, so that no speed depends on where a page starts."""
    first_date = store.calendar.date_of(after.time_ms)
    for day in _days(connection, store.calendar, scope, selection):
        if day.date < first_date:
            continue
        speeds = DerivedSpeeds(store.settings.segment_rules())
        key = _PointKey()
        for point in _points(connection, scope, day):
            number = key.number + 1 if point.time_ms == key.time_ms else 1
            key = _PointKey(point.time_ms, number)
            derived_kmh = speeds.next_kmh(point) if has_fix(point) else None
            if key > after:
                yield key, _item(store.calendar, point, derived_kmh)


def _item(calendar: Calendar, point: Point, derived_kmh: float | None) -> Row:
    return {
        "time": calendar.wall_time(point.time_ms).isoformat(),
        **point.measurements(),
        "fixed": has_fix(point),
        "derived_speed_kmh": derived_kmh,
    }


def _points(connection: sa.Connection, scope: Scope, key: DayKey) -> list[Point]:
    """Give the points of a day that count and that the scope may see, in order."""
    day = day_table.read(connection, [key])[key]
    points = correction_table.counted_points(connection, key, day)
    return [point for point in in_time_order(points) if scope.covers(key.vehicle, point.time_ms)]


def _days(connection: sa.Connection, calendar: Calendar, scope: Scope, selection: Selection) -> list[DayKey]:
    """Give the selection's days in order, or refuse it if they are of several vehicles or sources."""
    day = day_schema.days.c
    query = sa.select(day.stat_date, day.source, day.vehicle_key).where(*selection.where(), day.points > 0)
    keys = sorted(DayKey(*row) for row in connection.execute(query))
    if scope.customer:
        keys = [key for key in keys if _has_rented_points(connection, calendar, scope, key)]

    vehicles = sorted({key.vehicle for key in keys})
    if len(vehicles) > 1:
        raise NotFound(
            Message("that stands for {vehicles} in this period: give one of them", vehicles=joined(vehicles, AND))
        )
    sources = sorted({key.source for key in keys})
    if len(sources) > 1:
        message = Message(
            "{vehicle} has points from {sources}: choose a source",
            vehicle=keys[0].vehicle,
            sources=joined(sources, AND),
        )
        raise NotFound(message)
    return keys


def _has_rented_points(connection: sa.Connection, calendar: Calendar, scope: Scope, key: DayKey) -> bool:
    """Only the track of a day on which a rental starts or ends needs to be read to tell."""
    midnight_ms = calendar.midnight_ms(key.date)
    end_ms = calendar.end_ms(key.date)
    rentals = scope.during(key.vehicle, midnight_ms, end_ms)
    if not rentals:
        return False
    is_rented_all_day = any(start <= midnight_ms and end_ms <= end for start, end in rentals)
    return is_rented_all_day or bool(_points(connection, scope, key))
