"""A vehicle's stored points, a page at a time."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.geo import chord_m
from mileage.core.point import Point, in_time_order
from mileage.corrections import correction_table
from mileage.days import day_schema, day_table
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.gps import has_fix
from mileage.reports.daily import Selection


def history(store: Store, scope: Scope, selection: Selection, cursor: str | None, limit: int) -> dict[str, Any]:
    """A cursor is a time and how many points of that time were given, so late points never shift a page."""
    if not (parts := re.fullmatch(r"(\d{1,13})-(\d{1,6})", cursor or "0-0")) or int(parts[1]) > 1 << 42:
        raise MileageError("the cursor is not one that an earlier page gave")
    after_ms, given = int(parts[1]), int(parts[2])
    page: list[tuple[int, int, dict[str, Any]]] = []
    with snapshot(store.engine) as connection:
        for key in _keys(connection, store.calendar, scope, selection, store.calendar.date_of(after_ms)):
            previous, fix, number = None, None, 0
            for point in _points(connection, scope, key):
                number = number + 1 if previous and previous.time_ms == point.time_ms else 1
                if (point.time_ms, number) > (after_ms, given):
                    if len(page) == limit:
                        return {"items": [item for _, _, item in page], "next_cursor": "{}-{}".format(*page[-1])}
                    page.append((point.time_ms, number, _item(store, point, fix)))
                previous, fix = point, point if has_fix(point) else fix
    return {"items": [item for _, _, item in page], "next_cursor": None}


def _points(connection: sa.Connection, scope: Scope, key: DayKey) -> list[Point]:
    points = correction_table.counted_points(connection, key, day_table.read(connection, [key])[key])
    return [point for point in in_time_order(points) if scope.covers(key.vehicle, point.time_ms)]


def _with_own_points(
    connection: sa.Connection, calendar: Calendar, scope: Scope, keys: list[DayKey]
) -> Iterator[DayKey]:
    """Only the track of a day with a handover needs to be read to tell."""
    for key in keys:
        midnight_ms = calendar.midnight_ms(key.date)
        end_ms = calendar.end_ms(key.date)
        periods = scope.during(key.vehicle, midnight_ms, end_ms)
        is_held_all_day = any(start <= midnight_ms and end_ms <= end for start, end in periods)
        if is_held_all_day or (periods and _points(connection, scope, key)):
            yield key


def _keys(
    connection: sa.Connection, calendar: Calendar, scope: Scope, selection: Selection, since: date
) -> list[DayKey]:
    day = day_schema.days.c
    query = sa.select(day.stat_date, day.source, day.vehicle_key).where(*selection.where())
    keys = sorted(DayKey(*row) for row in connection.execute(query))
    if scope.customer:
        keys = list(_with_own_points(connection, calendar, scope, keys))
    if len(names := sorted({key.vehicle for key in keys})) > 1:
        raise NotFound(f"that stands for {' and '.join(names)} in this period: give one of them")
    if len(sources := sorted({key.source for key in keys})) > 1:
        raise NotFound(f"{keys[0].vehicle} has points from {' and '.join(sources)}: choose a source")
    return [key for key in keys if key.date >= since]


def _item(store: Store, point: Point, earlier_fix: Point | None) -> dict[str, Any]:
    """`derived_speed_kmh` is the straight line from the day's previous fix, over the time since."""
    derived = None
    if earlier_fix and has_fix(point) and point.time_ms > earlier_fix.time_ms:
        derived = round(chord_m(earlier_fix, point) * 3600 / (point.time_ms - earlier_fix.time_ms), 1)
    time = store.calendar.wall_time(point.time_ms).isoformat()
    return {"time": time, **point.measurements(), "fixed": has_fix(point), "derived_speed_kmh": derived}
