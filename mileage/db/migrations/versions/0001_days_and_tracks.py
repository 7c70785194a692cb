"""Days, tracks, vehicles and bindings, with their two public views."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table, create_view, day_key

revision = "0001"
down_revision = None

VIEWS = {
    "vehicle_daily_mileage": """
        SELECT vehicle_key AS vin, stat_date, UPPER(source) AS protocol, ROUND(distance_m / 1000.0, 3) AS distance_km,
               ROUND(first_reading_m / 1000.0, 3) AS first_odometer_km,
               ROUND(last_reading_m / 1000.0, 3) AS last_odometer_km
        FROM mileage_day WHERE SUBSTR(vehicle_key, 1, 6) <> 'jt808:'""",
    "vehicle_identity_binding": "SELECT vin, plate, phone, device_id, valid_from FROM mileage_binding",
}


def upgrade() -> None:
    create_table(
        "mileage_meta",
        sa.Column("name", sa.String(32), primary_key=True),
        sa.Column("value", sa.String(255), nullable=False),
    )
    create_table(
        "mileage_rules",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("thresholds", sa.Text, nullable=False),
    )
    create_table(
        "mileage_vehicle",
        sa.Column("folded_key", sa.String(128), primary_key=True),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
    )
    create_table(
        "mileage_binding",
        sa.Column("phone", sa.String(32), primary_key=True),
        sa.Column("valid_from", sa.Date, primary_key=True),
        *(sa.Column(name, sa.String(32), nullable=False) for name in ("vin", "plate", "device_id")),
        sa.Index("mileage_binding_vin", "vin", "valid_from"),
    )
    parts = ("distance_m", "odometer_m", "gps_m", "guessed_m", "carried_m")
    create_table(
        "mileage_day",
        *day_key(),
        sa.Column("counted_in", sa.String(64)),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in parts),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("driving_s", "points", "flags")),
        *(sa.Column(name, sa.BigInteger) for name in ("first_reading_m", "last_reading_m")),
        sa.Column("last_ms", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Integer) for name in ("lat_e7", "lon_e7")),
        sa.Column("rules_id", sa.String(16), nullable=False),
        *(sa.Column(name, sa.SmallInteger, nullable=False) for name in ("edges", "track_state")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("written_s", "token")),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Index("mileage_day_vehicle", "vehicle_key", "source", "stat_date"),
        sa.Index("mileage_day_upkeep", "track_state", "stat_date"),
    )
    create_table(
        "mileage_track",
        *day_key(),
        sa.Column("last_ms", sa.BigInteger, primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("first_ms", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
    )
    for name, query in VIEWS.items():
        create_view(name, query)
