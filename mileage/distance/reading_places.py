"""Where on the timeline each dashboard reading lies, if its time leaves that open.

It does inside a silence in which the vehicle was driven, and for a reading that has only a date. Say the odometer rose
by 400 km in a silence, and a reading in it is 100 km above one that was taken just before. Then it *pins* the silence:
100 km were driven before that instant, and 300 after it.

A *position* is a number of metres along the timeline, counted from the first reading.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from mileage.distance import dashboard
from mileage.distance.dashboard import MAX_KMH, TOLERANCE_M, Dashboard
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import Piece, total_m
from mileage.distance.timing import reach_m


class Place(NamedTuple):
    """Where one reading lies. It is stored, so fields are only ever added at the end."""

    entry: int
    """The reading's line in the log."""
    time_ms: int
    pinned_m: int | None = None
    """How many metres of the silence around that instant had been driven by then, if it pins one."""
    unsure_m: int = 0
    """How far the vehicle drove on its date, if it has only that and nothing tells when it was taken."""


class Witnesses(NamedTuple):
    """What one source says of the time around the readings, with no silence pinned by any."""

    pieces: Pieces
    outlined: Pieces
    """The same, but a day that lies wholly in the period may be one piece."""
    odometer_m: Callable[[int], int | None]
    """The terminal's odometer at an instant, if that is known."""


@dataclass
class _Open:
    """A reading while it is being placed."""

    reading: Dashboard
    earliest_ms: int
    latest_ms: int
    """Its own time, widened to the ends of any silence that it lies in."""
    earliest_m: int = 0
    """The position at `earliest_ms`."""
    least_m: int = 0
    most_m: int = 0
    """The positions that it may have."""
    likely_m: int = 0
    """Its position by time alone."""
    position_m: int | None = None
    is_told: bool = True
    """A fit has placed it. If not, it only lies as near to one as it can."""

    def nearest(self, position_m: int) -> int:
        return max(self.least_m, min(position_m, self.most_m))

    def fits(self, position_m: int) -> bool:
        return abs(self.nearest(position_m) - position_m) <= TOLERANCE_M


class _Link(NamedTuple):
    """How far one reading lies beyond another, by the dashboard."""

    before: _Open
    after: _Open
    apart_m: int
    is_reported: bool
    """The source's reports reach all the way from one to the other."""


def places(readings: Sequence[Dashboard], adjusted_m: Sequence[int], source: Witnesses) -> list[Place]:
    """Place each of the readings, which are in time order. `adjusted_m` is what was adjusted since the one before.

    A neighbour that it fits places a reading. Failing that, the terminal's odometer does, and then the nearest fit.
    """
    opened = [_opened(reading, source.pieces) for reading in readings]
    if all(each.earliest_ms == each.latest_ms for each in opened):
        return [Place(reading.entry, reading.from_ms) for reading in readings]
    _measure(opened, source)
    links = _links(opened, adjusted_m, source.outlined)
    reported = [link for link in links if link.is_reported]

    _pass_on(reported, only_fits=True)
    for each in opened:
        if each.position_m is None:
            each.position_m = _by_terminal(each, source.odometer_m)
    _pass_on(reported, only_fits=True)
    _pass_on(links, only_fits=False)
    for index, link in enumerate(links):
        if link.after.position_m is None:
            _place_first_of(links[index:])
            _pass_on(links[index:], only_fits=False)
    return [_as_place(each, source.pieces) for each in opened]


def _opened(reading: Dashboard, pieces: Pieces) -> _Open:
    at_start = _driven_silence_around(reading.from_ms, pieces)
    at_end = _driven_silence_around(reading.until_ms, pieces)
    earliest_ms = at_start.start_ms if at_start else reading.from_ms
    latest_ms = at_end.end_ms if at_end else reading.until_ms
    return _Open(reading, earliest_ms, latest_ms)


def _driven_silence_around(time_ms: int, pieces: Pieces) -> Piece | None:
    piece = next(pieces(time_ms - 1, time_ms))
    return piece if piece.silent and piece.metres > 0 and time_ms < piece.end_ms else None


def _measure(opened: list[_Open], source: Witnesses) -> None:
    """Give each reading the positions that it may have. No vehicle covers a silence at over `MAX_KMH`."""
    instants = set[int]()
    for each in opened:
        instants |= {each.earliest_ms, each.latest_ms, _middle_ms(each.reading)}
    positions_m = {min(instants): 0}
    for from_ms, until_ms in pairwise(sorted(instants)):
        positions_m[until_ms] = positions_m[from_ms] + total_m(source.outlined(from_ms, until_ms), from_ms, until_ms)

    for each in opened:
        each.earliest_m = each.least_m = positions_m[each.earliest_ms]
        each.most_m = positions_m[each.latest_ms]
        each.likely_m = positions_m[_middle_ms(each.reading)]
        by_reach_least_m = each.most_m - reach_m(each.latest_ms - each.reading.from_ms, MAX_KMH)
        by_reach_most_m = each.least_m + reach_m(each.reading.until_ms - each.earliest_ms, MAX_KMH)
        each.least_m = min(each.likely_m, max(each.least_m, by_reach_least_m))
        each.most_m = max(each.likely_m, min(each.most_m, by_reach_most_m))
        if each.least_m == each.most_m:
            each.position_m = each.least_m


def _middle_ms(reading: Dashboard) -> int:
    return (reading.from_ms + reading.until_ms) // 2


def _links(opened: list[_Open], adjusted_m: Sequence[int], outlined: Pieces) -> list[_Link]:
    links = []
    for (before, after), by_hand_m in zip(pairwise(opened), adjusted_m[1:], strict=True):
        if dashboard.follows(before.reading, after.reading):
            apart_m = max(0, after.reading.value_m - before.reading.value_m - by_hand_m)
            between = outlined(before.reading.until_ms, after.reading.from_ms)
            links.append(_Link(before, after, apart_m, all(piece.day for piece in between)))
    return links


def _pass_on(links: Sequence[_Link], only_fits: bool) -> None:
    """Let each reading that has a position place its neighbours: the later ones first, and then the earlier."""
    forwards = [(link.before, link.after, link.apart_m) for link in links]
    backwards = [(link.after, link.before, -link.apart_m) for link in reversed(links)]
    for known, other, apart_m in forwards + backwards:
        if known.position_m is None or other.position_m is not None:
            continue
        fits = other.fits(known.position_m + apart_m)
        if fits or not only_fits:
            other.position_m = other.nearest(known.position_m + apart_m)
            other.is_told = fits and known.is_told


def _by_terminal(each: _Open, odometer_m: Callable[[int], int | None]) -> int | None:
    """The position at which the terminal's own odometer had the reading's value, if it may have had that."""
    at_earliest_m = odometer_m(each.earliest_ms)
    if at_earliest_m is None:
        return None
    position_m = each.earliest_m + each.reading.value_m - at_earliest_m
    return each.nearest(position_m) if each.fits(position_m) else None


def _place_first_of(links: Sequence[_Link]) -> None:
    """No reading of this chain has a position. Give the first the likeliest that lets most of the others fit."""
    first = links[0].before
    least_m, most_m = first.least_m, first.most_m
    reached = first
    apart_m = 0
    for link in links:
        if link.before is not reached:
            break
        reached = link.after
        apart_m += link.apart_m
        narrowed_least_m = max(least_m, min(reached.least_m - apart_m, most_m))
        most_m = min(most_m, max(reached.most_m - apart_m, least_m))
        least_m = narrowed_least_m
    first.position_m = max(least_m, min(first.likely_m, most_m))
    first.is_told = False


def _as_place(each: _Open, pieces: Pieces) -> Place:
    """The instant at which the vehicle got to the reading's position, and what that says of a silence."""
    reading = each.reading
    unsure_m = 0
    if reading.has_only_a_date and (each.position_m is None or not each.is_told):
        unsure_m = each.most_m - each.least_m
    if each.position_m is None:
        return Place(reading.entry, _middle_ms(reading), unsure_m=unsure_m)

    left_m = each.position_m - each.earliest_m
    for piece in pieces(each.earliest_ms, each.latest_ms):
        part = piece.clipped(each.earliest_ms, each.latest_ms)
        if left_m <= part.metres and part.end_ms >= reading.from_ms:
            return _in_piece(reading, piece, piece.metres_by(part.start_ms) + left_m, unsure_m)
        left_m -= part.metres
    return Place(reading.entry, reading.from_ms)


def _in_piece(reading: Dashboard, piece: Piece, driven_m: int, unsure_m: int) -> Place:
    """The place of a reading that was taken once this many of the piece's metres had been driven."""
    from_ms = max(reading.from_ms, piece.start_ms)
    until_ms = min(reading.until_ms, piece.end_ms)
    if piece.silent and piece.metres > 0:
        time_ms = (from_ms + until_ms) // 2
        if piece.start_ms < time_ms < piece.end_ms:
            return Place(reading.entry, time_ms, driven_m, unsure_m)
    time_ms = from_ms + bisect_left(range(from_ms, until_ms), driven_m, key=piece.metres_by)
    return Place(reading.entry, time_ms, unsure_m=unsure_m)
