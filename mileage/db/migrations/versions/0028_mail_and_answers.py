"""Which documents have been mailed, and what customers have answered."""

import sqlalchemy as sa

from mileage.db.migrations.steps import create_table

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    create_table(
        "mileage_mail",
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
        sa.Column("problem", sa.Text),
        sa.Index("mileage_mail_number", "number"),
        sa.Index("mileage_mail_status", "status", "due_ms"),
    )
    create_table(
        "mileage_answer",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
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
