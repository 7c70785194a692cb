"""Cutting a timeline into trips at its stops. Every metre is in exactly one trip.

A *move* is a drive, or a single piece outside any drive that has metres all the same. A move is a trip of its own
unless it is short, and then it counts toward a trip of its day.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from mileage.core.calendar import Calendar
from mileage.distance.doubt import Margin
from mileage.distance.drives import DRIVE, GAP, SHORT_M, STANDING_KMH, STOP, Segmenting, segments, stands
from mileage.distance.parts import NOTABLE_MM
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import END_MS, Piece, total_doubt

SILENT_PACE_KMH = 20
"""A silence held a stop if, at this pace, its metres would leave time for one."""
SPEED_OVER_MS = 30_000
"""With no reported speeds, the top speed is the best average over at least this long."""


@dataclass
class Trip:
    pieces: list[Piece]
    loose: list[Piece] = field(default_factory=list)
    """The short moves that count toward it."""
    is_short: bool = False
    """It is only shunting or drift."""

    @property
    def start_ms(self) -> int:
        return self.pieces[0].start_ms

    @property
    def end_ms(self) -> int:
        return self.pieces[-1].end_ms

    @property
    def sources(self) -> Counter[str]:
        """The metres that came from each source."""
        metres = Counter[str]()
        for piece in self.pieces + self.loose:
            metres[piece.source] += piece.metres
        return metres

    @property
    def margin(self) -> Margin | None:
        """The range around its metres, or None if a day of it has none. A trip cuts no silence."""
        pieces = self.pieces + self.loose
        doubt = total_doubt(pieces)
        return None if doubt is None else Margin.of(doubt, sum(piece.metres for piece in pieces))

    @property
    def estimated_m(self) -> int:
        """The metres that were guessed, or driven in a silence."""
        return sum(piece.metres if piece.silent else piece.guessed_m for piece in self.pieces + self.loose)

    @property
    def idle_ms(self) -> int:
        """How long it was seen to stand."""
        return sum(piece.duration_ms for piece in self.pieces if _idles(piece))

    @property
    def top_speed_kmh(self) -> float | None:
        """The highest speed that was reported, or else the best that its positions show. None if it has neither."""
        if reported_m_per_h := max(piece.speed_m_per_h or 0 for piece in self.pieces):
            return reported_m_per_h / 1000
        return max(_average_speeds_kmh(self.pieces), default=None)

    @property
    def surest_ms(self) -> int:
        """An instant near its middle at which it was seen moving, so that late points leave it in the trip."""
        seen_moving = [piece for piece in self.pieces if not (piece.silent or stands(piece))]
        candidates = seen_moving or self.pieces
        middle = candidates[len(candidates) // 2]
        return (middle.start_ms + middle.end_ms) // 2


def trips(pieces: Pieces, from_ms: int, until_ms: int, stop_ms: int, calendar: Calendar) -> Iterator[Trip]:
    """The trips that start between two midnights, whole and in order. A stop of `stop_ms` or more ends a trip."""
    # Starting a stop's length early shows whether the vehicle was already on a trip at the first midnight.
    moves = _moves(pieces(from_ms - stop_ms, END_MS), until_ms, stop_ms)
    in_period = (move for move in moves if from_ms <= move.start_ms < until_ms)
    for _, of_day in groupby(in_period, lambda move: calendar.date_of(move.start_ms)):
        yield from _trips_of_day(of_day)


def _trips_of_day(moves: Iterable[Trip]) -> list[Trip]:
    """A short move counts toward the trip before it, or else the one after. With neither, they make one short trip."""
    found: list[Trip] = []
    before_first_trip: list[Piece] = []
    for move in moves:
        if not move.is_short:
            found.append(move)
        elif found:
            found[-1].loose += move.pieces
        else:
            before_first_trip += move.pieces
    if not found:
        return [Trip(before_first_trip, is_short=True)]
    found[0].loose += before_first_trip
    return found


def _moves(pieces: Iterable[Piece], until_ms: int, stop_ms: int) -> Iterator[Trip]:
    """Give the moves in order. It stops reading as soon as the vehicle is on no drive at or after `until_ms`."""
    segmenting = Segmenting(lambda piece: _kind_of(piece, stop_ms), stop_ms, halts_between={(DRIVE, DRIVE)})
    arrived_ms = None
    for kind, segment in segments(pieces, segmenting):
        if kind == DRIVE:
            drive = list(segment)
            yield Trip(drive, is_short=sum(piece.metres for piece in drive) < SHORT_M)
            arrived_ms = drive[-1].end_ms
            continue
        for piece in segment:
            if piece.metres:
                has_just_arrived = kind == STOP and arrived_ms is not None and piece.end_ms - arrived_ms < stop_ms
                # Up to a kilometre in a stop that nobody saw is no trip, since odometers count whole km.
                yield Trip([piece], is_short=has_just_arrived or piece.metres * 1000 <= NOTABLE_MM)
            if piece.end_ms >= until_ms:
                return
        arrived_ms = None


def _kind_of(piece: Piece, stop_ms: int) -> str:
    """A silence is a gap, and so ends a trip, only if it has time for a stop.

    At 20 km/h, 5 km take 15 minutes. With stops of 5 minutes, a silence of 5 km is a gap if it lasts 20 or more.
    """
    if piece.silent and piece.duration_ms - piece.metres * 3600 / SILENT_PACE_KMH >= stop_ms:
        return GAP
    return STOP if stands(piece) else DRIVE


def _idles(piece: Piece) -> bool:
    return piece.placed and stands(piece) and (piece.speed_m_per_h or 0) < STANDING_KMH * 1000


def _average_speeds_kmh(pieces: list[Piece]) -> Iterator[float]:
    """The speed over each run of placed pieces that lasts `SPEED_OVER_MS`. A piece that is not placed ends a run."""
    metres = 0
    since_ms = pieces[0].start_ms
    for piece in pieces:
        if piece.placed:
            metres += piece.metres
            elapsed_ms = piece.end_ms - since_ms
            if elapsed_ms < SPEED_OVER_MS:
                continue
            yield metres * 3600 / elapsed_ms
        metres = 0
        since_ms = piece.end_ms
