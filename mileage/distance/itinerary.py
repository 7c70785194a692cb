"""A day's pieces as the drives, stops and gaps that a driver would recognise. Every metre is in exactly one."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from mileage.distance.pieces import Piece
from mileage.distance.trips import SHORT_M, stands

DRIVE, STOP, GAP = "drive", "stop", "gap"


class ItineraryItem(NamedTuple):
    kind: str
    pieces: list[Piece]

    @property
    def metres(self) -> int:
        return sum(piece.metres for piece in self.pieces)

    @property
    def duration_ms(self) -> int:
        return self.pieces[-1].end_ms - self.pieces[0].start_ms


def spells(pieces: Iterable[Piece], stop_ms: int) -> list[ItineraryItem]:
    """A gap is a silence in which the vehicle was driven. A halt belongs to its drive, and shunting to its stop."""
    runs = [ItineraryItem(kind, list(some)) for kind, some in groupby(pieces, _kind)]
    kinds = [run.kind for run in runs]
    for index, run in enumerate(runs[1:-1], 1):
        if run.kind == STOP and run.duration_ms < stop_ms and DRIVE in (runs[index - 1].kind, runs[index + 1].kind):
            kinds[index] = DRIVE
    runs = _joined(runs, kinds)
    return _joined(runs, [STOP if _is_shunting(run, len(runs)) else run.kind for run in runs])


def _kind(piece: Piece) -> str:
    if piece.silent:
        return GAP if piece.metres >= SHORT_M else STOP
    return STOP if stands(piece) else DRIVE


def _is_shunting(run: ItineraryItem, runs: int) -> bool:
    return run.kind == DRIVE and run.metres < SHORT_M and runs > 1


def _joined(runs: list[ItineraryItem], kinds: list[str]) -> list[ItineraryItem]:
    found = list[ItineraryItem]()
    for run, kind in zip(runs, kinds, strict=True):
        if found and found[-1].kind == kind:
            found[-1].pieces.extend(run.pieces)
        else:
            found.append(ItineraryItem(kind, list(run.pieces)))
    return found
