"""The tables of the fleet summary."""

import sqlalchemy as sa

from mileage.db.schema import metadata

fleet_summary = sa.Table(
    "mileage_standing",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("stat_date", sa.Date, nullable=False),
    sa.Column("earlier_m", sa.BigInteger, nullable=False),
    sa.Column("plate", sa.String(32), nullable=False),
    *(sa.Column(name, sa.Integer) for name in ("lat_e7", "lon_e7")),
    sa.Column("last_ms", sa.BigInteger),
)


month_sums = sa.Table(
    "mileage_month",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("distance_m", sa.BigInteger, nullable=False),
    *(
        sa.Column(name, sa.SmallInteger, nullable=False)
        for name in ("days", "poor_days", "doubted_days", "reset_days", "guessed_days")
    ),
)
