"""Sums of a vehicle's days, for the fleet page. A month's are stored, without the vehicle's newest day."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.db.database import BY_KEY, BY_VEHICLE, execute_in, insert, select, select_in
from mileage.distance.figure import POOR
from mileage.distance.parts import Flag
from mileage.reports import report_schema

_ODOMETER_DOUBTS = (Flag.ODOMETER_DISAGREES | Flag.ODOMETER_STALLED | Flag.ODOMETER_RESCALED).value
_COUNTED_FLAGS = POOR, _ODOMETER_DOUBTS, Flag.ODOMETER_JUMPED.value, Flag.MUCH_GUESSED.value
_SUMS = ", ".join(["SUM(distance_m), COUNT(*)", *(f"SUM((flags & {flags}) <> 0)" for flags in _COUNTED_FLAGS)])


class Sums(NamedTuple):
    distance_m: int = 0
    days: int = 0
    poor_days: int = 0
    doubted_days: int = 0
    reset_days: int = 0
    guessed_days: int = 0

    @classmethod
    def of_day(cls, metres: int, flags: int) -> "Sums":
        return cls(metres, 1, *[int(flags & each > 0) for each in _COUNTED_FLAGS]) if flags else cls(metres, 1)

    def plus(self, other: Sequence[int]) -> "Sums":
        return Sums._make(map(int.__add__, self, other))


def month_after(day: date) -> date:
    """Its first day."""
    return (day.replace(day=28) + timedelta(4)).replace(day=1)


def rewrite(connection: sa.Connection, source: str, month: str, until: str, vehicles: list[str]) -> dict[str, int]:
    """From the month's days before the date `until`. Returns their metres."""
    sql = f"SELECT vehicle_key, {_SUMS} FROM mileage_day {BY_VEHICLE} WHERE source = ? AND stat_date >= ?"
    sql += " AND stat_date < ? AND counted_in IS NULL AND vehicle_key IN ({keys}) GROUP BY vehicle_key"
    found = select_in(connection, sql, source, f"{month}-01", until, keys=vehicles)
    rows: list[Any] = sorted((month, source, vehicle, *map(int, sums)) for vehicle, *sums in found)
    sql = f"DELETE /*! mileage_month */ FROM mileage_month {BY_KEY} WHERE month = ? AND source = ?"
    execute_in(connection, sql + " AND vehicle_key IN ({keys})", month, source, keys=vehicles)
    insert(connection, report_schema.month_sums, report_schema.month_sums.columns.keys(), rows)
    return {row[2]: row[3] for row in rows}


def whole_months(first: date, last: date) -> tuple[date, date]:
    """The first day of a period's whole months, and the day after them. If it has none, they are the same."""
    start, until = first if first.day == 1 else month_after(first), (last + timedelta(1)).replace(day=1)
    return (start, until) if start < until else (first, first)


def read(connection: sa.Connection, first: date, last: date) -> dict[tuple[str, str], Sums]:
    """By vehicle and source. A vehicle's newest day is missing if it lies in the period's `whole_months`."""
    found = dict[tuple[str, str], Sums]()
    for vehicle, source, *sums in _rows(connection, first, last):
        earlier = found.get(key := (vehicle, source))
        found[key] = earlier.plus(sums) if earlier else Sums._make(sums)
    return found


def _rows(connection: sa.Connection, first: date, last: date) -> Iterator[Any]:
    (start, until), row = whole_months(first, last), "SELECT JSON_ARRAY(vehicle_key, source, {}) FROM "
    stored = row.format(", ".join(Sums._fields)) + "mileage_month WHERE month >= ? AND month < ?"
    summed = row.format(_SUMS) + f"mileage_day {BY_KEY} WHERE stat_date >= ? AND stat_date < ? AND counted_in IS NULL"
    summed += " GROUP BY vehicle_key, source"
    for sql, since, before in (
        (stored, str(start)[:7], str(until)[:7]),
        (summed, str(first), str(start)),
        (summed, str(until), str(last + timedelta(1))),
    ):
        if since < before:
            yield from json.decode("[" + ",".join(text for (text,) in select(connection, sql, since, before)) + "]")
