"""Jobs, their progress, and publishing the changes."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table

revision = "0016"
down_revision = "0015"

Blob = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql")


def upgrade() -> None:
    create_table(
        "mileage_job",
        sa.Column("id", sa.String(64), primary_key=True),
        *(sa.Column(name, sa.String(64), nullable=False) for name in ("given_key", "vehicle_key")),
        sa.Column("customer", sa.String(128), nullable=False),
        sa.Column("customer_name", sa.String(100), nullable=False),
        sa.Column("started_ms", sa.BigInteger, nullable=False),
        sa.Column("ended_ms", sa.BigInteger),
        sa.Column("stops", Blob, nullable=False),
        sa.Index("mileage_job_given", "given_key"),
        sa.Index("mileage_job_time", "started_ms"),
        sa.Index("mileage_job_vehicle", "vehicle_key", "started_ms"),
        sa.Index("mileage_job_customer", "customer", "started_ms"),
    )
    create_table(
        "mileage_job_progress",
        *(sa.Column(name, sa.String(64), primary_key=True) for name in ("vehicle_key", "job_id")),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("end_ms", sa.BigInteger),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("last_ms", "done_m")),
        sa.Column("data", Blob, nullable=False),
        sa.Index("mileage_job_progress_last", "vehicle_key", "last_ms"),
        sa.Index("mileage_job_progress_status", "status"),
    )
    create_table(
        "mileage_job_watch",
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("due_ms", sa.BigInteger),
        sa.Column("stat_date", sa.Date),
        sa.Column("source", sa.String(24)),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Index("mileage_job_watch_due", "due_ms"),
    )
    create_table(
        "mileage_pace",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    create_table(
        "mileage_news",
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("kind", sa.String(16), primary_key=True),
        sa.Column("name", sa.String(140), primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("data", Blob, nullable=False),
        sa.Index("mileage_news_revision", "revision"),
    )
    for name in ("jobs", "published", "publishing"):
        if not op.get_bind().scalar(sa.text(f"SELECT 1 FROM mileage_meta WHERE name = '{name}'")):
            op.execute(f"INSERT INTO mileage_meta VALUES ('{name}', '0')")
