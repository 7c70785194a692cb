"""Where on the timeline each dashboard reading lies, if its time leaves that open.

It does inside a silence in which the vehicle was driven, and for a reading that has only a date. Say the odometer rose
by 400 km in a silence, and a reading in it is 100 km above one that was taken just before. Then it *pins* the silence:
100 km were driven before that instant, and 300 after it.

A *position* is a number of metres along the timeline, with what was adjusted by hand, counted from the first reading.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby, pairwise
from typing import NamedTuple

from mileage.distance import dashboard
from mileage.distance.dashboard import MAX_KMH, TOLERANCE_M, Amount, Dashboard
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import Piece, total_m
from mileage.distance.timing import reach_m


class Basis(IntEnum):
    """What gave a reading its position, in the order in which they are tried. It is stored."""

    NOTHING = 0
    OWN_TIME = 1
    """Its time leaves it only one position."""
    FITS_EARLIER = 2
    FITS_LATER = 3
    """It fits the reading before it, or the one after, which in the end goes back to a reading's own time."""
    TERMINAL = 4
    FITS_EARLIER_BY_TERMINAL = 5
    FITS_LATER_BY_TERMINAL = 6
    """It fits a neighbour, which in the end goes back to the terminal's odometer."""
    NEAREST_EARLIER = 7
    NEAREST_LATER = 8
    """It fits a neighbour as nearly as it can."""
    CHAIN = 9
    """No reading of its chain has a position, so that all of them have a say."""


class Place(NamedTuple):
    """Where one reading lies. It is stored, so fields are only ever added at the end."""

    entry: int
    """The reading's line in the log."""
    time_ms: int
    pinned_m: int | None = None
    """How many metres of the silence around that instant had been driven by then, if it pins one."""
    unsure_m: int = 0
    """How far the vehicle drove on its date, if it has only that and the terminal does not tell when."""
    basis: Basis = Basis.NOTHING
    offset_m: int = 0
    """How far its position lies beyond the first that its time allows."""

    @property
    def stands_for_earlier_readings(self) -> bool:
        """Whether it says all that they have to say of later ones, so that `places` can go on from it."""
        return self.basis not in (Basis.NOTHING, Basis.CHAIN)


class Witnesses(NamedTuple):
    """What one source says of the time around the readings, with no silence pinned by any."""

    pieces: Pieces
    outlined: Pieces
    """The same, but a day that lies wholly in the period may be one piece."""
    odometer_m: Callable[[int], int | None]
    """The terminal's odometer at an instant, if that is known."""
    adjustments: Sequence[Amount] = ()
    """What was adjusted by hand, each at its instant."""


@dataclass
class _Stretch:
    """A time at any instant of which a reading may have been taken, and in which nothing was adjusted."""

    from_ms: int
    until_ms: int
    likely_ms: int
    earliest_ms: int
    latest_ms: int
    """Its own time, widened to the ends of any silence that it lies in."""
    earliest_m: int = 0
    likely_m: int = 0
    latest_m: int = 0
    """The positions at those three instants."""
    least_m: int = 0
    most_m: int = 0
    """The positions that a reading in it may have."""

    def nearest(self, position_m: int) -> int:
        return max(self.least_m, min(position_m, self.most_m))

    def off_m(self, position_m: int) -> int:
        return abs(self.nearest(position_m) - position_m)


@dataclass
class _Open:
    """A reading while it is being placed."""

    reading: Dashboard
    stretches: list[_Stretch]
    """There are several if something was adjusted on a date that is all the reading has."""
    likely_share: float
    """How far through any time that is open to it the reading is taken to lie."""
    position_m: int | None = None
    basis: Basis = Basis.NOTHING

    def place(self, position_m: int, basis: Basis) -> None:
        self.position_m = position_m
        self.basis = basis

    @property
    def least_m(self) -> int:
        return min(stretch.least_m for stretch in self.stretches)

    @property
    def most_m(self) -> int:
        return max(stretch.most_m for stretch in self.stretches)

    @property
    def longest(self) -> _Stretch:
        return max(self.stretches, key=lambda stretch: stretch.until_ms - stretch.from_ms)

    def stretch_nearest(self, position_m: int) -> _Stretch:
        return min(self.stretches, key=lambda stretch: stretch.off_m(position_m))


class _Link(NamedTuple):
    """How far one reading lies beyond another, by the dashboard."""

    before: _Open
    after: _Open
    apart_m: int
    is_reported: bool
    """The source's reports reach all the way from one to the other."""

    def backwards(self) -> "_Link":
        return _Link(self.after, self.before, -self.apart_m, self.is_reported)


def places(readings: Sequence[Dashboard], source: Witnesses, first: Place | None = None) -> list[Place]:
    """Place each of the readings, which are `in_order`.

    A neighbour that it fits places a reading. Failing that, the terminal's odometer does, and then the nearest fit.

    Earlier readings may be left out, if `first` is where the first of these lay with them. The result is then that of
    all readings, provided that it comes to lie there again, and `stands_for_earlier_readings`.
    """
    opened = _opened(readings, source)
    if all(each.longest.earliest_ms == each.longest.latest_ms for each in opened):
        return [Place(reading.entry, reading.from_ms, basis=Basis.OWN_TIME) for reading in readings]
    _measure([stretch for each in opened for stretch in each.stretches], source)
    for each in opened:
        if each.least_m == each.most_m:
            each.place(each.least_m, Basis.OWN_TIME)
    links = _links(opened, source.outlined)
    reported = [link for link in links if link.is_reported]

    def pass_on(some: Sequence[_Link], forwards: Basis, backwards: Basis, only_fits: bool) -> None:
        if first and first.basis is forwards and opened[0].position_m is None:  # as the reading before it did
            opened[0].place(opened[0].stretches[0].earliest_m + first.offset_m, forwards)
        _pass_on(some, forwards, backwards, only_fits)

    pass_on(reported, Basis.FITS_EARLIER, Basis.FITS_LATER, only_fits=True)
    for each in opened:
        if each.position_m is None and not each.reading.is_released:  # a billed month may have its share by time
            told_m = _by_terminal(each, source.odometer_m)
            if told_m is not None:
                each.place(told_m, Basis.TERMINAL)
    pass_on(reported, Basis.FITS_EARLIER_BY_TERMINAL, Basis.FITS_LATER_BY_TERMINAL, only_fits=True)
    pass_on(links, Basis.NEAREST_EARLIER, Basis.NEAREST_LATER, only_fits=False)
    for index, link in enumerate(links):
        if link.after.position_m is None:
            _place_first_of(links[index:])
            _pass_on(links[index:], Basis.CHAIN, Basis.CHAIN, only_fits=False)
    return [_as_place(each, source) for each in opened]


def _opened(readings: Sequence[Dashboard], source: Witnesses) -> list[_Open]:
    """One reading of a date is most likely from its noon, and two from 08:00 and 16:00."""
    opened = []
    for _, group in groupby(readings, key=lambda reading: (reading.from_ms, reading.until_ms)):
        of_one_time = list(group)
        for number, reading in enumerate(of_one_time, start=1):
            likely_share = number / (len(of_one_time) + 1)
            opened.append(_Open(reading, _stretches(reading, likely_share, source), likely_share))
    return opened


def _stretches(reading: Dashboard, likely_share: float, source: Witnesses) -> list[_Stretch]:
    adjusted_ms = {each.from_ms for each in source.adjustments if reading.from_ms <= each.from_ms < reading.until_ms}
    stretches = []
    from_ms = reading.from_ms
    for until_ms in [*sorted(adjusted_ms), reading.until_ms]:
        at_start = _driven_silence_around(from_ms, source.pieces)
        at_end = _driven_silence_around(until_ms, source.pieces)
        earliest_ms = at_start.start_ms if at_start else from_ms
        latest_ms = at_end.end_ms if at_end else until_ms
        likely_ms = _part_way_ms(from_ms, until_ms, likely_share)
        stretches.append(_Stretch(from_ms, until_ms, likely_ms, earliest_ms, latest_ms))
        from_ms = until_ms + 1
    return stretches


def _part_way_ms(from_ms: int, until_ms: int, share: float) -> int:
    return from_ms + round((until_ms - from_ms) * share)


def _driven_silence_around(time_ms: int, pieces: Pieces) -> Piece | None:
    piece = next(pieces(time_ms - 1, time_ms))
    return piece if piece.silent and piece.metres > 0 and time_ms < piece.end_ms else None


def _measure(stretches: list[_Stretch], source: Witnesses) -> None:
    """Give each stretch its positions. No vehicle covers a silence at over `MAX_KMH`."""
    instants = set[int]()
    for each in stretches:
        instants |= {each.earliest_ms, each.likely_ms, each.latest_ms}
    driven_m = {min(instants): 0}
    for from_ms, until_ms in pairwise(sorted(instants)):
        driven_m[until_ms] = driven_m[from_ms] + total_m(source.outlined(from_ms, until_ms), from_ms, until_ms)

    for each in stretches:
        adjusted_m = sum(amount.metres for amount in source.adjustments if amount.from_ms < each.from_ms)
        each.earliest_m = driven_m[each.earliest_ms] + adjusted_m
        each.likely_m = driven_m[each.likely_ms] + adjusted_m
        each.latest_m = driven_m[each.latest_ms] + adjusted_m
        by_reach_least_m = each.latest_m - reach_m(each.latest_ms - each.from_ms, MAX_KMH)
        by_reach_most_m = each.earliest_m + reach_m(each.until_ms - each.earliest_ms, MAX_KMH)
        each.least_m = min(each.likely_m, max(each.earliest_m, by_reach_least_m))
        each.most_m = max(each.likely_m, min(each.latest_m, by_reach_most_m))


def _links(opened: list[_Open], outlined: Pieces) -> list[_Link]:
    links = []
    for before, after in pairwise(opened):
        if dashboard.follows(before.reading, after.reading):
            apart_m = after.reading.value_m - before.reading.value_m
            between = outlined(before.reading.until_ms, after.reading.from_ms)
            links.append(_Link(before, after, apart_m, all(piece.day for piece in between)))
    return links


def _pass_on(links: Sequence[_Link], forwards: Basis, backwards: Basis, only_fits: bool) -> None:
    """Let each reading that has a position place its neighbours: the later ones first, and then the earlier."""
    for link in links:
        _pass_along(link, forwards, only_fits)
    for link in reversed(links):
        _pass_along(link.backwards(), backwards, only_fits)


def _pass_along(link: _Link, basis: Basis, only_fits: bool) -> None:
    known, other, apart_m, _ = link
    if known.position_m is None or other.position_m is not None:
        return
    position_m = known.position_m + apart_m
    stretch = other.stretch_nearest(position_m)
    if stretch.off_m(position_m) <= TOLERANCE_M or not only_fits:
        other.place(stretch.nearest(position_m), basis)


def _by_terminal(each: _Open, odometer_m: Callable[[int], int | None]) -> int | None:
    """The position at which the terminal's own odometer had the reading's value, if it may have had that.

    It is counted from either end, since the terminal may have been changed in between.
    """
    for stretch in each.stretches:
        for end_ms, end_m in ((stretch.earliest_ms, stretch.earliest_m), (stretch.latest_ms, stretch.latest_m)):
            at_end_m = odometer_m(end_ms)
            if at_end_m is None:
                continue
            position_m = end_m + each.reading.value_m - at_end_m
            if stretch.off_m(position_m) <= TOLERANCE_M:
                return stretch.nearest(position_m)
    return None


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
    position_m = max(least_m, min(first.longest.likely_m, most_m))
    first.place(first.stretch_nearest(position_m).nearest(position_m), Basis.CHAIN)


def _as_place(each: _Open, source: Witnesses) -> Place:
    """The instant at which the vehicle got to the reading's position, and what that says of a silence."""
    place = Place(each.reading.entry, each.longest.likely_ms, unsure_m=_unsure_m(each, source))
    if each.position_m is None:
        return place
    place = place._replace(basis=each.basis, offset_m=each.position_m - each.stretches[0].earliest_m)
    stretch = each.stretch_nearest(each.position_m)
    if each.position_m == stretch.likely_m and not _driven_silence_around(stretch.likely_ms, source.pieces):
        return place._replace(time_ms=stretch.likely_ms)

    left_m = each.position_m - stretch.earliest_m
    for piece in source.pieces(stretch.earliest_ms, stretch.latest_ms):
        part = piece.clipped(stretch.earliest_ms, stretch.latest_ms)
        if left_m <= part.metres and part.end_ms >= stretch.from_ms:
            time_ms, pinned_m = _in_piece(stretch, each.likely_share, piece, piece.metres_by(part.start_ms) + left_m)
            return place._replace(time_ms=time_ms, pinned_m=pinned_m)
        left_m -= part.metres
    return place


def _unsure_m(each: _Open, source: Witnesses) -> int:
    """A neighbour places a date only by trusting what we count, so it leaves the date as unsure as it was."""
    open_m = each.most_m - each.least_m
    if not (each.reading.has_only_a_date and open_m):
        return 0
    told_m = _by_terminal(each, source.odometer_m)
    if told_m is None or each.position_m is None or abs(told_m - each.position_m) > TOLERANCE_M:
        return open_m
    return 0


def _in_piece(stretch: _Stretch, likely_share: float, piece: Piece, driven_m: int) -> tuple[int, int | None]:
    """When in the stretch this many of the piece's metres had been driven, and those metres if that pins the piece."""
    from_ms = max(stretch.from_ms, piece.start_ms)
    until_ms = min(stretch.until_ms, piece.end_ms)
    if piece.silent and piece.metres > 0:
        if driven_m == piece.metres and until_ms == piece.end_ms:
            return until_ms, None
        time_ms = _part_way_ms(from_ms, until_ms, likely_share)
        if piece.start_ms < time_ms < piece.end_ms:
            return time_ms, driven_m
    return from_ms + bisect_left(range(from_ms, until_ms), driven_m, key=piece.metres_by), None
