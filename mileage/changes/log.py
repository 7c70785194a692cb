"""The log: a line for each import, correction, binding and recompute, with the days that it changed.

No line is ever removed, nor changed but for an erased driver's name. Its days are written by the transactions that
change them, so even a command that was killed is on record for exactly what it did.
"""

import getpass
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from mileage.changes import change_schema
from mileage.core import clock
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import is_printable
from mileage.corrections import correction_schema
from mileage.days.day import DayKey
from mileage.db.database import add_row, merge

MAX_TEXT, MAX_NAME, MAX_ID = 500, 64, 2**31 - 1


def _system_user() -> str:
    try:
        return getpass.getuser()[:MAX_NAME]
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


@dataclass(frozen=True)
class Author:
    """Who is making a change, and why."""

    reason: str = ""
    who: str = field(default_factory=_system_user)
    part_of: int | None = None
    """The line of the file that the change is a row of."""

    def __post_init__(self) -> None:
        for name, text, longest in (("reason", self.reason, MAX_TEXT), ("user's name", self.who, MAX_NAME)):
            if len(text) > longest or not is_printable(" ".join(text.split())):
                raise MileageError(f"the {name} must be at most {longest} characters that can be printed")


class Change(Struct, array_like=True):
    vehicle: str
    source: str
    date: date
    before_m: int
    after_m: int

    def as_row(self) -> dict[str, Any]:
        day = {"date": str(self.date), "vehicle": self.vehicle, "source": self.source}
        return day | {"before_km": self.before_m / 1000, "after_km": self.after_m / 1000}


def merged(changes: Iterable[Change]) -> list[Change]:
    """One for each day whose distance differs in the end. Where several changed a day, their differences add up."""
    days: dict[tuple[str, str, date], Change] = {}
    for change in changes:
        first = days.setdefault((change.vehicle, change.source, change.date), change)
        if first is not change:
            first.after_m += change.after_m - change.before_m
    return [change for _, change in sorted(days.items()) if change.before_m != change.after_m]


def append(
    connection: sa.Connection, author: Author, action: str, what: str, details: object = None, **links: object
) -> int:
    """`details` is what an undo will need. `links` may be `vehicle_key`, `import_id` and `undoes`."""
    return add_row(
        connection,
        change_schema.log,
        at_ms=clock.now_ms(),
        who=author.who,
        reason=" ".join(author.reason.split()),
        action=action,
        what=what.encode(errors="replace").decode()[:MAX_TEXT],
        part_of=author.part_of,
        details=None if details is None else json.dumps(details, default=str),
        **links,
    )


def add_days(connection: sa.Connection, entry: int, changes: Iterable[tuple[Change, str]]) -> None:
    """Each with the id of the rules that it had before."""
    rows = [(entry, str(c.date), c.source, c.vehicle, c.before_m, c.after_m, rules_id) for c, rules_id in changes]
    merge(connection, change_schema.log_days, rows, ["after_m = after_m + new(after_m) - new(before_m)"])


def line(connection: sa.Connection, entry: int) -> Any:
    query = sa.select(change_schema.log).filter_by(id=entry if 0 < entry <= MAX_ID else 0)
    if (row := connection.execute(query).first()) is None:
        raise NotFound(f"there is no correction {entry}: `mileage log` lists them")
    return row


def undoing(connection: sa.Connection, entry: int) -> int | None:
    found: int | None = connection.scalar(sa.select(change_schema.log.c.id).filter_by(undoes=entry))
    return found


def later_like(connection: sa.Connection, earlier: Any) -> int | None:
    """The last line of the same action that stands, and shares a day with it."""
    its, other, lines = change_schema.log_days.alias(), change_schema.log_days.alias(), change_schema.log.c
    same_day = sa.and_(*(its.c[name] == other.c[name] for name in ("vehicle_key", "stat_date", "source")))
    query = (
        sa.select(sa.func.max(lines.id))
        .select_from(its)
        .join(other, same_day)
        .join(change_schema.log, lines.id == other.c.entry)
    )
    undone = sa.select(change_schema.log.alias().c.undoes).subquery()
    query = query.where(its.c.entry == earlier.id, lines.id > earlier.id, lines.action == earlier.action)
    found: int | None = connection.scalar(query.where(~sa.exists().where(undone.c.undoes == lines.id)))
    return found


def parts(connection: sa.Connection, entry: int, vehicle: str) -> dict[int, Any]:
    return {
        row.id: row
        for row in connection.execute(sa.select(change_schema.log).filter_by(part_of=entry, vehicle_key=vehicle))
    }


def standing_parts(connection: sa.Connection, entry: int) -> list[int]:
    lines, undone = change_schema.log.c, change_schema.log.alias().c.undoes
    query = sa.select(lines.id).filter_by(part_of=entry).where(~sa.exists().where(undone == lines.id))
    return sorted(connection.scalars(query))


def vehicles_with_standing_parts(connection: sa.Connection, entry: int) -> list[str]:
    query = sa.select(change_schema.log.c.vehicle_key).filter_by(part_of=entry).distinct()
    return sorted(
        connection.scalars(
            query.join(correction_schema.corrections, correction_schema.corrections.c.entry == change_schema.log.c.id)
        )
    )


def rules_before(connection: sa.Connection, entry: int) -> dict[DayKey, str]:
    rows = connection.execute(sa.select(change_schema.log_days).filter_by(entry=entry))
    return {DayKey(row.stat_date, row.source, row.vehicle_key): row.rules_before for row in rows}
