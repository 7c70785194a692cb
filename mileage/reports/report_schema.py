"""The tables of the fleet summary."""

import sqlalchemy as sa

from mileage.db.schema import metadata

# Each vehicle's newest day from each source. `earlier_m` is what it drove in that day's month before that day.
fleet_summary = sa.Table(
    "mileage_standing",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("stat_date", sa.Date, nullable=False),
    sa.Column("earlier_m", sa.BigInteger, nullable=False),
    sa.Column("plate", sa.String(32), nullable=False),
    sa.Column("lat_e7", sa.Integer),
    sa.Column("lon_e7", sa.Integer),
    sa.Column("last_ms", sa.BigInteger),
)


# Each month's `month_sums.Sums`, without the vehicle's newest day. Nothing reads the last three columns.
month_sums = sa.Table(
    "mileage_month",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("distance_m", sa.BigInteger, nullable=False),
    sa.Column("days", sa.SmallInteger, nullable=False),
    sa.Column("poor_days", sa.SmallInteger, nullable=False),
    sa.Column("doubted_days", sa.SmallInteger, nullable=False),
    sa.Column("reset_days", sa.SmallInteger, nullable=False),
    sa.Column("guessed_days", sa.SmallInteger, nullable=False),
)
