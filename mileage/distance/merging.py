"""Splicing the timelines of a vehicle's sources into one.

The first source stands wherever it saw the vehicle. Its silences are filled from the second, and so on. A time that
no source saw is a *hole*, and gets its metres from one of the silences around it.

Say one tracker is silent from 12:00 to 13:00, and its odometer rises by 10 km. Another sees 2 km from 12:10 to 12:30,
and has no other reports. The other 8 km are shared by time between the two holes: 2 km before 12:10, and 6 km
after 12:30. The holes share the silence's doubt too, as far as their metres and their time leave room for it.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from mileage.core.calendar import Calendar
from mileage.distance import timing
from mileage.distance.dashboard import MAX_KMH
from mileage.distance.doubt import Doubt
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position

ALIKE_MS = 3_600_000
"""Silences whose lengths differ by no more than this say equally much about a time that no source saw."""
SEARCHED_MS = 3 * 86_400_000
"""A longer silence is not searched for the holes around an instant that another source saw, which takes a replay."""


class _Hole(NamedTuple):
    """A time that no source saw."""

    start_ms: int
    end_ms: int
    silences: tuple[Piece, ...]
    """Those that it lies in, in the order of their sources."""

    @property
    def duration_ms(self) -> int:
        return self.end_ms - self.start_ms


class _Unseen(NamedTuple):
    """What is left of a silence once everything that is better known has been taken out."""

    metres: int
    holes: list[_Hole]
    """The holes that share these metres by time."""

    @property
    def duration_ms(self) -> int:
        return sum(hole.duration_ms for hole in self.holes)

    def metres_of(self, hole: _Hole) -> int:
        """One hole's share. It is a difference of running totals, so that the shares add up."""
        earlier_ms = sum(other.duration_ms for other in self.holes if other.start_ms < hole.start_ms)
        by_its_start_m = self.metres * earlier_ms // self.duration_ms
        by_its_end_m = self.metres * (earlier_ms + hole.duration_ms) // self.duration_ms
        return by_its_end_m - by_its_start_m


def merged(sources: Sequence[Pieces], calendar: Calendar, from_ms: int, until_ms: int) -> Iterator[Piece]:
    """The pieces that overlap a period, in order, from sources that are given with the most trusted first.

    Each piece is the same whatever period is asked for.
    """
    for each in _spliced(sources, from_ms, until_ms):
        if isinstance(each, Piece):
            yield each
        else:
            yield _filled(each, sources, calendar)


def shared_across(sources: Sequence[Pieces], calendar: Calendar, time_ms: int) -> list[Piece]:
    """The pieces that share one distance by time and lie on both sides of an instant, as `timing.of_share` takes them.

    Those are the holes of one silence, or else the one piece that the instant is in.
    """
    at_instant = next(_spliced(sources, time_ms - 1, time_ms))
    if isinstance(at_instant, _Hole):
        silences = [_tightest(at_instant)] if at_instant.silences else []
    else:
        of_sources = (next(source(time_ms - 1, time_ms)) for source in sources)
        passed_over = takewhile(lambda piece: piece.silent, of_sources)
        silences = [piece for piece in passed_over if piece.duration_ms <= SEARCHED_MS]

    for silence in silences:
        if silence.metres <= 0:
            continue
        unseen = _unseen_part(silence, list(_spliced(sources, silence.start_ms, silence.end_ms)), sources, calendar)
        if len(unseen.holes) > 1 and unseen.holes[0].start_ms < time_ms < unseen.holes[-1].end_ms:
            return [_share_of(silence, unseen, hole) for hole in unseen.holes]
    return timing.split_at(next(merged(sources, calendar, time_ms - 1, time_ms)), time_ms)


def _spliced(sources: Sequence[Pieces], from_ms: int, until_ms: int) -> Iterator[Piece | _Hole]:
    """In order, the pieces that some source saw and the holes between them."""
    if not sources:
        yield _Hole(BEGINNING_MS, END_MS, ())
        return
    first, *others = sources
    for piece in first(from_ms, until_ms):
        if not piece.silent:
            yield piece
            continue
        for filling in _spliced(others, max(from_ms, piece.start_ms), min(until_ms, piece.end_ms)):
            if isinstance(filling, Piece):
                yield filling.clipped(piece.start_ms, piece.end_ms)
            else:
                yield _narrowed(filling, piece)


def _narrowed(hole: _Hole, silence: Piece) -> _Hole:
    """The part of the later sources' hole in which this source is silent too."""
    silences = hole.silences
    if silence.day:  # before a source's first report or after its last, it says nothing about the metres
        silences = (silence, *silences)
    return _Hole(max(silence.start_ms, hole.start_ms), min(silence.end_ms, hole.end_ms), silences)


def _filled(hole: _Hole, sources: Sequence[Pieces], calendar: Calendar) -> Piece:
    """The hole as a piece, with its share of the tightest silence around it."""
    if not hole.silences:
        return Piece(hole.start_ms, hole.end_ms)
    silence = _tightest(hole)
    if silence.start_ms == hole.start_ms and silence.end_ms == hole.end_ms:
        return silence
    in_silence = list(_spliced(sources, silence.start_ms, silence.end_ms))
    unseen = _unseen_part(silence, in_silence, sources, calendar)
    is_only_hole = unseen.duration_ms == hole.duration_ms
    is_measured = is_only_hole and silence.by_odometer and not silence.guessed_m
    places = _places(in_silence)

    piece = _share_of(silence, unseen, hole)
    piece.guessed_m = 0 if is_measured else piece.metres
    piece.start = places.get(hole.start_ms, piece.start)
    piece.end = places.get(hole.end_ms, piece.end)
    piece.day = silence.day if hole.end_ms == silence.end_ms else calendar.date_of(hole.end_ms)
    return piece


def _share_of(silence: Piece, unseen: _Unseen, hole: _Hole) -> Piece:
    """A hole with its share of what is left of a silence, and of that silence's doubt."""
    piece = structs.replace(silence.clipped(hole.start_ms, hole.end_ms))
    piece.metres = unseen.metres_of(hole)
    piece.pins = ()  # they count the whole silence's metres, which this piece no longer has
    if silence.doubt is not None:
        room_m = max(0, timing.reach_m(unseen.duration_ms, MAX_KMH) - unseen.metres)
        of_all_holes = _limited(silence.doubt, unseen.metres, room_m)
        piece.doubt = of_all_holes.share(hole.duration_ms, unseen.duration_ms)
    return piece


def _limited(doubt: Doubt, below_m: int, above_m: int) -> Doubt:
    """The doubt, scaled down on each side on which it reaches further than this."""
    below = min(1, below_m / (doubt.below_m or 1))
    above = min(1, above_m / (doubt.above_m or 1))
    return Doubt(
        below_mm=round(doubt.below_mm * below),
        above_mm=round(doubt.above_mm * above),
        below_m2=round(doubt.below_m2 * below**2),
        above_m2=round(doubt.above_m2 * above**2),
    )


def _unseen_part(
    silence: Piece, in_silence: list[Piece | _Hole], sources: Sequence[Pieces], calendar: Calendar
) -> _Unseen:
    """Take out of a silence what other sources saw in it, and the holes that shorter silences account for."""
    metres = silence.metres
    holes = []
    for each in in_silence:
        if isinstance(each, Piece):
            metres -= each.metres_by(silence.end_ms) - each.metres_by(silence.start_ms)
        elif _tightest(each).duration_ms < silence.duration_ms:
            metres -= _filled(each, sources, calendar).metres
        else:
            holes.append(each)
    return _Unseen(max(0, metres), holes)


def _places(spliced: list[Piece | _Hole]) -> dict[int, Position]:
    """Where the vehicle was, at each instant at which a source saw it.

    Where they differ, a piece that was seen is believed over the end of a silence, and an earlier source over a later.
    """
    least_trusted_first: list[Piece] = []
    for each in spliced:
        if isinstance(each, _Hole):
            least_trusted_first += reversed(each.silences)
    least_trusted_first += [each for each in spliced if isinstance(each, Piece)]
    places = {}
    for piece in least_trusted_first:
        if piece.start:
            places[piece.start_ms] = piece.start
        if piece.end:
            places[piece.end_ms] = piece.end
    return places


def _tightest(hole: _Hole) -> Piece:
    """The silence that says most about a hole.

    Of those that are about as short as the shortest, it is the first that an odometer measured, or else the first.
    """
    shortest_ms = min(silence.duration_ms for silence in hole.silences)
    alike = [silence for silence in hole.silences if silence.duration_ms <= shortest_ms + ALIKE_MS]
    for silence in alike:
        if silence.by_odometer:
            return silence
    return alike[0]
