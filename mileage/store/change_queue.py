"""Days that have changed and have no revision yet: many to a row, so that writing it costs little.

A row's id is taken while its vehicles are locked, so the ids follow each day's changes in order. They are no cursor,
since a lower one may commit later: whoever reads a row marks or deletes it. Live changes are put in lanes by
vehicle, so that they can be read a part of the fleet at a time.
"""

import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import msgpack

from mileage.store import schema
from mileage.store.chunk import check_format
from mileage.store.database import batched, insert
from mileage.store.days import Shown

DAYS_PER_ROW, LANES = 500, 8
EVERY_LANE = -1
"""The lane of an import or a correction, which no later change may overtake."""
ROWS_PER_QUERY, ROWS_PER_ROUND = 100, 20_000

_FORMAT = b"\x01"
_decode = msgpack.Decoder(list[tuple[Any, ...]]).decode
_QUEUE = schema.queue.c


class Cause(IntEnum):
    LIVE = 0
    IMPORT = 1
    CORRECTION = 2


class Batch(NamedTuple):
    id: int
    at_ms: int
    cause: int
    summarised: bool
    days: list[Shown]


class Waiting(NamedTuple):
    lane: int
    last_id: int
    since_ms: int


def put(connection: sa.Connection, cause: Cause, days: list[Shown]) -> None:
    now_ms, lanes, is_live = int(time.time() * 1000), defaultdict[int, list[Shown]](list), cause is Cause.LIVE
    for day in days:
        lanes[zlib.crc32(day[2].upper().encode()) % LANES if is_live else EVERY_LANE].append(day)
    rows = [
        (now_ms, cause.value, lane, 0, _FORMAT + zlib.compress(msgpack.encode(some), 1))
        for lane, of_lane in lanes.items()
        for some in batched(of_lane, DAYS_PER_ROW)
    ]
    insert(connection, schema.queue, _QUEUE.keys()[1:], rows)


def waiting(connection: sa.Connection, unsummarised: bool = False) -> list[Waiting]:
    """Each lane that has rows, with `EVERY_LANE` first."""
    query = sa.select(_QUEUE.lane, sa.func.max(_QUEUE.id), sa.func.min(_QUEUE.at_ms)).group_by(_QUEUE.lane)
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
        for row in connection.execute(sa.select(schema.queue).where(_QUEUE.id.in_(some)).order_by(_QUEUE.id)).all():
            check_format(row.data, _FORMAT, "the change queue")
            yield Batch(row.id, row.at_ms, row.cause, row.summarised, _decode(zlib.decompress(row.data[1:])))


def mark_summarised(connection: sa.Connection, ids: list[int]) -> None:
    for some in batched(ids, ROWS_PER_QUERY):
        connection.execute(schema.queue.update().where(_QUEUE.id.in_(some)).values(summarised=True))


def delete(connection: sa.Connection, ids: list[int]) -> None:
    for some in batched(ids, ROWS_PER_QUERY):
        connection.execute(schema.queue.delete().where(_QUEUE.id.in_(some)))
