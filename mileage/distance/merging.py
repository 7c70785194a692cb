"""Splicing the timelines of a vehicle's sources: the first, with its silences filled from the next."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mileage.core.calendar import Calendar
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position

ALIKE_MS = 3_600_000
"""Silences whose lengths differ by no more than this say equally much about a time that no source saw."""


class _Hole(NamedTuple):
    """A time that no source saw."""

    start_ms: int
    end_ms: int
    silences: tuple[Piece, ...]
    """Those that it lies in, in the order of their sources."""


def merged(sources: Sequence[Pieces], calendar: Calendar, from_ms: int, until_ms: int) -> Iterator[Piece]:
    """Each piece is the same whatever period is asked for."""
    for each in _spliced(sources, from_ms, until_ms):
        yield each if isinstance(each, Piece) else _filled(each, sources, calendar)


def _spliced(sources: Sequence[Pieces], from_ms: int, until_ms: int) -> Iterator[Piece | _Hole]:
    if not sources:
        yield _Hole(BEGINNING_MS, END_MS, ())
        return
    for piece in sources[0](from_ms, until_ms):
        if not piece.silent:
            yield piece
            continue
        for other in _spliced(sources[1:], max(from_ms, piece.start_ms), min(until_ms, piece.end_ms)):
            if isinstance(other, Piece):
                yield other.clipped(piece.start_ms, piece.end_ms)
            else:
                silences = (piece, *other.silences) if piece.day else other.silences
                yield _Hole(max(piece.start_ms, other.start_ms), min(piece.end_ms, other.end_ms), silences)


def _filled(hole: _Hole, sources: Sequence[Pieces], calendar: Calendar) -> Piece:
    """The tightest silence around it has its metres, less what other sources have of them, shared among its holes."""
    if not hole.silences:
        return Piece(hole.start_ms, hole.end_ms)
    silence = _tightest(hole)
    if (silence.start_ms, silence.end_ms) == hole[:2]:
        return silence
    unseen_m, unseen_ms, earlier_ms = silence.metres, 0, 0
    for each in (around := list(_spliced(sources, silence.start_ms, silence.end_ms))):
        if isinstance(each, _Hole) and _tightest(each).duration_ms < silence.duration_ms:
            unseen_m -= _filled(each, sources, calendar).metres
        elif isinstance(each, _Hole):
            unseen_ms += each.end_ms - each.start_ms
            earlier_ms += (each.end_ms - each.start_ms) * (each.start_ms < hole.start_ms)
        else:
            unseen_m -= each.metres_by(silence.end_ms) - each.metres_by(silence.start_ms)
    piece, unseen_m = silence.clipped(hole.start_ms, hole.end_ms), max(0, unseen_m)
    metres = unseen_m * (earlier_ms + piece.duration_ms) // unseen_ms - unseen_m * earlier_ms // unseen_ms
    is_measured = silence.by_odometer and not silence.guessed_m and unseen_ms == piece.duration_ms
    piece.metres, piece.guessed_m, piece.pins = metres, metres * (not is_measured), ()
    places = _places(around)
    piece.start, piece.end = places.get(hole.start_ms, piece.start), places.get(hole.end_ms, piece.end)
    piece.day = silence.day if hole.end_ms == silence.end_ms else calendar.date_of(hole.end_ms)
    return piece


def _places(spliced: list[Piece | _Hole]) -> dict[int, Position]:
    """Where the vehicle was, at each instant at which a source saw it."""
    silences = [silence for each in spliced if isinstance(each, _Hole) for silence in reversed(each.silences)]
    pieces = [*silences, *(each for each in spliced if isinstance(each, Piece))]
    ends = (end for piece in pieces for end in ((piece.start_ms, piece.start), (piece.end_ms, piece.end)))
    return {time_ms: place for time_ms, place in ends if place}


def _tightest(hole: _Hole) -> Piece:
    """Of silences that are alike, the first that an odometer measured."""
    shortest_ms = min(silence.duration_ms for silence in hole.silences)
    alike = (silence for silence in hole.silences if silence.duration_ms <= shortest_ms + ALIKE_MS)
    return min(alike, key=lambda silence: not silence.by_odometer)
