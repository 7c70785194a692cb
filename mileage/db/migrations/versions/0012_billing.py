"""Assignments, closed months, statements, and customers' tokens."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import add_column, create_table, widen

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    blob = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql")
    widen("mileage_label", "vehicle_key", 128)
    widen("mileage_label", "value", 8000)
    add_column("mileage_token", sa.Column("customer", sa.String(128)))
    create_table(
        "mileage_assignment",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms")),
        *(sa.Column(name, sa.String(128), nullable=False) for name in ("customer", "plan")),
        *(sa.Index(f"mileage_assignment_{name}", name) for name in ("entry", "vehicle_key", "customer")),
    )
    create_table(
        "mileage_close",
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("last_entry", sa.Integer, nullable=False),
        sa.Column("unseen_entries", sa.Text, nullable=False),
    )
    create_table(
        "mileage_statement",
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("customer", sa.String(128), primary_key=True),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("currency", sa.String(3), nullable=False),
        sa.Column("data", blob, nullable=False),
        sa.Index("mileage_statement_customer", "customer", "currency"),
    )
    create_table(
        "mileage_billed",
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("reach_last", sa.Date, nullable=False),
        sa.Column("reach", sa.Text, nullable=False),
        sa.Column("data", blob, nullable=False),
    )
    if not op.get_bind().scalar(sa.text("SELECT 1 FROM mileage_meta WHERE name = 'billing'")):
        op.execute("INSERT INTO mileage_meta VALUES ('billing', '')")
