"""Finding where a clock jumped, in one vehicle's rows: the time leaps, and the vehicle only goes one step on.

The pace is the time from one row to the next, and is negative if the newest rows come first. If rows come at 12:00:00,
12:00:10, 12:00:20 and then 11:00:30, each 200 m further down the road, the clock has moved by minus one hour.
"""

from typing import NamedTuple

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.inputs.clocks.rollover import DAY_MS, is_rollover

ROUND_OFFSETS_MS = (DAY_MS, 3_600_000, 900_000)
"""A wrong date or zone moves a clock by a multiple of one of these."""
ROUND_WITHIN = 0.002
"""How near an offset must be to such a multiple, as a share of the unit."""
MIN_JUMP_MS = 60_000
STEADY_STEPS = 2
"""Rows say something about a clock only where they come at a steady pace. Shuffled ones do not."""
MIN_SPEED_KMH = 10
MAX_SPEED_KMH = 200
ODOMETER_STEP_M = 1000
EDGE_ROWS = 2
"""So many rows at either end of an input may be strays."""


class Jump(NamedTuple):
    """A break in the pace, between two neighbouring rows."""

    row: int
    """The index of the row after it."""
    from_ms: int
    to_ms: int
    pace_ms: int
    offset_ms: int = 0
    """By how much the clock moved, if the vehicle is about where one more step would have put it."""
    is_round: bool = False
    onward: bool = False
    """The vehicle was driving, and went on in the same direction."""
    proven: bool = False
    """More than the positions says so: the offset is round, the odometer went on, or the times overlap."""


class Jumps:
    """Takes one vehicle's points in the order of their rows, and collects the jumps between them in `found`."""

    def __init__(self, first: Point) -> None:
        self.found: list[Jump] = []
        self.rows = 1
        self.first_ms = first.time_ms
        self.last = first
        self.rolled_before_ms = 0
        """If the week number was seen to roll over, the times before this one are 1,024 weeks early."""
        self._head = [first]
        self._before_last = first
        self._pace_ms = 0
        self._steady_steps = 0
        self._steady_from_ms = 0

    def add(self, point: Point) -> None:
        """Take the next row's point. One with the time of the row before is counted, and says nothing of the pace."""
        last = self.last
        pace_ms = self._pace_ms
        step_ms = point.time_ms - last.time_ms
        self.rows += 1
        if self.rows <= EDGE_ROWS + 3:
            self._look_back(point)
        if step_ms == pace_ms or _is_in_pace(step_ms, pace_ms):
            self._pace_ms = step_ms
            self._steady_steps += 1
        elif not step_ms:
            return
        else:
            self._break_pace(point, step_ms)
        self._before_last = last
        self.last = point

    def _break_pace(self, point: Point, step_ms: int) -> None:
        """Note a rollover or a jump. If it was the clock that moved, the old pace goes on; else a new one begins."""
        earlier_ms, later_ms = sorted((self.last.time_ms, point.time_ms))
        if is_rollover(earlier_ms, later_ms):
            self.rolled_before_ms = (earlier_ms + later_ms) // 2
        elif self._steady_steps >= STEADY_STEPS and abs(step_ms) >= MIN_JUMP_MS:
            goes_against_pace = step_ms * self._pace_ms < 0
            lands_in_steady_rows = (point.time_ms - self._steady_from_ms) * self._pace_ms >= 0
            overlaps = goes_against_pace and lands_in_steady_rows
            jump = _jump(self.rows - 1, self._before_last, self.last, point, self._pace_ms, overlaps)
            self.found.append(jump)
            if jump.offset_ms:
                self._steady_from_ms = point.time_ms
                return
        self._pace_ms = step_ms
        self._steady_steps = 1
        self._steady_from_ms = self.last.time_ms

    def _look_back(self, point: Point) -> None:
        """The first rows have no pace before them, so each is judged by the three rows after it."""
        self._head.append(point)
        if len(self._head) < 4:
            return
        stray, first, second, third = self._head[-4:]
        pace_ms = second.time_ms - first.time_ms
        is_steady_after = _is_in_pace(third.time_ms - second.time_ms, pace_ms)
        if not is_steady_after or _is_in_pace(first.time_ms - stray.time_ms, pace_ms):
            return
        backwards = _jump(self.rows - 3, second, first, stray, -pace_ms, overlaps=False)
        if backwards.is_round and not is_rollover(*sorted((stray.time_ms, first.time_ms))):
            self.found.append(_turned_round(backwards))


def mirrored(jump: Jump, rows: int) -> Jump:
    """Give the jump as it would be if all the `rows` came the other way round."""
    return _turned_round(jump)._replace(row=rows - jump.row)


def _turned_round(jump: Jump) -> Jump:
    return jump._replace(from_ms=jump.to_ms, to_ms=jump.from_ms, pace_ms=-jump.pace_ms, offset_ms=-jump.offset_ms)


def _is_in_pace(step_ms: int, pace_ms: int) -> bool:
    """Say whether a step goes the same way as the pace, and differs from it by under a minute or under a half."""
    return step_ms * pace_ms > 0 and abs(step_ms - pace_ms) < max(MIN_JUMP_MS, abs(pace_ms) / 2)


def _jump(row: int, before_last: Point, last: Point, point: Point, pace_ms: int, overlaps: bool) -> Jump:
    """Judge the break between `last` and `point`. It gets an offset only if it seems to be the clock's doing."""
    unexplained = Jump(row, last.time_ms, point.time_ms, pace_ms)
    step_m = _apart_m(before_last, last)
    across_m = _apart_m(last, point)
    both_m = _apart_m(before_last, point)
    if step_m is None or across_m is None or both_m is None:
        return unexplained
    if across_m > MAX_SPEED_KMH * abs(pace_ms) / 3600:
        return unexplained
    rise_m = _rise_m(last, point, pace_ms)
    if rise_m is not None and not 0 <= rise_m <= 2 * across_m + ODOMETER_STEP_M:
        return unexplained

    is_driving = min(step_m, across_m) >= MIN_SPEED_KMH * abs(pace_ms) / 3600
    onward = is_driving and both_m > max(step_m, across_m) and across_m < 2 * step_m
    offset_ms = point.time_ms - last.time_ms - pace_ms
    round_ms = _round_offset_ms(offset_ms, pace_ms)
    if round_ms:
        return unexplained._replace(offset_ms=round_ms, is_round=True, onward=onward, proven=True)
    if onward:
        return unexplained._replace(offset_ms=offset_ms, onward=True, proven=overlaps or rise_m is not None)
    return unexplained


def _round_offset_ms(offset_ms: int, pace_ms: int) -> int:
    """Give the whole days, hours or quarters that the offset is close to, or 0. A unit must span five steps or more."""
    for unit_ms in ROUND_OFFSETS_MS:
        round_ms = round(offset_ms / unit_ms) * unit_ms
        slack_ms = min(abs(pace_ms) / 2, unit_ms * ROUND_WITHIN)
        if round_ms and unit_ms >= 5 * abs(pace_ms) and abs(offset_ms - round_ms) <= slack_ms:
            return round_ms
    return 0


def _apart_m(one: Point, other: Point) -> float | None:
    """Give the distance by the positions, or else by the odometer, or None if neither tells."""
    if one.lat_e7 is not None and other.lat_e7 is not None:
        return chord_m(one, other)
    if one.odometer_m and other.odometer_m:
        return abs(other.odometer_m - one.odometer_m)
    return None


def _rise_m(row: Point, next_row: Point, pace_ms: int) -> int | None:
    """Give the odometer's rise from the older of two rows to the newer. The pace says which is which."""
    if not (row.odometer_m and next_row.odometer_m):
        return None
    rise_m = next_row.odometer_m - row.odometer_m
    return rise_m if pace_ms > 0 else -rise_m
