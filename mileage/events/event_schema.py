"""The tables of the event hub."""

import sqlalchemy as sa

from mileage.db.schema import Blob, metadata

COUNTS = ("received", "stored", "repeated")

sources = sa.Table(
    "mileage_event_source",
    metadata,
    sa.Column("id", sa.String(12), primary_key=True),
    sa.Column("provider", sa.String(200), nullable=False),
    sa.Column("kind", sa.String(200), nullable=False),
    sa.Column("source_key", sa.String(200), nullable=False),
    sa.Column("instance", sa.String(200), nullable=False),
)

packages = sa.Table(
    "mileage_package",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("import_id", sa.Integer, nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("received", sa.Integer, nullable=False),
    sa.Column("stored", sa.Integer, nullable=False),
    sa.Column("repeated", sa.Integer, nullable=False),
    sa.Column("header", sa.Text, nullable=False),
    sa.Index("mileage_package_import", "import_id"),
)

events = sa.Table(
    "mileage_event",
    metadata,
    # The source's id and then the event's own. A hash would scatter each package over the whole index.
    sa.Column("record", sa.String(267), primary_key=True),
    sa.Column("package", sa.Integer, nullable=False),
    sa.Column("time_ms", sa.BigInteger, nullable=False),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("plate_key", sa.String(64), nullable=False),
    sa.Column("driver_key", sa.String(64), nullable=False),
    sa.Column("domain", sa.String(40), nullable=False),
    sa.Column("type", sa.String(40), nullable=False),
    sa.Column("lifecycle", sa.String(40), nullable=False),
    sa.Column("detail", sa.String(40), nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_event_package", "package"),
    sa.Index("mileage_event_time", "time_ms"),
    sa.Index("mileage_event_vehicle", "vehicle_key", "time_ms"),
    sa.Index("mileage_event_driver", "driver_key", "time_ms"),
)

# The later packages that brought an event again. One of them takes it over if its own package is undone.
repeats = sa.Table(
    "mileage_event_repeat",
    metadata,
    sa.Column("record", sa.String(267), primary_key=True),
    sa.Column("package", sa.Integer, primary_key=True),
    sa.Index("mileage_event_repeat_package", "package"),
)

plates_seen = sa.Table(
    "mileage_plate_seen",
    metadata,
    sa.Column("plate_key", sa.String(64), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),  # a plate's key, for an event with no VIN
)

# The runs of tachograph imports: see `tachograph.runs`.
runs = sa.Table(
    "mileage_run",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("job", sa.String(64), nullable=False),
    sa.Column("who", sa.String(64), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("import_id", sa.Integer),
    sa.Column("started_ms", sa.BigInteger, nullable=False),
    sa.Column("touched_ms", sa.BigInteger, nullable=False),
    sa.Column("received", sa.BigInteger, nullable=False),
    sa.Column("stored", sa.BigInteger, nullable=False),
    sa.Column("repeated", sa.BigInteger, nullable=False),
    sa.Column("rejected", sa.BigInteger, nullable=False),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("progress", sa.Text, nullable=False),
    sa.Column("notes", sa.Text, nullable=False),
    sa.Index("mileage_run_job", "job", "id"),
)

# From where the next update reads each table of a tachograph database.
watermarks = sa.Table(
    "mileage_watermark",
    metadata,
    sa.Column("part", sa.String(64), primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)
