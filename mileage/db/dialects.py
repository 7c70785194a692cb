"""Everything that differs between MySQL and SQLite. Nothing else asks which of the two it has."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, ClassVar, Protocol

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry, PoolResetState

from mileage.core.database_url import check_usable
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.db import mysql_literals

IDLE_TIMEOUT_S = 20
"""MySQL drops a session that is silent this long, which frees the row locks of a frozen worker."""
READER_TIMEOUT_S = 8 * 3600
"""The same for a snapshot, which locks no row, and may wait for a slow pipe or for files to be written."""
LOCK_WAIT_S = 10
STATEMENT_BYTES = 2 << 20
"""The longest statement that we send, however much the server would take."""
MIN_PACKET_BYTES = 1 << 20
"""The least `max_allowed_packet` in which every row and query fits."""
_PACKET_ADVICE = Message("run `SET GLOBAL max_allowed_packet = 67108864`, and put it in the server's configuration")
_STATEMENT_LOGGING = 1665
"""MySQL's error for a write that it cannot log while `binlog_format` is STATEMENT."""
_IS_READER = "is_reader"
"""The key under which a session notes that it has a snapshot's long timeouts."""

Values = tuple[Any, ...]
Rows = sa.CursorResult[*tuple[Any, ...]]


class Dialect(Protocol):
    for_update: str
    """Ends a query that locks its rows."""
    for_share: str
    """Ends a query that keeps others from changing its rows."""
    new_value: str
    """In an upsert, the value that was offered for the column `{}`."""
    touches_rows: bool
    """Whether a column can be told to take the time of each update."""
    has_own_index_names: bool
    """Whether each table's indexes are named apart from other tables'."""
    binary_collation: ClassVar[dict[str, Any]]
    """The options of a new table that tells apart any two texts that differ."""
    upserts_faster_by_id: bool
    """Whether it pays to look up a row's id before an upsert on another unique key."""
    limits_lengths: bool
    """Whether a text column refuses what is longer than it was declared."""

    def connect(self, url: sa.URL) -> sa.Engine:
        """Return an engine for the URL. No connection is made yet."""

    def address(self, url: sa.URL) -> str:
        """Say where the database is. It is safe to show, since it holds no login."""

    def begin_writing(self, connection: sa.Connection) -> None:
        """Begin a transaction that will write."""

    def begin_snapshot(self, connection: sa.Connection) -> None:
        """Begin a transaction whose reads all see the same moment."""

    def migration_lock(self, connection: sa.Connection) -> AbstractContextManager[None]:
        """Keep other processes from migrating until the block ends."""

    def for_driver(self, sql: str) -> str:
        """Turn a statement with `?` for each value into the driver's own form."""

    def on_conflict(self, key: Sequence[str]) -> str:
        """Return what stands between an insert and the assignments for a row whose `key` exists."""

    def insert(self, connection: sa.Connection, head: str, rows: list[Any], tail: str) -> None:
        """Insert rows. `head` is the statement up to VALUES, and `tail` is what follows the rows."""

    def execute_in(self, connection: sa.Connection, sql: str, values: Values, keys: Sequence[str]) -> Rows:
        """Run one statement, with the keys in place of `{keys}`."""

    def fields_in(self, connection: sa.Connection, sql: str, values: Values, keys: Sequence[str]) -> Iterable[Any]:
        """Like `execute_in`, for a query of plain columns. It may give their values as text."""

    def statement_bytes(self, connection: sa.Connection) -> int:
        """Return the most bytes to send in one statement."""

    def check_writable(self, connection: sa.Connection, table: sa.Table | None) -> None:
        """Raise if the server is set up so that writes fail. `table` is one of ours, if any exists; it is unchanged."""

    def purge(self, connection: sa.Connection) -> None:
        """Leave no copy of what was deleted, as far as a client can."""


class SQLite:
    """See `Dialect` for what each member means. SQLite has no row locks: a writer has the whole file."""

    for_update = ""
    for_share = ""
    new_value = "excluded.{}"
    touches_rows = False
    has_own_index_names = False
    binary_collation: ClassVar[dict[str, Any]] = {}
    upserts_faster_by_id = False
    limits_lengths = False

    def connect(self, url: sa.URL) -> sa.Engine:
        engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, hide_parameters=True)
        sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine

    def address(self, url: sa.URL) -> str:
        return str(url.database)

    def begin_writing(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # with no row locks, it takes the file's lock at once

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def migration_lock(self, connection: sa.Connection) -> AbstractContextManager[None]:
        return nullcontext()

    def for_driver(self, sql: str) -> str:
        return sql

    def on_conflict(self, key: Sequence[str]) -> str:
        return f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET"

    def insert(self, connection: sa.Connection, head: str, rows: list[Any], tail: str) -> None:
        marks = ", ".join("?" * len(rows[0]))
        connection.exec_driver_sql(f"{head} ({marks}) {tail}", rows)

    def execute_in(self, connection: sa.Connection, sql: str, values: Values, keys: Sequence[str]) -> Rows:
        marks = ",".join("?" * len(keys))
        return connection.exec_driver_sql(sql.format(keys=marks), (*values, *keys))

    fields_in = execute_in

    def statement_bytes(self, connection: sa.Connection) -> int:
        return STATEMENT_BYTES

    def check_writable(self, connection: sa.Connection, table: sa.Table | None) -> None:
        pass  # a trial write would wait behind an import

    def purge(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


class MySQL:
    """See `Dialect` for what each member means. It serves MariaDB too."""

    for_update = " FOR UPDATE"
    for_share = " LOCK IN SHARE MODE"
    new_value = "VALUES({})"
    touches_rows = True
    has_own_index_names = True
    binary_collation: ClassVar[dict[str, Any]] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
    limits_lengths = True
    upserts_faster_by_id = True  # without its id, MySQL inserts a row, meets the unique key, and undoes the insert

    def connect(self, url: sa.URL) -> sa.Engine:
        check_usable(url)
        session = f"SET wait_timeout = {IDLE_TIMEOUT_S}, innodb_lock_wait_timeout = {LOCK_WAIT_S}"
        session += f", group_concat_max_len = {2 * STATEMENT_BYTES}"
        defaults = {"charset": "utf8mb4", "connect_timeout": "5", "read_timeout": "120", "write_timeout": "120"}
        engine = sa.create_engine(
            url.set(query=defaults | dict(url.query)),
            # REPEATABLE READ takes gap locks, on which upserts of different vehicles deadlock.
            isolation_level="READ COMMITTED",
            connect_args={"init_command": session},
            pool_pre_ping=True,
            hide_parameters=True,
        )
        sa.event.listen(engine, "handle_error", _drop_outdated_session)
        sa.event.listen(engine, "reset", _end_snapshot)
        return engine

    def address(self, url: sa.URL) -> str:
        return f"{url.host}:{url.port or 3306}/{url.database}"

    def begin_writing(self, connection: sa.Connection) -> None:
        pass

    def begin_snapshot(self, connection: sa.Connection) -> None:
        # Not through SQLAlchemy's option, which lets a lost connection out as the driver's own error.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.info[_IS_READER] = True
        # The second limit is on rows that the server cannot send because nobody takes them.
        connection.exec_driver_sql(f"SET wait_timeout = {READER_TIMEOUT_S}, net_write_timeout = {READER_TIMEOUT_S}")

    @contextmanager
    def migration_lock(self, connection: sa.Connection) -> Iterator[None]:
        take_lock = "SELECT GET_LOCK(CONCAT('mileage:', LEFT(DATABASE(), 56)), 100)"  # a name has at most 64 letters
        if not connection.exec_driver_sql(take_lock).scalar():
            raise MileageError(
                Message("another process is still migrating this database: try again when it has finished")
            )
        try:
            yield
            connection.commit()
        finally:
            connection.invalidate()  # closing the session frees the lock

    def for_driver(self, sql: str) -> str:
        return sql.replace("?", "%s")

    def on_conflict(self, key: Sequence[str]) -> str:
        return "ON DUPLICATE KEY UPDATE"

    def insert(self, connection: sa.Connection, head: str, rows: list[Any], tail: str) -> None:
        driver: Any = connection.connection.driver_connection
        start = f"{head} (".encode(driver.encoding)
        end = f") {tail}".encode(driver.encoding)
        limit = self._packet_bytes(connection)
        room = self.statement_bytes(connection) - len(start) - len(end)
        for values in mysql_literals.rows(driver, rows, room):
            statement: Any = b"".join((start, values, end))
            if len(statement) >= limit:
                connection.invalidate()  # only a new session would see a raised limit
                fault = Message("a row does not fit in max_allowed_packet, {limit:,} bytes", limit=limit)
                raise MileageError(Message("{fault}: {advice}", fault=fault, advice=_PACKET_ADVICE))
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def execute_in(self, connection: sa.Connection, sql: str, values: Values, keys: Sequence[str]) -> Rows:
        listed = mysql_literals.listed(connection.connection.driver_connection, keys).replace("%", "%%")
        return connection.exec_driver_sql(self.for_driver(sql).format(keys=listed), values)

    def fields_in(self, connection: sa.Connection, sql: str, values: Values, keys: Sequence[str]) -> Iterable[Any]:
        """Have the server join the rows into one text, a field to a line, since PyMySQL takes 4 µs to read a row."""
        columns, rest = sql.removeprefix("SELECT ").split(" FROM ", 1)
        joined = f"SELECT COUNT(*), GROUP_CONCAT(CONCAT_WS('\n', {columns}) SEPARATOR '\n') FROM {rest}"
        ((count, text),) = self.execute_in(connection, joined, values, keys)
        fields = text.split("\n") if count else []
        width = columns.count(",") + 1
        if len(fields) != width * count:  # the text was cut short, or a field is NULL or has a line break
            return self.execute_in(connection, sql, values, keys)
        return zip(*(fields[column::width] for column in range(width)), strict=True)

    def statement_bytes(self, connection: sa.Connection) -> int:
        return min(STATEMENT_BYTES, self._packet_bytes(connection) * 15 // 16)

    def check_writable(self, connection: sa.Connection, table: sa.Table | None) -> None:
        names = "'log_bin', 'sql_log_bin', 'binlog_format', 'read_only', 'super_read_only', 'innodb_read_only'"
        rows = connection.exec_driver_sql(f"SHOW VARIABLES WHERE Variable_name IN ({names})")
        found = {f"{name}={value}" for name, value in rows}
        # An administrator may write despite read_only, so where there is a table to try, the try decides.
        forbidding = ["innodb_read_only", "super_read_only"]
        if table is None:
            forbidding.append("read_only")
        for name in forbidding:
            if f"{name}=ON" in found:
                raise MileageError(
                    Message("the database is read-only ({name} is ON): turn that off, or use the primary", name=name)
                )
        if found >= {"log_bin=ON", "sql_log_bin=ON", "binlog_format=STATEMENT"}:
            message = Message(
                "binlog_format is STATEMENT, which cannot log READ COMMITTED writes: "
                "run `SET GLOBAL binlog_format = 'ROW'`, and put it in the server's configuration"
            )
            raise MileageError(message)
        limit = self._packet_bytes(connection)
        if limit < MIN_PACKET_BYTES:
            fault = Message("max_allowed_packet is {limit:,} bytes, and large writes need 1M", limit=limit)
            raise MileageError(Message("{fault}: {advice}", fault=fault, advice=_PACKET_ADVICE))
        if table is not None:
            connection.exec_driver_sql(f"SET lock_wait_timeout = {LOCK_WAIT_S}")
            any_column = table.c[0]
            update_of_no_row = table.update().where(sa.false()).values({any_column: any_column})
            connection.execute(update_of_no_row)

    def purge(self, connection: sa.Connection) -> None:
        pass

    def _packet_bytes(self, connection: sa.Connection) -> int:
        if "packet_bytes" not in connection.info:  # a session keeps the limit that it began with
            connection.info["packet_bytes"] = connection.exec_driver_sql("SELECT @@max_allowed_packet").scalar()
        return int(connection.info["packet_bytes"])


_DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "mysql": MySQL()}


def dialect_of(database: sa.URL | sa.Engine | sa.Connection) -> Dialect:
    if isinstance(database, sa.URL):
        return _DIALECTS[database.get_backend_name()]
    return _DIALECTS[database.dialect.name]


def _drop_outdated_session(context: sa.engine.ExceptionContext) -> None:
    """Drop a session whose write could not be logged.

    It keeps the `binlog_format` that it began with, so it would go on failing after the server is fixed.
    """
    if context.original_exception.args[:1] == (_STATEMENT_LOGGING,):
        context.is_disconnect = True


def _end_snapshot(driver: Any, entry: ConnectionPoolEntry | None, state: PoolResetState) -> None:
    """Give a snapshot's session its short timeouts back, since a writer may take it from the pool next.

    If this fails, the pool drops the session.
    """
    if entry is not None and entry.info.pop(_IS_READER, False) and not state.terminate_only:
        with driver.cursor() as cursor:
            cursor.execute(f"SET wait_timeout = {IDLE_TIMEOUT_S}, net_write_timeout = DEFAULT")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA secure_delete = ON")  # for erased drivers
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # This statement does not wait for a lock. Whoever holds it is making the same change.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
