"""The tables of billing."""

import sqlalchemy as sa

from mileage.db.schema import Blob, Serial, metadata

assignments = sa.Table(
    "mileage_assignment",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("from_ms", sa.BigInteger, nullable=False),
    sa.Column("until_ms", sa.BigInteger, nullable=False),
    sa.Column("customer", sa.String(128), nullable=False),  # empty for nobody
    sa.Column("plan", sa.String(128), nullable=False),
    sa.Index("mileage_assignment_entry", "entry"),
    sa.Index("mileage_assignment_vehicle_key", "vehicle_key"),
    sa.Index("mileage_assignment_customer", "customer"),
)

# Each close, with its line in the log and how far it had read: see `issued.Seen`.
closes = sa.Table(
    "mileage_close",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("last_entry", sa.Integer, nullable=False),
    sa.Column("unseen_entries", sa.Text, nullable=False),
)

statements = sa.Table(
    "mileage_statement",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),  # of this part, in the statement's bytes
    sa.Column("currency", sa.String(3), nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_statement_customer", "customer", "currency"),
)

# What each vehicle's month was billed at, for the next close to compare with: see `issued.BilledRow`.
billed = sa.Table(
    "mileage_billed",
    metadata,
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("reach_last", sa.Date, nullable=False),  # the latest date in `reach`, to search by
    sa.Column("reach", sa.Text, nullable=False),
    sa.Column("data", Blob, nullable=False),
)
