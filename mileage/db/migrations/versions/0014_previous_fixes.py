"""Each vehicle's previous fix, for the enriched feed."""

import sqlalchemy as sa

from mileage.db.migrations.steps import create_table

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    create_table(
        "mileage_previous_fix",
        sa.Column("reader", sa.String(16), primary_key=True),
        sa.Column("folded_key", sa.String(160), primary_key=True),
        sa.Column("state", sa.String(400), nullable=False),
        sa.Column("newest_ms", sa.BigInteger, nullable=False),
    )
