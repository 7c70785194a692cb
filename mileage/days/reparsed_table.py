"""The points that a reparse has given a frame, beyond those in its raw record. A later one may find them wrong."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core import clock
from mileage.core.point import Point
from mileage.days import chunk, day_schema
from mileage.db.database import batched, insert_missing, transaction

FRAMES_PER_QUERY = 1000

_ROW = day_schema.reparsed.c


class Placed(NamedTuple):
    """A point, and whose it is."""

    source: str
    vehicle: str
    point: Point


def digest_of(data: bytes) -> int:
    """Return a number that stands for these bytes. That of a raw record is its frame's id."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def read(engine: sa.Engine, frames: Sequence[int]) -> dict[int, list[Placed]]:
    """Return the points of those of the frames that have any here."""
    found = defaultdict[int, list[Placed]](list)
    with engine.connect() as connection:
        for some in batched(frames, FRAMES_PER_QUERY):
            for row in connection.execute(sa.select(day_schema.reparsed).where(_ROW.frame.in_(some))):
                (point,) = chunk.unpack(row.data)
                found[row.frame].append(Placed(row.source, row.vehicle_key, point))
    return dict(found)


def add(engine: sa.Engine, points_by_frame: dict[int, list[Placed]]) -> None:
    """Note these points. One that is noted already stays as it is."""
    now_s = clock.now_s()
    rows = []
    for frame, points in points_by_frame.items():
        for source, vehicle, point in points:
            data = chunk.pack([point])
            digest = digest_of(f"{source}\n{vehicle}\n".encode() + data)
            rows.append((frame, digest, source, vehicle, data, now_s))
    if rows:
        with transaction(engine) as connection:
            insert_missing(connection, day_schema.reparsed, sorted(rows))


def forget(engine: sa.Engine, cutoff_s: int) -> None:
    """Delete what was noted before this time, so that no position outlives the retention of tracks here."""
    is_due = _ROW.written_s < cutoff_s
    while True:
        with engine.connect() as connection:
            frames = list(connection.scalars(sa.select(_ROW.frame).where(is_due).limit(FRAMES_PER_QUERY)))
        if not frames:
            return
        with transaction(engine) as connection:
            connection.execute(day_schema.reparsed.delete().where(_ROW.frame.in_(frames), is_due))
