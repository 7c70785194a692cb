"""Days that upkeep could not read. Their rows stay as they are; a mark only keeps upkeep from stopping at them."""

from typing import NamedTuple

import sqlalchemy as sa

from mileage.days import day_schema
from mileage.days.day import DayKey
from mileage.db.database import transaction, upsert


class SetAside(NamedTuple):
    key: DayKey
    is_damage: bool
    """True if its bytes are damaged, and False if a later release wrote them."""
    cause: str

    def __str__(self) -> str:
        text = f"{self.key.vehicle} on {self.key.date} ({self.key.source}) is set aside, since {self.cause}"
        if self.is_damage:
            text += ": restore the row from a backup, and run `mileage upkeep`"
        return text


def write(engine: sa.Engine, mark: SetAside, now_s: int) -> None:
    """Mark a day, in a transaction of its own, so that the mark outlives the one that failed."""
    key = mark.key
    row = (key.date.isoformat(), key.source, key.vehicle, now_s, mark.is_damage, mark.cause)
    key_columns = day_schema.set_aside.primary_key.columns.keys()
    with transaction(engine) as connection:
        upsert(connection, day_schema.set_aside, key_columns, ["found_s", "is_damage", "cause"], [row])


def read(connection: sa.Connection) -> list[SetAside]:
    rows = connection.execute(sa.select(day_schema.set_aside).order_by(*day_schema.set_aside.primary_key))
    return [SetAside(DayKey(row.stat_date, row.source, row.vehicle_key), row.is_damage, row.cause) for row in rows]


def has(connection: sa.Connection, key: DayKey) -> bool:
    query = sa.select(day_schema.set_aside).filter_by(stat_date=key.date, source=key.source, vehicle_key=key.vehicle)
    return connection.execute(query).first() is not None


def lacks(table: sa.Table) -> sa.ColumnElement[bool]:
    """Return a condition that holds for the rows of `table` whose day is not set aside."""
    same_day = [column == table.c[column.name] for column in day_schema.set_aside.primary_key]
    return ~sa.exists().where(*same_day)


def release(engine: sa.Engine, found_until_s: int | None = None) -> None:
    """Have upkeep try again the days that were marked up to that time, or with None all of them."""
    due = sa.true() if found_until_s is None else day_schema.set_aside.c.found_s <= found_until_s
    with engine.connect() as connection:  # there is seldom any, so look before taking a writer's locks
        if not connection.scalar(sa.select(sa.func.count()).select_from(day_schema.set_aside).where(due)):
            return
    with transaction(engine) as connection:
        connection.execute(day_schema.set_aside.delete().where(due))
