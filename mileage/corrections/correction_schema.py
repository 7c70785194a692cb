"""The tables of corrections."""

import sqlalchemy as sa

from mileage.db.schema import metadata

corrections = sa.Table(
    "mileage_correction",
    metadata,
    sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.String(16), nullable=False),
    *(sa.Column(name, sa.String(64), nullable=False) for name in ("vehicle_key", "billed_to")),
    sa.Column("source", sa.String(24), nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms", "value_m")),
    *(sa.Column(name, sa.Boolean, nullable=False) for name in ("settles", "restarts", "is_forced", "is_released")),
    sa.Index("mileage_correction_billed", "billed_to", "kind", "until_ms"),
    sa.Index("mileage_correction_vehicle", "vehicle_key"),
)
