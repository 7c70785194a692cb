"""Reading, updating and deleting many days' rows at once, in any table whose key begins with a day's columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import sqlalchemy as sa

from mileage.days.day import DayKey
from mileage.db.database import BY_KEY, execute_in, fields_in, select_in

_WHERE = "WHERE stat_date = ? AND source = ? AND vehicle_key IN ({keys})"


def select(connection: sa.Connection, table: sa.Table, columns: str, keys: Iterable[DayKey]) -> Iterator[Any]:
    """Yield a tuple for each row of these days: its `DayKey`, and then the values of the columns."""
    sql = f"SELECT vehicle_key, {columns} FROM {table.name} {BY_KEY} {_WHERE}"
    for (day, source), by_vehicle in _by_date_and_source(keys).items():
        for vehicle, *values in select_in(connection, sql, day.isoformat(), source, keys=list(by_vehicle)):
            yield by_vehicle[vehicle], *values


def numbers(connection: sa.Connection, table: sa.Table, column: str, keys: Iterable[DayKey]) -> dict[DayKey, int]:
    """Return one column of whole numbers, for the days that have a row. It is faster than `select`."""
    sql = f"SELECT vehicle_key, {column} FROM {table.name} {BY_KEY} {_WHERE}"
    found = {}
    for (day, source), by_vehicle in _by_date_and_source(keys).items():
        for vehicle, number in fields_in(connection, sql, day.isoformat(), source, keys=list(by_vehicle)):
            found[by_vehicle[vehicle]] = int(number)
    return found


def update(connection: sa.Connection, table: sa.Table, assignments: str, keys: Iterable[DayKey]) -> None:
    """Make these assignments, which are SQL, in every row that these days have in the table."""
    sql = f"UPDATE {table.name} {BY_KEY} SET {assignments} {_WHERE}"
    for (day, source), by_vehicle in _by_date_and_source(keys).items():
        execute_in(connection, sql, day.isoformat(), source, keys=list(by_vehicle))


def delete(connection: sa.Connection, table: sa.Table, keys: Iterable[DayKey]) -> None:
    """Delete every row that these days have in the table."""
    sql = f"DELETE /*! {table.name} */ FROM {table.name} {BY_KEY} {_WHERE}"  # only this form of it takes an index
    for (day, source), by_vehicle in _by_date_and_source(keys).items():
        execute_in(connection, sql, day.isoformat(), source, keys=list(by_vehicle))


def _by_date_and_source(keys: Iterable[DayKey]) -> dict[tuple[date, str], dict[str, DayKey]]:
    """Group the keys that one statement can ask for. Within a group they are by vehicle."""
    groups: dict[tuple[date, str], dict[str, DayKey]] = defaultdict(dict)
    for key in keys:
        groups[key.date, key.source][key.vehicle] = key
    return groups
