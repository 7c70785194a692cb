"""The tables of billing."""

import sqlalchemy as sa

from mileage.db.schema import Blob, Serial, metadata

# Each row has a plan's terms from an instant on: see `plans.Terms`.
plans = sa.Table(
    "mileage_plan",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("plan", sa.String(128), nullable=False),  # its folded name
    sa.Column("from_ms", sa.BigInteger, nullable=False),
    sa.Column("name", sa.String(128), nullable=False),
    sa.Column("currency", sa.String(3), nullable=False),
    sa.Column("decimals", sa.SmallInteger),
    sa.Column("included_m", sa.BigInteger, nullable=False),
    sa.Column("per_km", sa.String(16), nullable=False),  # text, since a statement shows the digits that were typed
    sa.Column("tiers", sa.Text, nullable=False),  # JSON: pairs of metres and a price
    sa.Column("zones", sa.Text, nullable=False),  # JSON: a price for each name
    sa.Column("pooled", sa.Boolean, nullable=False),
    sa.Column("private_free", sa.Boolean, nullable=False),
    sa.Index("mileage_plan_entry", "entry"),
)

# Each row has what one line of the log says of a customer. NULL leaves what an earlier row said.
customers = sa.Table(
    "mileage_customer",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("customer", sa.String(128), nullable=False),  # its folded name
    sa.Column("spelling", sa.Text, nullable=False),  # the same as it was typed
    sa.Column("name", sa.String(200)),
    sa.Column("reference", sa.String(100)),
    sa.Column("address", sa.String(500)),
    sa.Column("language", sa.String(8)),
    sa.Index("mileage_customer_entry", "entry"),
    sa.Index("mileage_customer_customer", "customer"),
)

# Each row accepts a finding: see `acceptances.Accepted`.
acceptances = sa.Table(
    "mileage_acceptance",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("first_date", sa.Date, nullable=False),
    sa.Column("metres", sa.BigInteger, nullable=False),
    sa.Column("terminal", sa.BigInteger),
    sa.Column("reason", sa.String(500), nullable=False),
    sa.Column("customer", sa.String(128), nullable=False),
    sa.Index("mileage_acceptance_entry", "entry"),
    sa.Index("mileage_acceptance_vehicle", "vehicle_key"),
)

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
