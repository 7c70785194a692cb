"""Steps for migrations. MySQL commits each statement, so every step can be run again after a crash."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from mileage.db.dialects import dialect_of


def create_table(name: str, *items: sa.schema.SchemaItem) -> None:
    table = sa.Table(name, sa.MetaData(), *items, mysql_charset="utf8mb4", mysql_collate="utf8mb4_bin")
    table.create(op.get_bind(), checkfirst=True)
    for index in table.indexes:
        index.create(op.get_bind(), checkfirst=True)


def create_view(name: str, query: str) -> None:
    """Unless the user already has something of this name."""
    if not sa.inspect(op.get_bind()).has_table(name):
        op.execute(f"CREATE VIEW {name} AS {query}")


def add_column(table: str, column: "sa.Column[Any]") -> None:
    if column.name not in [each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)]:
        op.add_column(table, column)


def add_index(table: str, name: str, *columns: str) -> None:
    if name not in [each["name"] for each in sa.inspect(op.get_bind()).get_indexes(table)]:
        op.create_index(name, table, list(columns))


def widen(table: str, column: str, length: int) -> None:
    if dialect_of(op.get_bind()).limits_lengths:
        op.alter_column(table, column, type_=sa.String(length), existing_nullable=False)


def shut_out_the_first_release() -> None:
    """That release asks for the schema's version only when it starts, and fills no change queue.

    Each of its writes to a day first locks a vehicle by this column, so without it a process that was missed fails.
    """
    if "folded_key" in [each["name"] for each in sa.inspect(op.get_bind()).get_columns("mileage_vehicle")]:
        like_before: dict[str, Any] = {"existing_type": sa.String(128), "existing_nullable": False}
        op.alter_column("mileage_vehicle", "folded_key", new_column_name="lookup_key", **like_before)


def day_key() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("stat_date", sa.Date, primary_key=True),
        sa.Column("source", sa.String(24), primary_key=True),
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
    ]
