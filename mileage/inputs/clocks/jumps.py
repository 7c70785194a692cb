"""Finding where a clock jumped, in one vehicle's rows: the time leaps, and the vehicle only goes one step on."""

from typing import NamedTuple

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.inputs.clocks.rollover import DAY_MS, is_rollover

ROUND_OFFSETS_MS = (DAY_MS, 3_600_000, 900_000)
ROUND_WITHIN = 0.002
MIN_JUMP_MS = 60_000
STEADY_STEPS = 2
"""Rows say something about a clock only where they come at a steady pace. Shuffled ones do not."""
MIN_SPEED_KMH, MAX_SPEED_KMH = 10, 200
ODOMETER_STEP_M = 1000
EDGE_ROWS = 2


class Jump(NamedTuple):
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
    """Takes one vehicle's points in the order of their rows."""

    def __init__(self, first: Point) -> None:
        self.found: list[Jump] = []
        self.rows, self.first_ms, self.last = 1, first.time_ms, first
        self.rolled_before_ms = 0
        self._head, self._before = [first], first
        self._pace_ms = self._steady = self._steady_from_ms = 0

    def add(self, point: Point) -> None:
        last, pace_ms = self.last, self._pace_ms
        step_ms = point.time_ms - last.time_ms
        self.rows += 1
        if self.rows <= EDGE_ROWS + 3:
            self._look_back(point)
        if step_ms == pace_ms or _is_in_pace(step_ms, pace_ms):
            self._pace_ms = step_ms
            self._steady += 1
        elif not step_ms:
            return
        else:
            self._break_pace(point, step_ms)
        self._before, self.last = last, point

    def _break_pace(self, point: Point, step_ms: int) -> None:
        times = self.last.time_ms, point.time_ms
        if is_rollover(min(times), max(times)):
            self.rolled_before_ms = sum(times) // 2
        elif self._steady >= STEADY_STEPS and abs(step_ms) >= MIN_JUMP_MS:
            overlaps = (point.time_ms - self._steady_from_ms) * self._pace_ms >= 0 > step_ms * self._pace_ms
            self.found.append(_jump(self.rows - 1, self._before, self.last, point, self._pace_ms, overlaps))
            if self.found[-1].offset_ms:
                self._steady_from_ms = point.time_ms
                return
        self._pace_ms, self._steady, self._steady_from_ms = step_ms, 1, self.last.time_ms

    def _look_back(self, point: Point) -> None:
        """The first rows have no pace before them, so they are judged by the rows after."""
        self._head.append(point)
        if len(self._head) >= 4:
            stray, first, second, third = self._head[-4:]
            pace_ms, step_ms = second.time_ms - first.time_ms, first.time_ms - stray.time_ms
            if _is_in_pace(third.time_ms - second.time_ms, pace_ms) and not _is_in_pace(step_ms, pace_ms):
                back = _jump(self.rows - 3, second, first, stray, -pace_ms, False)
                if back.is_round and not is_rollover(*sorted((stray.time_ms, first.time_ms))):
                    self.found.append(mirrored(back, 2 * back.row)._replace(pace_ms=pace_ms))


def mirrored(jump: Jump, rows: int) -> Jump:
    """As it would be if the rows came the other way round."""
    return Jump(rows - jump.row, jump.to_ms, jump.from_ms, -jump.pace_ms, -jump.offset_ms, *jump[5:])


def _is_in_pace(step_ms: int, pace_ms: int) -> bool:
    return step_ms * pace_ms > 0 and abs(step_ms - pace_ms) < max(MIN_JUMP_MS, abs(pace_ms) / 2)


def _jump(index: int, before: Point, last: Point, point: Point, pace_ms: int, overlaps: bool) -> Jump:
    plain = Jump(index, last.time_ms, point.time_ms, pace_ms)
    step_m, across_m, both_m = _apart_m(before, last), _apart_m(last, point), _apart_m(before, point)
    reach_m, rise_m = MAX_SPEED_KMH * abs(pace_ms) / 3600, _rise_m(last, point, pace_ms)
    if step_m is None or across_m is None or both_m is None or across_m > reach_m:
        return plain
    if rise_m is not None and not 0 <= rise_m <= 2 * across_m + ODOMETER_STEP_M:
        return plain
    driving = min(step_m, across_m) >= MIN_SPEED_KMH * abs(pace_ms) / 3600
    onward = driving and both_m > max(step_m, across_m) and across_m < 2 * step_m
    offset_ms = point.time_ms - last.time_ms - pace_ms
    for unit_ms in ROUND_OFFSETS_MS:
        round_ms = round(offset_ms / unit_ms) * unit_ms
        slack_ms = min(abs(pace_ms) / 2, unit_ms * ROUND_WITHIN)
        if round_ms and unit_ms >= 5 * abs(pace_ms) and abs(offset_ms - round_ms) <= slack_ms:
            return plain._replace(offset_ms=round_ms, is_round=True, onward=onward, proven=True)
    return plain._replace(offset_ms=offset_ms, onward=True, proven=overlaps or rise_m is not None) if onward else plain


def _apart_m(a: Point, b: Point) -> float | None:
    if a.lat_e7 is not None and b.lat_e7 is not None:
        return chord_m(a, b)
    return abs(b.odometer_m - a.odometer_m) if a.odometer_m and b.odometer_m else None


def _rise_m(a: Point, b: Point, pace_ms: int) -> int | None:
    return (b.odometer_m - a.odometer_m) * (1 if pace_ms > 0 else -1) if a.odometer_m and b.odometer_m else None
