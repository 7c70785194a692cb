"""Connections, transactions and bulk statements, alike on MySQL and SQLite."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import sqlalchemy as sa

from mileage.db import timezone
from mileage.db.dialects import dialect_of
from mileage.db.version import known_revision

T = TypeVar("T")

KEYS_PER_QUERY = 2000
KEY_BYTES = 4 * 128 + 3
"""The longest folded key, with its quotes and comma."""

BY_KEY = "/*! FORCE INDEX (PRIMARY) */"
BY_VEHICLE = "/*! FORCE INDEX (mileage_day_vehicle) */"
"""These two tell MySQL which index to use, and SQLite takes them for comments.

Left to its statistics, MySQL may scan the fleet for each vehicle, or lock all of it.
"""


def connect(url: sa.URL) -> sa.Engine:
    return dialect_of(url).connect(url)


@contextmanager
def transaction(engine: sa.Engine, migrating: bool = False) -> Iterator[sa.Connection]:
    """Open a transaction that will write. It commits when the block ends, and rolls back on an error.

    Unless it is `migrating`, it first checks the schema and the time zone, which another process may have changed.
    """
    with engine.connect() as connection:
        dialect_of(engine).begin_writing(connection)
        if not migrating:
            known_revision(connection)
            timezone.check_unmoved(connection, for_writing=True)
        yield connection
        connection.commit()


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Open a connection whose reads all see the same moment. It may pause for hours, so it must lock nothing."""
    with engine.connect() as connection:
        dialect_of(engine).begin_snapshot(connection)
        known_revision(connection)
        timezone.check_unmoved(connection, for_writing=False)
        yield connection


def execute(connection: sa.Connection, sql: str, *values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    """Run a statement with `?` for each value. The hot path uses this to skip SQLAlchemy's work per value."""
    return connection.exec_driver_sql(dialect_of(connection).for_driver(sql), values)


def select(connection: sa.Connection, sql: str, *values: Any) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """Like `execute`, for a query. Returns all of its rows."""
    return execute(connection, sql, *values).all()


def add_row(connection: sa.Connection, table: sa.Table, **values: object) -> int:
    """Insert one row, and return the id that it was given."""
    key: Any = connection.execute(table.insert().values(values)).inserted_primary_key
    return int(key[0])


def select_in(connection: sa.Connection, sql: str, *values: Any, keys: Sequence[str]) -> Iterator[Any]:
    """Like `select`, for a query whose last values are `IN ({keys})`. With no keys there is no query.

    Many keys are asked for in several queries, so any ordering, limit or sum in the SQL holds only within each.
    """
    for some in _fitting(connection, keys):
        yield from dialect_of(connection).execute_in(connection, sql, values, some).all()


def execute_in(connection: sa.Connection, sql: str, *values: Any, keys: Sequence[str]) -> None:
    """Like `select_in`, for a statement that gives no rows."""
    for some in _fitting(connection, keys):
        dialect_of(connection).execute_in(connection, sql, values, some)


def fields_in(connection: sa.Connection, sql: str, *values: Any, keys: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """A faster `select_in`, for plain columns of keys or whole numbers. A number may come as text."""
    for some in _fitting(connection, keys):
        yield from dialect_of(connection).fields_in(connection, sql, values, some)


def insert(connection: sa.Connection, table: sa.Table, columns: Sequence[str], rows: list[Any], tail: str = "") -> None:
    """Insert rows, each a tuple of the values of `columns`. `tail` is SQL that ends the statement."""
    if not rows:
        return
    table_name = connection.dialect.identifier_preparer.format_table(table)
    head = f"INSERT INTO {table_name} ({', '.join(columns)}) VALUES"
    dialect_of(connection).insert(connection, head, rows, tail)


def upsert(
    connection: sa.Connection, table: sa.Table, key: Sequence[str], rest: Sequence[str], rows: list[Any]
) -> None:
    """Insert rows of `key` and `rest` values. Where the key exists, overwrite `rest`."""
    dialect = dialect_of(connection)
    changes = [f"{column} = {dialect.new_value.format(column)}" for column in rest]
    if "updated_at" in table.columns and not dialect.touches_rows:
        changes.append("updated_at = CURRENT_TIMESTAMP")
    insert(connection, table, [*key, *rest], rows, f"{dialect.on_conflict(key)} {', '.join(changes)}")


def merge(connection: sa.Connection, table: sa.Table, rows: list[Any], changes: Iterable[str]) -> None:
    """Insert whole rows. Where the key exists, make these assignments, in which `new(column)` is the offered value."""
    dialect = dialect_of(connection)
    assignments = re.sub(r"\bnew\((\w+)\)", dialect.new_value.format(r"\1"), ", ".join(changes))
    tail = f"{dialect.on_conflict(table.primary_key.columns.keys())} {assignments}"
    insert(connection, table, table.columns.keys(), rows, tail)


def insert_missing(connection: sa.Connection, table: sa.Table, rows: list[Any]) -> None:
    """Insert whole rows, leaving alone those whose key exists."""
    any_column = table.columns.keys()[0]
    merge(connection, table, rows, [f"{any_column} = {any_column}"])


def batched(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Yield the items in slices of this size. The last may be shorter."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _fitting(connection: sa.Connection, keys: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield the keys in slices that each fit in one statement."""
    room_for_keys = dialect_of(connection).statement_bytes(connection) // KEY_BYTES
    return batched(keys, max(1, min(KEYS_PER_QUERY, room_for_keys)))
