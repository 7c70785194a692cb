"""The numbered changes: each day's figures as they stood from a revision on. Only the sequencer writes them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.days.day_table import SHOWN, Shown
from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, batched, execute, insert, select_in, upsert

Key = tuple[str, str, str]
"""A day's date, source and vehicle, as text."""

_KEPT_SINCE = sa.select(schema.meta.c.value).filter_by(name="changes_since_ms")
_UPGRADE_ROW = "rebooked_revisions"
_AFTER_THE_KEY = ", ".join(SHOWN[SHOWN.index("vehicle_key") + 1 :])
_OF_DAYS = f"""
SELECT revision, at_ms, since_ms, folds, since_revision, vehicle_key, {_AFTER_THE_KEY}
FROM mileage_change /*! FORCE INDEX (mileage_change_day) */
WHERE stat_date = ? AND source = ? AND vehicle_key IN ({{keys}})"""


@dataclass(slots=True)
class Revision:
    """A day's figures after a change, or after several that were folded into one."""

    day: Shown
    at_ms: int
    since_ms: int
    """When the first of the changes that are folded into this one was made."""
    folds: bool
    """Whether the day's next change may take its place."""
    since_revision: int = 0
    """The number of the first of those changes, or 0 if none of them has had one."""
    number: int = 0
    """0 unless it was read from the table."""


def lock(connection: sa.Connection) -> None:
    """Be the only reader of the queue until the transaction ends. This is the sequencer's lock."""
    connection.execute(_KEPT_SINCE.with_for_update())


def kept_since_ms(connection: sa.Connection) -> int:
    """Since when this database has kept its changes."""
    return int(connection.execute(_KEPT_SINCE).scalar_one())


def head(connection: sa.Connection) -> int:
    """The newest revision, or 0. Days, jobs and statements share one run of numbers."""
    of_days = sa.select(sa.func.max(change_schema.changes.c.revision)).scalar_subquery()
    of_news = sa.select(sa.func.max(change_schema.news.c.revision)).scalar_subquery()
    newest_of_days, newest_of_news = connection.execute(sa.select(of_days, of_news)).one()
    return int(max(newest_of_days or 0, newest_of_news or 0))


def note_upgrade(connection: sa.Connection, after: int) -> None:
    """Note that the revisions after this one, up to the newest, were made by an upgrade alone."""
    upsert(connection, schema.meta, ["name"], ["value"], [(_UPGRADE_ROW, f"{after} {head(connection)}")])


def real_since(connection: sa.Connection, after: int) -> sa.ColumnElement[bool]:
    """The condition for the revisions after this one, but for those that an upgrade alone has made."""
    revision = change_schema.changes.c.revision
    noted = connection.scalar(sa.select(schema.meta.c.value).filter_by(name=_UPGRADE_ROW))
    if noted is None:
        return revision > after
    before_upgrade, last_of_upgrade = map(int, noted.split())
    return (revision > after) & ~revision.between(before_upgrade + 1, last_of_upgrade)


def newest(connection: sa.Connection, keys: Iterable[Key]) -> dict[Key, Revision]:
    """The newest revision of each of these days that has any."""
    vehicles_by_day: dict[tuple[str, str], list[str]] = defaultdict(list)
    for day, source, vehicle in keys:
        vehicles_by_day[day, source].append(vehicle)

    found: dict[Key, Revision] = {}
    for (day, source), vehicles in vehicles_by_day.items():
        rows = select_in(connection, _OF_DAYS, day, source, keys=vehicles)
        for number, at_ms, since_ms, folds, since_revision, vehicle, *rest in rows:
            key = (day, source, vehicle)
            if key not in found or found[key].number < number:
                found[key] = Revision((*key, *rest), at_ms, since_ms, folds, since_revision, number)
    return found


def append(connection: sa.Connection, revisions: Iterable[Revision], superseded: list[int]) -> None:
    """Store these under the next numbers, and delete the revisions whose place they take. It needs the lock."""
    rows = [
        (number, *each.day, each.at_ms, each.since_revision or number, each.since_ms, int(each.folds))
        for number, each in enumerate(revisions, head(connection) + 1)
    ]
    insert(connection, change_schema.changes, change_schema.changes.columns.keys(), rows)
    for some in batched(superseded, KEYS_PER_QUERY):
        numbers = ",".join(map(str, some))
        execute(connection, f"DELETE FROM mileage_change WHERE revision IN ({numbers})")
