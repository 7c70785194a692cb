"""The documents that have been issued: statements, final statements and credit notes. They are only ever added.

Their numbers run from 1 without a gap, across all customers and kinds.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.billing import billing_schema as tables
from mileage.billing import charges
from mileage.billing.charges import ChargeRow
from mileage.billing.statement import DocumentKind, Statement, decode
from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.core.messages import Message
from mileage.db import blobs
from mileage.db.database import batched, insert, select_in

FORMAT = blobs.Format(Message("a statement"), 2, is_compressed=True)
READ_AT_ONCE = 100

_DOCUMENT = tables.documents.c
_PART = tables.document_parts.c


class Head(NamedTuple):
    """What is known of a document without reading it."""

    number: int
    entry: int
    """The line of the log that issued it."""
    kind: DocumentKind
    customer: str
    """Its folded name."""
    month: str
    contract: str
    """Of a final statement."""
    cancels: int | None
    replaces: int | None
    issued: str
    currency: str
    total_amount: str


class Packed(NamedTuple):
    """A document that is ready to be stored. Its head has no number and no entry yet."""

    head: Head
    data: bytes
    charge_rows: list[ChargeRow]


def pack(customer: str, statement: Statement, issued_at: str) -> Packed:
    """Mark a draft of the customer with that folded name as issued at that time, and pack it."""
    statement.closed = True
    statement.issued = issued_at
    head = Head(
        number=0,
        entry=0,
        kind=statement.kind,
        customer=customer,
        month=statement.month,
        contract=statement.contract,
        cancels=statement.cancels,
        replaces=statement.replaces,
        issued=issued_at,
        currency=statement.currency,
        total_amount=str(statement.total_amount),
    )
    return Packed(head, FORMAT.wrap(json.encode(statement)), charges.rows_of(statement))


def issue(connection: sa.Connection, entry: int, documents: list[Packed]) -> list[int]:
    """Store the documents under a line of the log, and return their numbers. The caller must hold `closes.lock`."""
    first = last_number(connection) + 1
    heads = []
    parts = []
    charge_rows = []
    for number, document in enumerate(documents, first):
        heads.append(tuple(document.head._replace(number=number, entry=entry)))
        parts += [(number, part.start, part.data) for part in blobs.split(document.data)]
        charge_rows += [(number, *row) for row in document.charge_rows]
    insert(connection, tables.documents, Head._fields, heads)
    insert(connection, tables.document_parts, ["number", "start", "data"], parts)
    insert(connection, tables.document_charges, ["number", *ChargeRow._fields], charge_rows)
    months = sorted({each.head.month for each in documents})
    change_queue.put_notes(connection, [Note(About.STATEMENTS, f"{month} {entry}", 0) for month in months])
    return list(range(first, first + len(documents)))


def last_number(connection: sa.Connection, customer: str | None = None) -> int:
    """Give the number of that customer's last document, or of the last of all. It is 0 if there is none."""
    query = sa.select(sa.func.max(_DOCUMENT.number))
    if customer is not None:
        query = query.where(_DOCUMENT.customer == customer)
    return connection.scalar(query) or 0


def heads(
    connection: sa.Connection, *, month: str | None = None, customer: str | None = None, number: int | None = None
) -> list[Head]:
    """Give the documents in the order of their numbers. Each argument that is given narrows the choice."""
    wanted = {"month": month, "customer": customer, "number": number}
    query = sa.select(tables.documents).filter_by(
        **{name: value for name, value in wanted.items() if value is not None}
    )
    return [Head(**row._mapping) for row in connection.execute(query.order_by(_DOCUMENT.number))]


def standing(among: list[Head]) -> list[Head]:
    """Leave out the credit notes, and what they cancel. A credit note has the month and the customer of that."""
    cancelled = {head.cancels for head in among}
    return [head for head in among if head.cancels is None and head.number not in cancelled]


def statements(connection: sa.Connection, month: str | None, customer: str | None) -> list[Head]:
    """Give the periods' statements that stand, by month and customer. A period has one at most."""
    found = [head for head in standing(heads(connection, month=month, customer=customer)) if head.kind == "statement"]
    return sorted(found, key=lambda head: (head.month, head.customer))


def contents(connection: sa.Connection, wanted: Iterable[Head]) -> Iterator[tuple[int, bytes]]:
    """Give each document's number with its JSON, in the same order."""
    for numbers in batched([head.number for head in wanted], READ_AT_ONCE):
        parts = defaultdict[int, list[blobs.Part]](list)
        for row in connection.execute(sa.select(tables.document_parts).where(_PART.number.in_(numbers))).all():
            parts[row.number].append(blobs.Part(row.start, row.data))
        for number in numbers:
            yield number, FORMAT.unwrap(blobs.joined(parts[number]))


def read(connection: sa.Connection, wanted: Iterable[Head]) -> Iterator[Statement]:
    """Give the documents as they were issued, in the same order."""
    return (decode(content, number) for number, content in contents(connection, wanted))


def currencies(connection: sa.Connection, customers: Collection[str]) -> defaultdict[str, set[str]]:
    """Give the currencies in which each of the customers has had a document."""
    sql = "SELECT DISTINCT customer, currency FROM mileage_document WHERE currency <> '' AND customer IN ({keys})"
    found = defaultdict[str, set[str]](set)
    for customer, currency in select_in(connection, sql, keys=list(customers)):
        found[customer].add(currency)
    return found
