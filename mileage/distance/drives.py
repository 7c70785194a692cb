"""Cutting a timeline into drives, stops and gaps. Trips and the itinerary are both read off these segments."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from msgspec import structs

from mileage.distance.pieces import Piece

DRIVE, STOP, GAP = "drive", "stop", "gap"
STANDING_KMH = 2
SHORT_M = 200
"""Less than this is shunting or drift."""
LONGEST_WAIT_MS = 16 * 60_000
"""A tracker that reports every quarter of an hour, or more often, is not silent in between."""


class Segmenting(NamedTuple):
    """What a reader of the timeline means by a drive, a stop and a gap."""

    kind_of: Callable[[Piece], str]
    """Says which of the three a piece is, taken alone."""
    stop_ms: int
    """A stop that is shorter than this may be a halt, as at traffic lights. A halt counts as driving."""
    halts_between: Collection[tuple[str, str]]
    """The kinds that must come before and after a short stop for it to be a halt."""


def stands(piece: Piece) -> bool:
    """Whether the vehicle stood. Pieces that agree in this may be joined, and their sum then agrees with them."""
    return not piece.is_under_way and is_standing_pace(piece.metres, piece.duration_ms)


def is_standing_pace(metres: int, duration_ms: int) -> bool:
    """Whether that is slower than a parked receiver may drift."""
    return metres * 3600 < STANDING_KMH * duration_ms


def for_classing(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The same time and metres, as the pieces that are each classed as a drive, a stop or a gap.

    A silence is split at its pins. One that is only the tracker's usual wait between two reports is no longer silent.
    """
    before = None
    for piece, after in _with_the_next_of_each_wait(pieces):
        if _is_wait(piece) and (_is_as_long(before, piece) or _is_as_long(after, piece)):
            yield structs.replace(piece, silent=False)
        elif piece.silent and piece.pins:
            cuts_ms = [piece.start_ms, *(pin_ms for pin_ms, _ in piece.pins), piece.end_ms]
            yield from (piece.clipped(from_ms, until_ms) for from_ms, until_ms in pairwise(cuts_ms))
        else:
            yield piece
        before = piece


def _is_wait(piece: Piece) -> bool:
    """Whether it may be no more than the time between two reports of a tracker that reports seldom.

    A day of an earlier method has no doubts. Its trips stay as they were billed.
    """
    return piece.silent and piece.doubt is not None and piece.duration_ms <= LONGEST_WAIT_MS


def _is_as_long(neighbour: Piece | None, wait: Piece) -> bool:
    """Whether the neighbour is a wait too, and neither is over twice as long as the other."""
    if neighbour is None or not _is_wait(neighbour):
        return False
    shorter_ms, longer_ms = sorted((neighbour.duration_ms, wait.duration_ms))
    return longer_ms <= 2 * shorter_ms


def _with_the_next_of_each_wait(pieces: Iterable[Piece]) -> Iterator[tuple[Piece, Piece | None]]:
    """Give each piece, and with a wait the one that follows it. Nothing else is read ahead."""
    wait = None
    for piece in pieces:
        if wait:
            yield wait, piece
        wait = piece if _is_wait(piece) else None
        if wait is None:
            yield piece, None
    if wait:
        yield wait, None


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
