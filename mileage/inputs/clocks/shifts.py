"""Deciding which side of each jump has the wrong time. A leap forward alone is never moved: it may be a silence."""

from collections.abc import Iterator
from typing import NamedTuple

from mileage.inputs.clocks.jumps import EDGE_ROWS, Jump, Jumps, mirrored
from mileage.inputs.clocks.rollover import DAY_MS

STRAY_MS = 365 * DAY_MS
"""A clock that is this far behind has lost its date."""
MAX_SHIFTED_MS = 2 * DAY_MS
"""Rows that span more are not moved on the evidence of one jump."""
_MAX_JUMPS_BACK = 100
"""So many earlier jumps are searched for the one that a jump undoes."""


class Shift(NamedTuple):
    """Add `by_ms` to the rows from `start` up to, but not including, `stop`."""

    start: int
    stop: int
    by_ms: int


def shifts(seen: Jumps) -> list[Shift]:
    """Give the shifts that repair one vehicle's rows. Where two overlap, they add up."""
    jumps = sorted(seen.found)
    rows = seen.rows
    is_oldest_first = 2 * sum(jump.pace_ms > 0 for jump in jumps) >= len(jumps)
    if is_oldest_first:
        return list(_shifts_of_oldest_first(jumps, rows, first_ms=seen.first_ms, last_ms=seen.last.time_ms))
    # The newest rows come first, so turn the jumps round, and then turn their shifts back.
    turned_jumps = [mirrored(jump, rows) for jump in reversed(jumps)]
    turned = _shifts_of_oldest_first(turned_jumps, rows, first_ms=seen.last.time_ms, last_ms=seen.first_ms)
    return [Shift(rows - shift.stop, rows - shift.start, shift.by_ms) for shift in turned]


def _shifts_of_oldest_first(jumps: list[Jump], rows: int, first_ms: int, last_ms: int) -> Iterator[Shift]:
    """First pair each jump with one that undoes it, and then judge those that are left alone."""
    lone: list[Jump] = []
    for jump in jumps:
        away = _undone_by(jump, lone)
        if away is not None:
            yield Shift(away.row, jump.row, -away.offset_ms)
            lone.remove(away)
        elif jump.pace_ms > 0:
            lone.append(jump)
    beginning = Jump(row=0, from_ms=0, to_ms=first_ms, pace_ms=0)
    end = Jump(row=rows, from_ms=last_ms, to_ms=0, pace_ms=0)
    yield from _shifts_of_lone_jumps([beginning, *lone, end], rows)


def _shifts_of_lone_jumps(breaks: list[Jump], rows: int) -> Iterator[Shift]:
    """`breaks` are the jumps that nothing undoes, between one for the input's beginning and one for its end."""
    # If the time goes back anywhere without the vehicle driving on, a fit elsewhere is likely to be chance.
    in_order = all(jump.onward for jump in breaks[1:-1] if _goes_back(jump))
    for index, jump in enumerate(breaks):
        is_convincing = (jump.proven and in_order) or abs(jump.offset_ms) >= STRAY_MS
        if not (jump.onward and is_convincing):
            continue
        start = _break_with_room(jump, breaks, range(index - 1, 0, -1)) or breaks[0]
        stop = _break_with_room(jump, breaks, range(index + 1, len(breaks) - 1)) or breaks[-1]
        earlier = Shift(start.row, jump.row, jump.offset_ms)
        later = Shift(jump.row, stop.row, -jump.offset_ms)
        wrong = _wrong_side(jump, earlier, later, rows)
        span_ms = jump.from_ms - start.to_ms if wrong is earlier else stop.from_ms - jump.to_ms
        if wrong and span_ms <= MAX_SHIFTED_MS:
            yield wrong


def _undone_by(back: Jump, lone: list[Jump]) -> Jump | None:
    """Give the latest jump that this one returns from, if any. The rows between then fit the hole that they left."""
    for away in reversed(lone[-_MAX_JUMPS_BACK:]):
        are_alike = (away.is_round and back.is_round) or (away.onward and back.onward)
        cancel_out = abs(away.offset_ms + back.offset_ms) <= back.pace_ms
        if are_alike and cancel_out and (_goes_back(away) or _goes_back(back)):
            return away
        if _goes_back(away):
            break
    return None


def _goes_back(jump: Jump) -> bool:
    return jump.to_ms < jump.from_ms


def _break_with_room(jump: Jump, breaks: list[Jump], indexes: range) -> Jump | None:
    """Give the first break at these indexes which is long enough for the rows up to it to be moved, or goes back."""
    needed_ms = min(abs(jump.offset_ms), DAY_MS)
    for index in indexes:
        other = breaks[index]
        is_too_short = 0 < other.to_ms - other.from_ms < needed_ms
        if not is_too_short:
            return other
    return None


def _wrong_side(jump: Jump, earlier: Shift, later: Shift, rows: int) -> Shift | None:
    """Choose between moving the rows before the jump and moving those after it. None moves neither."""
    went_back = _goes_back(jump)
    is_whole_days = jump.offset_ms % DAY_MS == 0
    if abs(jump.offset_ms) >= STRAY_MS and not is_whole_days:  # the side that is years behind has lost its date
        return later if went_back else earlier
    if went_back or is_whole_days:
        if jump.row <= EDGE_ROWS:
            return earlier
        if rows - jump.row <= EDGE_ROWS:
            return later
    if not went_back:
        return earlier if jump.offset_ms >= STRAY_MS else None
    if is_whole_days:  # a wrong date, rather than a clock that was set: most rows have the right one
        return min(earlier, later, key=lambda shift: shift.stop - shift.start)
    return earlier
