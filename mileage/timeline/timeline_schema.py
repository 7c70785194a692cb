"""The tables of zones and trips."""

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
