"""The zones, and distance by zone."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from mileage.timeline import geojson, zone_outlines
from mileage.timeline.timeline import Timeline

if TYPE_CHECKING:
    from mileage.distance.zones import Zones as Zones

COLUMNS = ["name", "polygons", "holes", "vertices"]
PIECES_AT_ONCE = 20_000


class ZoneDistance(NamedTuple):
    zone: str
    metres: int
    estimated_m: int
    """How many of those metres are in this zone only by estimate."""


def read(connection: sa.Connection) -> "Zones":
    """The zones that stand, ready to share pieces among."""
    import shapely  # slow to import

    from mileage.distance.zones import Zones

    return Zones({name: shapely.from_wkb(outline) for name, outline in zone_outlines.read(connection).items()})


def listed(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """A row of `COLUMNS` for each zone, by name."""
    import shapely

    for name, outline in sorted(zone_outlines.read(connection).items()):
        polygons = shapely.get_parts(shapely.from_wkb(outline))
        yield {
            "name": name,
            "polygons": len(polygons),
            "holes": int(shapely.get_num_interior_rings(polygons).sum()),
            "vertices": int(shapely.get_num_coordinates(polygons).sum()),
        }


def drawn(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """The zones as GeoJSON features, each with its row of `listed`."""
    import shapely

    outlines = zone_outlines.read(connection)
    for row in listed(connection):
        yield geojson.feature(shapely.from_wkb(outlines[row["name"]]).__geo_interface__, row)


def shared(timeline: Timeline, areas: "Zones", first: date, last: date) -> list[ZoneDistance]:
    """Share the distance of these days among the zones. It adds up to the report of the same days."""
    period = timeline.calendar.midnight_ms(first), timeline.calendar.end_ms(last)
    pieces = timeline.parts(*period)
    metres = Counter[str]()
    estimated_m = Counter[str]()
    while batch := list(islice(pieces, PIECES_AT_ONCE)):
        for name, (batch_m, batch_estimated_m) in areas.share(batch).items():
            metres[name] += batch_m
            estimated_m[name] += batch_estimated_m

    of_no_place = areas.names[-1]
    for adjusted in timeline.adjusted(*period):
        metres[of_no_place] += adjusted.metres
    return [ZoneDistance(name, metres[name], estimated_m[name]) for name in sorted(metres) if metres[name]]
