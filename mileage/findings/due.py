"""Whose findings must be derived again, from which date on, and how soon. Every write needs the sequencer's lock.

An owner is due because something of it has changed, or because time alone may change its findings, as when a silence
grows long.
"""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.db.database import KEYS_PER_QUERY, batched, merge, upsert
from mileage.distance.pieces import END_MS
from mileage.findings.finding import Owner, Whose
from mileage.findings.finding_schema import due as table

NOW = 0
"""The `due_ms` of an owner that no reader may pass over."""
ALL_TIME = date(2000, 1, 1)
"""The `since` of a change that may bear on any date."""
SILENT = "silent"
"""The `signs` of a vehicle that has been silent for long, so that its next point is looked into at once."""

ROW = table.c


class Due(NamedTuple):
    owner: Owner
    since: date
    """The earliest date that may have changed."""
    due_ms: int
    has_changed: bool
    """If not, it waits only for its time."""
    token: int
    """Rises with every mark, so that a result which a newer change has overtaken is known."""
    signs: str
    """What last looked wrong in one of its live days."""
    signs_ms: int
    """Since when it has looked so."""


def mark(connection: sa.Connection, since: Mapping[Owner, date], due_ms: int) -> None:
    """Note that these owners have changed from these dates on. One that is due sooner stays so."""
    rows = [(owner.whose.value, owner.name, str(day), due_ms, 1, 0, "", 0) for owner, day in sorted(since.items())]
    changes = [_the_lesser("since"), _the_lesser("due_ms"), "has_changed = 1", "token = token + 1"]
    merge(connection, table, rows, changes)


def note_signs(connection: sa.Connection, signs: Mapping[Owner, str], now_ms: int) -> None:
    """The owners must have been marked."""
    rows = [(owner.whose.value, owner.name, str(ALL_TIME), NOW, 1, 0, seen, now_ms) for owner, seen in signs.items()]
    merge(connection, table, sorted(rows), ["signs = new(signs)", "signs_ms = new(signs_ms)"])


def read(connection: sa.Connection, owners: Collection[Owner]) -> dict[Owner, Due]:
    found = dict[Owner, Due]()
    for whose in {owner.whose for owner in owners}:
        names = sorted(owner.name for owner in owners if owner.whose is whose)
        for some in batched(names, KEYS_PER_QUERY):
            found |= {each.owner: each for each in where(connection, ROW.whose == whose.value, ROW.name.in_(some))}
    return found


def where(connection: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Due]:
    """Those that meet the conditions, the most urgent first."""
    query = sa.select(table).where(*conditions).order_by(ROW.due_ms).limit(limit)
    return list(map(_due_of, connection.execute(query)))


def silent_vehicles(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(ROW.name).filter_by(signs=SILENT)))


class Rest(NamedTuple):
    """How an owner is left that has just been derived."""

    until_ms: int | None
    """When time alone may change its findings. None if it cannot."""
    is_silent: bool = False


def rest(connection: sa.Connection, resting: Mapping[Due, Rest], today: date) -> None:
    """Note that these owners are up to date."""
    rows = []
    for before, (until_ms, is_silent) in sorted(resting.items()):
        owner = before.owner
        signs = "" if before.signs == SILENT else before.signs
        if is_silent:
            signs = SILENT
        due_ms = END_MS if until_ms is None else until_ms
        rows.append((owner.whose.value, owner.name, str(today), due_ms, 0, before.token + 1, signs, before.signs_ms))
    upsert(connection, table, ["whose", "name"], table.columns.keys()[2:], rows)


def put_off(connection: sa.Connection, owner: Owner, due_ms: int) -> None:
    connection.execute(table.update().where(_is(owner)).values(due_ms=due_ms))


def _is(owner: Owner) -> sa.ColumnElement[bool]:
    return (ROW.whose == owner.whose.value) & (ROW.name == owner.name)


def _the_lesser(column: str) -> str:
    return f"{column} = CASE WHEN new({column}) < {column} THEN new({column}) ELSE {column} END"


def _due_of(row: sa.Row[*tuple[Any, ...]]) -> Due:
    owner = Owner(Whose(row.whose), row.name)
    return Due(owner, row.since, row.due_ms, row.has_changed, row.token, row.signs, row.signs_ms)
