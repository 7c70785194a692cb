"""The tables of jobs. `job_table` reads and writes the first, and `job_progress` the others."""

import sqlalchemy as sa

from mileage.db.schema import Blob, metadata

jobs = sa.Table(
    "mileage_job",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("given_key", sa.String(64), nullable=False),
    sa.Column("vehicle_key", sa.String(64), nullable=False),  # differs once the given key is bound
    sa.Column("customer", sa.String(128), nullable=False),  # folded
    sa.Column("customer_name", sa.String(100), nullable=False),
    sa.Column("started_ms", sa.BigInteger, nullable=False),
    sa.Column("ended_ms", sa.BigInteger),
    sa.Column("stops", Blob, nullable=False),
    sa.Index("mileage_job_given", "given_key"),
    sa.Index("mileage_job_time", "started_ms"),
    sa.Index("mileage_job_vehicle", "vehicle_key", "started_ms"),
    sa.Index("mileage_job_customer", "customer", "started_ms"),
)

progress = sa.Table(
    "mileage_job_progress",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("job_id", sa.String(64), primary_key=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("end_ms", sa.BigInteger),
    sa.Column("last_ms", sa.BigInteger, nullable=False),
    sa.Column("done_m", sa.BigInteger, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_job_progress_last", "vehicle_key", "last_ms"),
    sa.Index("mileage_job_progress_status", "status"),
)

watches = sa.Table(
    "mileage_job_watch",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("due_ms", sa.BigInteger),
    sa.Column("stat_date", sa.Date),  # this and the source name the day that it has seen
    sa.Column("source", sa.String(24)),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Index("mileage_job_watch_due", "due_ms"),
)

paces = sa.Table(
    "mileage_pace",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)
