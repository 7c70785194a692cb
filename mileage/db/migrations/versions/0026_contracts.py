"""Contracts, billing days, waivers and credits. Statements become numbered documents, and keep their bytes.

What a vehicle's month was billed at gets a row for each customer, since customers now close on their own.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op
from msgspec import DecodeError, msgpack
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import add_column, create_table

revision = "0026"
down_revision = "0025"

Row = dict[str, Any]
DAMAGE = (ValueError, LookupError, TypeError, DecodeError, zlib.error)
CUSTOMER_OF_A_PERIOD = 3
ROWS_AT_ONCE = 200


def upgrade() -> None:
    add_column("mileage_plan", sa.Column("fee", sa.String(16), nullable=False, server_default="0"))
    add_column("mileage_plan", sa.Column("minimum", sa.String(16), nullable=False, server_default="0"))
    add_column("mileage_plan", sa.Column("allowance", sa.String(16), nullable=False, server_default="monthly"))
    add_column("mileage_assignment", sa.Column("contract", sa.String(128), nullable=False, server_default=""))
    add_column("mileage_customer", sa.Column("billing_day", sa.SmallInteger))
    add_column("mileage_customer", sa.Column("email", sa.String(500)))
    _create_tables()
    tables = sa.inspect(op.get_bind())
    if tables.has_table("mileage_statement"):
        _number_statements()
        op.drop_table("mileage_statement")
    if tables.has_table("mileage_billed"):
        _split_billed_months()
        op.drop_table("mileage_billed")


def _create_tables() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    blob = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql")
    create_table(
        "mileage_waiver",
        sa.Column("id", serial, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("from_ms", sa.BigInteger, nullable=False),
        sa.Column("until_ms", sa.BigInteger, nullable=False),
        sa.Column("reason", sa.String(500), nullable=False),
        sa.Index("mileage_waiver_entry", "entry"),
        sa.Index("mileage_waiver_vehicle_key", "vehicle_key"),
    )
    create_table(
        "mileage_credit",
        sa.Column("id", serial, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("customer", sa.String(128), nullable=False),
        sa.Column("amount", sa.String(24), nullable=False),
        sa.Column("reason", sa.String(500), nullable=False),
        sa.Index("mileage_credit_entry", "entry"),
        sa.Index("mileage_credit_customer", "customer"),
    )
    create_table(
        "mileage_customer_close",
        sa.Column("customer", sa.String(128), primary_key=True),
        sa.Column("month", sa.String(7), nullable=False),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("last_entry", sa.Integer, nullable=False),
        sa.Column("unseen_entries", sa.Text, nullable=False),
    )
    create_table(
        "mileage_closed_day",
        sa.Column("customer", sa.String(128), primary_key=True),
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("billing_day", sa.SmallInteger, nullable=False),
    )
    create_table(
        "mileage_document",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("customer", sa.String(128), nullable=False),
        sa.Column("month", sa.String(7), nullable=False),
        sa.Column("contract", sa.String(128), nullable=False),
        sa.Column("cancels", sa.Integer),
        sa.Column("replaces", sa.Integer),
        sa.Column("issued", sa.String(32), nullable=False),
        sa.Column("currency", sa.String(3), nullable=False),
        sa.Column("total_amount", sa.String(32), nullable=False),
        sa.Index("mileage_document_customer", "customer", "currency"),
        sa.Index("mileage_document_month", "month"),
    )
    create_table(
        "mileage_document_part",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("start", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("data", blob, nullable=False),
    )
    create_table(
        "mileage_billed_month",
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("customer", sa.String(128), primary_key=True),
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("reach_last", sa.Date, nullable=False),
        sa.Column("reach", sa.Text, nullable=False),
        sa.Column("data", blob, nullable=False),
        sa.Index("mileage_billed_month_reach", "vehicle_key", "reach_last"),
    )
    create_table(
        "mileage_carry",
        sa.Column("customer", sa.String(128), primary_key=True),
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("data", blob, nullable=False),
    )
    create_table(
        "mileage_balance",
        sa.Column("customer", sa.String(128), primary_key=True),
        sa.Column("data", blob, nullable=False),
    )


def _number_statements() -> None:
    """In the order of their months, and then of their customers. After a crash it starts again from nothing."""
    connection = op.get_bind()
    op.execute("DELETE FROM mileage_document")
    op.execute("DELETE FROM mileage_document_part")
    number = 0
    for month, entry in connection.execute(sa.text("SELECT month, entry FROM mileage_close ORDER BY month")).all():
        query = sa.text("SELECT * FROM mileage_statement WHERE month = :month ORDER BY customer, start")
        by_customer = defaultdict[str, list[Any]](list)
        for part in connection.execute(query, {"month": month}).all():
            by_customer[part.customer].append(part)
        documents = list[Row]()
        parts = list[Row]()
        for customer, own in by_customer.items():
            number += 1
            head = {"number": number, "entry": entry, "kind": "statement", "customer": customer, "month": month}
            documents.append(head | {"contract": "", "currency": own[0].currency} | _issued_and_total(own))
            parts += [{"number": number, "start": part.start, "data": part.data} for part in own]
        _insert("mileage_document", documents)
        _insert("mileage_document_part", parts)


def _issued_and_total(parts: list[Any]) -> Row:
    """A damaged statement keeps its number and its bytes, and says so when it is read."""
    try:
        statement = json.loads(zlib.decompress(b"".join(part.data for part in parts)[1:]))
        return {"issued": statement["issued"], "total_amount": statement["total_amount"]}
    except DAMAGE:
        return {"issued": "", "total_amount": ""}


def _split_billed_months() -> None:
    connection = op.get_bind()
    op.execute("DELETE FROM mileage_billed_month")
    for month in connection.scalars(sa.text("SELECT DISTINCT month FROM mileage_billed")).all():
        rows = list[Row]()
        for old in connection.execute(sa.text("SELECT * FROM mileage_billed WHERE month = :m"), {"m": month}).all():
            rows += [{**old._mapping, "customer": customer, "data": data} for customer, data in _by_customer(old)]
        _insert("mileage_billed_month", rows)


def _by_customer(old: Any) -> Iterator[tuple[str, bytes]]:
    """A damaged row goes to every customer of its vehicle, so that none of them is billed for that month again."""
    uses_by_customer = defaultdict[str, list[Any]](list)
    try:
        uses, last_piece = msgpack.decode(zlib.decompress(old.data[1:]))
        for use in uses:
            uses_by_customer[use[0][CUSTOMER_OF_A_PERIOD]].append(use)
    except DAMAGE:
        query = sa.text("SELECT DISTINCT customer FROM mileage_assignment WHERE vehicle_key = :key AND customer <> ''")
        yield from ((customer, old.data) for customer in op.get_bind().scalars(query, {"key": old.vehicle_key}).all())
        return
    for customer, own in uses_by_customer.items():
        is_whole = len(own) == len(uses)
        yield customer, old.data if is_whole else old.data[:1] + zlib.compress(msgpack.encode([own, last_piece]), 1)


def _insert(table: str, rows: list[Row]) -> None:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        op.get_bind().execute(sa.table(table, *map(sa.column, rows[0])).insert(), rows[start : start + ROWS_AT_ONCE])
