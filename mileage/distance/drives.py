"""Cutting a timeline into drives, stops and gaps. Trips and the itinerary are both read off these segments."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from mileage.distance.pieces import Piece

DRIVE, STOP, GAP = "drive", "stop", "gap"
STANDING_KMH = 2
SHORT_M = 200
"""Less than this is shunting or drift."""


class Segmenting(NamedTuple):
    """What a reader of the timeline means by a drive, a stop and a gap."""

    kind_of: Callable[[Piece], str]
    """Says which of the three a piece is, taken alone."""
    stop_ms: int
    """A stop that is shorter than this may be a halt, as at traffic lights. A halt counts as driving."""
    halts_between: Collection[tuple[str, str]]
    """The kinds that must come before and after a short stop for it to be a halt."""


def stands(piece: Piece) -> bool:
    """Whether the piece is slower, on average, than a parked receiver may drift."""
    return piece.metres * 3600 < STANDING_KMH * piece.duration_ms


def segments(pieces: Iterable[Piece], segmenting: Segmenting) -> Iterator[tuple[str, Iterator[Piece]]]:
    """Give each segment's kind and its pieces, in order. Every piece is in exactly one segment.

    With stops of 5 minutes, a vehicle that drives for 10, stands for 2, drives for 10 and stands for 30 has a drive
    of 22 minutes and a stop of 30.

    Reading a piece may replay a day's track, so this reads ahead only as far as it must to tell a halt from a stop.
    Take a segment's pieces before asking for the next segment.
    """
    for kind, labelled in groupby(_labelled(pieces, segmenting), key=itemgetter(0)):
        yield kind, (piece for _, piece in labelled)


def _labelled(pieces: Iterable[Piece], segmenting: Segmenting) -> Iterator[tuple[str, Piece]]:
    """Give each piece after its kind. The pieces of a halt are labelled as driving."""
    kinds_before_halts = {before for before, _ in segmenting.halts_between}
    kind_before = None
    short_stop: list[Piece] = []  # held back until it is known what follows it
    for piece in pieces:
        kind = segmenting.kind_of(piece)
        if kind == STOP and kind_before in kinds_before_halts:
            stopped_ms = short_stop[0].start_ms if short_stop else piece.start_ms
            if piece.end_ms - stopped_ms < segmenting.stop_ms:
                short_stop.append(piece)
                continue
        if short_stop:
            is_halt = (kind_before, kind) in segmenting.halts_between
            for held in short_stop:
                yield DRIVE if is_halt else STOP, held
            short_stop = []
        yield kind, piece
        kind_before = kind
    for held in short_stop:
        yield STOP, held
