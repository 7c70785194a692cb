"""A device that changes vehicles: its own timeline is cut at the instant, and each side has its part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.between_days import Link, all_shares
from mileage.distance.day_pieces import Outline, outline
from mileage.distance.estimate import Estimate
from mileage.distance.figure import ABOUT_GUESSES, Figure, about_guesses, figure
from mileage.distance.piece_sequence import Page, Pieces, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS, Metres, Piece, total_m

Tracks = Mapping[date, tuple[list[Point], EstimateRules]]


class Side(Struct, array_like=True, gc=False):
    """One vehicle's part of the stretch across a handover. It is stored, so fields are only ever added at the end."""

    at_ms: int
    arrives: bool
    """The device came to this vehicle, and did not leave it."""
    piece: Piece
    own_m: int = 0
    own_day: date | None = None
    """How much more the device's whole track gives for this vehicle's points than they do alone, and their day."""
    is_measured: bool = True
    """If not, the device has no report beyond the handover, and this only marks its first or its last."""

    @property
    def probe_ms(self) -> int:
        """An instant of the vehicle's silence that this lies in."""
        return self.piece.end_ms - 1 if self.arrives else self.piece.start_ms


class HandoverShare(Struct, frozen=True, array_like=True, gc=False):
    """What handovers add to a day. It is stored with the day."""

    start_ms: int
    end_ms: int
    parts: Metres
    guessed_m: int = 0
    """With what of the carried part is a guess."""
    is_own: bool = False
    """It is spread over the day's own pieces."""

    @property
    def own_m(self) -> int:
        return sum(self.parts) * self.is_own


def sides(tracks: Tracks, instants: Sequence[int], source: str, calendar: Calendar) -> list[list[Side]]:
    """For each of the device's spells: before the first instant, between each two, and after the last."""
    days = _outlines(tracks, BEGINNING_MS, END_MS, source, calendar)
    whole, found = PieceSequence(lambda _: Page(days), lambda day: tracks[day.date][0]).pieces, list[list[Side]]()
    first_ms, last_ms = (days[0].first.time_ms, days[-1].last.time_ms) if days else (END_MS, BEGINNING_MS)
    for from_ms, until_ms in pairwise([BEGINNING_MS, *instants, END_MS]):
        found.append(mine := [])
        arrives, leaves = first_ms < from_ms <= last_ms, first_ms < until_ms <= last_ms
        if not (own := _outlines(tracks, from_ms, until_ms, source, calendar)):
            if arrives and leaves:
                piece = _joined(whole, from_ms, until_ms, calendar.date_of(until_ms - 1))
                mine.append(Side(until_ms, False, piece))
            continue
        start_ms, end_ms = max(from_ms, own[0].first.time_ms), min(until_ms, own[-1].last.time_ms)
        if arrives:
            mine.append(Side(from_ms, True, _joined(whole, from_ms, start_ms, own[0].date), 0, own[0].date))
        if leaves:
            piece = _joined(whole, end_ms, until_ms, calendar.date_of(until_ms - 1))
            mine.append(Side(until_ms, False, piece, 0, own[-1].date))
        if mine:
            due_m = total_m(whole(from_ms, until_ms), from_ms, until_ms)
            mine[-1].own_m = due_m - sum(day.distance_m for day in own) - sum(side.piece.metres for side in mine)
        if not arrives and from_ms > BEGINNING_MS:
            mine.append(Side(from_ms, True, Piece(start_ms, start_ms), is_measured=False))
        if not leaves and until_ms < END_MS:
            mine.append(Side(until_ms, False, Piece(end_ms, end_ms), is_measured=False))
    return found


def carved(silence: Piece, all_sides: Iterable[Side], calendar: Calendar) -> list[Piece]:
    """A vehicle's silence, with its sides of handovers put in.

    What it has beyond them is a guess, since its ends may be two devices' odometers. If the sides of a device that left
    and of one that came were both measured, they are all that it has.
    """
    if not (inside := _inside(silence, all_sides)):
        return [silence]
    is_cut = not inside[0].arrives and inside[-1].arrives and inside[0].is_measured and inside[-1].is_measured
    left_m = 0 if is_cut else max(0, silence.metres - sum(side.piece.metres for side in inside))
    pieces, rests, from_ms = list[Piece](), list[Piece](), silence.start_ms
    for piece in [*(side.piece for side in inside), Piece(silence.end_ms, silence.end_ms)]:
        if from_ms < piece.start_ms:
            day = silence.day and calendar.date_of(piece.start_ms)
            start, end = pieces[-1].end if pieces else silence.start, piece.start or silence.end
            rests.append(Piece(from_ms, piece.start_ms, 0, day, silence.source, start, end))
            pieces.append(rests[-1])
        pieces += [piece] * (piece.duration_ms > 0)
        from_ms = piece.end_ms
    if rests:
        longest = max(rests, key=lambda rest: rest.duration_ms)
        longest.metres = longest.guessed_m = left_m
    return pieces


def handed(own: Pieces, all_sides: Sequence[Side], calendar: Calendar) -> Iterator[tuple[date, HandoverShare]]:
    """How the sides change a vehicle's days. One that lies where the vehicle has other reports changes nothing."""
    silences = {piece.start_ms: piece for side in all_sides for piece in own(side.probe_ms, side.probe_ms + 1)}
    for _, silence in sorted(silences.items()):
        if not (inside := _inside(silence, all_sides)):
            continue
        taken = structs.replace(silence, metres=-silence.metres, guessed_m=-silence.guessed_m)
        for piece in (taken, *carved(silence, inside, calendar)):
            if piece.metres and piece.day:
                parts = piece.as_parts(calendar.midnight_ms(piece.day))
                yield piece.day, HandoverShare(piece.start_ms, piece.end_ms, parts, piece.guessed_m)
        for side in inside:
            if side.own_m and side.own_day:
                parts = (side.own_m, 0, 0, 0) if side.piece.by_odometer else (0, side.own_m, 0, 0)
                yield side.own_day, HandoverShare(side.probe_ms, side.probe_ms, parts, is_own=True)


def with_handed(measured: Figure, guess_mm: int, handed: Sequence[HandoverShare]) -> Figure:
    """No part goes below zero while another has something to give."""
    parts = [sum(metres) for metres in zip(measured[:4], *(each.parts for each in handed), strict=True)]
    for part in range(4):
        if parts[part] < 0 < max(parts):
            parts[parts.index(max(parts))] += parts[part]
            parts[part] = 0
    result = Figure(parts[0], parts[1], parts[2], parts[3], measured.flags & ~ABOUT_GUESSES)
    guess_mm += 1000 * sum(each.guessed_m for each in handed)
    return result._replace(flags=result.flags | about_guesses(result.parts, guess_mm))


def _inside(silence: Piece, all_sides: Iterable[Side]) -> list[Side]:
    """In order, and without one that overlaps the one before."""
    inside, from_ms = list[Side](), silence.start_ms
    for side in sorted(all_sides, key=lambda side: side.piece.start_ms) if silence.silent else ():
        if from_ms <= side.piece.start_ms and side.piece.end_ms <= silence.end_ms and side.probe_ms >= silence.start_ms:
            inside += [side] * (side.probe_ms < silence.end_ms)
            from_ms = side.piece.end_ms
    return inside


def _joined(whole: Pieces, from_ms: int, until_ms: int, day: date) -> Piece:
    """The device's pieces of a period as one. Whose the metres of a silence are is a guess."""
    pieces = [piece.clipped(from_ms, until_ms) for piece in whole(from_ms, max(until_ms, from_ms + 1))]
    metres, silent = sum(piece.metres for piece in pieces), any(piece.silent for piece in pieces)
    return structs.replace(
        pieces[0],
        end_ms=until_ms,
        metres=metres,
        day=day,
        end=pieces[-1].end,
        silent=silent,
        placed=all(piece.placed for piece in pieces),
        guessed_m=metres * silent,
    )


def _outlines(tracks: Tracks, from_ms: int, until_ms: int, source: str, calendar: Calendar) -> list[Outline]:
    """The days that the points of this period would make alone."""
    chain = []
    for day, (points, rules) in sorted(tracks.items()):
        estimate = Estimate()
        estimate.add([point for point in points if from_ms <= point.time_ms < until_ms], rules)
        if (summary := estimate.summarise(rules)).has_edges:
            chain.append(Link(day, summary, rules))
    return [
        outline(day, source, summary, shares, figure(summary, *shares).distance_m, rules, calendar)
        for (day, summary, rules), shares in zip(chain, all_shares(chain, calendar), strict=True)
    ]
