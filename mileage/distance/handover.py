"""A device that changes vehicles: its own timeline is cut at the instant, and each vehicle has its side of the cut.

Say a tracker reports at 12:01 and at 12:05, 4 km further on, and is moved from van A to van B at 12:02. Neither van's
own points hold those 4 km. A gets a side of 1 km, and B one of 3 km.

`sides` works the sides out from the device's track. `carved` puts them into a vehicle's timeline, and `handed` and
`with_handed` make the same change to its days' figures.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import timing
from mileage.distance.between_days import Link, all_shares
from mileage.distance.day_pieces import Outline, outline
from mileage.distance.doubt import NO_DOUBT, Doubt, Margin
from mileage.distance.estimate import Estimate
from mileage.distance.figure import ABOUT_GUESSES, Figure, about_guesses, figure
from mileage.distance.parts import Flag
from mileage.distance.piece_sequence import Page, Pieces, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS, Metres, Piece, total_doubt, total_m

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


class HandoverShare(Struct, frozen=True, array_like=True, gc=False):
    """What handovers add to a day. It is stored with the day."""

    start_ms: int
    end_ms: int
    parts: Metres
    guessed_m: int = 0
    """All of its metres that are a guess, including any that are carried."""
    is_own: bool = False
    """It is spread over the day's own pieces."""
    doubt: Doubt | None = None
    """What it adds to the day's doubt, or takes off. None if it was measured before there were ranges."""
    earlier_m: int | None = None
    later_m: int | None = None
    """If set, they replace those of the day's margin, since the silence across that midnight is replaced."""

    @property
    def own_m(self) -> int:
        return sum(self.parts) if self.is_own else 0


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
    sequence = PieceSequence(lambda _: Page(days), lambda day: tracks[day.date][0])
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
    inside = _inside(silence, all_sides)
    if not inside:
        return [silence]
    pieces: list[Piece] = []
    rests: list[Piece] = []
    reached_ms = silence.start_ms
    end_mark = Piece(silence.end_ms, silence.end_ms)
    for piece in [*(side.piece for side in inside), end_mark]:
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
    if rests and not _is_measured_replacement(inside[0], inside[-1]):
        longest = max(rests, key=lambda rest: rest.duration_ms)
        longest.metres = max(0, silence.metres - sum(side.piece.metres for side in inside))
        longest.guessed_m = longest.metres
        if silence.doubt is not None:
            longest.doubt = structs.replace(silence.doubt, below_mm=1000 * longest.metres, below_m2=0)
    return pieces


def _is_measured_replacement(first: Side, last: Side) -> bool:
    return not first.arrives and last.arrives and first.is_measured and last.is_measured


def handed(
    own: Pieces, all_sides: Sequence[Side], calendar: Calendar, top_kmh: float
) -> Iterator[tuple[date, HandoverShare]]:
    """How the sides change a vehicle's days, given the timeline that its own points make.

    Each silence that holds a side is taken off its day, and the pieces that replace it are added to theirs. A side
    that lies where the vehicle has other reports changes nothing.
    """
    silences = {}
    for side in all_sides:
        for piece in own(side.probe_ms, side.probe_ms + 1):
            silences[piece.start_ms] = piece
    for _, silence in sorted(silences.items()):
        inside = _inside(silence, all_sides)
        if not inside:
            continue
        replacing = carved(silence, inside, calendar)
        changed_days = set[date]()
        for piece in (_negated(silence), *replacing):
            has_only_doubt = piece.day == silence.day and piece.doubt not in (None, NO_DOUBT)
            if piece.day and (piece.metres or has_only_doubt):
                parts = piece.as_parts(calendar.midnight_ms(piece.day))
                yield piece.day, HandoverShare(piece.start_ms, piece.end_ms, parts, piece.guessed_m, doubt=piece.doubt)
                changed_days.add(piece.day)
        if changed_days and total_doubt([silence, *replacing]) is not None:
            yield from _at_midnights(silence, replacing, changed_days, calendar, top_kmh)
        for side in inside:
            if side.own_m and side.own_day:
                parts = (side.own_m, 0, 0, 0) if side.piece.by_odometer else (0, side.own_m, 0, 0)
                doubt = None if side.piece.doubt is None else NO_DOUBT
                yield side.own_day, HandoverShare(side.probe_ms, side.probe_ms, parts, is_own=True, doubt=doubt)


def _negated(piece: Piece) -> Piece:
    doubt = None if piece.doubt is None else NO_DOUBT - piece.doubt
    return structs.replace(piece, metres=-piece.metres, guessed_m=-piece.guessed_m, doubt=doubt)


def _at_midnights(
    silence: Piece, replacing: list[Piece], changed_days: set[date], calendar: Calendar, top_kmh: float
) -> Iterator[tuple[date, HandoverShare]]:
    """Shares of no metres, for the days whose doubt about when is now that of the pieces which replace a silence."""

    def booked_later_m(day: date, pieces: list[Piece]) -> int | None:
        midnight_ms = calendar.midnight_ms(day)
        if not silence.start_ms < midnight_ms <= silence.end_ms:
            return None
        booked_later = [piece for piece in pieces if piece.day and piece.day >= day]
        return sum(timing.booked_later_m(piece, midnight_ms, top_kmh) for piece in booked_later)

    # Metres that a day may not have at all cannot come off it a second time.
    sure = [structs.replace(piece, metres=piece.metres - (piece.doubt or NO_DOUBT).below_m) for piece in replacing]
    days = set(changed_days)
    if silence.start_ms > BEGINNING_MS:
        days.add(calendar.date_of(silence.start_ms))
    for day in sorted(days):
        earlier_m = booked_later_m(day, sure)
        later_m = booked_later_m(day + timedelta(1), replacing)
        is_replaced = silence.metres and (earlier_m, later_m) != (None, None)
        if is_replaced or earlier_m or later_m:
            share = HandoverShare(silence.start_ms, silence.end_ms, (0, 0, 0, 0), doubt=NO_DOUBT)
            yield day, structs.replace(share, earlier_m=earlier_m, later_m=later_m)


def with_handed(measured: Figure, guess_mm: int, handed: Sequence[HandoverShare]) -> Figure:
    """A day's figure with its shares of handovers. `guess_mm` is how much of the measured figure is a guess.

    No part goes below zero while another has something to give: the largest part makes it up.
    """
    parts = [measured.odometer_m, measured.gps_m, measured.guessed_m, measured.carried_m]
    for share in handed:
        parts = [metres + added_m for metres, added_m in zip(parts, share.parts, strict=True)]
    for part in range(len(parts)):
        largest = parts.index(max(parts))
        if parts[part] < 0 < parts[largest]:
            parts[largest] += parts[part]
            parts[part] = 0
    odometer_m, gps_m, guessed_m, carried_m = parts
    result = Figure(odometer_m, gps_m, guessed_m, carried_m, measured.flags & ~ABOUT_GUESSES)
    guess_mm += 1000 * sum(share.guessed_m for share in handed)
    flags = result.flags | about_guesses(result.parts, guess_mm)
    margin = _handed_margin(measured.margin, result.distance_m, handed)
    if margin and not margin.later_m:
        flags &= ~Flag.LEFT_SILENT.value
    return result._replace(flags=flags, margin=margin)


def _handed_margin(own: Margin | None, distance_m: int, handed: Sequence[HandoverShare]) -> Margin | None:
    """None if the day, or any of its shares, was measured before there were ranges."""
    if own is None:
        return None
    doubt, earlier_m, later_m = own.doubt, own.earlier_m, own.later_m
    for share in handed:
        if share.doubt is None:
            return None
        doubt += share.doubt
        if share.earlier_m is not None:
            earlier_m = share.earlier_m
        if share.later_m is not None:
            later_m = share.later_m
    return Margin.of(doubt, distance_m, earlier_m, later_m)


def _inside(silence: Piece, all_sides: Iterable[Side]) -> list[Side]:
    """The sides that lie in a piece, if it is silent. They are in order, without any that overlaps the one before."""
    if not silence.silent:
        return []
    inside = []
    reached_ms = silence.start_ms
    for side in sorted(all_sides, key=lambda side: side.piece.start_ms):
        fits = reached_ms <= side.piece.start_ms and side.piece.end_ms <= silence.end_ms
        # A side of no length at an end of the silence may belong to the piece beyond that end. Its probe says.
        if fits and silence.start_ms <= side.probe_ms < silence.end_ms:
            inside.append(side)
            reached_ms = side.piece.end_ms
    return inside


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
        untimed_m=None,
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
