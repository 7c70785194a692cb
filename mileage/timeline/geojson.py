"""Pieces of a timeline as GeoJSON."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.pieces import Piece, Position

SCATTER_M = 100
"""How far apart two positions of one place may lie."""
Shape = dict[str, Any] | None
"""A GeoJSON geometry, or None where there is nothing to draw."""


def feature(geometry: Shape, properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def lines(found: list[list[list[float]]]) -> Shape:
    """One geometry of these lines, without repeated positions, and without the lines that are then only a point."""
    kept = []
    for line in found:
        without_repeats = [position for position, _ in groupby(line)]
        if len(without_repeats) > 1:
            kept.append(without_repeats)
    if not kept:
        return None
    if len(kept) == 1:
        return {"type": "LineString", "coordinates": kept[0]}
    return {"type": "MultiLineString", "coordinates": kept}


def way(pieces: Sequence[Piece], most: int = 2000) -> Shape:
    """The way that was driven, through about `most` positions. If the vehicle did not move, the place where it stood.

    The line breaks where no position shows the way, unless that is so for all of it.
    """
    moved = [piece for piece in pieces if piece.metres]
    runs = [list(run) for is_seen, run in groupby(moved, _is_seen) if is_seen]
    if moved and not runs:
        runs = [moved]
    step = len(moved) // most + 1
    drawn = []
    for run in runs:
        positions = [piece.start for piece in run[::step]]
        positions.append(run[-1].end)
        drawn.append([_degrees(position) for position in positions if position])
    return lines(drawn) or place(pieces)


def place(pieces: Sequence[Piece]) -> Shape:
    """The point where the pieces end, if any of them has a position."""
    position = next((piece.end for piece in reversed(pieces) if piece.end), None)
    return {"type": "Point", "coordinates": _degrees(position)} if position else None


def _is_seen(piece: Piece) -> bool:
    """Positions that are much further apart than its metres show a jump, and not its way."""
    if not (piece.placed and piece.start and piece.end):
        return False
    apart_m = chord_m(Point(0, *piece.start), Point(0, *piece.end))
    return apart_m <= 2 * piece.metres + SCATTER_M


def _degrees(position: Position) -> list[float]:
    """GeoJSON has the longitude first."""
    lat_e7, lon_e7 = position
    return [lon_e7 / 1e7, lat_e7 / 1e7]
