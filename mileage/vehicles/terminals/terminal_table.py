"""The terminals that have connected to a gateway, and whether each is held.

Every change takes the next version under one lock, so a gateway can ask for what has changed since it last looked.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import NotFound
from mileage.core.identity import folded
from mileage.core.messages import Message
from mileage.core.point import Terminal
from mileage.days import day_schema
from mileage.days.day import DayKey
from mileage.days.tracks import FIRST_TERMINAL_ORIGIN
from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, add_row, batched
from mileage.vehicles import vehicle_schema

_TERMINAL = vehicle_schema.terminals.c
_DAYS = day_schema.import_days.c


class Known(NamedTuple):
    id: int
    protocol: str
    sender: str
    identity: str | None
    """None for one that reported before identities were kept, until it connects again."""
    is_held: bool
    auth_code: str
    """Of a JT/T 808 terminal that is registered, and otherwise empty."""
    first_seen_ms: int

    @property
    def origin(self) -> int:
        """The origin of the chunks that hold what it sent while it was held."""
        return FIRST_TERMINAL_ORIGIN + self.id

    def stands_for(self, terminal: Terminal) -> bool:
        """Whether this is the row of that terminal, given that the two have the same sender."""
        return self.protocol == terminal.protocol and self.identity == terminal.identity


BySender = dict[str, list[Known]]
"""By the sender's key in its folded form."""

_SELECT = sa.select(*(_TERMINAL[name] for name in Known._fields)).order_by(_TERMINAL.id)


def among(known: BySender, terminal: Terminal) -> Known | None:
    """The terminal's row among these, if it has one."""
    for each in known.get(folded(terminal.sender), ()):
        if each.stands_for(terminal):
            return each
    return None


def of_senders(connection: sa.Connection, senders: Iterable[str], for_update: bool = False) -> BySender:
    found = defaultdict[str, list[Known]](list)
    for some in batched(sorted(set(map(folded, senders))), KEYS_PER_QUERY // 2):
        query = _SELECT.where(_TERMINAL.folded_sender.in_(some))
        if for_update:
            query = query.with_hint(vehicle_schema.terminals, "FORCE INDEX (mileage_terminal_sender)", "mysql")
            query = query.with_for_update()
        for each in _read(connection, query):
            found[folded(each.sender)].append(each)
    return dict(found)


def read(connection: sa.Connection, only_held: bool = False) -> list[Known]:
    return _read(connection, _SELECT.filter_by(is_held=True) if only_held else _SELECT)


def with_id(connection: sa.Connection, number: int, for_update: bool = False) -> Known:
    query = _SELECT.filter_by(id=number if 0 < number <= log.MAX_ID else 0)
    found = _read(connection, query.with_for_update() if for_update else query)
    if not found:
        message = Message(
            "there is no terminal {number}: `mileage terminals` lists them",
            on_web="there is no terminal {number}: see the list of terminals",
            number=number,
        )
        raise NotFound(message)
    return found[0]


def changed_after(connection: sa.Connection, version: int) -> list[Known]:
    return _read(connection, _SELECT.where(_TERMINAL.version > version))


def held_points(connection: sa.Connection, known: Collection[Known]) -> dict[int, dict[DayKey, int]]:
    """By each terminal's id, how many points it sent for each day while it was held."""
    found = {each.id: dict[DayKey, int]() for each in known}
    for some in batched([each.origin for each in known], KEYS_PER_QUERY):
        for row in connection.execute(sa.select(day_schema.import_days).where(_DAYS.import_id.in_(some))):
            key = DayKey(row.stat_date, row.source, row.vehicle_key)
            found[row.import_id - FIRST_TERMINAL_ORIGIN][key] = row.points
    return found


def latest_version(connection: sa.Connection, for_update: bool = False) -> int:
    """With `for_update`, nobody else adds or changes a terminal until the transaction ends."""
    query = sa.select(schema.meta.c.value).filter_by(name="terminals")
    return int(connection.execute(query.with_for_update() if for_update else query).scalar_one())


def add(connection: sa.Connection, terminal: Terminal, is_held: bool, now_ms: int) -> Known:
    number = add_row(
        connection,
        vehicle_schema.terminals,
        protocol=terminal.protocol,
        sender=terminal.sender,
        folded_sender=folded(terminal.sender),
        identity=terminal.identity,
        is_held=is_held,
        auth_code="",
        first_seen_ms=now_ms,
        version=_next_version(connection),
    )
    return with_id(connection, number)


def change(connection: sa.Connection, number: int, **values: object) -> Known:
    """Set these columns of a terminal's row, and return the row as it then is."""
    version = _next_version(connection)
    connection.execute(vehicle_schema.terminals.update().filter_by(id=number).values(**values, version=version))
    return with_id(connection, number)


def _next_version(connection: sa.Connection) -> int:
    version = latest_version(connection, for_update=True) + 1
    connection.execute(schema.meta.update().filter_by(name="terminals").values(value=str(version)))
    return version


def _read(connection: sa.Connection, query: sa.Select[*tuple[object, ...]]) -> list[Known]:
    return list(map(Known._make, connection.execute(query)))
