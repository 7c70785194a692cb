"""The tables of billing."""

import sqlalchemy as sa

from mileage.db.schema import Blob, Serial, metadata

assignments = sa.Table(
    "mileage_assignment",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms")),
    *(sa.Column(name, sa.String(128), nullable=False) for name in ("customer", "plan")),
    *(sa.Index(f"mileage_assignment_{name}", name) for name in ("entry", "vehicle_key", "customer")),
)

closes = sa.Table(
    "mileage_close",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("last_entry", sa.Integer, nullable=False),
    sa.Column("unseen_entries", sa.Text, nullable=False),
)

statements = sa.Table(
    "mileage_statement",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),  # of this part, in the statement's bytes
    sa.Column("currency", sa.String(3), nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_statement_customer", "customer", "currency"),
)

billed = sa.Table(
    "mileage_billed",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("reach_last", sa.Date, nullable=False),
    sa.Column("reach", sa.Text, nullable=False),
    sa.Column("data", Blob, nullable=False),
)
