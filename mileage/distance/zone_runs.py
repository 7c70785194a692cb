"""Metres by zone, in the order in which they were driven. That is all that a cut by zone needs of the positions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from mileage.distance.pieces import Piece
from mileage.distance.shares import shared

OUTSIDE = ""
"""The name that stands for everywhere that is in no zone."""


class ZoneRun(Struct, frozen=True, array_like=True, gc=False):
    """Metres that follow each other in one zone. It is stored, so fields are only ever added at the end."""

    zone: str
    metres: int
    is_placed: bool
    """Positions along the way show that they lie in it."""

    def with_metres(self, metres: int) -> "ZoneRun":
        return ZoneRun(self.zone, metres, self.is_placed)


class ZonedPiece(Piece, gc=False):
    """A piece of a profile. It brings its zones, since it lacks the positions by which to find them."""

    zones: Sequence[ZoneRun] = ()

    @property
    def runs(self) -> Sequence[ZoneRun]:
        """Its zones, in proportion if a merge has given it other metres."""
        lengths_m = [run.metres for run in self.zones]
        if sum(lengths_m) == self.metres:
            return self.zones
        if not self.zones:
            return [ZoneRun(OUTSIDE, self.metres, is_placed=False)]
        shares_m = shared(self.metres, lengths_m)
        return [run.with_metres(metres) for run, metres in zip(self.zones, shares_m, strict=True)]

    def clipped(self, from_ms: int, until_ms: int) -> Piece:
        part = Piece.clipped(self, from_ms, until_ms)
        if part is not self and isinstance(part, ZonedPiece):
            part.zones = between(self.runs, self.metres_by(part.start_ms), self.metres_by(part.end_ms))
        return part


Zoning = Callable[[Sequence[Sequence[Piece]]], list[list[ZoneRun]]]
"""Takes groups of pieces, and gives each group's runs."""


def all_outside(groups: Sequence[Sequence[Piece]]) -> list[list[ZoneRun]]:
    """The `Zoning` of a map with no zones."""
    return [list(_outside(group)) for group in groups]


def between(runs: Sequence[ZoneRun], from_m: int, until_m: int) -> list[ZoneRun]:
    """The part of the runs that lies between two distances from their start."""
    found = []
    start_m = 0
    for run in runs:
        inside_m = min(until_m, start_m + run.metres) - max(from_m, start_m)
        if inside_m > 0:
            found.append(run.with_metres(inside_m))
        start_m += run.metres
    return found


def _outside(pieces: Sequence[Piece]) -> Iterator[ZoneRun]:
    driven = (piece for piece in pieces if piece.metres)
    for is_placed, alike in groupby(driven, lambda piece: piece.placed and bool(piece.start or piece.end)):
        yield ZoneRun(OUTSIDE, sum(piece.metres for piece in alike), is_placed)
