"""The zones, and distance by zone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from mileage.distance.pieces import Piece
from mileage.distance.zone_runs import OUTSIDE, ZonedPiece, ZoneRun
from mileage.timeline import geojson, zone_outlines
from mileage.timeline.timeline import Timeline
from mileage.timeline.vehicle_days import VehicleDays

if TYPE_CHECKING:
    from mileage.distance.zones import Zones as Zones

COLUMNS = ["name", "polygons", "holes", "vertices"]
PIECES_AT_ONCE = 2000


class ZoneDistance(NamedTuple):
    zone: str
    metres: int
    estimated_m: int
    """How many of those metres are in this zone only by estimate."""


def read(connection: sa.Connection) -> "Zones":
    """The zones that stand, ready to share pieces among."""
    return zone_outlines.as_zones(zone_outlines.read(connection))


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


def runs_of(areas: "Zones", pieces: Sequence[Piece]) -> list[Sequence[ZoneRun]]:
    """Each piece's metres by zone. Those of a profile bring theirs, and the others are split as straight lines."""
    lines = [[piece] for piece in pieces if not isinstance(piece, ZonedPiece)]
    of_lines = iter(areas.runs(lines))
    return [piece.runs if isinstance(piece, ZonedPiece) else next(of_lines) for piece in pieces]


def shared(vehicle: VehicleDays, areas: "Zones", first: date, last: date) -> list[ZoneDistance]:
    """Share the distance of these days among the zones. It adds up to the report of the same days."""
    timeline = Timeline(vehicle.by_zone(areas))
    timeline.vehicle.expect(first, last)
    period = timeline.calendar.midnight_ms(first), timeline.calendar.end_ms(last)
    pieces = (piece for piece in timeline.parts(*period) if piece.metres)
    metres = Counter[str]()
    estimated_m = Counter[str]()
    while batch := list(islice(pieces, PIECES_AT_ONCE)):
        for run in chain.from_iterable(runs_of(areas, batch)):
            metres[run.zone] += run.metres
            if not run.is_placed:
                estimated_m[run.zone] += run.metres

    for adjusted in timeline.adjusted(*period):
        metres[OUTSIDE] += adjusted.metres
    return [ZoneDistance(name, metres[name], estimated_m[name]) for name in sorted(metres) if metres[name]]
