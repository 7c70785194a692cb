"""The numbered changes: each day's figures as they stood from a revision on. Only the sequencer writes them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.days.day_table import SHOWN, Shown
from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, batched, execute, insert, select_in

Key = tuple[str, str, str]

_SINCE = sa.select(schema.meta.c.value).filter_by(name="changes_since_ms")


@dataclass(slots=True)
class Revision:
    day: Shown
    at_ms: int
    since_ms: int
    """When the first of the changes that are folded into this one was made."""
    folds: bool
    """Whether the day's next change may take its place."""
    since_revision: int = 0
    number: int = 0


def lock(connection: sa.Connection) -> None:
    """Be the only reader of the queue until the transaction ends."""
    connection.execute(_SINCE.with_for_update())


def kept_since_ms(connection: sa.Connection) -> int:
    return int(connection.execute(_SINCE).scalar_one())


def head(connection: sa.Connection) -> int:
    """Days, jobs and statements share one run of numbers."""
    newest = (
        sa.select(sa.func.max(table.c.revision)).scalar_subquery()
        for table in (change_schema.changes, change_schema.news)
    )
    return int(max(number or 0 for number in connection.execute(sa.select(*newest)).one()))


def newest(connection: sa.Connection, keys: Iterable[Key]) -> dict[Key, Revision]:
    groups, found = defaultdict[tuple[str, str], list[str]](list), dict[Key, Revision]()
    for day, source, vehicle in keys:
        groups[day, source].append(vehicle)
    sql = f"SELECT {', '.join(SHOWN[2:])}, at_ms, since_ms, folds, since_revision, revision FROM mileage_change"
    sql += " /*! FORCE INDEX (mileage_change_day) */ WHERE stat_date = ? AND source = ? AND vehicle_key IN ({keys})"
    for group, vehicles in groups.items():
        for row in select_in(connection, sql, *group, keys=vehicles):
            key = (*group, row[0])
            if key not in found or found[key].number < row[-1]:
                found[key] = Revision((*group, *row[:-5]), *row[-5:])
    return found


def append(connection: sa.Connection, revisions: Iterable[Revision], superseded: list[int]) -> None:
    rows = [
        (number, *each.day, each.at_ms, each.since_revision or number, each.since_ms, int(each.folds))
        for number, each in enumerate(revisions, head(connection) + 1)
    ]
    insert(connection, change_schema.changes, change_schema.changes.columns.keys(), rows)
    for some in batched(superseded, KEYS_PER_QUERY):
        execute(connection, f"DELETE FROM mileage_change WHERE revision IN ({','.join(map(str, some))})")
