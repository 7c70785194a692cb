"""Who the documents are from."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    create_table(
        "mileage_issuer",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("name", sa.String(200)),
        sa.Column("address", sa.String(500)),
        sa.Column("email", sa.String(200)),
        sa.Column("phone", sa.String(100)),
        sa.Column("tax_number", sa.String(100)),
        sa.Column("footer", sa.String(500)),
        sa.Column("logo", sa.String(64)),
        sa.Column("seal", sa.Boolean),
    )
    create_table(
        "mileage_logo",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
    )
