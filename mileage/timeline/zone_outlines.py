"""Zones' outlines, as WKB in parts. Each belongs to a line of the log, and a name's latest holds."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from mileage.db import blobs
from mileage.db.database import insert
from mileage.timeline import timeline_schema

_ZONE = timeline_schema.zones.c


def read(connection: sa.Connection) -> dict[str, bytes]:
    latest = sa.select(_ZONE.name, sa.func.max(_ZONE.entry).label("entry")).group_by(_ZONE.name).subquery()
    query = sa.select(_ZONE.name, _ZONE.start, _ZONE.data)
    parts = defaultdict[str, list[blobs.Part]](list)
    for name, start, data in connection.execute(
        query.join(latest, (latest.c.name == _ZONE.name) & (latest.c.entry == _ZONE.entry))
    ):
        parts[name].append(blobs.Part(start, data))
    outlines = {name: blobs.joined(some) for name, some in parts.items()}
    return {name: outline for name, outline in outlines.items() if outline}


def write(connection: sa.Connection, entry: int, outlines: Mapping[str, bytes]) -> None:
    """An empty outline removes its zone."""
    rows = [(entry, name, part.start, part.data) for name, data in outlines.items() for part in blobs.split(data)]
    insert(connection, timeline_schema.zones, _ZONE.keys(), rows)


def delete(connection: sa.Connection, entry: int) -> None:
    connection.execute(timeline_schema.zones.delete().filter_by(entry=entry))
