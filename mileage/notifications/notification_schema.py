"""The tables of notifications. A target is known by a digest of its URL, and the URL itself is never stored."""

import sqlalchemy as sa

from mileage.db.schema import metadata

targets = sa.Table(
    "mileage_notify_target",
    metadata,
    sa.Column("target", sa.String(32), primary_key=True),
    sa.Column("written_ms", sa.BigInteger, nullable=False),
    sa.Column("turn", sa.BigInteger, nullable=False),
    sa.Column("turn_until_ms", sa.BigInteger, nullable=False),
    sa.Column("waiting_since_ms", sa.BigInteger, nullable=False),
    sa.Column("newest_id", sa.BigInteger, nullable=False),
    sa.Column("newest_ms", sa.BigInteger, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("retry_ms", sa.BigInteger, nullable=False),
    sa.Column("rested_ms", sa.BigInteger, nullable=False),
)

told = sa.Table(
    "mileage_notify_told",
    metadata,
    sa.Column("target", sa.String(32), primary_key=True),
    sa.Column("finding_id", sa.BigInteger, primary_key=True),
)
