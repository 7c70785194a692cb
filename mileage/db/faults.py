"""Telling a passing fault from a lasting one. The exception's class does not say: the error number does."""

import sqlite3
import sys

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from mileage.core.errors import Busy, MileageError

_PASSING_MYSQL_ERRORS = {
    1040: "too many connections",
    1053: "shutting down",
    1158: "network read error",
    1159: "network read timeout",
    1160: "network write error",
    1161: "network write timeout",
    1203: "too many connections for this user",
    1205: "lock wait timeout",
    1213: "deadlock",
    1290: "read-only",
    1317: "query interrupted",
    1792: "read-only transaction",
    1836: "read-only",
    1927: "connection killed",
    2002: "cannot connect",
    2003: "cannot connect",
    2006: "server has gone away",
    2013: "connection lost",
    2055: "connection lost",
    4031: "disconnected for inactivity",
}
_VALUE_MYSQL_ERRORS = {
    1062: "duplicate key",
    1264: "out of range",
    1267: "cannot be compared in the column's character set",
    1270: "cannot be compared in the column's character set",
    1271: "cannot be compared in the column's character set",
    1292: "wrong value",
    1366: "not in the column's character set",
    1406: "too long",
    1452: "foreign key",
    1644: "refused by a trigger",
    3819: "check constraint",
    3988: "not in the column's character set",
    4025: "check constraint, on MariaDB",
}


def is_passing(error: BaseException) -> bool:
    """Whether the same work may well succeed in a moment."""
    if not isinstance(error, DBAPIError):
        return isinstance(error, Busy | PoolTimeout) or _is_from_redis(error, only_passing=True)
    if isinstance(error.orig, sqlite3.Error):
        primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF  # the higher bits only add detail
        return primary_code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    return error.connection_invalidated or error_number(error) in _PASSING_MYSQL_ERRORS


def is_about_values(error: DBAPIError) -> bool:
    """Whether the database objects to what one row holds, rather than to the statement."""
    return isinstance(error.orig, sqlite3.IntegrityError) or error_number(error) in _VALUE_MYSQL_ERRORS


def is_about_the_setup(error: BaseException) -> bool:
    """Whether the fault lies with the settings, a server or the machine, and so not with one vehicle's data."""
    return isinstance(error, MileageError | MemoryError | OSError) or _is_from_redis(error)


def is_expected(error: BaseException) -> bool:
    """Whether its message says enough, without a traceback."""
    return isinstance(error, DBAPIError) or is_about_the_setup(error)


def error_number(error: DBAPIError) -> int | None:
    """Return MySQL's number for the error, or None if it has none."""
    if not (error.orig and error.orig.args):
        return None
    number = error.orig.args[0]
    return number if isinstance(number, int) else None


def describe(error: BaseException) -> str:
    """Return the error's message on one line, without the statement or its values."""
    cause = error
    text = str(error)
    if isinstance(error, DBAPIError):
        cause = error.orig or error
        text = str(cause.args[-1]) if cause.args else str(cause)
    one_line = " ".join(text.split())
    return one_line[:300] or type(cause).__name__


def _is_from_redis(error: BaseException, only_passing: bool = False) -> bool:
    """The client is slow to load, and a process that has not loaded it cannot have met its errors."""
    errors = sys.modules.get("redis.exceptions")
    if errors is None:
        return False
    if only_passing:
        return isinstance(error, errors.ConnectionError | errors.TimeoutError | errors.ReadOnlyError)
    return isinstance(error, errors.RedisError)
