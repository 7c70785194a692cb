"""What every feature's tables share, and the two tables that belong to none."""

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

metadata = sa.MetaData()

Km = sa.Numeric(12, 3, asdecimal=False)
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


class WallTime(sa.DateTime):
    """A date and a time to the millisecond."""


class Blob(sa.LargeBinary):
    """Bytes, up to 16 MB."""


# MySQL's types are named as text, so that a process on SQLite need not load that dialect.
compiles(WallTime, "mysql")(lambda *_, **__: "DATETIME(3)")
compiles(Blob, "mysql")(lambda *_, **__: "MEDIUMBLOB")


def day_key(primary: bool = True) -> list[sa.schema.SchemaItem]:
    """Return new columns for the three values that name a day."""
    return [
        sa.Column("stat_date", sa.Date, primary_key=primary, nullable=False),
        sa.Column("source", sa.String(24), primary_key=primary, nullable=False),
        sa.Column("vehicle_key", sa.String(64), primary_key=primary, nullable=False),
    ]


def figures() -> list[sa.schema.SchemaItem]:
    """Return new columns for what a report shows of a day. `counted_in` is NULL if it shows the day at all.

    The last eight are its margin: see `days.margin_columns`.
    """
    doubts = ("below_m", "above_m", "lasting_below_m", "lasting_above_m")
    margin = (*doubts, "start_less_m", "start_more_m", "end_less_m", "end_more_m")
    parts = ("distance_m", "odometer_m", "gps_m", "guessed_m", "carried_m", "adjusted_m")
    return [
        sa.Column("counted_in", sa.String(64)),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in parts),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("driving_s", "points", "flags")),
        sa.Column("rules_id", sa.String(16), nullable=False),
        *(sa.Column(name, sa.Integer) for name in margin),
    ]


meta = sa.Table(
    "mileage_meta",
    metadata,
    sa.Column("name", sa.String(32), primary_key=True),
    sa.Column("value", sa.String(255), nullable=False),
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
