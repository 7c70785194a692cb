"""The tables of days and their tracks. `jt808_table` may be the user's own."""

import sqlalchemy as sa

from mileage.db.dialects import Dialect
from mileage.db.schema import Blob, Km, Serial, WallTime, day_key, figures, metadata

# The thresholds that have measured days: see `rule_sets`.
rule_sets = sa.Table(
    "mileage_rules",
    metadata,
    sa.Column("id", sa.String(16), primary_key=True),
    sa.Column("thresholds", sa.Text, nullable=False),
)


# One row for each key, source and date: its figure in columns, and its state as bytes. See `day_table`.
days = sa.Table(
    "mileage_day",
    metadata,
    *day_key(),
    *figures(),
    sa.Column("first_reading_m", sa.BigInteger),
    sa.Column("last_reading_m", sa.BigInteger),
    sa.Column("last_ms", sa.BigInteger, nullable=False),
    sa.Column("lat_e7", sa.Integer),
    sa.Column("lon_e7", sa.Integer),
    sa.Column("edges", sa.SmallInteger, nullable=False),
    sa.Column("track_state", sa.SmallInteger, nullable=False),
    sa.Column("written_s", sa.BigInteger, nullable=False),
    sa.Column("token", sa.BigInteger, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
    sa.Index("mileage_day_vehicle", "vehicle_key", "source", "stat_date"),
    sa.Index("mileage_day_upkeep", "track_state", "stat_date"),
)


# The points of each day: see `tracks`.
chunks = sa.Table(
    "mileage_track",
    metadata,
    *day_key(),
    sa.Column("last_ms", sa.BigInteger, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("first_ms", sa.BigInteger, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Column("origin", sa.Integer, nullable=False),  # see `tracks`; negated while it is taken out
)


# The live points that are in no chunk yet: see `journal`.
journal = sa.Table(
    "mileage_journal",
    metadata,
    sa.Column("token", sa.BigInteger, primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),  # of this part, in the transaction's bytes
    sa.Column("at_s", sa.BigInteger, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_journal_time", "at_s"),
)


# Earlier copies of each day's state: see `saves`.
saves = sa.Table(
    "mileage_save",
    metadata,
    *day_key(),
    sa.Column("slot", sa.SmallInteger, primary_key=True),
    sa.Column("state", sa.LargeBinary, nullable=False),
)


# One row for each import: see `imports.import_table`.
imports = sa.Table(
    "mileage_import",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.String(24), nullable=False),
    sa.Column("input", sa.String(255), nullable=False),
    sa.Column("from_ms", sa.BigInteger),
    sa.Column("until_ms", sa.BigInteger),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("started_ms", sa.BigInteger, nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("new", "repeated", "out_of_scope", "rejected")),
    sa.Column("job", sa.String(64)),
    sa.Column("watermark", sa.String(255)),
    sa.Column("entry", sa.Integer),  # its line in the log; NULL if it was made before chunks had origins
    sa.Column("replaces", sa.Integer),
    sa.Column("fate", sa.String(16)),
    sa.Column("digest", sa.String(64)),  # of its input, until it has stored all of that
    sa.Index("mileage_import_job", "job", "id"),
    sa.Index("mileage_import_digest", "digest"),
)


# The days that each import, held terminal or reparse has chunks in, by the origin of those.
import_days = sa.Table(
    "mileage_import_day",
    metadata,
    sa.Column("import_id", sa.Integer, primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("stat_date", sa.Date, primary_key=True),
    sa.Column("points", sa.Integer, nullable=False),
)


# The points that `reparse` has given each raw frame: see `reparsed_table`.
reparsed = sa.Table(
    "mileage_reparsed",
    metadata,
    sa.Column("frame", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("source", sa.String(24), nullable=False),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),  # a chunk of one point
    sa.Column("written_s", sa.BigInteger, nullable=False),
    sa.Index("mileage_reparsed_written", "written_s"),
)


# The days that upkeep could not read: see `set_aside`.
set_aside = sa.Table(
    "mileage_set_aside",
    metadata,
    *day_key(),
    sa.Column("found_s", sa.BigInteger, nullable=False),
    sa.Column("is_damage", sa.Boolean, nullable=False),
    sa.Column("cause", sa.String(300), nullable=False),
)


# How far each Kafka partition has been stored: see `offsets`.
offsets = sa.Table(
    "mileage_offset",
    metadata,
    sa.Column("topic", sa.String(249), primary_key=True),
    sa.Column("topic_id", sa.String(32), primary_key=True),
    sa.Column("partition_number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("next_offset", sa.BigInteger, nullable=False),
    sa.Column("open_partitions", sa.Integer, nullable=False),
)


COUNTERS = ("accepted_points", "bad_jump_segments", "long_gap_segments", "out_of_order_points", "odometer_anomalies")


def jt808_table(name: str, dialect: Dialect) -> sa.Table:
    """Describe the JT808 table under the name that the settings give it."""
    zero = sa.text("0")
    updated_at = "CURRENT_TIMESTAMP"
    if dialect.touches_rows:
        updated_at += " ON UPDATE CURRENT_TIMESTAMP"

    # Where all tables share the names of indexes, a second table of this kind needs names of its own.
    has_usual_names = dialect.has_own_index_names or name == "vehicle_daily_mileage_jt808"
    index = "idx_jt808_daily_mileage" if has_usual_names else f"idx_{name}"
    return sa.Table(
        name,
        sa.MetaData(),
        sa.Column("id", Serial, primary_key=True),
        sa.Column("stat_date", sa.Date, nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("vin", sa.String(32), nullable=False, server_default=""),
        sa.Column("phone", sa.String(32), nullable=False, server_default=""),
        sa.Column("first_event_time", WallTime),
        sa.Column("last_event_time", WallTime),
        sa.Column("gps_mileage_km", Km, nullable=False, server_default=zero),
        sa.Column("speed_integral_km", Km, nullable=False, server_default=zero),
        sa.Column("odometer_mileage_km", Km),
        *(sa.Column(counter, sa.Integer, nullable=False, server_default=zero) for counter in COUNTERS),
        sa.Column("data_quality", sa.String(16), nullable=False, server_default="PARTIAL"),
        sa.Column("updated_at", sa.DateTime, nullable=False, server_default=sa.text(updated_at)),
        sa.UniqueConstraint("stat_date", "vehicle_key", name="uk_jt808_daily_mileage"),
        sa.Index(f"{index}_vin_date", "vin", "stat_date"),
        sa.Index(f"{index}_phone_date", "phone", "stat_date"),
        **dialect.binary_collation,
    )
