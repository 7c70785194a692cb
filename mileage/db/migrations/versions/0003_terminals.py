"""Registrations and latest values, with their three public views."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table, create_view

revision = "0003"
down_revision = "0002"

VIEWS = {
    "jt808_registration": "SELECT phone, device_id, plate, auth_code, vin_matched, first_seen_at, last_seen_at"
    " FROM mileage_registration",
    "vehicle_realtime_snapshot": "SELECT protocol, vin, plate, event_time, received_at FROM mileage_snapshot",
    "vehicle_realtime_location": "SELECT vin, plate, latitude, longitude, speed_kmh, total_mileage_km, soc_percent,"
    " event_time FROM mileage_location",
}


def upgrade() -> None:
    wall_time = sa.DateTime().with_variant(mysql.DATETIME(fsp=3), "mysql")
    create_table(
        "mileage_registration",
        sa.Column("phone", sa.String(32), primary_key=True),
        *(sa.Column(name, sa.String(32), nullable=False) for name in ("device_id", "plate", "auth_code")),
        sa.Column("vin_matched", sa.Boolean, nullable=False),
        *(sa.Column(name, wall_time, nullable=False) for name in ("first_seen_at", "last_seen_at")),
    )
    create_table(
        "mileage_snapshot",
        sa.Column("protocol", sa.String(24), primary_key=True),
        sa.Column("vin", sa.String(32), primary_key=True),
        sa.Column("plate", sa.String(32), nullable=False),
        *(sa.Column(name, wall_time, nullable=False) for name in ("event_time", "received_at")),
        sa.Column("event_time_ms", sa.BigInteger, nullable=False),
    )
    create_table(
        "mileage_location",
        sa.Column("vin", sa.String(32), primary_key=True),
        sa.Column("plate", sa.String(32), nullable=False),
        *(sa.Column(name, sa.Double) for name in ("latitude", "longitude", "speed_kmh", "total_mileage_km")),
        sa.Column("soc_percent", sa.SmallInteger),
        sa.Column("event_time", wall_time, nullable=False),
        sa.Column("event_time_ms", sa.BigInteger, nullable=False),
    )
    for name, query in VIEWS.items():
        create_view(name, query)
