"""Days that have changed and have no revision yet, and notes of other writes: many to a row, so that it costs little.

A row's id is taken while its vehicles are locked, so the ids follow each day's changes in order. They are no cursor,
since a lower one may commit later: whoever reads a row marks or deletes it. Live changes are put in lanes by
vehicle, so that they can be read a part of the fleet at a time.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct

from mileage.changes import change_schema
from mileage.core import clock
from mileage.core.messages import Message
from mileage.days import margin_columns
from mileage.days.day_table import SHOWN, Shown
from mileage.db import blobs
from mileage.db.database import batched, insert

LANES = 8
"""The lanes of live changes are numbered from 0."""
EVERY_LANE = -1
"""The lane of an import or a correction, which no later change may overtake."""
NOTES_LANE = LANES

DAYS_PER_ROW = 500
ROWS_PER_QUERY = 100
ROWS_PER_ROUND = 20_000

EVERY_VEHICLE = ""
"""The name in a note that concerns the whole fleet."""

# A queued day is a plain tuple, since a round may read a hundred thousand. These are the places in it.
DATE = SHOWN.index("stat_date")
VEHICLE = SHOWN.index("vehicle_key")
COUNTED_IN = SHOWN.index("counted_in")
KEY = slice(0, VEHICLE + 1)
FIGURES = slice(COUNTED_IN + 1, None)

_QUEUE = change_schema.queue.c


class Cause(IntEnum):
    LIVE = 0
    IMPORT = 1
    CORRECTION = 2
    NOTE = 3


class About(IntEnum):
    JOBS = 0
    TIMELINE = 1
    STATEMENTS = 2
    LOG = 3
    HELD_POINTS = 4
    CARDS = 5
    """Which driver cards were in the vehicle."""


class Note(NamedTuple):
    """A write that changes no day."""

    about: About
    name: str
    """A vehicle or `EVERY_VEHICLE`. For statements it is their month, and for the log the id of a line."""
    from_ms: int
    """The earliest instant that the write may have changed."""


class ChangedDay(Struct, gc=False):
    """One day, as `put` takes it. See `Batch` for the last two fields."""

    shown: Shown
    points_from_ms: int
    is_routine: bool


class Batch(NamedTuple):
    """One row of the queue."""

    id: int
    at_ms: int
    cause: int
    summarised: bool
    """The fleet summary, the jobs and the statements have had it, and it waits only to be numbered."""
    days: list[Shown]
    points_from_ms: Sequence[int] = ()
    """For each live day, the time of its earliest new point."""
    notes: Sequence[Note] = ()
    is_routine: bool = False
    """Its days are of the date on which it was queued, were queued before, and have only got more live points."""


class _Contents(NamedTuple):
    """The fields of a `Batch` that are packed into its row's `data`."""

    days: list[tuple[Any, ...]]
    points_from_ms: list[int]
    notes: list[Note]
    is_routine: bool = False


CODEC = blobs.Codec[_Contents](_Contents, blobs.Format(Message("the change queue"), 3, is_compressed=True))
_LAST_WITHOUT_MARGINS = 2


class Waiting(NamedTuple):
    """What waits in one lane."""

    lane: int
    last_id: int
    since_ms: int
    size: int
    """In bytes, of which a day takes some twenty."""


def put(connection: sa.Connection, cause: Cause, days: list[ChangedDay]) -> None:
    """Queue these changed days. Their vehicles must be locked."""
    groups = defaultdict[tuple[int, bool], list[ChangedDay]](list)
    is_live = cause is Cause.LIVE
    for day in days:
        lane = zlib.crc32(day.shown[VEHICLE].upper().encode()) % LANES if is_live else EVERY_LANE
        groups[lane, day.is_routine].append(day)

    rows = []
    for (lane, is_routine), of_group in groups.items():
        for some in batched(of_group, DAYS_PER_ROW):
            shown = [day.shown for day in some]
            points_from_ms = [day.points_from_ms for day in some]
            rows.append((lane, _Contents(shown, points_from_ms, [], is_routine)))
    _insert(connection, cause, rows)


def put_notes(connection: sa.Connection, notes: list[Note]) -> None:
    """Queue these notes, in the transaction that makes their writes."""
    rows = [(NOTES_LANE, _Contents([], [], list(some))) for some in batched(notes, DAYS_PER_ROW)]
    _insert(connection, Cause.NOTE, rows)


def waiting(connection: sa.Connection, unsummarised: bool = False) -> list[Waiting]:
    """Each lane that has rows, with `EVERY_LANE` first. It may count only the rows that are not summarised."""
    size = sa.func.sum(sa.func.length(_QUEUE.data))
    query = sa.select(_QUEUE.lane, sa.func.max(_QUEUE.id), sa.func.min(_QUEUE.at_ms), size).group_by(_QUEUE.lane)
    if unsummarised:
        query = query.where(~_QUEUE.summarised)
    return sorted(Waiting._make(row) for row in connection.execute(query))


def read(connection: sa.Connection, last_id: int, lane: int, unsummarised: bool = False) -> Iterator[Batch]:
    """The first rows of a lane up to that id, in order. If a row of `EVERY_LANE` waits, those of all lanes.

    One query finds the ids, so a row is never given without the earlier ones of its days.
    """
    query = sa.select(_QUEUE.id, _QUEUE.lane).where(_QUEUE.id <= last_id).order_by(_QUEUE.id).limit(ROWS_PER_ROUND)
    if unsummarised:
        query = query.where(~_QUEUE.summarised)
    found = connection.execute(query.where(_QUEUE.lane.in_([lane, EVERY_LANE]))).all()
    if lane == EVERY_LANE or any(row.lane == EVERY_LANE for row in found):
        found = connection.execute(query).all()

    for ids in batched([row.id for row in found], ROWS_PER_QUERY):
        whole_rows = sa.select(change_schema.queue).where(_QUEUE.id.in_(ids)).order_by(_QUEUE.id)
        for row in connection.execute(whole_rows).all():
            yield Batch(row.id, row.at_ms, row.cause, row.summarised, *_unpacked(row.data))


def mark_summarised(connection: sa.Connection, ids: list[int]) -> None:
    for some in batched(ids, ROWS_PER_QUERY):
        connection.execute(change_schema.queue.update().where(_QUEUE.id.in_(some)).values(summarised=True))


def delete(connection: sa.Connection, ids: list[int]) -> None:
    for some in batched(ids, ROWS_PER_QUERY):
        connection.execute(change_schema.queue.delete().where(_QUEUE.id.in_(some)))


def _unpacked(data: bytes) -> _Contents:
    contents = CODEC.unpack(data)
    if CODEC.format.number_of(data) <= _LAST_WITHOUT_MARGINS:
        return contents._replace(days=[day + margin_columns.NO_RANGE for day in contents.days])
    return contents


def _insert(connection: sa.Connection, cause: Cause, contents_with_lanes: list[tuple[int, _Contents]]) -> None:
    now_ms = clock.now_ms()
    rows = [(now_ms, cause.value, lane, 0, CODEC.pack(contents)) for lane, contents in contents_with_lanes]
    insert(connection, change_schema.queue, ["at_ms", "cause", "lane", "summarised", "data"], rows)
