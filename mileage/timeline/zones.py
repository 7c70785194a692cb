"""The zones, and distance by zone."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from mileage.timeline import geojson, zone_outlines
from mileage.timeline.timeline import Timeline

if TYPE_CHECKING:
    from mileage.distance.zones import Zones as Zones

COLUMNS = ["name", "polygons", "holes", "vertices"]
PIECES_AT_ONCE = 20_000


def read(connection: sa.Connection) -> "Zones":
    import shapely  # slow to import

    from mileage.distance.zones import Zones

    return Zones({name: shapely.from_wkb(outline) for name, outline in zone_outlines.read(connection).items()})


def listed(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    import shapely

    for name, outline in sorted(zone_outlines.read(connection).items()):
        polygons = shapely.get_parts(shapely.from_wkb(outline))
        counts = shapely.get_num_interior_rings(polygons).sum(), shapely.get_num_coordinates(polygons).sum()
        yield dict(zip(COLUMNS, (name, len(polygons), *map(int, counts)), strict=True))


def drawn(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """As GeoJSON features."""
    import shapely

    outlines = zone_outlines.read(connection)
    for row in listed(connection):
        yield geojson.feature(shapely.from_wkb(outlines[row["name"]]).__geo_interface__, row)


def shared(timeline: Timeline, areas: "Zones", first: date, last: date, spread: bool) -> list[tuple[str, int, int]]:
    """Each zone's metres and those of them that are estimated. They add up to the report of the same days."""
    from_ms, until_ms = timeline.calendar.midnight_ms(first), timeline.calendar.end_ms(last)
    clipped = (piece.clipped(from_ms, until_ms) for piece in timeline.pieces(from_ms, until_ms))
    pieces, metres, estimated = clipped if spread else timeline.booked(first, last), Counter[str](), Counter[str]()
    while some := list(islice(pieces, PIECES_AT_ONCE)):
        for name, (all_m, estimated_m) in areas.share(some).items():
            metres[name] += all_m
            estimated[name] += estimated_m
    metres[areas.names[-1]] += sum(each.metres for each in timeline.adjusted(first, last) if first <= each.date <= last)
    return [(name, metres[name], estimated[name]) for name in sorted(metres) if metres[name]]
