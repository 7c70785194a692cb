"""Which findings each target of notifications has been told, and whose turn it is to send to it."""

import sqlalchemy as sa

from mileage.db.migrations.steps import create_table

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    create_table(
        "mileage_notify_target",
        sa.Column("target", sa.String(32), primary_key=True),
        sa.Column("written_ms", sa.BigInteger, nullable=False),
        sa.Column("turn", sa.BigInteger, nullable=False),
        sa.Column("turn_until_ms", sa.BigInteger, nullable=False),
        sa.Column("waiting_since_ms", sa.BigInteger, nullable=False),
        sa.Column("newest_id", sa.BigInteger, nullable=False),
        sa.Column("newest_ms", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("retry_ms", sa.BigInteger, nullable=False),
        sa.Column("rested_ms", sa.BigInteger, nullable=False),
    )
    create_table(
        "mileage_notify_told",
        sa.Column("target", sa.String(32), primary_key=True),
        sa.Column("finding_id", sa.BigInteger, primary_key=True),
    )
