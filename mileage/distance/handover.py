"""A device that changes vehicles: its own timeline is cut at the instant, and each vehicle has its side of the cut.

Say a tracker reports at 12:01 and at 12:05, 4 km further on, and is moved from van A to van B at 12:02. Neither van's
own points hold those 4 km. A gets a side of 1 km, and B one of 3 km.

`sides` works the sides out from the device's track. `carved` puts them into a vehicle's timeline, and `handed`
makes the same change to its days' figures.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import shifts, timing
from mileage.distance.between_days import Link, all_shares
from mileage.distance.day_pieces import Outline, inside, outline
from mileage.distance.doubt import NO_DOUBT
from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure
from mileage.distance.piece_sequence import Page, Pieces, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, total_doubt, total_m
from mileage.distance.shifts import Shift

Tracks = Mapping[date, tuple[list[Point], EstimateRules]]
"""A device's points by day, with the rules that measure each day."""


class Side(Struct, array_like=True, gc=False):
    """One vehicle's part of the stretch across a handover. It is stored, so fields are only ever added at the end."""

    at_ms: int
    """The instant of the handover."""
    arrives: bool
    """True for the vehicle that the device came to, and false for the one that it left."""
    piece: Piece
    own_m: int = 0
    """A remainder that makes the totals agree. If the device's whole track gives 50.0 km for its time in this vehicle,
    and the vehicle's own days and its sides give 49.8, this is 200."""
    own_day: date | None = None
    """The day that gets the remainder."""
    is_measured: bool = True
    """If not, the device has no report beyond the handover, and this only marks its first or its last."""

    @property
    def probe_ms(self) -> int:
        """An instant by which to find the silence, in the vehicle's own timeline, that this side belongs to."""
        return self.piece.end_ms - 1 if self.arrives else self.piece.start_ms


class _DeviceTimeline(NamedTuple):
    """A device's whole track, as if it had never changed vehicles."""

    pieces: Pieces
    first_ms: int
    last_ms: int
    top_kmh: float

    def has_reports_around(self, time_ms: int) -> bool:
        return self.first_ms < time_ms <= self.last_ms


def sides(tracks: Tracks, instants: Sequence[int], source: str, calendar: Calendar) -> list[list[Side]]:
    """The sides of each period that a device spent in one vehicle, given the instants of its handovers in order.

    There is a list for the time before the first instant, one between each two, and one after the last.
    """
    days = _outlines(tracks, BEGINNING_MS, END_MS, source, calendar)
    sequence = PieceSequence(lambda _: Page(days), lambda day: inside(day, tracks[day.date][0]))
    if days:
        top_kmh = days[-1].rules.max_sustained_kmh
        device = _DeviceTimeline(sequence.pieces, days[0].first.time_ms, days[-1].last.time_ms, top_kmh)
    else:
        device = _DeviceTimeline(sequence.pieces, first_ms=END_MS, last_ms=BEGINNING_MS, top_kmh=0)
    found = []
    for from_ms, until_ms in pairwise([BEGINNING_MS, *instants, END_MS]):
        if own_days := _outlines(tracks, from_ms, until_ms, source, calendar):
            found.append(_sides_around_reports(device, own_days, from_ms, until_ms, calendar))
        else:
            found.append(_sides_without_reports(device, from_ms, until_ms, calendar))
    return found


def _sides_without_reports(device: _DeviceTimeline, from_ms: int, until_ms: int, calendar: Calendar) -> list[Side]:
    """A vehicle that had the device only between two of its reports has one side, which is the whole period."""
    if not (device.has_reports_around(from_ms) and device.has_reports_around(until_ms)):
        return []
    piece = _joined(device, from_ms, until_ms, calendar.date_of(until_ms - 1))
    return [Side(until_ms, arrives=False, piece=piece)]


def _sides_around_reports(
    device: _DeviceTimeline, own_days: list[Outline], from_ms: int, until_ms: int, calendar: Calendar
) -> list[Side]:
    """One side leads from the device's arrival to its first report, and one from its last report to its leaving.

    With the vehicle's own days, they add up to what the device's whole track gives for the period.
    """
    first_ms = max(from_ms, own_days[0].first.time_ms)
    last_ms = min(until_ms, own_days[-1].last.time_ms)
    is_arrival_measured = device.has_reports_around(from_ms)
    is_leaving_measured = device.has_reports_around(until_ms)
    found = []
    if is_arrival_measured:
        piece = _joined(device, from_ms, first_ms, own_days[0].date)
        found.append(Side(from_ms, arrives=True, piece=piece, own_day=own_days[0].date))
    if is_leaving_measured:
        piece = _joined(device, last_ms, until_ms, calendar.date_of(until_ms - 1))
        found.append(Side(until_ms, arrives=False, piece=piece, own_day=own_days[-1].date))
    if found:
        due_m = total_m(device.pieces(from_ms, until_ms), from_ms, until_ms)
        counted_m = sum(day.distance_m for day in own_days) + sum(side.piece.metres for side in found)
        found[-1].own_m = due_m - counted_m
    if not is_arrival_measured and from_ms > BEGINNING_MS:
        found.append(Side(from_ms, arrives=True, piece=Piece(first_ms, first_ms), is_measured=False))
    if not is_leaving_measured and until_ms < END_MS:
        found.append(Side(until_ms, arrives=False, piece=Piece(last_ms, last_ms), is_measured=False))
    return found


def carved(silence: Piece, all_sides: Iterable[Side], calendar: Calendar) -> list[Piece]:
    """The pieces that replace a vehicle's silence, once the sides that lie in it are put in. They cover the same time.

    What the silence has beyond the sides is a guess, since its ends may be two devices' odometers. The longest time
    between the sides gets it, and all of it is in doubt. If one device left and another came, and both sides were
    measured, nothing is guessed.
    """
    its_sides = _inside(silence, all_sides)
    if not its_sides:
        return [silence]
    pieces: list[Piece] = []
    rests: list[Piece] = []
    reached_ms = silence.start_ms
    end_mark = Piece(silence.end_ms, silence.end_ms)
    for piece in [*(side.piece for side in its_sides), end_mark]:
        if reached_ms < piece.start_ms:
            rest = Piece(reached_ms, piece.start_ms, source=silence.source)
            rest.day = calendar.date_of(piece.start_ms) if silence.day else None
            rest.doubt = None if silence.doubt is None else NO_DOUBT
            rest.start = pieces[-1].end if pieces else silence.start
            rest.end = piece.start or silence.end
            rests.append(rest)
            pieces.append(rest)
        if piece.duration_ms > 0:
            pieces.append(piece)
        reached_ms = piece.end_ms
    if rests and not _is_measured_replacement(its_sides[0], its_sides[-1]):
        longest = max(rests, key=lambda rest: rest.duration_ms)
        longest.metres = max(0, silence.metres - sum(side.piece.metres for side in its_sides))
        longest.guessed_m = longest.metres
        if silence.doubt is not None:
            longest.doubt = structs.replace(silence.doubt, below_mm=1000 * longest.metres, below_m2=0)
    return pieces


def _is_measured_replacement(first: Side, last: Side) -> bool:
    return not first.arrives and last.arrives and first.is_measured and last.is_measured


def handed(own: Pieces, all_sides: Sequence[Side], calendar: Calendar) -> Iterator[tuple[date, Shift]]:
    """How the sides change a vehicle's days, given the timeline that its own points make.

    Each silence that holds a side is taken off its day, and the pieces that replace it are added to theirs. A side
    that lies where the vehicle has other reports changes nothing.
    """
    silences = {}
    for side in all_sides:
        for piece in own(side.probe_ms, side.probe_ms + 1):
            silences[piece.start_ms] = piece
    for _, silence in sorted(silences.items()):
        its_sides = _inside(silence, all_sides)
        if not its_sides:
            continue
        for piece in (shifts.negated(silence), *carved(silence, its_sides, calendar)):
            has_only_doubt = piece.day == silence.day and piece.doubt not in (None, NO_DOUBT)
            if piece.day and (piece.metres or has_only_doubt):
                yield piece.day, shifts.of_piece(piece, piece.day, calendar)
        for side in its_sides:
            if side.own_m and side.own_day:
                parts = (side.own_m, 0, 0, 0) if side.piece.by_odometer else (0, side.own_m, 0, 0)
                doubt = None if side.piece.doubt is None else NO_DOUBT
                yield side.own_day, Shift(side.probe_ms, side.probe_ms, parts, is_own=True, doubt=doubt)


def _inside(silence: Piece, all_sides: Iterable[Side]) -> list[Side]:
    """The sides that lie in a piece, if it is silent. They are in order, without any that overlaps the one before."""
    if not silence.silent:
        return []
    found = []
    reached_ms = silence.start_ms
    for side in sorted(all_sides, key=lambda side: side.piece.start_ms):
        fits = reached_ms <= side.piece.start_ms and side.piece.end_ms <= silence.end_ms
        # A side of no length at an end of the silence may belong to the piece beyond that end. Its probe says.
        if fits and silence.start_ms <= side.probe_ms < silence.end_ms:
            found.append(side)
            reached_ms = side.piece.end_ms
    return found


def _joined(device: _DeviceTimeline, from_ms: int, until_ms: int, day: date) -> Piece:
    """The device's pieces of a period as one, booked to `day`.

    Which vehicle drove a silence's metres is a guess. So for each, when they were driven is a doubt about how far.
    """
    searched_until_ms = max(until_ms, from_ms + 1)  # an empty period still needs the piece that it lies in
    overlapping = list(device.pieces(from_ms, searched_until_ms))
    at_start = timing.split_at(overlapping[0], from_ms)
    at_end = timing.split_at(overlapping[-1], until_ms)
    slack = timing.of_period(at_start, at_end, from_ms, until_ms, device.top_kmh)
    pieces = [piece.clipped(from_ms, until_ms) for piece in overlapping]
    metres = sum(piece.metres for piece in pieces)
    silent = any(piece.silent for piece in pieces)
    return structs.replace(
        pieces[0],
        end_ms=until_ms,
        metres=metres,
        day=day,
        end=pieces[-1].end,
        silent=silent,
        placed=all(piece.placed for piece in pieces),
        guessed_m=metres if silent else 0,
        doubt=(total_doubt(pieces) or NO_DOUBT) + slack.as_doubt,
        pins=pieces[0].pins if len(pieces) == 1 else (),
    )


def _outlines(tracks: Tracks, from_ms: int, until_ms: int, source: str, calendar: Calendar) -> list[Outline]:
    """The days that the points of this period would make alone."""
    chain = []
    for day, (points, rules) in sorted(tracks.items()):
        estimate = Estimate()
        estimate.add([point for point in points if from_ms <= point.time_ms < until_ms], rules)
        summary = estimate.summarise(rules)
        if summary.has_edges:
            chain.append(Link(day, summary, rules))
    outlines = []
    for link, shares in zip(chain, all_shares(chain, calendar), strict=True):
        distance_m = figure(link.summary, *shares).distance_m
        outlines.append(outline(link.date, source, link.summary, shares, distance_m, link.rules, calendar))
    return outlines
