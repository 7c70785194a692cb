"""How far the database has read each Kafka partition. A restored backup then knows where to go on from."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa
from msgspec import Struct, structs

from mileage.store import schema
from mileage.store.database import merge

_OFFSET = schema.offsets.c


class Position(Struct, frozen=True, order=True, array_like=True, gc=False):
    topic: str
    topic_id: str
    """A topic that is deleted and created again has another, and its offsets begin anew."""
    partition: int
    next_offset: int
    """The database has all that came before it."""
    open_partitions: int
    """How many of the topic's partitions were being read."""

    @property
    def place(self) -> tuple[str, str, int]:
        return self.topic, self.topic_id, self.partition


def read(connection: sa.Connection, topics: Collection[str]) -> list[Position]:
    rows = connection.execute(sa.select(schema.offsets).where(_OFFSET.topic.in_(topics)))
    return [Position(*row) for row in rows]


def advance(connection: sa.Connection, positions: Iterable[Position]) -> None:
    """None goes back, so a task that runs late or twice does no harm."""
    changes = [
        f"{name} = CASE WHEN new({name}) > {name} THEN new({name}) ELSE {name} END"
        for name in ("next_offset", "open_partitions")
    ]
    merge(connection, schema.offsets, [structs.astuple(each) for each in sorted(positions)], changes)


def falls_short(stored: Iterable[Position], expected: Iterable[Position]) -> bool:
    next_offsets = {each.place: each.next_offset for each in stored}
    return any(next_offsets.get(each.place, -1) < each.next_offset for each in expected)
