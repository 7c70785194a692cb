"""The tables of findings."""

import sqlalchemy as sa

from mileage.db.schema import Blob, Serial, metadata

findings = sa.Table(
    "mileage_finding",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("whose", sa.String(16), nullable=False),
    sa.Column("name", sa.String(128), nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("from_ms", sa.BigInteger, nullable=False),
    sa.Column("until_ms", sa.BigInteger, nullable=False),
    sa.Column("last_month", sa.String(7), nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_finding_owner", "name", "whose"),
    sa.Index("mileage_finding_status", "status", "last_month"),
)

due = sa.Table(
    "mileage_finding_due",
    metadata,
    sa.Column("whose", sa.String(16), primary_key=True),
    sa.Column("name", sa.String(128), primary_key=True),
    sa.Column("since", sa.Date, nullable=False),
    sa.Column("due_ms", sa.BigInteger, nullable=False),
    sa.Column("has_changed", sa.Boolean, nullable=False),
    sa.Column("token", sa.BigInteger, nullable=False),
    sa.Column("signs", sa.String(32), nullable=False),
    sa.Column("signs_ms", sa.BigInteger, nullable=False),
    sa.Index("mileage_finding_due_time", "due_ms"),
    sa.Index("mileage_finding_due_signs", "signs"),
)
