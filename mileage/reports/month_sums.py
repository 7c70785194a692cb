"""Sums of a vehicle's days, for the fleet page. A month's are stored, without the vehicle's newest day."""

import operator
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.days import margin_columns
from mileage.db.database import BY_KEY, BY_VEHICLE, execute_in, insert, select, select_in
from mileage.reports import report_schema

_SUMS = f"SUM(distance_m), SUM(points > 0), SUM(points > 0 AND {margin_columns.grade()} = 'POOR')"
_UNUSED_COUNTS = (0, 0, 0)
"""For the table's last three columns, which nothing reads and which have no default."""


class Sums(NamedTuple):
    """Only days with reports are counted. A silent day adds nothing but its metres."""

    distance_m: int = 0
    days: int = 0
    poor_days: int = 0

    @classmethod
    def of_day(cls, metres: int, grade: str, has_reports: bool) -> "Sums":
        if not has_reports:
            return cls(metres)
        return cls(metres, days=1, poor_days=1 if grade == "POOR" else 0)

    def plus(self, other: Sequence[int]) -> "Sums":
        return Sums._make(map(operator.add, self, other))


_STORED_MONTHS = (
    f"SELECT JSON_ARRAY(vehicle_key, source, {', '.join(Sums._fields)}) FROM mileage_month"
    " WHERE month >= ? AND month < ?"
)
_SUMMED_DAYS = (
    f"SELECT JSON_ARRAY(vehicle_key, source, {_SUMS}) FROM mileage_day {BY_KEY}"
    " WHERE stat_date >= ? AND stat_date < ? AND counted_in IS NULL GROUP BY vehicle_key, source"
)
_SUMMED_DAYS_OF_VEHICLES = (
    f"SELECT vehicle_key, {_SUMS} FROM mileage_day {BY_VEHICLE} WHERE source = ? AND stat_date >= ?"
    " AND stat_date < ? AND counted_in IS NULL AND vehicle_key IN ({keys}) GROUP BY vehicle_key"
)
_DELETE_MONTH = (
    f"DELETE /*! mileage_month */ FROM mileage_month {BY_KEY} WHERE month = ? AND source = ?"
    " AND vehicle_key IN ({keys})"
)


def month_after(day: date) -> date:
    """Give the first day of the next month."""
    return (day.replace(day=28) + timedelta(4)).replace(day=1)


def whole_months(first: date, last: date) -> tuple[date, date]:
    """Give the first day of a period's whole months, and the day after them. If it has none, both are `first`.

    From 20 May to 10 August, they are 1 June and 1 August.
    """
    start = first if first.day == 1 else month_after(first)
    until = (last + timedelta(1)).replace(day=1)
    return (start, until) if start < until else (first, first)


def rewrite(connection: sa.Connection, source: str, month: str, until: str, vehicles: list[str]) -> dict[str, int]:
    """Store these vehicles' sums of a month's days before the date `until`, and give each one's metres."""
    sums = {}
    for vehicle, *values in select_in(
        connection, _SUMMED_DAYS_OF_VEHICLES, source, f"{month}-01", until, keys=vehicles
    ):
        sums[vehicle] = Sums._make(map(int, values))
    execute_in(connection, _DELETE_MONTH, month, source, keys=vehicles)
    rows = [(month, source, vehicle, *sums[vehicle], *_UNUSED_COUNTS) for vehicle in sorted(sums)]
    insert(connection, report_schema.month_sums, report_schema.month_sums.columns.keys(), rows)
    return {vehicle: of_month.distance_m for vehicle, of_month in sums.items()}


def read(connection: sa.Connection, first: date, last: date) -> dict[tuple[str, str], Sums]:
    """Sum a period by vehicle and source: its whole months as they are stored, and the rest from the days.

    So a vehicle's newest day is missing if it lies in the period's `whole_months`.
    """
    start, until = whole_months(first, last)
    rows = chain(
        _rows_between(connection, _STORED_MONTHS, f"{start:%Y-%m}", f"{until:%Y-%m}"),
        _rows_between(connection, _SUMMED_DAYS, str(first), str(start)),
        _rows_between(connection, _SUMMED_DAYS, str(until), str(last + timedelta(1))),
    )
    found: dict[tuple[str, str], Sums] = {}
    for vehicle, source, *values in rows:
        so_far = found.get((vehicle, source))
        found[vehicle, source] = so_far.plus(values) if so_far else Sums._make(values)
    return found


def _rows_between(connection: sa.Connection, sql: str, since: str, before: str) -> Iterator[Any]:
    """Each row comes as one JSON array, and all are decoded at once: PyMySQL is slow over many values."""
    if since < before:
        arrays = ",".join(text for (text,) in select(connection, sql, since, before))
        yield from json.decode(f"[{arrays}]")
