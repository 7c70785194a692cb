"""Sharing pieces among zones. A piece is a straight line, and is split where it crosses a border."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from mileage.distance.pieces import Piece

OUTSIDE = ""
BORDER_VERTICES = 32
"""Borders are indexed in lengths of this many, so that a long one costs little more than a short one."""


class Zones:
    """Where zones overlap, or on a border between them, the smallest has the metres; of equal ones, the first name."""

    def __init__(self, areas: Mapping[str, shapely.Geometry]) -> None:
        self.names = [*sorted(areas, key=lambda name: (shapely.area(areas[name]), name)), OUTSIDE]
        self._areas = shapely.STRtree([areas[name] for name in self.names[:-1]])
        shapely.prepare(self._areas.geometries)
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(self._areas.geometries)))
        self._borders = shapely.STRtree(
            [
                shapely.LineString(ring[start : start + BORDER_VERTICES + 1])
                for ring in rings
                for start in range(0, len(ring) - 1, BORDER_VERTICES)
            ]
        )

    def share(self, pieces: Sequence[Piece]) -> dict[str, tuple[int, int]]:
        """Each zone's metres, and those of them that were placed without positions along the way."""
        sums = np.zeros((len(self.names), 2), np.int64)
        sums[-1] = sum(piece.metres for piece in pieces if not (piece.start or piece.end))
        rows = [
            (*place, *(piece.end or place), piece.metres, piece.placed)
            for piece in pieces
            if piece.metres and (place := piece.start or piece.end)
        ]
        if rows:
            table = np.array(rows, np.int64)
            start, end = table[:, [1, 0]] / 1e7, table[:, [3, 2]] / 1e7
            across = np.abs(end[:, 0] - start[:, 0]) > 180  # the 180th meridian, where it goes to the side it ends on
            start[across] = end[across]
            row, begin, finish = self._parts(start, end)
            zone = self._zones_at(start[row] + (end[row] - start[row]) * ((begin + finish) / 2)[:, None])
            metres = (np.rint(table[row, 4] * finish) - np.rint(table[row, 4] * begin)).astype(np.int64)
            np.add.at(sums, zone, np.column_stack([metres, metres * (1 - table[row, 5])]))
        return {self.names[zone]: (int(sums[zone, 0]), int(sums[zone, 1])) for zone in np.flatnonzero(sums[:, 0])}

    def names_at(self, places: Sequence[tuple[float | None, float | None]]) -> list[str]:
        """Each is a longitude and a latitude, if it is known."""
        return [self.names[zone] for zone in self._zones_at(np.array(places, float).reshape(-1, 2))]

    def _parts(self, start: Any, end: Any) -> tuple[Any, Any, Any]:
        """For each part that crosses no border: its line, and the shares of that at which it begins and ends."""
        moved = np.flatnonzero((start != end).any(axis=1))
        lines: Any = shapely.linestrings(np.stack([start[moved], end[moved]], axis=1))
        line, border = self._borders.query(lines, "intersects")
        met = shapely.intersection(lines[line], self._borders.geometries[border])
        places, pair = shapely.get_coordinates(met, return_index=True)
        shares = shapely.line_locate_point(lines[line[pair]], shapely.points(places), normalized=True)
        row = np.concatenate([np.arange(len(start)), moved[line[pair]]])
        begin = np.concatenate([np.zeros(len(start)), shares])
        order = np.lexsort((begin, row))
        row, begin = row[order], begin[order]
        return row, begin, np.append(np.where(row[1:] == row[:-1], begin[1:], 1), 1)

    def _zones_at(self, places: Any) -> Any:
        place, area = self._areas.query(shapely.points(places))
        within = shapely.intersects_xy(self._areas.geometries[area], places[place, 0], places[place, 1])
        zone = np.full(len(places), len(self.names) - 1)
        np.minimum.at(zone, place[within], area[within])
        return zone
