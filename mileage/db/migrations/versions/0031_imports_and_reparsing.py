"""What an unfinished import is known by when it is run again, and the points that `reparse` has given each frame.

From here on a track may hold the chunks of a reparse, which an earlier release would take for an import's.
"""

import sqlalchemy as sa

from mileage.db.migrations.steps import add_column, add_index, create_table

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    add_column("mileage_import", sa.Column("digest", sa.String(64)))
    add_index("mileage_import", "mileage_import_digest", "digest")
    create_table(
        "mileage_reparsed",
        sa.Column("frame", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("source", sa.String(24), nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("written_s", sa.BigInteger, nullable=False),
        sa.Index("mileage_reparsed_written", "written_s"),
    )
