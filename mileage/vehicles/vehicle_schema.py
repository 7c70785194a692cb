"""The tables of the register, the terminals and the latest values."""

import sqlalchemy as sa

from mileage.db.schema import Blob, WallTime, metadata

vehicles = sa.Table(
    "mileage_vehicle",
    metadata,
    sa.Column("lookup_key", sa.String(128), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("corrected", sa.String(255), nullable=False, server_default=""),  # see `vehicle_keys.Corrected`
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
