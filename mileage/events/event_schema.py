"""The tables of the event hub."""

import sqlalchemy as sa

from mileage.db.schema import Blob, metadata

COUNTS = ("received", "stored", "repeated")

sources = sa.Table(
    "mileage_event_source",
    metadata,
    sa.Column("id", sa.String(12), primary_key=True),
    *(sa.Column(name, sa.String(200), nullable=False) for name in ("provider", "kind", "source_key", "instance")),
)

packages = sa.Table(
    "mileage_package",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("import_id", sa.Integer, nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    *(sa.Column(name, sa.Integer, nullable=False) for name in COUNTS),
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
    *(sa.Column(name, sa.String(64), nullable=False) for name in ("vehicle_key", "plate_key", "driver_key")),
    *(sa.Column(name, sa.String(40), nullable=False) for name in ("domain", "type", "lifecycle", "detail")),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_event_package", "package"),
    sa.Index("mileage_event_time", "time_ms"),
    sa.Index("mileage_event_vehicle", "vehicle_key", "time_ms"),
    sa.Index("mileage_event_driver", "driver_key", "time_ms"),
)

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
    sa.Column("vehicle_key", sa.String(64), primary_key=True),  # the plate's own key, for an event with no VIN
)

runs = sa.Table(
    "mileage_run",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("job", sa.String(64), nullable=False),
    sa.Column("who", sa.String(64), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("import_id", sa.Integer),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("started_ms", "touched_ms", *COUNTS, "rejected")),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("request", "progress", "notes")),
    sa.Index("mileage_run_job", "job", "id"),
)

watermarks = sa.Table(
    "mileage_watermark",
    metadata,
    sa.Column("part", sa.String(64), primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)
