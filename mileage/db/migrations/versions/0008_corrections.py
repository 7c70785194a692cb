"""Origins of chunks, corrections, the log and tokens. Day state 3 and chunk format 3 come with it."""

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import add_column, create_table, create_view, day_key

revision = "0008"
down_revision = "0007"

VIEW = "vehicle_daily_mileage"
QUERY = """
    SELECT vehicle_key AS vin, stat_date, UPPER(source) AS protocol, ROUND(distance_m / 1000.0, 3) AS distance_km,
           ROUND(first_reading_m / 1000.0, 3) AS first_odometer_km,
           ROUND(last_reading_m / 1000.0, 3) AS last_odometer_km
    FROM mileage_day WHERE SUBSTR(vehicle_key, 1, 6) <> 'jt808:' AND counted_in IS NULL"""
COLUMNS = ["vin", "stat_date", "protocol", "distance_km", "first_odometer_km", "last_odometer_km"]


def upgrade() -> None:
    add_column("mileage_track", sa.Column("origin", sa.Integer, nullable=False, server_default="0"))
    add_column("mileage_day", sa.Column("adjusted_m", sa.BigInteger, nullable=False, server_default="0"))
    add_column("mileage_import", sa.Column("entry", sa.Integer))
    add_column("mileage_import", sa.Column("replaces", sa.Integer))
    add_column("mileage_import", sa.Column("fate", sa.String(16)))
    create_table(
        "mileage_import_day",
        sa.Column("import_id", sa.Integer, primary_key=True),
        *reversed(day_key()),
        sa.Column("points", sa.Integer, nullable=False),
    )
    create_table(
        "mileage_log",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("who", sa.String(64), nullable=False),
        sa.Column("reason", sa.String(500), nullable=False),
        sa.Column("action", sa.String(16), nullable=False),
        sa.Column("what", sa.String(500), nullable=False),
        sa.Column("vehicle_key", sa.String(64)),
        *(sa.Column(name, sa.Integer) for name in ("import_id", "undoes", "part_of")),
        sa.Column("details", sa.Text),
        sa.Index("mileage_log_undoes", "undoes", unique=True),
        sa.Index("mileage_log_part_of", "part_of"),
        sa.Index("mileage_log_vehicle", "vehicle_key"),
    )
    create_table(
        "mileage_log_day",
        sa.Column("entry", sa.Integer, primary_key=True),
        *day_key(),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("before_m", "after_m")),
        sa.Column("rules_before", sa.String(16), nullable=False),
        sa.Index("mileage_log_day_vehicle", "vehicle_key", "stat_date"),
    )
    create_table(
        "mileage_correction",
        sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String(16), nullable=False),
        *(sa.Column(name, sa.String(64), nullable=False) for name in ("vehicle_key", "billed_to")),
        sa.Column("source", sa.String(24), nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms", "value_m")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("settles", "restarts")),
        sa.Index("mileage_correction_billed", "billed_to", "kind", "until_ms"),
        sa.Index("mileage_correction_vehicle", "vehicle_key"),
    )
    create_table(
        "mileage_token",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("name", sa.String(64), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("created_ms", sa.BigInteger, nullable=False),
        sa.Column("revoked_ms", sa.BigInteger),
    )
    if _is_our_view():  # it must leave out the days whose points were all taken out
        op.execute(f"DROP VIEW {VIEW}")
    create_view(VIEW, QUERY)


def _is_our_view() -> bool:
    found = sa.inspect(op.get_bind())
    if VIEW not in found.get_view_names():
        return False
    query = found.get_view_definition(VIEW).lower().replace("`", "")
    if "mileage_day" not in query or not query.rstrip(") ").endswith("<> 'jt808:'"):
        return False
    return [column["name"] for column in found.get_columns(VIEW)] == COLUMNS
