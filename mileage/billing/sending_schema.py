"""The tables of what happens to a document after it is issued: its mails, and its customer's answers."""

import sqlalchemy as sa

from mileage.db.schema import metadata

# Each row is one document on its way to one address: see `mails.Mail`.
mails = sa.Table(
    "mileage_mail",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("address", sa.String(500), nullable=False),
    sa.Column("copy", sa.Integer, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("who", sa.String(64), nullable=False),
    sa.Column("for_workers", sa.Boolean, nullable=False),
    sa.Column("queued_ms", sa.BigInteger, nullable=False),
    sa.Column("changed_ms", sa.BigInteger, nullable=False),
    sa.Column("due_ms", sa.BigInteger, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("message_id", sa.String(400), nullable=False),
    sa.Column("problem", sa.Text),  # a message as JSON
    sa.Index("mileage_mail_number", "number"),
    sa.Index("mileage_mail_status", "status", "due_ms"),
)

# Each row confirms a document, or disputes one of its lines: see `answers.Answer`.
answers = sa.Table(
    "mileage_answer",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),  # negated once it is undone
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("by_customer", sa.Boolean, nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("line", sa.Integer),
    sa.Column("text", sa.String(500), nullable=False),
    sa.Column("vehicle_key", sa.String(64), nullable=False),
    sa.Column("from_ms", sa.BigInteger, nullable=False),
    sa.Column("until_ms", sa.BigInteger, nullable=False),
    sa.Column("metres", sa.BigInteger, nullable=False),
    sa.Column("amount", sa.String(32), nullable=False),
    sa.Index("mileage_answer_entry", "entry"),
    sa.Index("mileage_answer_number", "number"),
)
