"""What a close stores: the close itself, its statements, and what each vehicle's month was billed at.

Closes and statements are only ever added. A vehicle's billed month is replaced when a later close adjusts it.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import json as typed_json

from mileage.billing import billing_schema as tables
from mileage.billing.months import Dates, Month
from mileage.changes import change_queue, change_schema, revisions
from mileage.changes.change_queue import About, Note
from mileage.core.messages import Message
from mileage.db import blobs, schema
from mileage.db.database import insert, select_in, upsert

WATCHED_ENTRIES = 5000
"""A line of the log may commit after a later one, but not after this many."""

Reach = dict[str, Dates]
"""For each source, the dates whose days decide a vehicle's month.

A vehicle that is silent from 28 June until 3 July has June's km decided by 3 July too, since the km of that silence
are shared between the months.
"""

FORMAT = blobs.Format(Message("a statement or a billed month"), 2, is_compressed=True)
_decode_reach = typed_json.Decoder(Reach).decode
_STATEMENT = tables.statements.c
_LINE = change_schema.log.c


class Seen(NamedTuple):
    """How far a close had read the change feed and the log."""

    revision: int
    last_entry: int
    unseen_entries: list[int]
    """The ids below `last_entry` that were not in the log yet, and that may still commit."""

    def lines_since(self) -> sa.ColumnElement[bool]:
        """The condition for the lines of the log that the close had not seen."""
        return (_LINE.id > self.last_entry) | _LINE.id.in_(self.unseen_entries)


class StatementRow(NamedTuple):
    customer: str
    """Its folded name."""
    currency: str
    data: bytes
    """The statement's JSON, `packed`."""


class BilledRow(NamedTuple):
    """What one vehicle's month was billed at."""

    vehicle: str
    month: str
    reach: Reach
    data: bytes
    """As `usage.VehicleMonth` packs it."""


def lock(connection: sa.Connection) -> None:
    """Be the only one to close a month, or to change what it is billed by, until the transaction ends."""
    connection.execute(sa.select(schema.meta).filter_by(name="billing").with_for_update())


def seen_now(connection: sa.Connection) -> Seen:
    """Say how far the change feed and the log go, as this connection sees them."""
    newest = set(connection.scalars(sa.select(_LINE.id).order_by(_LINE.id.desc()).limit(WATCHED_ENTRIES)))
    last_entry = max(newest, default=0)
    watched = range(max(1, last_entry - WATCHED_ENTRIES), last_entry)
    unseen = [entry for entry in watched if entry not in newest]
    return Seen(revisions.head(connection), last_entry, unseen)


def closes(connection: sa.Connection) -> dict[str, Seen]:
    """Give what each close had seen, by its month and in order. A month that was skipped has no close of its own."""
    rows = connection.execute(sa.select(tables.closes).order_by(tables.closes.c.month))
    return {row.month: Seen(row.revision, row.last_entry, json.loads(row.unseen_entries)) for row in rows}


def is_closed(month: Month, months_of_closes: Collection[str]) -> bool:
    """Every month up to the last close is closed, also one that was skipped since it had nothing to bill."""
    return str(month) <= max(months_of_closes, default="")


def packed(content: bytes) -> bytes:
    """Give a statement or a billed month in the form in which it is stored."""
    return FORMAT.wrap(content)


def issue(connection: sa.Connection, month: str, entry: int, seen: Seen, statements: Iterable[StatementRow]) -> None:
    """Store the close that has this line of the log, and its statements. A long statement is stored in parts."""
    close = {
        "month": month,
        "entry": entry,
        "revision": seen.revision,
        "last_entry": seen.last_entry,
        "unseen_entries": json.dumps(seen.unseen_entries),
    }
    connection.execute(tables.closes.insert(), close)
    change_queue.put_notes(connection, [Note(About.STATEMENTS, month, 0)])
    rows = []
    for statement in statements:
        for part in blobs.split(statement.data):
            rows.append((month, statement.customer, part.start, statement.currency, part.data))
    insert(connection, tables.statements, ["month", "customer", "start", "currency", "data"], rows)


def read(connection: sa.Connection, month: str, customer: str | None = None) -> Iterator[bytes]:
    """Give the JSON of that customer's statement of the month, or of all in the order of their customers."""
    query = sa.select(_STATEMENT.customer, _STATEMENT.data).filter_by(month=month)
    if customer is not None:
        query = query.filter_by(customer=customer)
    rows = connection.execute(query.order_by(*tables.statements.primary_key)).all()
    for _, parts in groupby(rows, lambda row: row.customer):
        yield FORMAT.unwrap(b"".join(part.data for part in parts))


def months_of(connection: sa.Connection, customer: str) -> list[str]:
    """Give the months for which the customer has a statement, in order."""
    return sorted(connection.scalars(sa.select(_STATEMENT.month).filter_by(customer=customer, start=0)))


def currencies(connection: sa.Connection, customers: Collection[str]) -> defaultdict[str, set[str]]:
    """Give the currencies in which each of the customers has had a statement."""
    sql = "SELECT DISTINCT customer, currency FROM mileage_statement WHERE currency <> '' AND customer IN ({keys})"
    found = defaultdict[str, set[str]](set)
    for customer, currency in select_in(connection, sql, keys=list(customers)):
        found[customer].add(currency)
    return found


def reaching(connection: sa.Connection, since: Mapping[str, date]) -> Iterator[tuple[str, Month, Reach]]:
    """Take a date for each vehicle, and give the vehicles' billed months that a day from then on may have a say in.

    Each date is taken back to the first of its month, so that vehicles share a query. So it may give a few too many.
    """
    vehicles_by_date = defaultdict[date, list[str]](list)
    for vehicle, day in since.items():
        vehicles_by_date[day.replace(day=1)].append(vehicle)
    sql = "SELECT vehicle_key, month, reach FROM mileage_billed WHERE reach_last >= ? AND vehicle_key IN ({keys})"
    for first, vehicles in vehicles_by_date.items():
        for vehicle, month, reach in select_in(connection, sql, str(first), keys=vehicles):
            yield vehicle, Month.read(month), _decode_reach(reach)


def read_billed(connection: sa.Connection, month: str, vehicles: Iterable[str]) -> Iterator[BilledRow]:
    """Give the rows of those of the vehicles that were billed for the month."""
    sql = "SELECT vehicle_key, reach, data FROM mileage_billed WHERE month = ? AND vehicle_key IN ({keys})"
    for vehicle, reach, data in select_in(connection, sql, month, keys=list(vehicles)):
        yield BilledRow(vehicle, month, _decode_reach(reach), data)


def write_billed(connection: sa.Connection, billed: Iterable[BilledRow]) -> None:
    """Store each row in the place of any that its vehicle has for that month."""
    rows = []
    for row in billed:
        reach_last = max((dates.last for dates in row.reach.values()), default=date.max)
        rows.append((row.vehicle, row.month, str(reach_last), json.dumps(row.reach, default=str), row.data))
    upsert(connection, tables.billed, ["vehicle_key", "month"], ["reach_last", "reach", "data"], rows)
