"""Sharing pieces among zones. A piece is a straight line, and is split where it crosses a border.

The work is done on arrays, with a row for each piece. A place in them is a longitude and a latitude, in degrees.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import shapely

from mileage.distance.pieces import Piece
from mileage.distance.zone_runs import OUTSIDE, ZoneRun

BORDER_VERTICES = 8
"""Borders are indexed in lengths of this many, so that a long one costs little more than a short one."""


class _Lines(NamedTuple):
    """Pieces as straight lines. Each field is an array with a row for each."""

    start: Any
    end: Any
    metres: Any
    placed: Any
    has_place: Any


class _Parts(NamedTuple):
    """The parts of lines that cross no border. Each field is an array with a row for each."""

    line: Any
    """The index of its line."""
    from_share: Any
    until_share: Any
    """How far along its line it begins and ends, from 0 to 1."""


class Zones:
    """Where zones overlap, or on a border between them, the smallest has the metres; of equal ones, the first name."""

    def __init__(self, areas: Mapping[str, shapely.Geometry], stamp: str = "") -> None:
        self.stamp = stamp
        """Tells these zones from any others."""
        smallest_first = sorted(areas, key=lambda name: (shapely.area(areas[name]), name))
        self.names = [*smallest_first, OUTSIDE]
        self._areas = shapely.STRtree([areas[name] for name in smallest_first])
        shapely.prepare(self._areas.geometries)
        self._borders = shapely.STRtree(_borders_of(self._areas.geometries))
        shapely.prepare(self._borders.geometries)

    def runs(self, groups: Sequence[Sequence[Piece]]) -> list[list[ZoneRun]]:
        """For each group of pieces, its metres by zone in the order in which they were driven.

        The runs add up to the group's metres. A piece that has no position at all is outside.
        """
        found: list[list[ZoneRun]] = [[] for _ in groups]
        driven = [[piece for piece in group if piece.metres] for group in groups]
        if not any(driven):
            return found
        lines = _lines_of([piece for group in driven for piece in group])
        parts = self._split(lines)
        start, end = lines.start[parts.line], lines.end[parts.line]
        middle_share = (parts.from_share + parts.until_share) / 2
        zone = self._zones_at(start + (end - start) * middle_share[:, None])
        zone[~lines.has_place[parts.line]] = len(self.names) - 1
        line_m = lines.metres[parts.line]
        part_m = (np.rint(line_m * parts.until_share) - np.rint(line_m * parts.from_share)).astype(np.int64)
        group = np.searchsorted(list(accumulate(map(len, driven))), parts.line, side="right")

        keys = np.column_stack([group, zone, lines.placed[parts.line]])
        begins_a_run = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
        run_m = np.add.reduceat(part_m, np.flatnonzero(begins_a_run))
        for (its_group, its_zone, is_placed), metres in zip(keys[begins_a_run].tolist(), run_m.tolist(), strict=True):
            if metres:
                found[its_group].append(ZoneRun(self.names[its_zone], metres, bool(is_placed)))
        return found

    def names_at(self, places: Sequence[tuple[float | None, float | None]]) -> list[str]:
        """The zone of each longitude and latitude. A place that is not known is outside."""
        return [self.names[zone] for zone in self._zones_at(np.array(places, float).reshape(-1, 2))]

    def _split(self, lines: _Lines) -> _Parts:
        """Split the lines at every border. A part begins at the start of each line, and at each crossing."""
        count = len(lines.start)
        crossed_line, crossed_share = self._crossings(lines)
        line = np.concatenate([np.arange(count), crossed_line])
        from_share = np.concatenate([np.zeros(count), crossed_share])
        order = np.lexsort((from_share, line))
        line, from_share = line[order], from_share[order]
        is_followed_on_its_line = line[1:] == line[:-1]
        until_share = np.append(np.where(is_followed_on_its_line, from_share[1:], 1), 1)
        return _Parts(line, from_share, until_share)

    def _crossings(self, lines: _Lines) -> tuple[Any, Any]:
        """For each place where a line meets a border: the index of the line, and how far along it that is."""
        moved = np.flatnonzero((lines.start != lines.end).any(axis=1))
        shapes: Any = shapely.linestrings(np.stack([lines.start[moved], lines.end[moved]], axis=1))
        shape, border = self._borders.query(shapes)  # by their bounding boxes only
        borders = self._borders.geometries[border]
        meets = shapely.intersects(borders, shapes[shape])
        shape = shape[meets]
        meetings = shapely.intersection(shapes[shape], borders[meets])
        places, meeting = shapely.get_coordinates(meetings, return_index=True)
        crossed = shape[meeting]
        return moved[crossed], shapely.line_locate_point(shapes[crossed], shapely.points(places), normalized=True)

    def _zones_at(self, places: Any) -> Any:
        """For each place, the index in `names` of its zone."""
        place, area = self._areas.query(shapely.points(places))  # by their bounding boxes only
        within = shapely.intersects_xy(self._areas.geometries[area], places[place, 0], places[place, 1])
        zone = np.full(len(places), len(self.names) - 1)
        np.minimum.at(zone, place[within], area[within])
        return zone


def _borders_of(areas: Any) -> Any:
    """The areas' rings as an array of lines, each of up to `BORDER_VERTICES` steps."""
    borders = []
    for ring in shapely.get_rings(shapely.get_parts(areas)):
        vertices = shapely.get_coordinates(ring)
        for start in range(0, len(vertices) - 1, BORDER_VERTICES):
            borders.append(vertices[start : start + BORDER_VERTICES + 1])
    if not borders:
        return []
    border_of_vertex = np.repeat(np.arange(len(borders)), [len(border) for border in borders])
    return shapely.linestrings(np.concatenate(borders), indices=border_of_vertex)


def _lines_of(pieces: Sequence[Piece]) -> _Lines:
    """With one position, a line is a point."""
    rows = []
    for piece in pieces:
        first = piece.start or piece.end
        if first:
            rows.append((*first, *(piece.end or first), piece.metres, piece.placed, True))
        else:
            rows.append((0, 0, 0, 0, piece.metres, False, False))
    start_lat, start_lon, end_lat, end_lon, metres, placed, has_place = np.array(rows, np.int64).T
    start = np.column_stack([start_lon, start_lat]) / 1e7
    end = np.column_stack([end_lon, end_lat]) / 1e7
    across = np.abs(end[:, 0] - start[:, 0]) > 180  # the 180th meridian, where it goes to the side it ends on
    start[across] = end[across]
    return _Lines(start, end, metres, placed, has_place.astype(bool))
