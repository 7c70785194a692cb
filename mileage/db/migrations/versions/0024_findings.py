"""The findings, and whose are due to be derived. At first that is everybody's."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import add_column, create_table

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    add_column("mileage_acceptance", sa.Column("customer", sa.String(128), nullable=False, server_default=""))
    create_table(
        "mileage_finding",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("whose", sa.String(16), nullable=False),
        sa.Column("name", sa.String(128), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("from_ms", sa.BigInteger, nullable=False),
        sa.Column("until_ms", sa.BigInteger, nullable=False),
        sa.Column("last_month", sa.String(7), nullable=False),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
        sa.Index("mileage_finding_owner", "name", "whose"),
        sa.Index("mileage_finding_status", "status", "last_month"),
    )
    create_table(
        "mileage_finding_due",
        sa.Column("whose", sa.String(16), primary_key=True),
        sa.Column("name", sa.String(128), primary_key=True),
        sa.Column("since", sa.Date, nullable=False),
        sa.Column("due_ms", sa.BigInteger, nullable=False),
        sa.Column("has_changed", sa.Boolean, nullable=False),
        sa.Column("token", sa.BigInteger, nullable=False),
        sa.Column("signs", sa.String(32), nullable=False),
        sa.Column("signs_ms", sa.BigInteger, nullable=False),
        sa.Index("mileage_finding_due_time", "due_ms"),
        sa.Index("mileage_finding_due_signs", "signs"),
    )
    has_vehicles = any(
        op.get_bind().scalar(sa.text(f"SELECT 1 FROM {table} LIMIT 1"))
        for table in ("mileage_day", "mileage_assignment")
    )
    if has_vehicles:
        op.execute("DELETE FROM mileage_finding_due WHERE whose = 'everybody'")
        op.execute("INSERT INTO mileage_finding_due VALUES ('everybody', '', '2000-01-01', 0, 1, 0, '', 0)")
