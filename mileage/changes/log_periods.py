"""The vehicles and periods that each line of the log bears on, by which a close finds what to adjust.

A change needs them if it can move km or money without changing any day. The change feed shows all others. An undo
stores none, since it bears on the same as the line that it undoes.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.db.database import insert
from mileage.distance.pieces import END_MS

_LINE = change_schema.log.c
_PERIOD = change_schema.log_periods.c


class Whose(StrEnum):
    """Which vehicles a period is about.

    All but the first are looked up at the close, in its snapshot. So no change that commits meanwhile can slip through,
    and a change to the whole fleet takes one row.
    """

    VEHICLE = "vehicle"
    """The vehicle with that key."""
    ASSIGNED = "assigned"
    """The vehicle that an assignment of that key counts for, since the key may be an alias."""
    CUSTOMER = "customer"
    """Those of the customer with that key. What it has been billed or its billing day has changed, and no km."""
    PLAN = "plan"
    """Those that are on the plan with that key."""
    ZONE_PRICES = "zone_prices"
    """Those that are on any plan with prices by zone."""
    SOURCES = "sources"
    """The vehicle with that key, or with no key every vehicle, if it has several sources."""
    READING = "reading"
    """The vehicle with that key. While the line's reading stands, it is only the time which that reading pins."""


class LogPeriod(NamedTuple):
    whose: Whose
    subject: str = ""
    """The key of a vehicle, a customer or a plan."""
    from_ms: int = 0
    until_ms: int = END_MS


class Logged(NamedTuple):
    """A period, with a line of the log that bears on it."""

    entry: int
    action: str
    """For an undo, that of the line which it takes back."""
    is_undo: bool
    period: LogPeriod


def write(connection: sa.Connection, entry: int, periods: Iterable[LogPeriod]) -> None:
    """Store what a line bears on. It must be done in the transaction that adds the line."""
    rows = [(entry, each.whose.value, each.subject, each.from_ms, each.until_ms) for each in dict.fromkeys(periods)]
    insert(connection, change_schema.log_periods, ["entry", *LogPeriod._fields], rows)


def read(connection: sa.Connection, lines: sa.ColumnElement[bool]) -> list[Logged]:
    """Give the periods of the lines of the log that meet a condition."""
    made = change_schema.log.alias()
    query = (
        sa.select(_LINE.id, _LINE.undoes, made.c.action)
        .add_columns(_PERIOD.whose, _PERIOD.subject, _PERIOD.from_ms, _PERIOD.until_ms)
        .select_from(change_schema.log)
        .join(change_schema.log_periods, _PERIOD.entry == sa.func.coalesce(_LINE.undoes, _LINE.id))
        .join(made, made.c.id == _PERIOD.entry)
        .where(lines)
    )
    found = list[Logged]()
    for row in connection.execute(query):
        period = LogPeriod(Whose(row.whose), row.subject, row.from_ms, row.until_ms)
        found.append(Logged(row.id, row.action, row.undoes is not None, period))
    return found
