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
    sa.Column("fee", sa.String(16), nullable=False, server_default="0"),
    sa.Column("minimum", sa.String(16), nullable=False, server_default="0"),
    sa.Column("allowance", sa.String(16), nullable=False, server_default="monthly"),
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
    sa.Column("billing_day", sa.SmallInteger),
    sa.Column("email", sa.String(500)),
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
    sa.Column("contract", sa.String(128), nullable=False, server_default=""),  # its number, if it was given one
    sa.Index("mileage_assignment_entry", "entry"),
    sa.Index("mileage_assignment_vehicle_key", "vehicle_key"),
    sa.Index("mileage_assignment_customer", "customer"),
)

waivers = sa.Table(
    "mileage_waiver",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("from_ms", sa.BigInteger, nullable=False),
    sa.Column("until_ms", sa.BigInteger, nullable=False),
    sa.Column("reason", sa.String(500), nullable=False),
    sa.Index("mileage_waiver_entry", "entry"),
    sa.Index("mileage_waiver_vehicle_key", "vehicle_key"),
)

credits = sa.Table(
    "mileage_credit",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("customer", sa.String(128), nullable=False),
    sa.Column("amount", sa.String(24), nullable=False),  # a negative one is a charge
    sa.Column("reason", sa.String(500), nullable=False),
    sa.Index("mileage_credit_entry", "entry"),
    sa.Index("mileage_credit_customer", "customer"),
)

# Each row has what one line of the log says of the issuer. NULL leaves what an earlier row said.
issuers = sa.Table(
    "mileage_issuer",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("name", sa.String(200)),
    sa.Column("address", sa.String(500)),
    sa.Column("email", sa.String(200)),
    sa.Column("phone", sa.String(100)),
    sa.Column("tax_number", sa.String(100)),
    sa.Column("footer", sa.String(500)),
    sa.Column("logo", sa.String(64)),  # its digest
    sa.Column("seal", sa.Boolean),
)

logos = sa.Table(
    "mileage_logo",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("data", Blob, nullable=False),
)

# Each close of a month for all customers, with its line in the log and how far it had read: see `closes.Seen`.
closes = sa.Table(
    "mileage_close",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("last_entry", sa.Integer, nullable=False),
    sa.Column("unseen_entries", sa.Text, nullable=False),
)

# The same for the last close that each customer has had on its own.
customer_closes = sa.Table(
    "mileage_customer_close",
    metadata,
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("month", sa.String(7), nullable=False),
    sa.Column("entry", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("last_entry", sa.Integer, nullable=False),
    sa.Column("unseen_entries", sa.Text, nullable=False),
)

# The billing day with which a customer's periods were closed, from that month on. Before its first row, that is 1.
closed_days = sa.Table(
    "mileage_closed_day",
    metadata,
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("billing_day", sa.SmallInteger, nullable=False),
)

# Each issued document: see `issued.Head`.
documents = sa.Table(
    "mileage_document",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("entry", sa.Integer, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("customer", sa.String(128), nullable=False),
    sa.Column("month", sa.String(7), nullable=False),
    sa.Column("contract", sa.String(128), nullable=False),
    sa.Column("cancels", sa.Integer),
    sa.Column("replaces", sa.Integer),
    sa.Column("issued", sa.String(32), nullable=False),
    sa.Column("currency", sa.String(3), nullable=False),
    sa.Column("total_amount", sa.String(32), nullable=False),
    sa.Index("mileage_document_customer", "customer", "currency"),
    sa.Index("mileage_document_month", "month"),
)

document_parts = sa.Table(
    "mileage_document_part",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("start", sa.Integer, primary_key=True, autoincrement=False),  # of this part, in the document's bytes
    sa.Column("data", Blob, nullable=False),
)

# Each charge of an issued document: see `charges.ChargeRow`. The view `mileage_charges` joins it to its document.
document_charges = sa.Table(
    "mileage_document_charge",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("item", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("customer", sa.Text, nullable=False),  # as the document spells it
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("reference", sa.String(100), nullable=False),
    sa.Column("contract", sa.String(128), nullable=False),
    sa.Column("vehicle", sa.String(64), nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("quantity", sa.String(32), nullable=False),
    sa.Column("unit", sa.String(8), nullable=False),
    sa.Column("unit_price", sa.String(32), nullable=False),
    sa.Column("amount", sa.String(32), nullable=False),
)

# What a customer has been billed for a vehicle's month, by all documents together: see `billed.VehicleMonth`.
billed_months = sa.Table(
    "mileage_billed_month",
    metadata,
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("vehicle_key", sa.String(64), primary_key=True),
    sa.Column("reach_last", sa.Date, nullable=False),  # the latest date in `reach`, to search by
    sa.Column("reach", sa.Text, nullable=False),
    sa.Column("data", Blob, nullable=False),
    sa.Index("mileage_billed_month_reach", "vehicle_key", "reach_last"),
)

# What a customer's month hands on to the next: see `pricing.Carry`. A month with no row hands on what it was given.
carries = sa.Table(
    "mileage_carry",
    metadata,
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("month", sa.String(7), primary_key=True),
    sa.Column("data", Blob, nullable=False),
)

# What a customer has been billed that belongs to no month: see `billed.Balance`.
balances = sa.Table(
    "mileage_balance",
    metadata,
    sa.Column("customer", sa.String(128), primary_key=True),
    sa.Column("data", Blob, nullable=False),
)
