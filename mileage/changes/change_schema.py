"""The tables of the log and the change feed."""

import sqlalchemy as sa

from mileage.db.schema import Blob, Serial, day_key, figures, metadata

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
    sa.Column("import_id", sa.Integer),
    sa.Column("undoes", sa.Integer),
    sa.Column("part_of", sa.Integer),
    sa.Column("details", sa.Text),
    sa.Column("what_message", sa.Text),  # `what` as ids and values, in JSON: see `log.what_of`
    sa.Index("mileage_log_undoes", "undoes", unique=True),
    sa.Index("mileage_log_part_of", "part_of"),
    sa.Index("mileage_log_vehicle", "vehicle_key"),
)


log_days = sa.Table(
    "mileage_log_day",
    metadata,
    sa.Column("entry", sa.Integer, primary_key=True),
    *day_key(),
    sa.Column("before_m", sa.BigInteger, nullable=False),
    sa.Column("after_m", sa.BigInteger, nullable=False),
    sa.Column("rules_before", sa.String(16), nullable=False),
    sa.Index("mileage_log_day_vehicle", "vehicle_key", "stat_date"),
)


log_periods = sa.Table(
    "mileage_log_period",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),
    sa.Column("whose", sa.String(16), nullable=False),
    sa.Column("subject", sa.String(128), nullable=False),
    sa.Column("from_ms", sa.BigInteger, nullable=False),
    sa.Column("until_ms", sa.BigInteger, nullable=False),
    sa.Index("mileage_log_period_entry", "entry"),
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
    *day_key(primary=False),
    *figures(),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("since_revision", sa.BigInteger, nullable=False),
    sa.Column("since_ms", sa.BigInteger, nullable=False),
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
