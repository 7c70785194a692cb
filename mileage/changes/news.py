"""The newest message about each job and statement, numbered among the days' changes; and how far all are published."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from msgspec import json

from mileage.changes import change_schema, revisions
from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, batched, upsert

_NEWS, _META = change_schema.news.c, schema.meta.c


class Subject(StrEnum):
    JOB = "job"
    STATEMENT = "statement"


def announce(connection: sa.Connection, kind: Subject, messages: Mapping[tuple[str, str], Mapping[str, Any]]) -> None:
    """By vehicle and name. Those that say something new get a revision. It needs the sequencer's lock."""
    for keys in batched(sorted(messages), KEYS_PER_QUERY // 4):
        query = sa.select(_NEWS.vehicle_key, _NEWS.name, _NEWS.data).filter_by(kind=kind.value)
        query = query.where(_NEWS.vehicle_key.in_({key[0] for key in keys}), _NEWS.name.in_({key[1] for key in keys}))
        told = {(vehicle, name): data for vehicle, name, data in connection.execute(query)}
        new = [(key, data) for key in keys if (data := json.encode(messages[key])) != told.get(key)]
        numbered = enumerate(new, revisions.head(connection) + 1)
        rows = [(vehicle, kind.value, name, revision, data) for revision, ((vehicle, name), data) in numbered]
        upsert(connection, change_schema.news, _NEWS.keys()[:3], _NEWS.keys()[3:], rows)


def after(connection: sa.Connection, revision: int, limit: int) -> Iterator[dict[str, Any]]:
    query = sa.select(change_schema.news).where(_NEWS.revision > revision).order_by(_NEWS.revision).limit(limit)
    for row in connection.execute(query):
        yield {"revision": row.revision, "kind": row.kind, "vehicle": row.vehicle_key} | json.decode(row.data)


def published(connection: sa.Connection) -> int:
    return int(connection.execute(sa.select(_META.value).filter_by(name="published")).scalar_one())


def unpublished(connection: sa.Connection) -> int:
    return max(0, revisions.head(connection) - published(connection))


def set_published(connection: sa.Connection, before: int, revision: int) -> None:
    """Unless somebody else has moved it meanwhile."""
    connection.execute(schema.meta.update().filter_by(name="published", value=str(before)).values(value=str(revision)))


def take_turn(connection: sa.Connection, now_ms: int, until_ms: int) -> bool:
    """Be the publisher until then, unless another is. A turn that ends later than that is from a wrong clock."""
    turn = sa.select(_META.value).filter_by(name="publishing").with_for_update()
    if is_free := not now_ms < int(connection.execute(turn).scalar_one()) <= 2 * until_ms - now_ms:
        end_turn(connection, until_ms)
    return is_free


def end_turn(connection: sa.Connection, at_ms: int = 0) -> None:
    connection.execute(schema.meta.update().filter_by(name="publishing").values(value=str(at_ms)))
