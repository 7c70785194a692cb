"""Plans, customers and accepted findings leave `mileage_label` for tables of their own. Each row keeps its id."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import create_table

revision = "0020"
down_revision = "0019"

Label = sa.Row[*tuple[Any, ...]]
Columns = dict[str, object]


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    create_table(
        "mileage_plan",
        sa.Column("id", serial, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("plan", sa.String(128), nullable=False),
        sa.Column("from_ms", sa.BigInteger, nullable=False),
        sa.Column("name", sa.String(128), nullable=False),
        sa.Column("currency", sa.String(3), nullable=False),
        sa.Column("decimals", sa.SmallInteger),
        sa.Column("included_m", sa.BigInteger, nullable=False),
        sa.Column("per_km", sa.String(16), nullable=False),
        sa.Column("tiers", sa.Text, nullable=False),
        sa.Column("zones", sa.Text, nullable=False),
        sa.Column("pooled", sa.Boolean, nullable=False),
        sa.Column("private_free", sa.Boolean, nullable=False),
        sa.Index("mileage_plan_entry", "entry"),
    )
    create_table(
        "mileage_customer",
        sa.Column("id", serial, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("customer", sa.String(128), nullable=False),
        sa.Column("spelling", sa.Text, nullable=False),
        sa.Column("name", sa.String(200)),
        sa.Column("reference", sa.String(100)),
        sa.Column("address", sa.String(500)),
        sa.Column("language", sa.String(8)),
        sa.Index("mileage_customer_entry", "entry"),
        sa.Index("mileage_customer_customer", "customer"),
    )
    create_table(
        "mileage_acceptance",
        sa.Column("id", serial, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("first_date", sa.Date, nullable=False),
        sa.Column("metres", sa.BigInteger, nullable=False),
        sa.Column("terminal", sa.BigInteger),
        sa.Column("reason", sa.String(500), nullable=False),
        sa.Index("mileage_acceptance_entry", "entry"),
        sa.Index("mileage_acceptance_vehicle", "vehicle_key"),
    )
    _move("plan", "mileage_plan", _plan)
    _move("customer", "mileage_customer", _customer)
    _move("accepted", "mileage_acceptance", _acceptance)


def _move(kind: str, table: str, columns_of: Callable[[Label], Columns]) -> None:
    """Copy the labels of a kind that the table does not have yet, and only then delete them."""
    connection = op.get_bind()
    left = sa.text(f"SELECT * FROM mileage_label WHERE kind = :kind AND id NOT IN (SELECT id FROM {table})")
    labels = connection.execute(left, {"kind": kind}).all()
    rows = [{"id": label.id, "entry": label.entry, **columns_of(label)} for label in labels]
    if rows:
        connection.execute(sa.table(table, *map(sa.column, rows[0])).insert(), rows)
    connection.execute(sa.text("DELETE FROM mileage_label WHERE kind = :kind"), {"kind": kind})


def _plan(label: Label) -> Columns:
    terms = json.loads(label.value)
    return {
        "plan": label.vehicle_key,
        "from_ms": label.from_ms,
        "name": terms["name"],
        "currency": terms["currency"],
        "decimals": terms.get("decimals"),
        "included_m": terms["included_m"],
        "per_km": terms["per_km"],
        "tiers": json.dumps(terms["tiers"]),
        "zones": json.dumps(terms["zones"], ensure_ascii=False),
        "pooled": terms["pooled"],
        "private_free": terms["private_free"],
    }


def _customer(label: Label) -> Columns:
    given = json.loads(label.value)
    return {
        "customer": label.vehicle_key,
        "spelling": given["customer"],
        "name": given.get("name"),
        "reference": given.get("reference"),
        "address": given.get("address"),
        "language": given.get("language"),
    }


def _acceptance(label: Label) -> Columns:
    """The label's value is such as "poor 2026-06-10 1200". A finding about a terminal has that one's id after it."""
    kind, first_date, metres, *terminal = label.value.split()
    return {
        "vehicle_key": label.vehicle_key,
        "kind": kind,
        "first_date": first_date,
        "metres": int(metres),
        "terminal": int(terminal[0]) if terminal else None,
        "reason": label.note,
    }
