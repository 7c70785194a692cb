"""Days, tracks, vehicles and bindings, with their two public views.

MySQL commits each statement, so every step can be run again after a crash.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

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
    _table(
        "mileage_meta",
        sa.Column("name", sa.String(32), primary_key=True),
        sa.Column("value", sa.String(255), nullable=False),
    )
    _table(
        "mileage_rules",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("thresholds", sa.Text, nullable=False),
    )
    _table(
        "mileage_vehicle",
        sa.Column("folded_key", sa.String(128), primary_key=True),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
    )
    _table(
        "mileage_binding",
        sa.Column("phone", sa.String(32), primary_key=True),
        sa.Column("valid_from", sa.Date, primary_key=True),
        *(sa.Column(name, sa.String(32), nullable=False) for name in ("vin", "plate", "device_id")),
        sa.Index("mileage_binding_vin", "vin", "valid_from"),
    )
    parts = ("distance_m", "odometer_m", "gps_m", "guessed_m", "carried_m")
    _table(
        "mileage_day",
        *_day_key(),
        sa.Column("counted_in", sa.String(64)),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in parts),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("driving_s", "points", "flags")),
        *(sa.Column(name, sa.BigInteger) for name in ("first_reading_m", "last_reading_m")),
        sa.Column("rules_id", sa.String(16), nullable=False),
        *(sa.Column(name, sa.SmallInteger, nullable=False) for name in ("edges", "track_state")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("written_s", "token")),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Index("mileage_day_vehicle", "vehicle_key", "source", "stat_date"),
        sa.Index("mileage_day_upkeep", "track_state", "stat_date"),
    )
    _table(
        "mileage_track",
        *_day_key(),
        sa.Column("last_ms", sa.BigInteger, primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("first_ms", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
    )
    for name, query in VIEWS.items():
        if not sa.inspect(op.get_bind()).has_table(name):  # the user may have something of this name
            op.execute(f"CREATE VIEW {name} AS {query}")


def _day_key() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("stat_date", sa.Date, primary_key=True),
        sa.Column("source", sa.String(24), primary_key=True),
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
    ]


def _table(name: str, *items: sa.schema.SchemaItem) -> None:
    table = sa.Table(name, sa.MetaData(), *items, mysql_charset="utf8mb4", mysql_collate="utf8mb4_bin")
    table.create(op.get_bind(), checkfirst=True)
    for index in table.indexes:
        index.create(op.get_bind(), checkfirst=True)
