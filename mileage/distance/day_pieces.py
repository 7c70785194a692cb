"""A measured day as pieces: those inside it, from its points, and those that lead to its neighbour."""

from datetime import date
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.between_days import Share, edge_ms
from mileage.distance.gps_state import DRIVEN, GAP, NO_FIX, STALE, STILL
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position, part_way
from mileage.distance.run_of_days import along_mm, shared
from mileage.distance.stretches import Replayed, fold_stepwise
from mileage.distance.summary import Edge, Summary


class End(NamedTuple):
    time_ms: int
    position: Position | None
    share: Share
    metres: int
    """Those of the day that lie beyond this end."""


class Outline(NamedTuple):
    """All that is known of a day without its track."""

    date: date
    source: str
    end_ms: int
    first: End
    last: End
    distance_m: int
    summary: Summary
    rules: EstimateRules


class _Knot(Struct, gc=False):
    """A report, and what is known of the step that ends at it."""

    time_ms: int
    metres: int
    position: Position | None
    by_odometer: bool = False
    guessed_mm: int = 0
    speed_m_per_h: int | None = None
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
    """For a day that has edges. Its ends leave a millisecond each for the pieces inside it and across midnight."""
    end_ms, opening, closing = calendar.end_ms(day), shares[0] or Share(), shares[1] or Share()
    first_ms = min(edge_ms(summary.opening, latest=False), end_ms - 3)
    last_ms = max(min(edge_ms(summary.closing, latest=True), end_ms - 2), first_ms + 1)
    drives_on = closing.other_ms - last_ms <= rules.max_gap_s * 1000
    closing_m = max(0, min(_metres(closing), distance_m)) * drives_on
    opening_m = max(0, min(_metres(opening), distance_m - closing_m))
    first = End(first_ms, _position(summary.opening), opening, opening_m)
    last = End(last_ms, _position(summary.closing), closing, closing_m)
    return Outline(day, source, end_ms, first, last, distance_m, summary, rules)


def between(earlier: Outline | None, later: Outline | None) -> list[Piece]:
    """From one day's last report to the next one's first. With no day on a side, they reach to the end of time."""
    pieces, from_ms = list[Piece](), earlier.last.time_ms if earlier else BEGINNING_MS
    start, end = earlier.last.position if earlier else None, later.first.position if later else None
    silent = not (earlier and later) or _is_silent_before(later, from_ms)
    if earlier and (earlier.last.metres or not silent):
        until_ms = min(earlier.end_ms, later.first.time_ms - 1) if later else earlier.end_ms
        share = earlier.last.metres / (earlier.last.metres + (later.first.metres if later else 0) or 1)
        pieces.append(_beyond(earlier, earlier.last, from_ms, until_ms, start, part_way(start, end, share), silent))
        from_ms, start = until_ms, pieces[-1].end
    if later is None:
        return [*pieces, Piece(from_ms, END_MS)]
    if earlier is None:  # only a sealed day has a share of the way from a day that is gone
        from_ms = later.first.share.other_ms if later.first.metres else later.first.time_ms
        pieces.append(Piece(BEGINNING_MS, from_ms))
    if from_ms < later.first.time_ms:
        pieces.append(_beyond(later, later.first, from_ms, later.first.time_ms, start, end, silent))
    return pieces


def inside(day: Outline, points: list[Point]) -> list[Piece]:
    """A sealed day has no points, and is one silence."""
    knots = [
        _Knot(day.first.time_ms, day.first.metres, day.first.position),
        *_knots(day, points),
    ]
    if knots[-1].time_ms < day.last.time_ms:
        knots.append(_Knot(day.last.time_ms, 0, day.last.position, day.summary.has_odometer, int(not points)))
    knots[-1].metres = day.distance_m - day.last.metres
    max_gap_ms, slow = day.rules.max_gap_s * 1000, day.rules.drift_speed_kmh * 1000
    _place(knots, max_gap_ms)
    weights = [max(0, knot.guessed_mm) for knot in knots[1:]]
    guesses_m = shared(max(0, day.summary.parts.guessed_mm + 500) // 1000 * any(weights), weights)
    pieces, was_standing = list[Piece](), False
    for (before, knot), guessed_m in zip(pairwise(knots), guesses_m, strict=True):
        metres, silent = knot.metres - before.metres, knot.time_ms - before.time_ms > max_gap_ms
        is_standing = not (metres or silent or (knot.speed_m_per_h or 0) >= slow)
        if is_standing and was_standing:
            pieces[-1].end_ms, pieces[-1].end = knot.time_ms, knot.position
            continue
        was_standing = is_standing
        pieces.append(
            Piece(
                before.time_ms,
                knot.time_ms,
                metres,
                day.date,
                day.source,
                before.position,
                knot.position,
                silent,
                knot.placed and not silent,
                knot.by_odometer,
                max(0, min(guessed_m, metres)),
                knot.speed_m_per_h,
            )
        )
    return pieces


def _knots(day: Outline, points: list[Point]) -> list[_Knot]:
    """One for each instant after the day's first at which something was measured."""
    replayed, knots = fold_stepwise(points, day.rules), list[_Knot]()
    lengths_mm, by_odometer, totals = along_mm(points, replayed), _paid_by_odometer(replayed), replayed.totals
    shift_m, least_m, most_m = _metres(day.first.share), day.first.metres, day.distance_m - day.last.metres
    own_m = max(0, day.distance_m - shift_m - _metres(day.last.share))
    scale = own_m / lengths_mm[-1] if points and lengths_mm[-1] else 0
    first_ms, last_ms, top_speed = day.first.time_ms, day.last.time_ms, day.rules.max_speed_kmh * 1000
    for index, (point, step) in enumerate(zip(points, replayed.steps, strict=True)):
        if not first_ms < point.time_ms <= last_ms or ((step is NO_FIX or step is STALE) and point.odometer_m is None):
            continue
        metres = max(least_m, min(shift_m + round(lengths_mm[index] * scale), most_m))
        is_there = step is DRIVEN or step is STILL or step is GAP
        guessed_mm = 0 if by_odometer[index] else totals[index + 1].guessed_mm - totals[index].guessed_mm
        if knots and knots[-1].time_ms == point.time_ms:
            knots[-1].metres, knots[-1].guessed_mm = metres, knots[-1].guessed_mm + guessed_mm
            continue
        position, speed = (point.lat_e7 or 0, point.lon_e7 or 0) if is_there else None, point.speed_m_per_h
        speed = speed if speed is not None and speed <= top_speed else None
        knots.append(_Knot(point.time_ms, metres, position, by_odometer[index], guessed_mm, speed))
    return knots


def _paid_by_odometer(replayed: Replayed) -> list[bool]:
    paid = [False] * len(replayed.steps)
    for leg in replayed.legs if replayed.summary.has_odometer else ():
        if leg.odometer_mm is not None and (end := leg.end.gps.points) > (start := leg.start.gps.points):
            paid[start:end] = [True] * (end - start)
    return paid


def _place(knots: list[_Knot], max_gap_ms: float) -> None:
    """Put each knot that has no position, or a frozen one, on the line between the nearest that have."""
    known = 0
    for index in range(1, len(knots)):
        start, end = knots[known], knots[index]
        is_lost = end.position is None or (end.position == start.position and end.metres > start.metres)
        if is_lost and index + 1 < len(knots):
            continue
        if is_lost or index > known + 1 or start.position is None:
            left_ms = max(knot.time_ms for knot in knots[known:index] if knot.metres <= start.metres)
            placed = bool(start.position or end.position) and end.time_ms - left_ms <= max_gap_ms
            first, last, whole_m = start.position, end.position, end.metres - start.metres or 1
            for knot in knots[known + 1 : index + 1]:
                knot.position, knot.placed = part_way(first, last, (knot.metres - start.metres) / whole_m), placed
        known = index


def _is_silent_before(day: Outline, since_ms: int) -> bool:
    return day.first.share.parts.carried_mm > 0 or day.first.time_ms - since_ms > day.rules.max_gap_s * 1000


def _beyond(
    day: Outline, end: End, from_ms: int, until_ms: int, start: Position | None, stop: Position | None, silent: bool
) -> Piece:
    by_odometer, placed = end.share.by_odometer, not silent and bool(start or stop)
    guessed_m = end.metres * (silent and not by_odometer)
    return Piece(
        from_ms, until_ms, end.metres, day.date, day.source, start, stop, silent, placed, by_odometer, guessed_m
    )


def _metres(share: Share) -> int:
    return round(share.parts.total_mm / 1000)


def _position(edge: Edge) -> Position | None:
    return (edge.anchor.fix.lat_e7 or 0, edge.anchor.fix.lon_e7 or 0) if edge.anchor else None
