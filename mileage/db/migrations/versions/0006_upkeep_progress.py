"""Days that upkeep has set aside, passes in parts, and which dates' fast passes are up to date."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.db.migrations.steps import create_table, day_key

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    create_table(
        "mileage_set_aside",
        *day_key(),
        sa.Column("found_s", sa.BigInteger, nullable=False),
        sa.Column("is_damage", sa.Boolean, nullable=False),
        sa.Column("cause", sa.String(300), nullable=False),
    )
    create_table(
        "mileage_passes_part",
        *day_key(),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql"), nullable=False),
    )
    create_table(
        "mileage_map_date",
        sa.Column("stat_date", sa.Date, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("changes", "judged", "judging", "began_s")),
        sa.Column("source", sa.String(24), nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
    )
    op.execute(
        "INSERT INTO mileage_map_date SELECT DISTINCT stat_date, 1, 0, 0, 0, '', '' FROM mileage_passes"
        " WHERE stat_date NOT IN (SELECT stat_date FROM mileage_map_date)"
    )
    _rebuild_days_with_several_tracks()


def _rebuild_days_with_several_tracks() -> None:
    statement = sa.text(
        "UPDATE mileage_passes SET judged = 0 WHERE EXISTS (SELECT 1 FROM mileage_day d"
        " WHERE d.stat_date = mileage_passes.stat_date AND d.source = :source"
        " AND d.vehicle_key = mileage_passes.vehicle_key"
        " AND (d.source <> mileage_passes.source OR d.counted_in IS NOT NULL))"
    )
    for source in op.get_bind().scalars(sa.text("SELECT DISTINCT source FROM mileage_passes")).all():
        op.execute(statement.bindparams(source=source))
