"""A day's pieces as the drives, stops and gaps that a driver would recognise. Every metre is in exactly one."""

from collections.abc import Iterable
from typing import NamedTuple

from mileage.distance.drives import DRIVE, GAP, SHORT_M, STOP, Segmenting, segments, stands
from mileage.distance.pieces import Piece

_BESIDE_A_DRIVE = {(DRIVE, DRIVE), (DRIVE, GAP), (GAP, DRIVE)}


class ItineraryItem(NamedTuple):
    kind: str
    """`DRIVE`, `STOP` or `GAP`."""
    pieces: list[Piece]

    @property
    def metres(self) -> int:
        return sum(piece.metres for piece in self.pieces)

    @property
    def duration_ms(self) -> int:
        return self.pieces[-1].end_ms - self.pieces[0].start_ms


def spells(pieces: Iterable[Piece], stop_ms: int) -> list[ItineraryItem]:
    """The itinerary of these pieces, in order. No two neighbouring items are of one kind.

    A halt of less than `stop_ms` belongs to the drive beside it. Shunting belongs to its stop, unless the day has
    nothing else.
    """
    segmenting = Segmenting(_kind_of, stop_ms, halts_between=_BESIDE_A_DRIVE)
    items = [ItineraryItem(kind, list(segment)) for kind, segment in segments(pieces, segmenting)]
    if len(items) == 1:
        return items
    return _with_shunting_in_stops(items)


def _kind_of(piece: Piece) -> str:
    """A gap is a silence in which the vehicle was driven."""
    if piece.silent:
        return GAP if piece.metres >= SHORT_M else STOP
    return STOP if stands(piece) else DRIVE


def _with_shunting_in_stops(items: list[ItineraryItem]) -> list[ItineraryItem]:
    joined: list[ItineraryItem] = []
    for item in items:
        is_shunting = item.kind == DRIVE and item.metres < SHORT_M
        kind = STOP if is_shunting else item.kind
        if joined and joined[-1].kind == kind:
            joined[-1].pieces.extend(item.pieces)
        else:
            joined.append(ItineraryItem(kind, item.pieces))
    return joined
