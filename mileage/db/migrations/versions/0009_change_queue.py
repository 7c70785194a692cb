"""The change queue, begun with one change for each stored day."""

import time

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import add_column, create_table, day_key

revision = "0009"
down_revision = "0008"

KEY = "stat_date, source, vehicle_key"
PARTS = ("distance_m", "odometer_m", "gps_m", "guessed_m", "carried_m", "adjusted_m")
COUNTS = ("driving_s", "points", "flags")


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    create_table(
        "mileage_queue",
        sa.Column("id", serial, primary_key=True),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("cause", sa.SmallInteger, nullable=False),
        sa.Column("lane", sa.SmallInteger, nullable=False),
        sa.Column("summarised", sa.Boolean, nullable=False),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
    )
    create_table(
        "mileage_change",
        sa.Column("revision", serial, primary_key=True),
        sa.Column("stat_date", sa.Date, nullable=False),
        sa.Column("source", sa.String(24), nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("counted_in", sa.String(64)),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in PARTS),
        *(sa.Column(name, sa.Integer, nullable=False) for name in COUNTS),
        sa.Column("rules_id", sa.String(16), nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("at_ms", "since_revision", "since_ms")),
        sa.Column("folds", sa.Boolean, nullable=False),
        sa.Index("mileage_change_day", "stat_date", "source", "vehicle_key"),
    )
    create_table(
        "mileage_map_due",
        *day_key(),
        sa.Column("due_s", sa.BigInteger, nullable=False),
        sa.Index("mileage_map_due_time", "due_s"),
    )
    add_column("mileage_standing", sa.Column("last_ms", sa.BigInteger))
    if not op.get_bind().scalar(sa.text("SELECT 1 FROM mileage_meta WHERE name = 'changes_since_ms'")):
        _begin_with_stored_days()


def _begin_with_stored_days() -> None:
    now_ms = int(time.time() * 1000)
    copied = ", ".join((KEY, *PARTS, *COUNTS, "rules_id"))
    op.execute(
        f"INSERT INTO mileage_change ({copied}, at_ms, since_revision, since_ms, folds)"
        f" SELECT {copied}, {now_ms}, 0, 0, 0 FROM mileage_day WHERE counted_in IS NULL ORDER BY {KEY}"
    )
    op.execute(f"INSERT INTO mileage_map_due SELECT {KEY}, 0 FROM mileage_day WHERE track_state = 1")
    since_ms = now_ms if op.get_bind().scalar(sa.text("SELECT 1 FROM mileage_day LIMIT 1")) else 0
    op.execute(f"INSERT INTO mileage_meta VALUES ('changes_since_ms', '{since_ms}')")
