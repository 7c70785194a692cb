"""The vehicles and periods that lines of the log bear on.

Every earlier line gets its own, since it may yet be undone. A close passes over the lines that the last close had seen,
so these rows adjust nothing by themselves.
"""

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import create_table

revision = "0021"
down_revision = "0020"

END_MS = 1 << 46
TRIP_MS = 2 * 86_400_000
_EARLIER_PERIODS = (
    "SELECT DISTINCT ABS(entry), 'assigned', vehicle_key, from_ms, until_ms FROM mileage_assignment",
    f"SELECT ABS(entry), 'plan', plan, from_ms, {END_MS} FROM mileage_plan",
    f"SELECT ABS(entry), 'sources', vehicle_key, 0, {END_MS} FROM mileage_label WHERE kind = 'priority'",
    f"SELECT ABS(entry), 'vehicle', vehicle_key, from_ms - {TRIP_MS}, until_ms + {TRIP_MS} FROM mileage_label "
    "WHERE kind = 'purpose'",
    f"SELECT id, 'zone_prices', '', 0, {END_MS} FROM mileage_log WHERE action = 'zones'",
    f"SELECT id, 'reading', vehicle_key, 0, {END_MS} FROM mileage_log WHERE action IN ('reading', 'settle')",
)


def upgrade() -> None:
    create_table(
        "mileage_log_period",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("whose", sa.String(16), nullable=False),
        sa.Column("subject", sa.String(128), nullable=False),
        sa.Column("from_ms", sa.BigInteger, nullable=False),
        sa.Column("until_ms", sa.BigInteger, nullable=False),
        sa.Index("mileage_log_period_entry", "entry"),
    )
    op.execute("DELETE FROM mileage_log_period")  # what a run that was cut short has left
    for query in _EARLIER_PERIODS:
        op.execute(f"INSERT INTO mileage_log_period (entry, whose, subject, from_ms, until_ms) {query}")
