"""Each vehicle's standing for the fleet page, and the speed map."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table, day_key

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    create_table(
        "mileage_standing",
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("source", sa.String(24), primary_key=True),
        sa.Column("stat_date", sa.Date, nullable=False),
        sa.Column("earlier_m", sa.BigInteger, nullable=False),
        sa.Column("plate", sa.String(32), nullable=False),
        *(sa.Column(name, sa.Integer) for name in ("lat_e7", "lon_e7")),
    )
    create_table(
        "mileage_passes",
        *day_key(),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("token", "built_s")),
        sa.Column("judged", sa.Boolean, nullable=False),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
        sa.Index("mileage_passes_judged", "judged", "built_s"),
    )
    create_table(
        "mileage_cell",
        sa.Column("stat_date", sa.Date, primary_key=True),
        sa.Column("cell", sa.String(7), primary_key=True),
        sa.Column("hour", sa.SmallInteger, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("passes", "speed_sum", "square_sum")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("lat", "lon")),
    )
    create_table(
        "mileage_fast_pass",
        *day_key(),
        sa.Column("time_ms", sa.BigInteger, primary_key=True),
        sa.Column("cell", sa.String(7), primary_key=True),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("speed_kmh", "usual_kmh")),
        sa.Column("history", sa.BigInteger, nullable=False),
    )
