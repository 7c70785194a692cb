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

from mileage.changes import change_schema
from mileage.core import clock
from mileage.days.day_table import Shown
from mileage.db import blobs
from mileage.db.database import batched, insert

DAYS_PER_ROW, LANES = 500, 8
EVERY_LANE = -1
"""The lane of an import or a correction, which no later change may overtake."""
NOTES_LANE = LANES
ROWS_PER_QUERY, ROWS_PER_ROUND = 100, 20_000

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


class Note(NamedTuple):
    """A write that changes no day."""

    about: About
    name: str
    """A vehicle, or empty for all; or a month."""
    from_ms: int


class Batch(NamedTuple):
    id: int
    at_ms: int
    cause: int
    summarised: bool
    days: list[Shown]
    points_from_ms: Sequence[int] = ()
    """For each live day, the time of its earliest new point."""
    notes: Sequence[Note] = ()


_Row = tuple[list[tuple[Any, ...]], list[int], list[Note]]
"""The last three fields of a `Batch`."""
CODEC = blobs.Codec[_Row](_Row, blobs.Format("the change queue", 2, is_compressed=True))


class Waiting(NamedTuple):
    lane: int
    last_id: int
    since_ms: int
    size: int
    """In bytes, of which a day takes some twenty."""


def put(connection: sa.Connection, cause: Cause, days: list[tuple[Shown, int]]) -> None:
    """Each with the time of its earliest new point."""
    lanes, is_live = defaultdict[int, list[tuple[Shown, int]]](list), cause is Cause.LIVE
    for each in days:
        lanes[zlib.crc32(each[0][2].upper().encode()) % LANES if is_live else EVERY_LANE].append(each)
    parts = ((lane, some) for lane, of_lane in lanes.items() for some in batched(of_lane, DAYS_PER_ROW))
    _insert(connection, cause, [(lane, (*zip(*some, strict=True), ())) for lane, some in parts])


def put_notes(connection: sa.Connection, notes: list[Note]) -> None:
    _insert(connection, Cause.NOTE, [(NOTES_LANE, ((), (), some)) for some in batched(notes, DAYS_PER_ROW)])


def waiting(connection: sa.Connection, unsummarised: bool = False) -> list[Waiting]:
    """Each lane that has rows, with `EVERY_LANE` first."""
    size = sa.func.sum(sa.func.length(_QUEUE.data))
    query = sa.select(_QUEUE.lane, sa.func.max(_QUEUE.id), sa.func.min(_QUEUE.at_ms), size).group_by(_QUEUE.lane)
    return sorted(map(Waiting._make, connection.execute(query.where(~_QUEUE.summarised) if unsummarised else query)))


def read(connection: sa.Connection, last_id: int, lane: int, unsummarised: bool = False) -> Iterator[Batch]:
    """In order. One query finds the ids, so a row is never given without the earlier ones of its days."""
    query = sa.select(_QUEUE.id, _QUEUE.lane).where(_QUEUE.id <= last_id).order_by(_QUEUE.id).limit(ROWS_PER_ROUND)
    query = query.where(~_QUEUE.summarised) if unsummarised else query
    found = connection.execute(query.where(_QUEUE.lane.in_([lane, EVERY_LANE]))).all()
    if lane == EVERY_LANE or any(row.lane == EVERY_LANE for row in found):
        found = connection.execute(query).all()
    ids = [row.id for row in found]
    for some in batched(ids, ROWS_PER_QUERY):
        for row in connection.execute(
            sa.select(change_schema.queue).where(_QUEUE.id.in_(some)).order_by(_QUEUE.id)
        ).all():
            yield Batch(row.id, row.at_ms, row.cause, row.summarised, *CODEC.unpack(row.data))


def mark_summarised(connection: sa.Connection, ids: list[int]) -> None:
    for some in batched(ids, ROWS_PER_QUERY):
        connection.execute(change_schema.queue.update().where(_QUEUE.id.in_(some)).values(summarised=True))


def delete(connection: sa.Connection, ids: list[int]) -> None:
    for some in batched(ids, ROWS_PER_QUERY):
        connection.execute(change_schema.queue.delete().where(_QUEUE.id.in_(some)))


def _insert(connection: sa.Connection, cause: Cause, parts: list[tuple[int, Any]]) -> None:
    now_ms = clock.now_ms()
    rows = [(now_ms, cause.value, lane, 0, CODEC.pack(part)) for lane, part in parts]
    insert(connection, change_schema.queue, _QUEUE.keys()[1:], rows)
