"""Pieces of a timeline as GeoJSON."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.pieces import Piece, Position

SCATTER_M = 100
Shape = dict[str, Any] | None


def feature(geometry: Shape, properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def lines(found: list[list[list[float]]]) -> Shape:
    """Without repeated positions, and without the lines that are then only a point."""
    found = [kept for line in found if len(kept := [position for position, _ in groupby(line)]) > 1]
    if len(found) == 1:
        return {"type": "LineString", "coordinates": found[0]}
    return {"type": "MultiLineString", "coordinates": found} if found else None


def way(pieces: Sequence[Piece], most: int = 2000) -> Shape:
    """Through about so many positions. Unless it is all unseen, it breaks where no position shows the way."""
    moved = [piece for piece in pieces if piece.metres]
    runs = [list(run) for is_seen, run in groupby(moved, _is_seen) if is_seen] or [moved] * bool(moved)
    step = len(moved) // most + 1
    ends = ([*(piece.start for piece in run[::step]), run[-1].end] for run in runs)
    return lines([[_degrees(each) for each in line if each] for line in ends]) or place(pieces)


def place(pieces: Sequence[Piece]) -> Shape:
    """Where they end."""
    position = next((piece.end for piece in reversed(pieces) if piece.end), None)
    return {"type": "Point", "coordinates": _degrees(position)} if position else None


def _is_seen(piece: Piece) -> bool:
    """Positions that are much further apart than its metres show a jump, and not its way."""
    if not (piece.placed and piece.start and piece.end):
        return False
    return chord_m(*(Point(0, *end) for end in (piece.start, piece.end))) <= 2 * piece.metres + SCATTER_M


def _degrees(position: Position) -> list[float]:
    return [position[1] / 1e7, position[0] / 1e7]
