"""The tables of zones, trips and profiles."""

import sqlalchemy as sa

from mileage.db.schema import Blob, Serial, metadata

zones = sa.Table(
    "mileage_zone",
    metadata,
    sa.Column("entry", sa.Integer, primary_key=True),
    sa.Column("name", sa.String(100), primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),
    sa.Column("data", Blob, nullable=False),
)


trips = sa.Table(
    "mileage_trip",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("is_adjustment", sa.Boolean, nullable=False),
    sa.Index("mileage_trip_vehicle", "vehicle_key", "at_ms", "is_adjustment", unique=True),
)


# Each day's profile: see `profile_table`. The key begins with the vehicle, so that its month is read in one piece.
profiles = sa.Table(
    "mileage_profile",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("stat_date", sa.Date, primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),
    sa.Column("made_under", sa.String(32)),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_profile_upkeep", "made_under"),
)
