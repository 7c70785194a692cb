"""Connections, transactions and bulk statements, alike on MySQL and SQLite."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import sqlalchemy as sa

T = TypeVar("T")

IDLE_TIMEOUT_S = 20
"""MySQL drops a session that is silent this long, which frees the row locks of a frozen worker."""
LOCK_WAIT_S = 10
KEYS_PER_QUERY = 2000
STATEMENT_BYTES = 2 << 20

BY_KEY = "/*! FORCE INDEX (PRIMARY) */"
BY_VEHICLE = "/*! FORCE INDEX (mileage_day_vehicle) */"
"""Comments, to SQLite. Left to its statistics, MySQL may scan the fleet for each vehicle, or lock all of it."""


def connect(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() == "sqlite":
        engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, hide_parameters=True)
        sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine
    session = f"SET wait_timeout = {IDLE_TIMEOUT_S}, innodb_lock_wait_timeout = {LOCK_WAIT_S}"
    defaults = {"charset": "utf8mb4", "connect_timeout": "5", "read_timeout": "120", "write_timeout": "120"}
    return sa.create_engine(
        url.set(query=defaults | dict(url.query)),
        # REPEATABLE READ takes gap locks, on which upserts of different vehicles deadlock.
        isolation_level="READ COMMITTED",
        connect_args={"init_command": session},
        pool_pre_ping=True,
        hide_parameters=True,
    )


@contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that will write. SQLite has no row locks, so there it takes the file's lock at once."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        connection.commit()


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A connection whose reads all see the same moment."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def select(connection: sa.Connection, sql: str, *values: Any) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """Run a query with `?` for each value. The hot path uses this to skip SQLAlchemy's work per value."""
    return connection.exec_driver_sql(_for_driver(connection, sql), values).all()


def select_in(connection: sa.Connection, sql: str, *values: Any, keys: Sequence[str]) -> Iterator[Any]:
    """Like `select`, for a query whose last values are `IN ({keys})`."""
    for some in batched(keys, KEYS_PER_QUERY):
        yield from select(connection, sql.format(keys=",".join("?" * len(some))), *values, *some)


def insert(connection: sa.Connection, table: sa.Table, columns: Sequence[str], rows: list[Any], tail: str = "") -> None:
    if not rows:
        return
    head = f"INSERT INTO {connection.dialect.identifier_preparer.format_table(table)} ({', '.join(columns)}) VALUES"
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"{head} ({', '.join('?' * len(columns))}) {tail}", rows)
        return
    driver: Any = connection.connection.driver_connection
    texts = list(
        map(",".join, zip(*(_literals(column, driver.escape) for column in zip(*rows, strict=True)), strict=True))
    )
    for some in batched(texts, max(1, STATEMENT_BYTES // max(map(len, texts)))):
        connection.exec_driver_sql(f"{head} ({'),('.join(some)}) {tail}", execution_options={"no_parameters": True})


def upsert(
    connection: sa.Connection, table: sa.Table, key: Sequence[str], rest: Sequence[str], rows: list[Any]
) -> None:
    """Insert rows of `key` and `rest` values. Where the key exists, overwrite `rest`."""
    if connection.dialect.name == "sqlite":
        changes = [f"{column} = excluded.{column}" for column in rest]
        changes += ["updated_at = CURRENT_TIMESTAMP"] * ("updated_at" in table.columns)
        tail = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {', '.join(changes)}"
    else:
        tail = "ON DUPLICATE KEY UPDATE " + ", ".join(f"{column} = VALUES({column})" for column in rest)
    insert(connection, table, [*key, *rest], rows, tail)


def insert_missing(connection: sa.Connection, table: sa.Table, rows: list[Any]) -> None:
    """Insert whole rows, leaving alone those whose key exists."""
    columns = table.columns.keys()
    sqlite = connection.dialect.name == "sqlite"
    tail = "ON CONFLICT DO NOTHING" if sqlite else f"ON DUPLICATE KEY UPDATE {columns[0]} = {columns[0]}"
    insert(connection, table, columns, rows, tail)


def batched(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _literals(column: tuple[Any, ...], escape: Callable[[object], str]) -> Iterable[str]:
    """A column at a time. PyMySQL's `executemany` escapes value by value, which took a third of a live batch."""
    kinds = set(map(type, column))
    if kinds <= {int, float}:
        return map(repr, column)
    if kinds <= {int, float, type(None)}:
        return ["NULL" if value is None else repr(value) for value in column]
    if kinds == {bytes}:
        return [f"x'{value.hex()}'" for value in column]
    return map({value: escape(value) for value in set(column)}.__getitem__, column)


def _for_driver(connection: sa.Connection, sql: str) -> str:
    return sql if connection.dialect.name == "sqlite" else sql.replace("?", "%s")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # This statement does not wait for a lock. Whoever holds it is making the same change.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
