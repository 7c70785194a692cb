"""Reading and deleting many days' rows at once, in any table whose key begins with a day's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import sqlalchemy as sa

from mileage.days.day import DayKey
from mileage.db.database import BY_KEY, execute_in, pairs_in, select_in

_WHERE = "WHERE stat_date = ? AND source = ? AND vehicle_key IN ({keys})"


def select(connection: sa.Connection, table: sa.Table, columns: str, keys: Iterable[DayKey]) -> Iterator[Any]:
    """Each row's day, and then its values."""
    sql = f"SELECT vehicle_key, {columns} FROM {table.name} {BY_KEY} {_WHERE}"
    for (day, source), group in _grouped(keys).items():
        for vehicle, *values in select_in(connection, sql, day.isoformat(), source, keys=list(group)):
            yield group[vehicle], *values


def numbers(connection: sa.Connection, table: sa.Table, column: str, keys: Iterable[DayKey]) -> dict[DayKey, int]:
    sql = f"SELECT vehicle_key, {column} FROM {table.name} {BY_KEY} {_WHERE}"
    return {
        group[vehicle]: int(number)
        for (day, source), group in _grouped(keys).items()
        for vehicle, number in pairs_in(connection, sql, day.isoformat(), source, keys=list(group))
    }


def delete(connection: sa.Connection, table: sa.Table, keys: Iterable[DayKey]) -> None:
    sql = f"DELETE /*! {table.name} */ FROM {table.name} {BY_KEY} {_WHERE}"  # only this form of it takes an index
    for (day, source), group in _grouped(keys).items():
        execute_in(connection, sql, day.isoformat(), source, keys=list(group))


def _grouped(keys: Iterable[DayKey]) -> dict[tuple[date, str], dict[str, DayKey]]:
    groups: dict[tuple[date, str], dict[str, DayKey]] = defaultdict(dict)
    for key in keys:
        groups[key.date, key.source][key.vehicle] = key
    return groups
