"""The tables of the speed map."""

import sqlalchemy as sa

from mileage.db.schema import Blob, day_key, metadata

map_due = sa.Table(
    "mileage_map_due",
    metadata,
    *day_key(),
    sa.Column("due_s", sa.BigInteger, nullable=False),
    sa.Index("mileage_map_due_time", "due_s"),
)


passes = sa.Table(
    "mileage_passes",
    metadata,
    *day_key(),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("token", "built_s")),
    sa.Column("judged", sa.Boolean, nullable=False),  # false asks for a rebuild, even of a compacted day
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_passes_judged", "judged", "built_s"),
)


passes_parts = sa.Table(
    "mileage_passes_part",
    metadata,
    *day_key(),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("data", Blob, nullable=False),
)


map_dates = sa.Table(
    "mileage_map_date",
    metadata,
    sa.Column("stat_date", sa.Date, primary_key=True),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("changes", "judged", "judging", "began_s")),
    sa.Column("source", sa.String(24), nullable=False),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
)


cells = sa.Table(
    "mileage_cell",
    metadata,
    sa.Column("stat_date", sa.Date, primary_key=True),
    sa.Column("cell", sa.String(7), primary_key=True),
    sa.Column("hour", sa.SmallInteger, primary_key=True),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("passes", "speed_sum", "square_sum")),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("lat", "lon")),
)


fast_passes = sa.Table(
    "mileage_fast_pass",
    metadata,
    *day_key(),
    sa.Column("time_ms", sa.BigInteger, primary_key=True),
    sa.Column("cell", sa.String(7), primary_key=True),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("speed_kmh", "usual_kmh")),
    sa.Column("history", sa.BigInteger, nullable=False),
)
