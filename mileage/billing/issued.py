"""Closed months and their statements, which are only ever added to; and what each vehicle's months were billed at."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import json as typed_json

from mileage.billing import billing_schema as tables
from mileage.changes import change_schema, revisions
from mileage.db import blobs, schema
from mileage.db.database import insert, select_in, upsert

WATCHED_ENTRIES = 5000
"""A line of the log may commit after a later one, but not after this many."""

Reach = dict[str, tuple[date, date]]
"""For each source, the dates whose days decide a vehicle's month."""

FORMAT = blobs.Format("a statement or a billed month", 1, is_compressed=True)
_decode_reach = typed_json.Decoder(Reach).decode
_STATEMENT = tables.statements.c


class Seen(NamedTuple):
    """How far a close had read the change feed and the log."""

    revision: int
    last_entry: int
    unseen_entries: list[int]

    def lines_since(self) -> sa.ColumnElement[bool]:
        return (change_schema.log.c.id > self.last_entry) | change_schema.log.c.id.in_(self.unseen_entries)


def lock(connection: sa.Connection) -> None:
    """Be the only one to close a month, or to change what it is billed by, until the transaction ends."""
    connection.execute(sa.select(schema.meta).filter_by(name="billing").with_for_update())


def seen_now(connection: sa.Connection) -> Seen:
    ids = set(
        connection.scalars(
            sa.select(change_schema.log.c.id).order_by(change_schema.log.c.id.desc()).limit(WATCHED_ENTRIES)
        )
    )
    last = max(ids, default=0)
    return Seen(revisions.head(connection), last, sorted({*range(max(1, last - WATCHED_ENTRIES), last)} - ids))


def closes(connection: sa.Connection) -> dict[str, Seen]:
    """By month, in order."""
    rows = connection.execute(sa.select(tables.closes).order_by(tables.closes.c.month))
    return {row.month: Seen(row.revision, row.last_entry, json.loads(row.unseen_entries)) for row in rows}


def packed(content: bytes) -> bytes:
    return FORMAT.wrap(content)


def issue(
    connection: sa.Connection, month: str, entry: int, seen: Seen, statements: Iterable[tuple[str, str, bytes]]
) -> None:
    """Each statement is its customer, its currency and its `packed` content."""
    row = month, entry, seen.revision, seen.last_entry, json.dumps(seen.unseen_entries)
    connection.execute(tables.closes.insert(), dict(zip(tables.closes.columns.keys(), row, strict=True)))
    parts = [
        (month, customer, part.start, currency, part.data)
        for customer, currency, data in statements
        for part in blobs.split(data)
    ]
    insert(connection, tables.statements, _STATEMENT.keys(), parts)


def read(connection: sa.Connection, month: str, customer: str | None = None) -> Iterator[bytes]:
    query = sa.select(_STATEMENT.customer, _STATEMENT.data).filter_by(month=month)
    query = query if customer is None else query.filter_by(customer=customer)
    for _, parts in groupby(
        connection.execute(query.order_by(*tables.statements.primary_key)).all(), lambda row: row[0]
    ):
        yield FORMAT.unwrap(b"".join(row.data for row in parts))


def months_of(connection: sa.Connection, customer: str) -> list[str]:
    return sorted(connection.scalars(sa.select(_STATEMENT.month).filter_by(customer=customer, start=0)))


def currencies(connection: sa.Connection, customers: Collection[str]) -> Iterator[tuple[str, str]]:
    """Those in which each has had a statement."""
    sql = "SELECT DISTINCT customer, currency FROM mileage_statement WHERE currency <> '' AND customer IN ({keys})"
    return select_in(connection, sql, keys=list(customers))


def reaching(connection: sa.Connection, since: Mapping[str, date]) -> Iterator[tuple[str, str, Reach]]:
    """Each of these vehicles' billed months that a day from its date on may have a say in."""
    by_month = defaultdict[date, list[str]](list)
    for vehicle, day in since.items():
        by_month[day.replace(day=1)].append(vehicle)
    sql = "SELECT vehicle_key, month, reach FROM mileage_billed WHERE reach_last >= ? AND vehicle_key IN ({keys})"
    for first, some in by_month.items():
        for vehicle, month, reach in select_in(connection, sql, str(first), keys=some):
            yield vehicle, month, _decode_reach(reach)


def read_billed(connection: sa.Connection, month: str, vehicles: Iterable[str]) -> Iterator[tuple[str, Reach, bytes]]:
    sql = "SELECT vehicle_key, reach, data FROM mileage_billed WHERE month = ? AND vehicle_key IN ({keys})"
    for vehicle, reach, data in select_in(connection, sql, month, keys=list(vehicles)):
        yield vehicle, _decode_reach(reach), FORMAT.unwrap(data)


def write_billed(connection: sa.Connection, billed: Iterable[tuple[str, str, Reach, bytes]]) -> None:
    """Each is a vehicle, a month, its reach and its `packed` content."""
    rows = [
        (
            vehicle,
            month,
            str(max((last for _, last in reach.values()), default=date.max)),
            json.dumps(reach, default=str),
            data,
        )
        for vehicle, month, reach, data in billed
    ]
    columns = tables.billed.columns.keys()
    upsert(connection, tables.billed, columns[:2], columns[2:], rows)
