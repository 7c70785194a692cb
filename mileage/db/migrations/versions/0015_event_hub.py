"""Packages, their events, and tachograph imports."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table

revision = "0015"
down_revision = "0014"

COUNTS = ("received", "stored", "repeated")


def upgrade() -> None:
    create_table(
        "mileage_event_source",
        sa.Column("id", sa.String(12), primary_key=True),
        *(sa.Column(name, sa.String(200), nullable=False) for name in ("provider", "kind", "source_key", "instance")),
    )
    create_table(
        "mileage_package",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("import_id", sa.Integer, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in COUNTS),
        sa.Column("header", sa.Text, nullable=False),
        sa.Index("mileage_package_import", "import_id"),
    )
    create_table(
        "mileage_event",
        sa.Column("record", sa.String(267), primary_key=True),
        sa.Column("package", sa.Integer, nullable=False),
        sa.Column("time_ms", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.String(64), nullable=False) for name in ("vehicle_key", "plate_key", "driver_key")),
        *(sa.Column(name, sa.String(40), nullable=False) for name in ("domain", "type", "lifecycle", "detail")),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
        sa.Index("mileage_event_package", "package"),
        sa.Index("mileage_event_time", "time_ms"),
        sa.Index("mileage_event_vehicle", "vehicle_key", "time_ms"),
        sa.Index("mileage_event_driver", "driver_key", "time_ms"),
    )
    create_table(
        "mileage_event_repeat",
        sa.Column("record", sa.String(267), primary_key=True),
        sa.Column("package", sa.Integer, primary_key=True),
        sa.Index("mileage_event_repeat_package", "package"),
    )
    create_table(
        "mileage_plate_seen",
        *(sa.Column(name, sa.String(64), primary_key=True) for name in ("plate_key", "vehicle_key")),
    )
    create_table(
        "mileage_run",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("job", sa.String(64), nullable=False),
        sa.Column("who", sa.String(64), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("import_id", sa.Integer),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("started_ms", "touched_ms", *COUNTS, "rejected")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("request", "progress", "notes")),
        sa.Index("mileage_run_job", "job", "id"),
    )
    create_table(
        "mileage_watermark",
        sa.Column("part", sa.String(64), primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    if not op.get_bind().scalar(sa.text("SELECT 1 FROM mileage_meta WHERE name = 'tenant'")):
        op.execute("INSERT INTO mileage_meta VALUES ('tenant', '')")
