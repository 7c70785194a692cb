"""The tables of the enriched feed."""

import sqlalchemy as sa

from mileage.db.schema import metadata

previous_fixes = sa.Table(
    "mileage_previous_fix",
    metadata,
    sa.Column("reader", sa.String(16), primary_key=True),  # a digest of the consumer group and the topic
    sa.Column("folded_key", sa.String(160), primary_key=True),  # after its source
    sa.Column("state", sa.String(400), nullable=False),
    sa.Column("newest_ms", sa.BigInteger, nullable=False),
)
