"""The newest message about each job, statement and finding, numbered among the days; and how far all are published."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from msgspec import json

from mileage.changes import change_schema, revisions
from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, batched, upsert

_NEWS = change_schema.news.c
_META = schema.meta.c

_Key = tuple[str, str]
"""A vehicle, and the name of its job, statement or finding."""


class Subject(StrEnum):
    JOB = "job"
    STATEMENT = "statement"
    FINDING = "finding"


def announce(connection: sa.Connection, kind: Subject, messages: Mapping[_Key, Mapping[str, Any]]) -> None:
    """Store these messages, by vehicle and name. It needs the sequencer's lock.

    One that differs from the last message under its key takes that one's place, with a new revision.
    """
    for keys in batched(sorted(messages), KEYS_PER_QUERY // 4):
        stored = _stored(connection, kind, keys)
        revision = revisions.head(connection)
        rows = []
        for vehicle, name in keys:
            data = json.encode(messages[vehicle, name])
            if data != stored.get((vehicle, name)):
                revision += 1
                rows.append((vehicle, kind.value, name, revision, data))
        upsert(connection, change_schema.news, ["vehicle_key", "kind", "name"], ["revision", "data"], rows)


def after(connection: sa.Connection, revision: int, limit: int) -> Iterator[dict[str, Any]]:
    """The first messages after that revision, in order."""
    query = sa.select(change_schema.news).where(_NEWS.revision > revision).order_by(_NEWS.revision).limit(limit)
    for row in connection.execute(query):
        yield {"revision": row.revision, "kind": row.kind, "vehicle": row.vehicle_key} | json.decode(row.data)


def published(connection: sa.Connection) -> int:
    """The revision up to which the topic has every change."""
    return int(connection.execute(sa.select(_META.value).filter_by(name="published")).scalar_one())


def unpublished(connection: sa.Connection) -> int:
    """How many revisions the topic is behind."""
    return max(0, revisions.head(connection) - published(connection))


def set_published(connection: sa.Connection, before: int, revision: int) -> None:
    """Move the mark of what is published from `before` to this revision, unless somebody else has moved it."""
    connection.execute(schema.meta.update().filter_by(name="published", value=str(before)).values(value=str(revision)))


def take_turn(connection: sa.Connection, now_ms: int, until_ms: int) -> bool:
    """Be the publisher until then, unless another is. Returns whether the turn was taken.

    Another's turn that ends over twice as far ahead as this one would is from a wrong clock, and does not count.
    """
    query = sa.select(_META.value).filter_by(name="publishing").with_for_update()
    taken_until_ms = int(connection.execute(query).scalar_one())
    turn_ms = until_ms - now_ms
    if now_ms < taken_until_ms <= now_ms + 2 * turn_ms:
        return False
    end_turn(connection, until_ms)
    return True


def end_turn(connection: sa.Connection, at_ms: int = 0) -> None:
    """Have the publisher's turn end at that instant, or else at once."""
    connection.execute(schema.meta.update().filter_by(name="publishing").values(value=str(at_ms)))


def _stored(connection: sa.Connection, kind: Subject, keys: Sequence[_Key]) -> dict[_Key, bytes]:
    """The stored messages under these keys, and perhaps some others."""
    query = sa.select(_NEWS.vehicle_key, _NEWS.name, _NEWS.data).where(
        _NEWS.kind == kind.value,
        _NEWS.vehicle_key.in_({vehicle for vehicle, _ in keys}),
        _NEWS.name.in_({name for _, name in keys}),
    )
    return {(vehicle, name): data for vehicle, name, data in connection.execute(query)}
