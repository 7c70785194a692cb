"""Deciding which side of each jump has the wrong time. A leap forward alone is never moved: it may be a silence."""

from collections.abc import Iterator
from typing import NamedTuple

from mileage.inputs.clocks.jumps import EDGE_ROWS, Jump, Jumps, mirrored
from mileage.inputs.clocks.rollover import DAY_MS

STRAY_MS = 365 * DAY_MS
"""A clock that is this far behind has lost its date."""
MAX_SHIFTED_MS = 2 * DAY_MS
"""Rows that span more are not moved on the evidence of one jump."""


class Shift(NamedTuple):
    """Add `by_ms` to the rows from `start` up to, but not including, `stop`."""

    start: int
    stop: int
    by_ms: int


def shifts(seen: Jumps) -> list[Shift]:
    jumps, rows, ends_ms = sorted(seen.found), seen.rows, (seen.first_ms, seen.last.time_ms)
    if sum(jump.pace_ms > 0 for jump in jumps) * 2 >= len(jumps):
        return list(_oldest_first(jumps, rows, *ends_ms))
    turned = _oldest_first([mirrored(jump, rows) for jump in reversed(jumps)], rows, *ends_ms[::-1])
    return [Shift(rows - stop, rows - start, by_ms) for start, stop, by_ms in turned]


def _oldest_first(jumps: list[Jump], rows: int, first_ms: int, last_ms: int) -> Iterator[Shift]:
    lone: list[Jump] = []
    for jump in jumps:
        if (out := _undone_by(jump, lone)) is not None:
            yield Shift(out.row, jump.row, -out.offset_ms)
            lone.remove(out)
        elif jump.pace_ms > 0:
            lone.append(jump)
    ends = [Jump(0, 0, first_ms, 0), *lone, Jump(rows, last_ms, 0, 0)]
    in_order = all(jump.onward for jump in lone if _goes_back(jump))  # else a fit is likely to be chance
    for at, jump in enumerate(ends):
        if jump.onward and ((jump.proven and in_order) or abs(jump.offset_ms) >= STRAY_MS):
            start, stop = _room(ends, at, -1), _room(ends, at, 1)
            earlier, later = Shift(start.row, jump.row, jump.offset_ms), Shift(jump.row, stop.row, -jump.offset_ms)
            wrong = _wrong_side(jump, earlier, later, rows)
            span_ms = jump.from_ms - start.to_ms if wrong is earlier else stop.from_ms - jump.to_ms
            if wrong and span_ms <= MAX_SHIFTED_MS:
                yield wrong


def _undone_by(back: Jump, lone: list[Jump]) -> Jump | None:
    """The latest jump, if this one returns from it. The rows between then fit the hole that they left."""
    for out in reversed(lone[-100:]):
        alike = (out.is_round and back.is_round) or (out.onward and back.onward)
        if alike and (_goes_back(out) or _goes_back(back)) and abs(out.offset_ms + back.offset_ms) <= back.pace_ms:
            return out
        if _goes_back(out):
            break
    return None


def _goes_back(jump: Jump) -> bool:
    return jump.to_ms < jump.from_ms


def _room(ends: list[Jump], at: int, direction: int) -> Jump:
    """The nearest break that way which is long enough for the rows up to it to be moved."""
    needed_ms = min(abs(ends[at].offset_ms), DAY_MS)
    for other in range(at + direction, len(ends) - 1 if direction > 0 else 0, direction):
        if not 0 < ends[other].to_ms - ends[other].from_ms < needed_ms:
            return ends[other]
    return ends[-1 if direction > 0 else 0]


def _wrong_side(jump: Jump, earlier: Shift, later: Shift, rows: int) -> Shift | None:
    went_back, whole_days = _goes_back(jump), jump.offset_ms % DAY_MS == 0
    if abs(jump.offset_ms) >= STRAY_MS and not whole_days:
        return later if went_back else earlier
    if went_back or whole_days:
        if jump.row <= EDGE_ROWS:
            return earlier
        if rows - jump.row <= EDGE_ROWS:
            return later
    if not went_back:
        return earlier if jump.offset_ms >= STRAY_MS else None
    if whole_days:  # a wrong date, rather than a clock that was set: most rows have the right one
        return min(earlier, later, key=lambda shift: shift.stop - shift.start)
    return earlier
