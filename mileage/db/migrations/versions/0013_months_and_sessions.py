"""Each vehicle's sums by month, for the fleet page; and the sessions of those who have signed in."""

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import create_table

revision = "0013"
down_revision = "0012"

COUNTED_FLAGS = {"poor_days": 1049380, "doubted_days": 14, "reset_days": 1, "guessed_days": 32}


def upgrade() -> None:
    create_table(
        "mileage_month",
        sa.Column("month", sa.String(7), primary_key=True),
        sa.Column("source", sa.String(24), primary_key=True),
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("distance_m", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.SmallInteger, nullable=False) for name in ("days", *COUNTED_FLAGS)),
    )
    create_table(
        "mileage_session",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("token_digest", sa.String(64), nullable=False),
        sa.Column("expires_ms", sa.BigInteger, nullable=False),
    )
    counts = ", ".join(f"SUM((d.flags & {flags}) <> 0)" for flags in COUNTED_FLAGS.values())
    op.execute("DELETE FROM mileage_month")
    op.execute(
        f"""INSERT INTO mileage_month
        SELECT SUBSTR(d.stat_date, 1, 7), d.source, d.vehicle_key, SUM(d.distance_m), COUNT(*), {counts}
        FROM mileage_day d JOIN mileage_standing s ON s.vehicle_key = d.vehicle_key AND s.source = d.source
        WHERE d.counted_in IS NULL AND d.stat_date < s.stat_date GROUP BY 1, 2, 3"""
    )
