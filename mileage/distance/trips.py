"""Cutting a timeline into trips at its stops. Every metre is in exactly one trip."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from mileage.core.calendar import Calendar
from mileage.distance.parts import NOTABLE_MM
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import END_MS, Piece

STANDING_KMH = 2
SILENT_PACE_KMH = 20
"""A silence held a stop if, at this pace, its metres would leave time for one."""
SHORT_M = 200
"""Less than this is shunting or drift. So is up to a kilometre in a stop that nobody saw: odometers count whole km."""
SPEED_OVER_MS = 30_000
"""With no reported speeds, the top speed is the best average over at least this long."""


@dataclass
class Trip:
    pieces: list[Piece]
    loose: list[Piece] = field(default_factory=list)
    """The short moves that count toward it."""
    is_short: bool = False

    @property
    def start_ms(self) -> int:
        return self.pieces[0].start_ms

    @property
    def end_ms(self) -> int:
        return self.pieces[-1].end_ms

    @property
    def sources(self) -> Counter[str]:
        """The metres that came from each."""
        metres = Counter[str]()
        for piece in self.pieces + self.loose:
            metres[piece.source] += piece.metres
        return metres

    @property
    def estimated_m(self) -> int:
        return sum(piece.metres if piece.silent else piece.guessed_m for piece in self.pieces + self.loose)

    @property
    def idle_ms(self) -> int:
        standing = (piece for piece in self.pieces if piece.placed and stands(piece))
        return sum(piece.duration_ms for piece in standing if (piece.speed_m_per_h or 0) < STANDING_KMH * 1000)

    @property
    def top_speed_kmh(self) -> float | None:
        if reported := max(piece.speed_m_per_h or 0 for piece in self.pieces):
            return reported / 1000
        speeds, metres, since_ms = [], 0, self.start_ms
        for piece in self.pieces:
            metres += piece.metres
            if not piece.placed or piece.end_ms - since_ms >= SPEED_OVER_MS:
                speeds += [metres * 3600 / (piece.end_ms - since_ms)] * piece.placed
                metres, since_ms = 0, piece.end_ms
        return max(speeds, default=None)

    @property
    def surest_ms(self) -> int:
        """An instant near its middle at which it was seen moving, so that late points leave it in the trip."""
        moving = [piece for piece in self.pieces if not (piece.silent or stands(piece))] or self.pieces
        return (moving[len(moving) // 2].start_ms + moving[len(moving) // 2].end_ms) // 2


def trips(pieces: Pieces, from_ms: int, until_ms: int, stop_ms: int, calendar: Calendar) -> Iterator[Trip]:
    """Those that start between two midnights. A short move counts toward its day's trip before it, or else after."""
    moves = _moves(pieces(from_ms - stop_ms, END_MS), until_ms, stop_ms)
    begun = (move for move in moves if from_ms <= move.start_ms < until_ms)
    for _, of_day in groupby(begun, lambda move: calendar.date_of(move.start_ms)):
        found, early = list[Trip](), list[Piece]()
        for move in of_day:
            if move.is_short:
                (found[-1].loose if found else early).extend(move.pieces)
            else:
                found.append(move)
        if found:
            found[0].loose += early
        yield from found or [Trip(early, is_short=True)]


def _moves(pieces: Iterable[Piece], until_ms: int, stop_ms: int) -> Iterator[Trip]:
    run, pause = list[Piece](), list[Piece]()
    for piece in pieces:
        is_standing, hides_stop = stands(piece), _hides_stop(piece, stop_ms)
        if run and not hides_stop:
            if not is_standing:
                run += [*pause, piece]
                pause = []
                continue
            if piece.end_ms - run[-1].end_ms < stop_ms:
                pause.append(piece)
                continue
        if run:
            yield Trip(run, is_short=sum(each.metres for each in run) < SHORT_M)
            yield from (Trip([each], is_short=True) for each in pause if each.metres)
            run, pause = [], []
        if piece.start_ms >= until_ms:
            return
        if not (is_standing or hides_stop):
            run = [piece]
        elif piece.metres:
            yield Trip([piece], is_short=piece.metres * 1000 <= NOTABLE_MM)
        if not run and piece.end_ms >= until_ms:
            return


def stands(piece: Piece) -> bool:
    return piece.metres * 3600 < STANDING_KMH * piece.duration_ms


def _hides_stop(piece: Piece, stop_ms: int) -> bool:
    return piece.silent and piece.duration_ms - piece.metres * 3600 / SILENT_PACE_KMH >= stop_ms
