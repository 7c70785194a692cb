"""Cutting a timeline into trips at its stops. Every metre is in exactly one trip.

A *move* is a drive, or a single piece outside any drive that has metres all the same. A move is a trip of its own
unless it is short. A short one is cut at midnight, and counts toward a trip that starts on its day. So a trip is the
same whatever dates are asked for, and its parts in two runs of dates add up.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from operator import itemgetter

from mileage.core.calendar import Calendar
from mileage.distance import joined_pieces
from mileage.distance.doubt import NO_SLACK, Margin, Slack
from mileage.distance.drive_ends import MOVING_KMH
from mileage.distance.drives import (
    DRIVE,
    GAP,
    LONGEST_WAIT_MS,
    SHORT_M,
    STOP,
    Segmenting,
    for_classing,
    segments,
    stands,
)
from mileage.distance.parts import NOTABLE_MM
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import END_MS, Piece, by_date, total_doubt

SILENT_PACE_KMH = 20
"""A silence held a stop if, at this pace, its metres would leave time for one."""
STEADY_SHARE = 0.1
"""Unless its pace is within this share of the speed at its end: then the vehicle has kept that speed all along."""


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
    def metres(self) -> int:
        """Its distance, with that of the short moves that count toward it."""
        return sum(self.sources.values())

    @property
    def sources(self) -> dict[str, int]:
        """The metres that came from each source."""
        metres: dict[str, int] = {}
        for piece in self.pieces + self.loose:
            metres[piece.source] = metres.get(piece.source, 0) + piece.metres
        return metres

    def within(self, from_ms: int, until_ms: int) -> "Trip":
        """Its part in a run of dates that it overlaps. If they hold all of it, that may be this very trip."""
        if not self.loose and from_ms <= self.start_ms and self.end_ms <= until_ms:
            return self
        return Trip(_parts(self.pieces, from_ms, until_ms), _parts(self.loose, from_ms, until_ms), self.is_short)

    def margin(self, slack: Slack = NO_SLACK) -> Margin | None:
        """The range around its metres, or None if a day of it has none. A part has the `slack` of its cuts."""
        doubt = total_doubt(self.pieces + self.loose)
        return None if doubt is None else Margin.of(doubt, self.metres, slack)

    @property
    def estimated_m(self) -> int:
        """The metres that were guessed, or driven in a silence. A tracker's usual wait is none."""
        return sum(piece.metres if piece.silent else piece.guessed_m for piece in self.pieces + self.loose)

    @property
    def idle_ms(self) -> int:
        """How long it was seen to stand."""
        return joined_pieces.idle_ms(self.pieces)

    @property
    def top_speed_kmh(self) -> float | None:
        """The highest speed that was reported, or else the best that its positions show. None if it has neither."""
        if reported_m_per_h := max(piece.speed_m_per_h or 0 for piece in self.pieces):
            return reported_m_per_h / 1000
        return joined_pieces.best_average_kmh(self.pieces)

    @property
    def surest_ms(self) -> int:
        """When it was first seen moving, or else its middle. Late points leave that instant in the trip."""
        seen_moving = (piece for piece in self.pieces if not (piece.silent or stands(piece)))
        return next((piece.start_ms for piece in seen_moving), (self.start_ms + self.end_ms) // 2)


def trips(pieces: Pieces, from_ms: int, until_ms: int, stop_ms: int, calendar: Calendar) -> Iterator[Trip]:
    """The trips that overlap the time between two midnights, in order. A stop of `stop_ms` or more ends a trip.

    Each has all its pieces, also those outside that time, but only the short moves inside it.
    """
    segmenting = Segmenting(lambda piece: _kind_of(piece, stop_ms), stop_ms, halts_between={(DRIVE, DRIVE)})
    since_ms = _where_to_start_reading(pieces, from_ms, segmenting)
    moves = _moves(pieces(since_ms, END_MS), until_ms, segmenting)
    for _, of_day in groupby(_dated(moves, from_ms, until_ms, calendar), itemgetter(0)):
        yield from _trips_of_day(move for _, move in of_day)


def _where_to_start_reading(pieces: Pieces, time_ms: int, segmenting: Segmenting) -> int:
    """An instant that is early enough to show the start of any drive that the vehicle is on at this one."""
    lead_ms = segmenting.stop_ms + LONGEST_WAIT_MS  # a drive is known to start once this much before it has been read
    since_ms = time_ms - lead_ms
    while _set_off_ms(pieces(since_ms, END_MS), time_ms, segmenting) < since_ms + lead_ms:
        since_ms = time_ms - 4 * (time_ms - since_ms)
    return since_ms


def _set_off_ms(pieces: Iterable[Piece], time_ms: int, segmenting: Segmenting) -> int:
    """When, as far as these pieces show, the drive began that holds an instant. With no drive there, the instant."""
    for kind, segment in segments(for_classing(pieces), segmenting):
        start_ms = time_ms
        for piece in segment:
            start_ms = min(start_ms, piece.start_ms)
            if piece.end_ms > time_ms:
                return start_ms if kind == DRIVE else time_ms
    return time_ms


def _moves(pieces: Iterable[Piece], until_ms: int, segmenting: Segmenting) -> Iterator[Trip]:
    """Give the moves in order. It stops reading as soon as the vehicle is on no drive at or after `until_ms`."""
    for kind, segment in segments(for_classing(pieces), segmenting):
        if kind == DRIVE:
            drive = list(segment)
            yield Trip(drive, is_short=_is_short(drive))
            continue
        for piece in segment:
            if piece.metres:
                yield Trip([piece], is_short=kind == STOP or _is_short([piece]))
            if piece.end_ms >= until_ms:
                return


def _is_short(move: list[Piece]) -> bool:
    """Up to a kilometre that nobody saw is no trip either, since odometers count whole km."""
    metres = sum(piece.metres for piece in move)
    if all(piece.silent for piece in move):
        return metres * 1000 <= NOTABLE_MM
    return metres < SHORT_M


def _dated(moves: Iterable[Trip], from_ms: int, until_ms: int, calendar: Calendar) -> Iterator[tuple[date, Trip]]:
    """The moves that overlap the period, each after the date on which it starts. Short ones are cut at midnight."""
    for move in moves:
        if not move.is_short:
            if move.start_ms < until_ms and from_ms < move.end_ms:
                yield calendar.date_of(move.start_ms), move
            continue
        for day, of_day in groupby(by_date(move.pieces, from_ms, until_ms, calendar), itemgetter(0)):
            parts = [part for _, part in of_day]
            if any(part.metres for part in parts):
                yield day, Trip(parts, is_short=True)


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


def _kind_of(piece: Piece, stop_ms: int) -> str:
    """A silence is a gap, and so ends a trip, only if it has time for a stop.

    At 20 km/h, 5 km take 15 minutes. With stops of 5 minutes, a silence of 5 km is a gap if it lasts 20 or more.
    """
    if piece.silent and piece.duration_ms - piece.metres * 3600 / SILENT_PACE_KMH >= stop_ms:
        return DRIVE if _has_kept_its_speed(piece) else GAP
    return STOP if stands(piece) else DRIVE


def _has_kept_its_speed(silence: Piece) -> bool:
    """As when a platform repeats one frame from a slow drive. A day of an earlier method stays as it was billed."""
    speed_m_per_h = silence.speed_m_per_h or 0
    if silence.doubt is None or speed_m_per_h < MOVING_KMH * 1000:
        return False
    pace_m_per_h = silence.metres * 3_600_000 / silence.duration_ms
    return abs(pace_m_per_h - speed_m_per_h) <= STEADY_SHARE * speed_m_per_h


def _parts(pieces: list[Piece], from_ms: int, until_ms: int) -> list[Piece]:
    return [piece.clipped(from_ms, until_ms) for piece in pieces if piece.overlaps(from_ms, until_ms)]
