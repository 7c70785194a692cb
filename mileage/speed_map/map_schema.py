"""The tables of the speed map."""

import sqlalchemy as sa

from mileage.db.schema import Blob, day_key, metadata

# The days that have changed, each with the time at which to find its passes again.
map_due = sa.Table(
    "mileage_map_due",
    metadata,
    *day_key(),
    sa.Column("due_s", sa.BigInteger, nullable=False),
    sa.Index("mileage_map_due_time", "due_s"),
)


# Each track's passes, so that they can be taken out of the sums again when it changes.
passes = sa.Table(
    "mileage_passes",
    metadata,
    *day_key(),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("token", "built_s")),
    sa.Column("judged", sa.Boolean, nullable=False),  # false asks for a rebuild, even of a compacted day
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_passes_judged", "judged", "built_s"),
)


# The rest of the passes that are too long for one row. `seq` is where a part starts in their bytes.
passes_parts = sa.Table(
    "mileage_passes_part",
    metadata,
    *day_key(),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("data", Blob, nullable=False),
)


# How often each date has changed, and how far its judging has come: see `map_dates`.
map_dates = sa.Table(
    "mileage_map_date",
    metadata,
    sa.Column("stat_date", sa.Date, primary_key=True),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("changes", "judged", "judging", "began_s")),
    sa.Column("source", sa.String(24), nullable=False),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
)


# The sums of the passes, by date, cell and hour. Speeds are in tenths of a km/h.
cells = sa.Table(
    "mileage_cell",
    metadata,
    sa.Column("stat_date", sa.Date, primary_key=True),
    sa.Column("cell", sa.String(7), primary_key=True),
    sa.Column("hour", sa.SmallInteger, primary_key=True),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("passes", "speed_sum", "square_sum")),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("lat", "lon")),
)


# The passes that were far faster than is usual in their cell. `history` counts the passes that say what is usual.
fast_passes = sa.Table(
    "mileage_fast_pass",
    metadata,
    *day_key(),
    sa.Column("time_ms", sa.BigInteger, primary_key=True),
    sa.Column("cell", sa.String(7), primary_key=True),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("speed_kmh", "usual_kmh")),
    sa.Column("history", sa.BigInteger, nullable=False),
)
