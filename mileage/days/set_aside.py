"""Days that upkeep could not read. Their rows stay as they are; a mark only keeps upkeep from stopping at them."""

from typing import NamedTuple

import sqlalchemy as sa

from mileage.days import day_schema
from mileage.days.day import DayKey
from mileage.db.database import transaction, upsert


class SetAside(NamedTuple):
    key: DayKey
    is_damage: bool
    """Otherwise a later release wrote it."""
    cause: str

    def __str__(self) -> str:
        advice = ": restore the row from a backup, and run `mileage upkeep`" * self.is_damage
        return f"{self.key.vehicle} on {self.key.date} ({self.key.source}) is set aside, since {self.cause}{advice}"


def write(engine: sa.Engine, mark: SetAside, now_s: int) -> None:
    columns, row = day_schema.set_aside.columns.keys(), (mark.key.date.isoformat(), *mark.key[1:], now_s, *mark[1:])
    with transaction(engine) as connection:
        upsert(connection, day_schema.set_aside, columns[:3], columns[3:], [row])


def read(connection: sa.Connection) -> list[SetAside]:
    rows = connection.execute(sa.select(day_schema.set_aside).order_by(*day_schema.set_aside.primary_key))
    return [SetAside(DayKey(*row[:3]), row.is_damage, row.cause) for row in rows]


def has(connection: sa.Connection, key: DayKey) -> bool:
    query = sa.select(day_schema.set_aside).filter_by(stat_date=key.date, source=key.source, vehicle_key=key.vehicle)
    return connection.execute(query).first() is not None


def lacks(table: sa.Table) -> sa.ColumnElement[bool]:
    """Holds for the rows of `table` whose day is not set aside."""
    return ~sa.exists().where(*(column == table.c[column.name] for column in day_schema.set_aside.primary_key))


def release(engine: sa.Engine, found_until_s: int | None = None) -> None:
    """Have upkeep try these days again, or all of them."""
    due = sa.true() if found_until_s is None else day_schema.set_aside.c.found_s <= found_until_s
    with engine.connect() as connection:
        if not connection.scalar(sa.select(sa.func.count()).select_from(day_schema.set_aside).where(due)):
            return
    with transaction(engine) as connection:
        connection.execute(day_schema.set_aside.delete().where(due))
