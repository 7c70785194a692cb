"""The journal of live points, and saves of a day's state. Day state 5 and chunk format 4 come with it."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table, day_key

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    create_table(
        "mileage_journal",
        sa.Column("token", sa.BigInteger, primary_key=True),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("at_s", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
        sa.Index("mileage_journal_time", "at_s"),
    )
    create_table(
        "mileage_save",
        *day_key(),
        sa.Column("slot", sa.SmallInteger, primary_key=True),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
