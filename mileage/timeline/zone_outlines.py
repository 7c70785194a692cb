"""Zones' outlines, as WKB in parts. Each belongs to a line of the log, and a name's latest holds."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import sqlalchemy as sa
from msgspec import msgpack

from mileage.db import blobs
from mileage.db.database import insert
from mileage.timeline import timeline_schema

if TYPE_CHECKING:
    from mileage.distance.zones import Zones

NO_ZONES = ""
"""The stamp of a map that has none."""
REMOVED = b""
"""The outline that removes its zone."""

_ZONE = timeline_schema.zones.c


def read(connection: sa.Connection) -> dict[str, bytes]:
    """The outline of each zone that stands, by its name."""
    latest = sa.select(_ZONE.name, sa.func.max(_ZONE.entry).label("entry")).group_by(_ZONE.name).subquery()
    is_latest = (latest.c.name == _ZONE.name) & (latest.c.entry == _ZONE.entry)
    query = sa.select(_ZONE.name, _ZONE.start, _ZONE.data).join(latest, is_latest)
    parts_by_name = defaultdict[str, list[blobs.Part]](list)
    for name, start, data in connection.execute(query):
        parts_by_name[name].append(blobs.Part(start, data))
    outlines = {name: blobs.joined(parts) for name, parts in parts_by_name.items()}
    return {name: outline for name, outline in outlines.items() if outline != REMOVED}


def stamp(outlines: Mapping[str, bytes]) -> str:
    """A short text that differs for any other names or outlines."""
    if not outlines:
        return NO_ZONES
    return hashlib.sha256(msgpack.encode(sorted(outlines.items()))).hexdigest()[:16]


def as_zones(outlines: Mapping[str, bytes]) -> "Zones":
    import shapely  # slow to import

    from mileage.distance.zones import Zones

    return Zones({name: shapely.from_wkb(outline) for name, outline in outlines.items()}, stamp(outlines))


def write(connection: sa.Connection, entry: int, outlines: Mapping[str, bytes]) -> None:
    """Store the outlines as belonging to the line `entry` of the log."""
    rows = [(entry, name, part.start, part.data) for name, data in outlines.items() for part in blobs.split(data)]
    insert(connection, timeline_schema.zones, _ZONE.keys(), rows)


def delete(connection: sa.Connection, entry: int) -> None:
    """Undo that line of the log. The outlines that it hid hold again."""
    connection.execute(timeline_schema.zones.delete().filter_by(entry=entry))
