"""The record of imports."""

import sqlalchemy as sa

from mileage.db.migrations.steps import create_table

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    create_table(
        "mileage_import",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.String(24), nullable=False),
        sa.Column("input", sa.String(255), nullable=False),
        sa.Column("from_ms", sa.BigInteger),
        sa.Column("until_ms", sa.BigInteger),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("started_ms", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("new", "repeated", "out_of_scope", "rejected")),
        sa.Column("job", sa.String(64)),
        sa.Column("watermark", sa.String(255)),
        sa.Index("mileage_import_job", "job", "id"),
    )
