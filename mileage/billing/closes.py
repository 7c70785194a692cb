"""Which months are closed, for all customers or for one, and how far each close had read."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema as tables
from mileage.billing.months import Month
from mileage.changes import change_schema, revisions
from mileage.db import schema
from mileage.db.database import insert, select, select_in, upsert

WATCHED_ENTRIES = 5000
"""A line of the log may commit after a later one, but not after this many."""

_LINE = change_schema.log.c
_COLUMNS = ["month", "entry", "revision", "last_entry", "unseen_entries"]


class Seen(NamedTuple):
    """How far a close had read the change feed and the log."""

    revision: int
    last_entry: int
    unseen_entries: tuple[int, ...]
    """The ids below `last_entry` that were not in the log yet, and that may still commit."""

    def lines_since(self) -> sa.ColumnElement[bool]:
        """The condition for the lines of the log that the close had not seen."""
        return (_LINE.id > self.last_entry) | _LINE.id.in_(self.unseen_entries)


NOTHING_SEEN = Seen(0, 0, ())


class Close(NamedTuple):
    """It closes every earlier month too, also one that was skipped since it had nothing to bill."""

    month: Month
    seen: Seen


def lock(connection: sa.Connection) -> None:
    """Be the only one to issue a document, or to change what a month is billed by, until the transaction ends."""
    connection.execute(sa.select(schema.meta).filter_by(name="billing").with_for_update())


def seen_now(connection: sa.Connection) -> Seen:
    """Say how far the change feed and the log go, as this connection sees them."""
    newest = set(connection.scalars(sa.select(_LINE.id).order_by(_LINE.id.desc()).limit(WATCHED_ENTRIES)))
    last_entry = max(newest, default=0)
    watched = range(max(1, last_entry - WATCHED_ENTRIES), last_entry)
    unseen = tuple(entry for entry in watched if entry not in newest)
    return Seen(revisions.head(connection), last_entry, unseen)


def months(connection: sa.Connection) -> list[str]:
    """Give, in order, the months that have had a close for all customers."""
    return sorted(connection.scalars(sa.select(tables.closes.c.month)))


def last_of_all(connection: sa.Connection) -> Close | None:
    """Give the last close for all customers."""
    row = connection.execute(sa.select(tables.closes).order_by(tables.closes.c.month.desc()).limit(1)).first()
    return _close_of(row) if row else None


def last_of_each(connection: sa.Connection, customers: Collection[str] | None) -> dict[str, Close]:
    """Give the last close that each of these customers, or of all, has had on its own."""
    sql = "SELECT * FROM mileage_customer_close"
    if customers is None:
        rows = list(select(connection, sql))
    else:
        rows = list(select_in(connection, sql + " WHERE customer IN ({keys})", keys=list(customers)))
    return {row.customer: _close_of(row) for row in rows}


def is_of_all(connection: sa.Connection, entry: int) -> bool:
    """Whether that line of the log closed a month for all customers."""
    return connection.scalar(sa.select(tables.closes.c.month).filter_by(entry=entry)) is not None


def write(connection: sa.Connection, entry: int, close: Close, customers: Collection[str] | None) -> None:
    """Store a close under its line of the log: for these customers, or with None for all."""
    seen = close.seen
    row = str(close.month), entry, seen.revision, seen.last_entry, json.dumps(seen.unseen_entries)
    if customers is None:
        insert(connection, tables.closes, _COLUMNS, [row])
    else:
        upsert(connection, tables.customer_closes, ["customer"], _COLUMNS, [(key, *row) for key in customers])


def _close_of(row: Any) -> Close:
    return Close(Month.read(row.month), Seen(row.revision, row.last_entry, tuple(json.loads(row.unseen_entries))))
