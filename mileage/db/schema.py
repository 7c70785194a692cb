"""The tables as they are today, but for those of billing, events and jobs. `jt808_table` may be the user's own."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mileage.db.dialects import Dialect

metadata = sa.MetaData()

Km = sa.Numeric(12, 3, asdecimal=False)
WallTime = sa.DateTime().with_variant(mysql.DATETIME(fsp=3), "mysql")
Blob = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql")
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _day_key(primary: bool = True) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("stat_date", sa.Date, primary_key=primary, nullable=False),
        sa.Column("source", sa.String(24), primary_key=primary, nullable=False),
        sa.Column("vehicle_key", sa.String(64), primary_key=primary, nullable=False),
    ]


def _figures() -> list[sa.schema.SchemaItem]:
    """What a report shows of a day. `counted_in` is NULL if it shows the day at all."""
    parts = ("distance_m", "odometer_m", "gps_m", "guessed_m", "carried_m", "adjusted_m")
    return [
        sa.Column("counted_in", sa.String(64)),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in parts),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("driving_s", "points", "flags")),
        sa.Column("rules_id", sa.String(16), nullable=False),
    ]


meta = sa.Table(
    "mileage_meta",
    metadata,
    sa.Column("name", sa.String(32), primary_key=True),
    sa.Column("value", sa.String(255), nullable=False),
)

rule_sets = sa.Table(
    "mileage_rules",
    metadata,
    sa.Column("id", sa.String(16), primary_key=True),
    sa.Column("thresholds", sa.Text, nullable=False),
)

vehicles = sa.Table(
    "mileage_vehicle",
    metadata,
    sa.Column("lookup_key", sa.String(128), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
)

bindings = sa.Table(
    "mileage_binding",
    metadata,
    sa.Column("alias", sa.String(128), primary_key=True),
    sa.Column("from_ms", sa.BigInteger, primary_key=True),
    *(sa.Column(name, sa.String(64), nullable=False) for name in ("spelling", "vin", "device_id")),
    *(sa.Column(name, sa.String(32), nullable=False) for name in ("plate", "phone")),
    sa.Column("valid_from", sa.Date, nullable=False),  # this and the phone are for the public view
    *(sa.Index(f"mileage_binding_{name}", name) for name in ("vin", "phone", "from_ms")),
)

handovers = sa.Table(
    "mileage_handover",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("alias", sa.String(128), primary_key=True),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_handover_alias", "alias"),
)

labels = sa.Table(
    "mileage_label",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated while it is taken out
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("vehicle_key", sa.String(128), nullable=False),
    sa.Column("value", sa.String(8000), nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms")),
    sa.Column("note", sa.String(500), nullable=False),
    sa.Index("mileage_label_vehicle", "kind", "vehicle_key"),
    sa.Index("mileage_label_entry", "entry"),
)

zones = sa.Table(
    "mileage_zone",
    metadata,
    sa.Column("entry", sa.Integer, primary_key=True),
    sa.Column("name", sa.String(100), primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),
    sa.Column("data", Blob, nullable=False),
)

trips = sa.Table(
    "mileage_trip",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("is_adjustment", sa.Boolean, nullable=False),
    sa.Index("mileage_trip_vehicle", "vehicle_key", "at_ms", "is_adjustment", unique=True),
)

days = sa.Table(
    "mileage_day",
    metadata,
    *_day_key(),
    *_figures(),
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

chunks = sa.Table(
    "mileage_track",
    metadata,
    *_day_key(),
    sa.Column("last_ms", sa.BigInteger, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("first_ms", sa.BigInteger, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Column("origin", sa.Integer, nullable=False),  # see `tracks`; negated while it is taken out
)

journal = sa.Table(
    "mileage_journal",
    metadata,
    sa.Column("token", sa.BigInteger, primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),  # of this part, in the transaction's bytes
    sa.Column("at_s", sa.BigInteger, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_journal_time", "at_s"),
)

saves = sa.Table(
    "mileage_save",
    metadata,
    *_day_key(),
    sa.Column("slot", sa.SmallInteger, primary_key=True),
    sa.Column("state", sa.LargeBinary, nullable=False),
)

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
    sa.Index("mileage_import_job", "job", "id"),
)

import_days = sa.Table(
    "mileage_import_day",
    metadata,
    sa.Column("import_id", sa.Integer, primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("stat_date", sa.Date, primary_key=True),
    sa.Column("points", sa.Integer, nullable=False),
)

log = sa.Table(
    "mileage_log",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("who", sa.String(64), nullable=False),
    sa.Column("reason", sa.String(500), nullable=False),
    sa.Column("action", sa.String(16), nullable=False),
    sa.Column("what", sa.String(500), nullable=False),
    sa.Column("vehicle_key", sa.String(64)),
    *(sa.Column(name, sa.Integer) for name in ("import_id", "undoes", "part_of")),
    sa.Column("details", sa.Text),
    sa.Index("mileage_log_undoes", "undoes", unique=True),
    sa.Index("mileage_log_part_of", "part_of"),
    sa.Index("mileage_log_vehicle", "vehicle_key"),
)

log_days = sa.Table(
    "mileage_log_day",
    metadata,
    sa.Column("entry", sa.Integer, primary_key=True),
    *_day_key(),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("before_m", "after_m")),
    sa.Column("rules_before", sa.String(16), nullable=False),
    sa.Index("mileage_log_day_vehicle", "vehicle_key", "stat_date"),
)

corrections = sa.Table(
    "mileage_correction",
    metadata,
    sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.String(16), nullable=False),
    *(sa.Column(name, sa.String(64), nullable=False) for name in ("vehicle_key", "billed_to")),
    sa.Column("source", sa.String(24), nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms", "value_m")),
    *(sa.Column(name, sa.Boolean, nullable=False) for name in ("settles", "restarts")),
    sa.Index("mileage_correction_billed", "billed_to", "kind", "until_ms"),
    sa.Index("mileage_correction_vehicle", "vehicle_key"),
)

queue = sa.Table(
    "mileage_queue",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("cause", sa.SmallInteger, nullable=False),
    sa.Column("lane", sa.SmallInteger, nullable=False),
    sa.Column("summarised", sa.Boolean, nullable=False),
    sa.Column("data", Blob, nullable=False),
)

changes = sa.Table(
    "mileage_change",
    metadata,
    sa.Column("revision", Serial, primary_key=True),
    *_day_key(primary=False),
    *_figures(),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("at_ms", "since_revision", "since_ms")),
    sa.Column("folds", sa.Boolean, nullable=False),
    sa.Index("mileage_change_day", "stat_date", "source", "vehicle_key"),
)

news = sa.Table(
    "mileage_news",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("kind", sa.String(16), primary_key=True),
    sa.Column("name", sa.String(140), primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_news_revision", "revision"),
)

map_due = sa.Table(
    "mileage_map_due",
    metadata,
    *_day_key(),
    sa.Column("due_s", sa.BigInteger, nullable=False),
    sa.Index("mileage_map_due_time", "due_s"),
)

tokens = sa.Table(
    "mileage_token",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("created_ms", sa.BigInteger, nullable=False),
    sa.Column("revoked_ms", sa.BigInteger),
    sa.Column("customer", sa.String(128)),
)

sessions = sa.Table(
    "mileage_session",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("token_digest", sa.String(64), nullable=False),
    sa.Column("expires_ms", sa.BigInteger, nullable=False),
)

registrations = sa.Table(
    "mileage_registration",
    metadata,
    sa.Column("phone", sa.String(32), primary_key=True),
    *(sa.Column(name, sa.String(32), nullable=False) for name in ("device_id", "plate", "auth_code")),
    sa.Column("vin_matched", sa.Boolean, nullable=False),
    *(sa.Column(name, WallTime, nullable=False) for name in ("first_seen_at", "last_seen_at")),
)

terminals = sa.Table(
    "mileage_terminal",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("protocol", sa.String(24), nullable=False),
    sa.Column("sender", sa.String(64), nullable=False),
    sa.Column("folded_sender", sa.String(128), nullable=False),
    sa.Column("identity", sa.String(64)),
    sa.Column("is_held", sa.Boolean, nullable=False),
    sa.Column("auth_code", sa.String(32), nullable=False),
    sa.Column("first_seen_ms", sa.BigInteger, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Index("mileage_terminal_sender", "folded_sender"),
    sa.Index("mileage_terminal_version", "version"),
    sa.Index("mileage_terminal_held", "is_held"),
)

offsets = sa.Table(
    "mileage_offset",
    metadata,
    sa.Column("topic", sa.String(249), primary_key=True),
    sa.Column("topic_id", sa.String(32), primary_key=True),
    sa.Column("partition_number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("next_offset", sa.BigInteger, nullable=False),
    sa.Column("open_partitions", sa.Integer, nullable=False),
)

snapshots = sa.Table(
    "mileage_snapshot",
    metadata,
    sa.Column("protocol", sa.String(24), primary_key=True),
    sa.Column("vin", sa.String(64), primary_key=True),
    sa.Column("plate", sa.String(32), nullable=False),
    *(sa.Column(name, WallTime, nullable=False) for name in ("event_time", "received_at")),
    sa.Column("event_time_ms", sa.BigInteger, nullable=False),
)

locations = sa.Table(
    "mileage_location",
    metadata,
    sa.Column("vin", sa.String(64), primary_key=True),
    sa.Column("plate", sa.String(32), nullable=False),
    *(sa.Column(name, sa.Double) for name in ("latitude", "longitude", "speed_kmh", "total_mileage_km")),
    sa.Column("soc_percent", sa.SmallInteger),
    sa.Column("event_time", WallTime, nullable=False),
    sa.Column("event_time_ms", sa.BigInteger, nullable=False),
)


fleet_summary = sa.Table(
    "mileage_standing",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("stat_date", sa.Date, nullable=False),
    sa.Column("earlier_m", sa.BigInteger, nullable=False),
    sa.Column("plate", sa.String(32), nullable=False),
    *(sa.Column(name, sa.Integer) for name in ("lat_e7", "lon_e7")),
    sa.Column("last_ms", sa.BigInteger),
)

previous_fixes = sa.Table(
    "mileage_previous_fix",
    metadata,
    sa.Column("reader", sa.String(16), primary_key=True),  # a digest of the consumer group and the topic
    sa.Column("folded_key", sa.String(160), primary_key=True),  # after its source
    sa.Column("state", sa.String(400), nullable=False),
    sa.Column("newest_ms", sa.BigInteger, nullable=False),
)

month_sums = sa.Table(
    "mileage_month",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("source", sa.String(24), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("distance_m", sa.BigInteger, nullable=False),
    *(
        sa.Column(name, sa.SmallInteger, nullable=False)
        for name in ("days", "poor_days", "doubted_days", "reset_days", "guessed_days")
    ),
)

passes = sa.Table(
    "mileage_passes",
    metadata,
    *_day_key(),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("token", "built_s")),
    sa.Column("judged", sa.Boolean, nullable=False),  # false asks for a rebuild, even of a compacted day
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_passes_judged", "judged", "built_s"),
)

passes_parts = sa.Table(
    "mileage_passes_part",
    metadata,
    *_day_key(),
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

set_aside = sa.Table(
    "mileage_set_aside",
    metadata,
    *_day_key(),
    sa.Column("found_s", sa.BigInteger, nullable=False),
    sa.Column("is_damage", sa.Boolean, nullable=False),
    sa.Column("cause", sa.String(300), nullable=False),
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
    *_day_key(),
    sa.Column("time_ms", sa.BigInteger, primary_key=True),
    sa.Column("cell", sa.String(7), primary_key=True),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("speed_kmh", "usual_kmh")),
    sa.Column("history", sa.BigInteger, nullable=False),
)

COUNTERS = ("accepted_points", "bad_jump_segments", "long_gap_segments", "out_of_order_points", "odometer_anomalies")


def jt808_table(name: str, dialect: Dialect) -> sa.Table:
    zero = sa.text("0")
    touched = "CURRENT_TIMESTAMP" + " ON UPDATE CURRENT_TIMESTAMP" * dialect.touches_rows
    usual_names = dialect.has_own_index_names or name == "vehicle_daily_mileage_jt808"
    index = "idx_jt808_daily_mileage" if usual_names else f"idx_{name}"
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
        sa.Column("updated_at", sa.DateTime, nullable=False, server_default=sa.text(touched)),
        sa.UniqueConstraint("stat_date", "vehicle_key", name="uk_jt808_daily_mileage"),
        sa.Index(f"{index}_vin_date", "vin", "stat_date"),
        sa.Index(f"{index}_phone_date", "phone", "stat_date"),
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )
