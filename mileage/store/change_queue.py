"""Days that have changed and have no revision yet: one row for each transaction, so that writing it costs little.

A row's id is taken while its vehicles are locked, so the ids follow each day's changes in order. They are no cursor,
since a lower one may commit later: whoever reads a row marks or deletes it.
"""

import time
import zlib
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import msgpack

from mileage.store import schema
from mileage.store.chunk import check_format
from mileage.store.database import batched, insert
from mileage.store.days import Shown

DAYS_PER_ROW = 500
ROWS_PER_QUERY, ROWS_PER_ROUND = 200, 20_000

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


def put(connection: sa.Connection, cause: Cause, days: list[Shown]) -> None:
    now_ms = int(time.time() * 1000)
    packed = (_FORMAT + zlib.compress(msgpack.encode(some), 1) for some in batched(days, DAYS_PER_ROW))
    insert(connection, schema.queue, _QUEUE.keys()[1:], [(now_ms, cause.value, 0, data) for data in packed])


def waiting(connection: sa.Connection, unsummarised: bool = False) -> tuple[int, int] | None:
    """The highest id, and since when live traffic has waited. Anything else has waited long enough."""
    since_ms = sa.case((_QUEUE.cause == Cause.LIVE.value, _QUEUE.at_ms), else_=0)
    query = sa.select(sa.func.max(_QUEUE.id), sa.func.min(since_ms))
    last, oldest_ms = connection.execute(query.where(~_QUEUE.summarised) if unsummarised else query).one()
    return (last, oldest_ms) if last else None


def read(connection: sa.Connection, unsummarised: bool = False) -> Iterator[Batch]:
    """In order. One query finds the ids, so a row is never given without the earlier ones of its days."""
    query = sa.select(_QUEUE.id).order_by(_QUEUE.id).limit(ROWS_PER_ROUND)
    ids = list(connection.scalars(query.where(~_QUEUE.summarised) if unsummarised else query))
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
