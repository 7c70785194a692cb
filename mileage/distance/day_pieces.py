"""A measured day as pieces: those inside it, from its points, and those that lead to its neighbour.

The pieces that were measured as part of a day add up to its measured figure, to the metre, and their doubts to its
doubt.

The pieces inside a day are made in two stages. `own_steps` takes only the day's points, so its result can be stored.
`fitted` then puts in what the neighbouring days and handovers change, which may happen long after.
"""

from datetime import date
from typing import NamedTuple

from msgspec import Struct

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import drive_ends, under_way
from mileage.distance.between_days import Share, edge_ms
from mileage.distance.doubt import NO_DOUBT, Doubt, towards
from mileage.distance.gps_state import DRIVEN, GAP, NO_FIX, STALE, STILL
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position, part_way
from mileage.distance.placing import along_mm, doubts_along, odometer_legs
from mileage.distance.replay import Replayed, fold_stepwise
from mileage.distance.shares import shared
from mileage.distance.summary import Edge, Summary


class End(Struct, frozen=True, gc=False):
    """A day's first or last report that measured something."""

    time_ms: int
    position: Position | None
    share: Share
    """What the day is given of the stretch to its neighbour on this side."""
    metres: int
    """Those of the day that lie beyond this end."""


class Outline(NamedTuple):
    """All that is known of a day without its track."""

    date: date
    source: str
    end_ms: int
    """The midnight at which it ends."""
    first: End
    last: End
    distance_m: int
    summary: Summary
    rules: EstimateRules
    has_range: bool = True
    """If not, an earlier method measured it, and its pieces have no doubt."""


class _Knot(Struct, gc=False):
    """An instant at which one piece ends and the next begins, and what is known of the step that ends at it."""

    time_ms: int
    metres: int
    """How many of the day's metres had been driven by then."""
    position: Position | None
    by_odometer: bool = False
    guessed_mm: int = 0
    """The step's weight when the day's guessed metres are shared out."""
    speed_m_per_h: int | None = None
    doubt: Doubt = NO_DOUBT
    """The day's own doubt up to then."""
    placed: bool = True


def outline(
    day: date,
    source: str,
    summary: Summary,
    shares: tuple[Share | None, Share | None],
    distance_m: int,
    rules: EstimateRules,
    calendar: Calendar,
) -> Outline:
    """The outline of a day that has edges, given its opening and closing shares and its whole distance.

    Its ends leave a millisecond each for the pieces inside it and across midnight.
    """
    end_ms = calendar.end_ms(day)
    opening = shares[0] or Share()
    closing = shares[1] or Share()
    first_ms = min(edge_ms(summary.opening, latest=False), end_ms - 3)
    last_ms = min(edge_ms(summary.closing, latest=True), end_ms - 2)
    last_ms = max(last_ms, first_ms + 1)
    drives_on = closing.other_ms - last_ms <= rules.max_gap_s * 1000
    closing_m = max(0, min(_metres(closing), distance_m)) if drives_on else 0
    opening_m = max(0, min(_metres(opening), distance_m - closing_m))
    if opening.settles and first_ms - opening.other_ms > rules.max_gap_s * 1000:
        opening_m = min(opening_m, max(0, opening.parts.carried_mm // 1000))  # the rest follows its first report
    first = End(first_ms, _position(summary.opening), opening, opening_m)
    last = End(last_ms, _position(summary.closing), closing, closing_m)
    return Outline(day, source, end_ms, first, last, distance_m, summary, rules)


def between(earlier: Outline | None, later: Outline | None) -> list[Piece]:
    """The pieces from one day's last report to the next day's first.

    A drive across midnight is two pieces, one for each day. A silence is one, which the later day measures. With
    no day on a side, the pieces reach to that end of time.
    """
    if earlier and later:
        return _across_midnight(earlier, later)
    if earlier:
        return _after_last_day(earlier)
    if later:
        return _before_first_day(later)
    return [Piece(BEGINNING_MS, END_MS)]


def _across_midnight(earlier: Outline, later: Outline) -> list[Piece]:
    last, first = earlier.last, later.first
    is_carried = first.share.parts.carried_mm > 0
    silent = is_carried or first.time_ms - last.time_ms > later.rules.max_gap_s * 1000
    pieces = []
    from_ms, start = last.time_ms, last.position
    if last.metres or not silent:
        split_ms = min(earlier.end_ms, first.time_ms - 1)
        split = part_way(start, first.position, last.metres / (last.metres + first.metres or 1))
        pieces.append(_beyond(earlier, last, from_ms, split_ms, start, split, silent))
        from_ms, start = split_ms, split
    if from_ms < first.time_ms:
        pieces.append(_beyond(later, first, from_ms, first.time_ms, start, first.position, silent))
        if silent:
            before_kmh = _speed_kmh(earlier.summary.closing)
            pieces[-1].pins = drive_ends.pins(pieces[-1], before_kmh, _speed_kmh(later.summary.opening))
    return pieces


def _speed_kmh(edge: Edge) -> float:
    """The speed at a day's first or last fix. With none reported, a vehicle that is on its way is taken to be slow."""
    if edge.anchor is None:
        return 0
    if edge.anchor.fix.speed_m_per_h is not None:
        return edge.anchor.fix.speed_m_per_h / 1000
    return drive_ends.LEAST_KMH if edge.anchor.is_moving else 0


def _after_last_day(day: Outline) -> list[Piece]:
    """A day may still have its share of the way to a day that is gone."""
    last = day.last
    if not last.metres:
        return [Piece(last.time_ms, END_MS)]
    share = _beyond(day, last, last.time_ms, day.end_ms, last.position, last.position, silent=True)
    return [share, Piece(day.end_ms, END_MS)]


def _before_first_day(day: Outline) -> list[Piece]:
    """Only a sealed day has a share of the way from a day that is gone."""
    first = day.first
    from_ms = first.share.other_ms if first.metres else first.time_ms
    pieces = [Piece(BEGINNING_MS, from_ms)]
    if from_ms < first.time_ms:
        pieces.append(_beyond(day, first, from_ms, first.time_ms, None, first.position, silent=True))
    return pieces


def _beyond(
    day: Outline, end: End, from_ms: int, until_ms: int, start: Position | None, stop: Position | None, silent: bool
) -> Piece:
    """The piece that holds a day's metres beyond one of its ends."""
    is_guess = silent and not end.share.by_odometer
    return Piece(
        from_ms,
        until_ms,
        end.metres,
        day.date,
        day.source,
        start,
        stop,
        silent,
        placed=not silent and bool(start or stop),
        by_odometer=end.share.by_odometer,
        guessed_m=end.metres if is_guess else 0,
        doubt=_doubt_beyond(day, end) if day.has_range else None,
    )


def _doubt_beyond(day: Outline, end: End) -> Doubt:
    """The doubt of a share lies beyond the day's end, unless it is a closing one that has no metres there."""
    return end.share.doubt if end is day.first or end.metres else NO_DOUBT


def as_one_piece(day: Outline) -> Piece:
    """All of `inside` as one piece, for a caller that needs only its metres and its doubt. It takes no track."""
    metres = day.distance_m - day.first.metres - day.last.metres
    doubt = _doubt_by_last_report(day) + _unsettled(day.summary.opening, day.first) if day.has_range else None
    return Piece(day.first.time_ms, day.last.time_ms, metres, day.date, day.source, silent=False, doubt=doubt)


def inside(day: Outline, points: list[Point]) -> list[Piece]:
    """The pieces from a day's first report to its last, given its points in time order."""
    return fitted(day, own_steps(day, points))


def alone(day: date, source: str, summary: Summary, rules: EstimateRules, calendar: Calendar) -> Outline:
    """The outline of a day that has edges, as if it had no neighbours."""
    return outline(day, source, summary, (None, None), _own_m(summary), rules, calendar)


class Fit(Struct, frozen=True, gc=False):
    """How the metres along a day's `own_steps` become those along its timeline."""

    from_m: int
    to_m: int
    """What the steps have in all, and what that is scaled to."""
    offset_m: int
    """What lies before the scaled metres. It is negative if the day before takes some off."""
    total_m: int
    """The day's metres from its first report to its last."""

    @classmethod
    def of(cls, day: Outline, pieces: list[Piece]) -> "Fit":
        opening_m = _metres(day.first.share)
        return cls(
            from_m=sum([piece.metres for piece in pieces]),
            to_m=max(0, day.distance_m - opening_m - _metres(day.last.share)),
            offset_m=opening_m - day.first.metres,
            total_m=day.distance_m - day.first.metres - day.last.metres,
        )

    @property
    def changes_nothing(self) -> bool:
        return self.from_m == self.to_m == self.total_m and not self.offset_m

    def along_m(self, own_m: int) -> int:
        """How far along the timeline's day the vehicle is, once its steps have come to so many metres."""
        scaled_m = round(own_m * self.to_m / (self.from_m or 1))
        return max(0, min(self.offset_m + scaled_m, self.total_m))

    def apply(self, day: Outline, pieces: list[Piece]) -> None:
        """Do the work of `fitted` on the day and the pieces that this is the fit of."""
        if not self.changes_nothing:
            self._scale(pieces)
        _fit_doubts(day, pieces)

    def _scale(self, pieces: list[Piece]) -> None:
        own_m = 0
        reached_m = 0
        for piece in pieces:
            own_m += piece.metres
            along_m = self.total_m if piece is pieces[-1] else self.along_m(own_m)
            _set_metres(piece, along_m - reached_m)
            reached_m = along_m


def fitted(day: Outline, pieces: list[Piece]) -> list[Piece]:
    """Make a day's `own_steps` come to the metres and the doubt that it has now. They are changed in place.

    Steps may have been joined first. The metres at each instant come out the same.
    """
    Fit.of(day, pieces).apply(day, pieces)
    return pieces


def _fit_doubts(day: Outline, pieces: list[Piece]) -> None:
    """Give the first piece and the last the doubts that the neighbouring days leave at the day's ends."""
    first, last = pieces[0], pieces[-1]
    if day.has_range:
        first.doubt = (first.doubt or NO_DOUBT) + _unsettled(day.summary.opening, day.first)
        last.doubt = (last.doubt or NO_DOUBT) + _doubt_by_last_report(day) - day.summary.doubt
    else:
        for piece in pieces:
            piece.doubt = None


def _set_metres(piece: Piece, metres: int) -> None:
    if piece.pins:
        piece.pins = tuple((time_ms, pin_m * metres // piece.metres) for time_ms, pin_m in piece.pins)
    piece.metres = metres
    piece.guessed_m = max(0, min(piece.guessed_m, metres))


def own_steps(day: Outline, points: list[Point]) -> list[Piece]:
    """The pieces that a day's points give, whatever its neighbours and handovers. The points are in time order.

    Each step between reports is a piece, but steps in which the vehicle stood are joined. With no points, the day is
    one silence.
    """
    max_gap_ms = day.rules.max_gap_s * 1000
    drift_m_per_h = day.rules.drift_speed_kmh * 1000
    knots = _knots(day, points)
    under_way_ms = under_way.step_ends_ms(knots, max_gap_ms) if day.has_range else set()  # old trips stay as billed
    _place(knots, max_gap_ms)
    pieces: list[Piece] = []
    was_standing = False
    doubt_at_start = NO_DOUBT
    when, source, has_range = day.date, day.source, day.has_range
    for index, guessed_m in enumerate(_guesses_m(day, knots)):
        before = knots[index]
        knot = knots[index + 1]
        metres = knot.metres - before.metres
        silent = knot.time_ms - before.time_ms > max_gap_ms
        is_under_way = bool(under_way_ms) and knot.time_ms in under_way_ms
        is_standing = not (metres or silent or is_under_way) and (knot.speed_m_per_h or 0) < drift_m_per_h
        if is_standing and was_standing:
            pieces[-1].end_ms = knot.time_ms
            pieces[-1].end = knot.position
            if has_range and knot.doubt != before.doubt:
                pieces[-1].doubt = knot.doubt - doubt_at_start
            continue
        was_standing = is_standing
        doubt_at_start = before.doubt
        doubt = NO_DOUBT if knot.doubt == doubt_at_start else knot.doubt - doubt_at_start
        pieces.append(
            Piece(
                before.time_ms,
                knot.time_ms,
                metres,
                when,
                source,
                before.position,
                knot.position,
                silent,
                knot.placed and not silent,
                knot.by_odometer,
                max(0, min(guessed_m, metres)),
                knot.speed_m_per_h,
                (),
                doubt if has_range else None,
                is_under_way,
            )
        )
    _pin_drive_ends(day, pieces)
    return pieces


def _pin_drive_ends(day: Outline, pieces: list[Piece]) -> None:
    """Give each silence among a day's pieces its pins. With no speed at an end, the piece beyond it gives the pace."""
    for index, piece in enumerate(pieces):
        if not (piece.silent and piece.metres):
            continue
        before_kmh = _speed_kmh(day.summary.opening)
        if index:
            before_kmh = _end_speed_kmh(pieces[index - 1], pieces[index - 1])
        after_kmh = _end_speed_kmh(piece, pieces[min(index + 1, len(pieces) - 1)])
        piece.pins = drive_ends.pins(piece, before_kmh, after_kmh)


def _end_speed_kmh(piece: Piece, beside_its_end: Piece) -> float:
    if piece.speed_m_per_h is not None:
        return piece.speed_m_per_h / 1000
    return 0 if beside_its_end.silent else beside_its_end.metres * 3600 / beside_its_end.duration_ms


def _guesses_m(day: Outline, knots: list[_Knot]) -> list[int]:
    """Each step's part of the day's guessed metres."""
    guessed_m = max(0, day.summary.parts.guessed_mm + 500) // 1000
    if not guessed_m:
        return [0] * (len(knots) - 1)
    weights = [max(0, knot.guessed_mm) for knot in knots[1:]]
    return shared(guessed_m if any(weights) else 0, weights)


def _knots(day: Outline, points: list[Point]) -> list[_Knot]:
    """The day's knots, from its first end to its last. The last brings them to its own metres and doubt."""
    knots = [_Knot(day.first.time_ms, 0, day.first.position), *_knots_of_reports(day, points)]
    if knots[-1].time_ms < day.last.time_ms:
        weight = 0 if points else 1  # a sealed day's only step has all of its guess
        knots.append(_Knot(day.last.time_ms, 0, day.last.position, day.summary.has_odometer, guessed_mm=weight))
    knots[-1].metres = _own_m(day.summary)
    knots[-1].doubt = day.summary.doubt
    return knots


def _doubt_by_last_report(day: Outline) -> Doubt:
    closing_inside = day.last.share.doubt - _doubt_beyond(day, day.last)
    return day.summary.doubt + _unsettled(day.summary.closing, day.last) + closing_inside


def _unsettled(edge: Edge, end: End) -> Doubt:
    """The doubt of a leap of the odometer at a day's end, if no neighbour has settled it."""
    return towards(edge.other_mm) if edge.in_doubt and not end.share.settles else NO_DOUBT


def _knots_of_reports(day: Outline, points: list[Point]) -> list[_Knot]:
    """One knot for each instant after the day's first at which something was measured.

    Replaying the points says how far along the day each lies. That is scaled to what its summary has.
    """
    replayed = fold_stepwise(points, day.rules)
    totals = replayed.totals
    lengths_mm = along_mm(replayed, day.rules)
    doubts = doubts_along(replayed, lengths_mm)
    by_odometer = _paid_by_odometer(replayed)
    own_m = _own_m(day.summary)
    scale = own_m / lengths_mm[-1] if points and lengths_mm[-1] else 0
    first_ms, last_ms = day.first.time_ms, day.last.time_ms
    top_m_per_h = day.rules.max_speed_kmh * 1000

    knots: list[_Knot] = []
    latest_ms = first_ms
    steps = replayed.steps
    for index, point in enumerate(replayed.points):
        step = steps[index]
        measured_nothing = (step is NO_FIX or step is STALE) and point.odometer_m is None
        if measured_nothing or not first_ms < point.time_ms <= last_ms:
            continue
        length_mm = lengths_mm[index]
        metres = max(0, min(round(length_mm * scale), own_m))
        guessed_mm = 0 if by_odometer[index] else totals[index + 1].guessed_mm - totals[index].guessed_mm
        if point.time_ms == latest_ms:
            knots[-1].metres = metres
            knots[-1].guessed_mm += guessed_mm
            knots[-1].doubt = doubts[index]
            continue
        latest_ms = point.time_ms
        is_position_believed = step is DRIVEN or step is STILL or step is GAP
        position = (point.lat_e7 or 0, point.lon_e7 or 0) if is_position_believed else None
        speed = point.speed_m_per_h
        if speed is not None and speed > top_m_per_h:
            speed = None
        knots.append(_Knot(point.time_ms, metres, position, by_odometer[index], guessed_mm, speed, doubts[index]))
    return knots


def _paid_by_odometer(replayed: Replayed) -> list[bool]:
    """For each point, whether the odometer measured the step that ends at it."""
    paid = [False] * len(replayed.steps)
    for leg in odometer_legs(replayed):
        indexes = leg.indexes
        paid[indexes] = [True] * (indexes.stop - indexes.start)
    return paid


def _place(knots: list[_Knot], max_gap_ms: float) -> None:
    """Put each knot that has no position, or a frozen one, on the line between the nearest that have."""
    known = 0
    for index in range(1, len(knots)):
        start, end = knots[known], knots[index]
        is_frozen = end.position == start.position and end.metres > start.metres
        is_lost = end.position is None or is_frozen
        if is_lost and index + 1 < len(knots):
            continue
        if is_lost or index > known + 1 or start.position is None:
            _put_on_line(knots[known : index + 1], max_gap_ms)
        known = index


def _put_on_line(knots: list[_Knot], max_gap_ms: float) -> None:
    """Move the knots after the first onto the line from the first to the last, each as far along as its metres say.

    They count as placed only if the time from the vehicle's leaving to the last of them is too short to be a gap.
    """
    start, end = knots[0], knots[-1]
    from_place, to_place = start.position, end.position
    left_ms = max(knot.time_ms for knot in knots[:-1] if knot.metres <= start.metres)
    placed = bool(from_place or to_place) and end.time_ms - left_ms <= max_gap_ms
    whole_m = end.metres - start.metres or 1
    for knot in knots[1:]:
        knot.position = part_way(from_place, to_place, (knot.metres - start.metres) / whole_m)
        knot.placed = placed


def _own_m(summary: Summary) -> int:
    return max(0, sum(summary.parts.in_metres()))


def _metres(share: Share) -> int:
    return round(share.parts.total_mm / 1000)


def _position(edge: Edge) -> Position | None:
    if edge.anchor is None:
        return None
    return edge.anchor.fix.lat_e7 or 0, edge.anchor.fix.lon_e7 or 0
