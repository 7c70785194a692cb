"""Splicing the timelines of a vehicle's sources into one.

Each day has its order of sources. The first stands wherever it saw the vehicle. Its silences are filled from the
second, and so on. A time that no source saw is a *hole*, and gets its metres from one of the silences around it.

Say one tracker is silent from 12:00 to 13:00, and its odometer rises by 10 km. Another sees 2 km from 12:10 to 12:30,
and has no other reports. The other 8 km are shared by time between the two holes: 2 km before 12:10, and 6 km
after 12:30. The holes share the silence's doubt too, as far as their metres and their time leave room for it.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import pairwise, takewhile
from typing import NamedTuple

from msgspec import structs

from mileage.core.calendar import Calendar
from mileage.distance import timing
from mileage.distance.dashboard import MAX_KMH, TOLERANCE_M, is_possible
from mileage.distance.doubt import Doubt
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Pin, Position, total_m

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

    silence: Piece
    holes: list[_Hole]
    """The holes that share what is left."""
    joined: Piece
    """Those holes laid end to end from the instant 0, with their metres and with the silence's pins."""
    places: dict[int, Position]
    """Where the vehicle was, at the ends of the holes."""

    def share(self, hole: _Hole) -> Piece:
        """One of the holes, with its part of the metres, of the pins and of the silence's doubt."""
        from_ms = _time_in(self.holes, hole.start_ms)
        part = self.joined.clipped(from_ms, from_ms + hole.duration_ms)
        piece = structs.replace(self.silence.clipped(hole.start_ms, hole.end_ms))
        piece.metres = part.metres
        piece.pins = tuple((hole.start_ms + pin_ms - from_ms, pin_m) for pin_ms, pin_m in part.pins)
        if self.silence.doubt is None:
            return piece

        room_m = max(0, timing.reach_m(self.joined.duration_ms, MAX_KMH) - self.joined.metres)
        of_all_holes = _limited(self.silence.doubt, self.joined.metres, room_m)
        if self.joined.pins:
            piece.doubt = of_all_holes.share(part.metres, self.joined.metres)
        else:
            piece.doubt = of_all_holes.share(hole.duration_ms, self.joined.duration_ms)
        return piece

    def shared_across(self, time_ms: int) -> list[Piece]:
        """The holes' parts between the pins on the two sides of an instant. None, if it is at a pin or outside."""
        sharing = []
        for between_pins in timing.split_at(self.joined, _time_in(self.holes, time_ms)):
            for hole in self.holes:
                hole_from_ms = _time_in(self.holes, hole.start_ms)
                if between_pins.overlaps(hole_from_ms, hole_from_ms + hole.duration_ms):
                    offset_ms = hole.start_ms - hole_from_ms
                    period = between_pins.start_ms + offset_ms, between_pins.end_ms + offset_ms
                    sharing.append(self.share(hole).clipped(*period))
        return sharing


class Merge:
    """Several timelines as one. Each of its pieces is the same whatever period is asked for."""

    def __init__(self, sources_on: Callable[[date], Sequence[Pieces]], calendar: Calendar) -> None:
        """`sources_on` gives all of the sources, with the one that is most trusted on that day first."""
        self._sources_on = sources_on
        self._calendar = calendar
        self._unseen: dict[tuple[str, int, int], _Unseen] = {}

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """Give, whole and in order, the pieces that overlap a period."""
        for each in self._spliced(from_ms, until_ms):
            yield each if isinstance(each, Piece) else self._filled(each)

    def shared_across(self, time_ms: int) -> list[Piece]:
        """The pieces that share one distance by time and lie on both sides of an instant, for `timing.of_share`.

        Those are the holes of one silence, or else the one piece that the instant is in.
        """
        at_instant = next(self._spliced(time_ms - 1, time_ms))
        if isinstance(at_instant, _Hole):
            silences = [_tightest(at_instant)] if at_instant.silences else []
        else:
            sources = self._sources_on(self._calendar.date_of(time_ms - 1))
            of_sources = (next(source(time_ms - 1, time_ms)) for source in sources)
            passed_over = takewhile(lambda piece: piece.silent, of_sources)
            silences = [piece for piece in passed_over if piece.duration_ms <= SEARCHED_MS]

        for silence in silences:
            if silence.metres <= 0:
                continue
            unseen = self._unseen_part(silence)
            if len(unseen.holes) > 1 and (sharing := unseen.shared_across(time_ms)):
                return sharing
        return timing.split_at(next(self.pieces(time_ms - 1, time_ms)), time_ms)

    def _spliced(self, from_ms: int, until_ms: int) -> Iterator[Piece | _Hole]:
        """As the function `_spliced`, with each day in its own order. A hole has that of the day on which it begins."""
        calendar = self._calendar
        while from_ms < until_ms:
            day = calendar.date_of(from_ms)
            midnight_ms = calendar.midnight_ms(day)
            end_ms = calendar.end_ms(day)
            for each in _spliced(self._sources_on(day), from_ms, min(until_ms, end_ms)):
                if isinstance(each, Piece):
                    each = each.clipped(midnight_ms, end_ms)
                elif each.start_ms < midnight_ms and len(each.silences) > 1:
                    sources = self._sources_on(calendar.date_of(each.start_ms))
                    each = next(_spliced(sources, each.start_ms, each.start_ms + 1))
                yield each
                from_ms = each.end_ms

    def _filled(self, hole: _Hole) -> Piece:
        """The hole as a piece, with its share of the tightest silence around it."""
        if not hole.silences:
            return Piece(hole.start_ms, hole.end_ms)
        silence = _tightest(hole)
        if silence.start_ms == hole.start_ms and silence.end_ms == hole.end_ms:
            return silence
        unseen = self._unseen_part(silence)
        is_only_hole = len(unseen.holes) == 1
        is_all_unseen = silence.doubt is not None and unseen.joined.duration_ms == silence.duration_ms
        is_measured = (is_only_hole or is_all_unseen) and silence.by_odometer and not silence.guessed_m

        piece = unseen.share(hole)
        piece.guessed_m = 0 if is_measured else piece.metres
        piece.start = unseen.places.get(hole.start_ms, piece.start)
        piece.end = unseen.places.get(hole.end_ms, piece.end)
        piece.day = silence.day if hole.end_ms == silence.end_ms else self._calendar.date_of(hole.end_ms)
        return piece

    def _unseen_part(self, silence: Piece) -> _Unseen:
        """Take out of a silence what other sources saw in it, and the holes that shorter silences account for."""
        key = silence.source, silence.start_ms, silence.end_ms
        if key in self._unseen and self._unseen[key].silence == silence:
            return self._unseen[key]

        in_silence = list(self._spliced(silence.start_ms, silence.end_ms))
        known = []
        holes = []
        for each in in_silence:
            if isinstance(each, Piece):
                known.append(each)
            elif _tightest(each).duration_ms < silence.duration_ms:
                known.append(self._filled(each))
            else:
                holes.append(each)
        left_m = max(0, silence.metres - total_m(known, silence.start_ms, silence.end_ms))
        joined = Piece(0, _time_in(holes, silence.end_ms), left_m)
        joined.pins = _pins_in_holes(silence, known, holes, joined)
        self._unseen[key] = _Unseen(silence, holes, joined, _places(in_silence))
        return self._unseen[key]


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


def _time_in(holes: list[_Hole], until_ms: int) -> int:
    """How much of these holes' time has passed by an instant."""
    return sum(min(hole.end_ms, until_ms) - hole.start_ms for hole in holes if hole.start_ms < until_ms)


def _pins_in_holes(silence: Piece, known: list[Piece], holes: list[_Hole], joined: Piece) -> tuple[Pin, ...]:
    """The silence's pins as those of its `joined` holes: each less what is known to have been driven before it.

    Another source shows a pin to be wrong if it saw more on one side than the pin allows. It shows all of them to be
    wrong if they leave some metres too little time.
    """
    if silence.doubt is None or not joined.metres:  # a day of an earlier method stays as it was billed
        return ()
    pins: list[Pin] = [(0, 0)]
    for pin_ms, pin_m in silence.pins:
        reached_ms, reached_m = pins[-1]
        in_holes_ms = _time_in(holes, pin_ms)
        unseen_m = pin_m - total_m(known, silence.start_ms, pin_ms)
        fits = -TOLERANCE_M <= unseen_m <= joined.metres + TOLERANCE_M
        if fits and reached_ms < in_holes_ms < joined.end_ms:
            pins.append((in_holes_ms, max(reached_m, min(unseen_m, joined.metres))))
    for (from_ms, from_m), (until_ms, until_m) in pairwise([*pins, (joined.end_ms, joined.metres)]):
        if not is_possible(until_m - from_m, until_ms - from_ms):
            return ()
    return tuple(pins[1:])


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


def _places(spliced: list[Piece | _Hole]) -> dict[int, Position]:
    """Where the vehicle was at the ends of the holes, as far as any source says.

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
    ends_ms = {time_ms for each in spliced if isinstance(each, _Hole) for time_ms in (each.start_ms, each.end_ms)}
    return {time_ms: places[time_ms] for time_ms in ends_ms if time_ms in places}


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
