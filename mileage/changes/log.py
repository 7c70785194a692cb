"""The log: a line for each import, correction, binding, recompute and edit of jobs, with the days that it changed.

No line is ever removed, nor changed but for an erased driver's name. Its days are written by the transactions that
change them, so even a command that was killed is on record for exactly what it did.
"""

import getpass
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct

from mileage.changes import change_queue, change_schema
from mileage.changes.change_queue import About, Note
from mileage.core import clock
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import is_printable
from mileage.core.messages import Message, as_stored, from_stored, verbatim
from mileage.corrections import correction_schema
from mileage.days.day import DayKey
from mileage.db.database import add_row, merge

MAX_TEXT = 500
MAX_NAME = 64
MAX_ID = 2**31 - 1

_LINE = change_schema.log.c


def _system_user() -> str:
    try:
        return getpass.getuser()[:MAX_NAME]
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def _is_fit(text: str, longest: int) -> bool:
    return len(text) <= longest and is_printable(" ".join(text.split()))


@dataclass(frozen=True)
class Author:
    """Who is making a change, and why."""

    reason: str = ""
    who: str = field(default_factory=_system_user)
    part_of: int | None = None
    """The line of the file that the change is a row of."""

    def __post_init__(self) -> None:
        if not _is_fit(self.reason, MAX_TEXT):
            message = Message("the reason must be at most {most} characters that can be printed", most=MAX_TEXT)
            raise MileageError(message)
        if not _is_fit(self.who, MAX_NAME):
            message = Message("the user's name must be at most {most} characters that can be printed", most=MAX_NAME)
            raise MileageError(message)


class Line(NamedTuple):
    """One row of the log."""

    id: int
    at_ms: int
    who: str
    reason: str
    action: str
    what: Message
    vehicle_key: str | None
    import_id: int | None
    undoes: int | None
    part_of: int | None
    """The line of the file, or of the larger change, that this one is a part of."""
    details: str | None
    """What an undo needs, as JSON."""


class Change(Struct, array_like=True):
    """One day's distance before and after a change."""

    vehicle: str
    source: str
    date: date
    before_m: int
    after_m: int

    def as_row(self) -> dict[str, Any]:
        return {
            "date": str(self.date),
            "vehicle": self.vehicle,
            "source": self.source,
            "before_km": self.before_m / 1000,
            "after_km": self.after_m / 1000,
        }


def merged(changes: Iterable[Change]) -> list[Change]:
    """One change for each day whose distance differs in the end, by vehicle, source and date.

    Where several changed a day, their differences add up: the first of them is altered to hold the sum.
    """
    days: dict[tuple[str, str, date], Change] = {}
    for change in changes:
        first = days.setdefault((change.vehicle, change.source, change.date), change)
        if first is not change:
            first.after_m += change.after_m - change.before_m
    return [change for _, change in sorted(days.items()) if change.before_m != change.after_m]


def append(
    connection: sa.Connection, author: Author, action: str, what: Message, details: object = None, **links: object
) -> int:
    """Add a line, and return its id. The findings learn of it through the change queue.

    `details` is what an undo will need. `links` may be `vehicle_key`, `import_id` and `undoes`.
    """
    english = what.encode(errors="replace").decode()[:MAX_TEXT]
    entry = add_row(
        connection,
        change_schema.log,
        at_ms=clock.now_ms(),
        who=author.who,
        reason=" ".join(author.reason.split()),
        action=action,
        what=english,
        what_message=_as_json(what, english),
        part_of=author.part_of,
        details=None if details is None else json.dumps(details, default=str),
        **links,
    )
    change_queue.put_notes(connection, [Note(About.LOG, str(entry), 0)])
    return entry


def add_days(connection: sa.Connection, entry: int, changes: Iterable[tuple[Change, str]]) -> None:
    """Record that a line changed these days, each with the id of the rules that it had before.

    For a day that the line has changed already, the differences add up.
    """
    rows = [
        (entry, str(change.date), change.source, change.vehicle, change.before_m, change.after_m, rules_id)
        for change, rules_id in changes
    ]
    merge(connection, change_schema.log_days, rows, ["after_m = after_m + new(after_m) - new(before_m)"])


def line(connection: sa.Connection, entry: int) -> Line:
    """The line with this id. Raises `NotFound` if there is none."""
    row = None
    if 0 < entry <= MAX_ID:
        row = connection.execute(sa.select(change_schema.log).filter_by(id=entry)).first()
    if row is None:
        message = Message(
            "there is no correction {entry}: `mileage log` lists them",
            on_web="there is no correction {entry}: the log lists them",
            entry=entry,
        )
        raise NotFound(message)
    return _line_of(row)


def what_of(row: sa.Row[*tuple[Any, ...]]) -> Message:
    """What a row of the log says was done. Without a stored message, that is its English in every language."""
    if row.what_message is None:
        return verbatim(row.what)
    return from_stored(json.loads(row.what_message))


def undoing(connection: sa.Connection, entry: int) -> int | None:
    """The id of the line that undoes this one, or None while it stands."""
    found: int | None = connection.scalar(sa.select(_LINE.id).filter_by(undoes=entry))
    return found


def later_like(connection: sa.Connection, earlier: Line) -> int | None:
    """The id of the last later line that has the same action, still stands, and shares a day with this one."""
    its_day = change_schema.log_days.alias()
    other_day = change_schema.log_days.alias()
    is_same_day = sa.and_(
        its_day.c.vehicle_key == other_day.c.vehicle_key,
        its_day.c.stat_date == other_day.c.stat_date,
        its_day.c.source == other_day.c.source,
    )
    query = (
        sa.select(sa.func.max(_LINE.id))
        .select_from(its_day)
        .join(other_day, is_same_day)
        .join(change_schema.log, _LINE.id == other_day.c.entry)
        .where(its_day.c.entry == earlier.id, _LINE.id > earlier.id, _LINE.action == earlier.action, _stands())
    )
    found: int | None = connection.scalar(query)
    return found


def parts(connection: sa.Connection, entry: int, vehicle: str) -> dict[int, Line]:
    """By id, one vehicle's lines that are part of this one."""
    query = sa.select(change_schema.log).filter_by(part_of=entry, vehicle_key=vehicle)
    return {row.id: _line_of(row) for row in connection.execute(query)}


def standing_parts(connection: sa.Connection, entry: int) -> list[int]:
    """The ids of this line's parts that are not undone, in order."""
    return sorted(connection.scalars(sa.select(_LINE.id).where(_LINE.part_of == entry, _stands())))


def vehicles_with_standing_parts(connection: sa.Connection, entry: int) -> list[str]:
    """The vehicles that still have a correction which a part of this line made."""
    corrections = correction_schema.corrections
    query = (
        sa.select(_LINE.vehicle_key)
        .join(corrections, corrections.c.entry == _LINE.id)
        .where(_LINE.part_of == entry)
        .distinct()
    )
    return sorted(connection.scalars(query))


def rules_before(connection: sa.Connection, entry: int) -> dict[DayKey, str]:
    """For each day that this line changed, the id of the rules that it had before."""
    rows = connection.execute(sa.select(change_schema.log_days).filter_by(entry=entry))
    return {DayKey(row.stat_date, row.source, row.vehicle_key): row.rules_before for row in rows}


def _as_json(what: Message, english: str) -> str | None:
    """Give the message to store beside its English, or None if it would not read back as that English.

    It would not if the English was cut to fit, or if a value's format needs a type that JSON does not have.
    """
    stored = as_stored(what)
    try:
        reads_back = from_stored(stored) == english
    except ValueError:
        return None
    return json.dumps(stored, ensure_ascii=False) if reads_back else None


def _line_of(row: sa.Row[*tuple[Any, ...]]) -> Line:
    columns = row._asdict()
    del columns["what_message"]
    columns["what"] = what_of(row)
    return Line(**columns)


def _stands() -> sa.ColumnElement[bool]:
    """The condition that no line undoes a line."""
    undo = change_schema.log.alias()
    return ~sa.exists().where(undo.c.undoes == _LINE.id)
