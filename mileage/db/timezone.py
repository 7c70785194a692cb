"""Which time zone a database's days are in, and keeping a process with another zone away from them.

Two rows of `mileage_meta` say so. `timezone` has the zone. `timezone_choice` is empty while nobody is known to have
chosen it, and otherwise has the zone again, after "moving to " while the days are being moved.
"""

from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.errors import Busy
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days import day_schema
from mileage.db import schema
from mileage.db.dialects import dialect_of

DEFAULT: str = Settings.model_fields["mileage_timezone"].default
ZONE_ROW = "timezone"
CHOICE_ROW = "timezone_choice"
ACTION = "timezone"
"""Of the line in the log that says that the zone has changed."""

_MOVING = "moving to "
_ENGINE_OPTION = "mileage_timezone"
_READ_CHOICE = f"SELECT value FROM mileage_meta WHERE name = '{CHOICE_ROW}'"


class Recorded(NamedTuple):
    zone: str
    is_chosen: bool
    is_moving: bool
    """Some days may not be in `zone` yet."""


def is_set(settings: Settings) -> bool:
    """Whether somebody has named the zone, rather than left it to the default."""
    return "mileage_timezone" in settings.model_fields_set


def read(connection: sa.Connection) -> Recorded | None:
    """Return what the two rows say, or None before the migration has finished."""
    query = sa.select(schema.meta).where(schema.meta.c.name.in_([ZONE_ROW, CHOICE_ROW]))
    rows = {row.name: row.value for row in connection.execute(query)}
    if len(rows) < 2:
        return None
    choice = rows[CHOICE_ROW]
    return Recorded(rows[ZONE_ROW], is_chosen=bool(choice), is_moving=choice.startswith(_MOVING))


def locked(connection: sa.Connection) -> Recorded:
    """Wait for every transaction that is writing, and let none begin until this one ends."""
    connection.exec_driver_sql(_READ_CHOICE + dialect_of(connection).for_update)
    recorded = read(connection)
    assert recorded
    return recorded


def write(connection: sa.Connection, zone: str, is_moving: bool = False) -> None:
    """Record the zone as chosen. The caller must have called `locked`."""
    choice = _MOVING + zone if is_moving else zone
    for name, value in ((ZONE_ROW, zone), (CHOICE_ROW, choice)):
        connection.execute(schema.meta.update().filter_by(name=name).values(value=value))


def is_undecided(connection: sa.Connection) -> bool:
    """Whether the database has the default zone only because it was opened: nobody chose it, and no day rests on it."""
    if read(connection) != Recorded(DEFAULT, is_chosen=False, is_moving=False):
        return False
    from mileage.billing import billing_schema

    columns = day_schema.days.c.stat_date, billing_schema.closes.c.month
    return all(connection.scalar(sa.select(column).limit(1)) is None for column in columns)


def expect(engine: sa.Engine, zone: str) -> None:
    """From now on, the engine's transactions and snapshots fail unless the days are in this zone."""
    engine.update_execution_options(**{_ENGINE_OPTION: zone})


def check_unmoved(connection: sa.Connection, for_writing: bool) -> None:
    """Raise `Busy` if the days are in another zone than the engine expects, or are being moved.

    A writer shares a lock that a move needs for itself, so its days are stored before a move begins, or never.
    """
    expected = connection.get_execution_options().get(_ENGINE_OPTION)
    if expected is None:
        return
    lock = dialect_of(connection).for_share if for_writing else ""
    choice = connection.exec_driver_sql(_READ_CHOICE + lock).scalar()
    if not choice or choice == expected:
        return
    zone = choice.removeprefix(_MOVING)
    if choice.startswith(_MOVING):
        raise Busy(unfinished_move(zone))
    message = Message(
        "this database's days are now in {zone}: start this process again with MILEAGE_TIMEZONE={zone}", zone=zone
    )
    raise Busy(message)


def unfinished_move(zone: str) -> Message:
    return Message(
        "this database is being moved to {zone}: if that was cut short, run `mileage move-timezone {zone}` again",
        zone=zone,
    )
