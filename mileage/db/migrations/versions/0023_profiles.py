"""The days' profiles. Upkeep is asked for that of each day that has been compacted and still has its track.

The corrections so far are marked, since their readings keep their km on the days that have them.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import add_column, create_table

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    add_column("mileage_correction", sa.Column("is_forced", sa.Boolean, nullable=False, server_default=sa.false()))
    add_column("mileage_correction", sa.Column("is_released", sa.Boolean, nullable=False, server_default=sa.true()))
    create_table(
        "mileage_profile",
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("source", sa.String(24), primary_key=True),
        sa.Column("stat_date", sa.Date, primary_key=True),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("made_under", sa.String(32)),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
        sa.Index("mileage_profile_upkeep", "made_under"),
    )
    if op.get_bind().scalar(sa.text("SELECT 1 FROM mileage_profile LIMIT 1")):
        return
    ask = sa.text(
        "INSERT INTO mileage_profile (vehicle_key, source, stat_date, start, made_under, data)"
        " SELECT vehicle_key, source, stat_date, 0, '', :no_data FROM mileage_day WHERE track_state = 0 AND edges > 0"
    )
    op.get_bind().execute(ask, {"no_data": b""})
