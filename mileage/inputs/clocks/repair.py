"""Two passes over an input's rows: the first watches each vehicle's clock, and the second moves the wrong times."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO

from msgspec import msgpack, structs

from mileage.core.errors import BadPoint
from mileage.core.point import Event, Point, check_clock, check_time
from mileage.inputs.clocks.jumps import Jumps
from mileage.inputs.clocks.repeated_hour import RepeatedHour
from mileage.inputs.clocks.rollover import DAY_MS, ROLLOVER_MS
from mileage.inputs.clocks.shifts import shifts

Row = tuple[int, Event, int]
"""A row's number and its event. If its wall time came twice, the last is how much later the second pass was."""

ROWS_IN_MEMORY = 1000
"""Few enough to stay in the processor's cache."""

_decode = msgpack.Decoder(list[Row]).decode


class _Clock:
    """One vehicle's."""

    def __init__(self, first: Point) -> None:
        self.jumps, self.hours = Jumps(first), dict[int, RepeatedHour]()
        self.open_hour: RepeatedHour | None = None
        self.changes_ms: Counter[int] = Counter()
        self.row = self.shift_ms = 0

    def hour_of(self, time_ms: int, length_ms: int) -> RepeatedHour:
        near = next((known for known in self.hours if abs(known - time_ms) < DAY_MS), time_ms)
        return self.hours.setdefault(near, RepeatedHour(length_ms))

    def watch_repeated_hour(self, point: Point, twice_ms: int, previous_ms: int) -> None:
        if twice_ms:
            hour = self.hour_of(point.time_ms, twice_ms)
            hour.neighbours_ms += [previous_ms] * (self.open_hour is None and len(hour.neighbours_ms) < 10)
            hour.add(self.jumps.rows - 1, point.time_ms)
            self.open_hour = hour
        elif self.open_hour:
            self.open_hour.neighbours_ms.append(point.time_ms)
            self.open_hour = None

    def plan(self) -> None:
        for start, stop, by_ms in shifts(self.jumps):
            self.changes_ms[start] += by_ms
            self.changes_ms[stop] -= by_ms

    def next_shift_ms(self, time_ms: int, twice_ms: int) -> int:
        row, self.row = self.row, self.row + 1
        self.shift_ms += self.changes_ms[row]
        if not twice_ms:
            return ROLLOVER_MS if time_ms < self.jumps.rolled_before_ms else self.shift_ms
        if (second_pass := self.hour_of(time_ms, twice_ms).second_pass()) is None:
            raise BadPoint(
                "bad_time",
                "its hour comes twice where the clocks go back, and the order of the rows does not say which this is: "
                "write the time with its offset, or check --tz",
            )
        return twice_ms if row in second_pass else 0


class ClockRepair:
    def __init__(self, now_ms: int, on_bad_row: Callable[[int, BadPoint], None], keep_times: bool = False) -> None:
        self.moved: dict[tuple[str, int], list[int]] = {}
        """For each vehicle and shift, how many rows were moved by it, and the number of the first."""
        self._now_ms, self._on_bad_row, self._keep_times = now_ms, on_bad_row, keep_times
        self._clocks: dict[str, _Clock] = {}

    def events(self, rows: Iterable[Row]) -> Iterator[Event]:
        """If reading fails, the rows before the fault are still given, and then it is raised."""
        with tempfile.SpooledTemporaryFile(8 << 20) as held:
            sizes: list[int] = []
            try:
                self._watch(iter(rows), held, sizes)
            except Exception:
                yield from self._repaired(held, sizes)
                raise
            yield from self._repaired(held, sizes)

    def _watch(self, rows: Iterator[Row], held: IO[bytes], sizes: list[int]) -> None:
        clocks, some = self._clocks, list[Row]()
        while len(some) == ROWS_IN_MEMORY or not sizes:
            some = []
            try:
                for row in islice(rows, ROWS_IN_MEMORY):
                    some.append(row)
                    _watch_row(clocks, row)
            finally:
                sizes.append(held.write(msgpack.encode(some)))

    def _repaired(self, held: IO[bytes], sizes: list[int]) -> Iterator[Event]:
        for clock in self._clocks.values():
            if self._keep_times:
                clock.jumps.rolled_before_ms = 0
            else:
                clock.plan()
        wrong = {key: c for key, c in self._clocks.items() if c.changes_ms or c.hours or c.jumps.rolled_before_ms}
        held.seek(0)
        for size in sizes:
            for number, event, twice_ms in _decode(held.read(size)):
                try:
                    if wrong and event[1] in wrong:
                        event = self._shifted(number, event, twice_ms)
                    if event[3].time_ms > self._now_ms:
                        check_clock(event[3].time_ms, self._now_ms)
                except BadPoint as error:
                    self._on_bad_row(number, error)
                else:
                    yield event

    def _shifted(self, number: int, event: Event, twice_ms: int) -> Event:
        source, vehicle, phone, point = event
        if shift_ms := self._clocks[vehicle].next_shift_ms(point.time_ms, twice_ms):
            check_time(point.time_ms + shift_ms)
            if not twice_ms:
                self.moved.setdefault((vehicle, shift_ms), [0, number])[0] += 1
        return source, vehicle, phone, structs.replace(point, time_ms=point.time_ms + shift_ms)


def _watch_row(clocks: dict[str, _Clock], row: Row) -> None:
    _, (_, vehicle, _, point), twice_ms = row
    if (clock := clocks.get(vehicle)) is None:
        clock, previous_ms = clocks.setdefault(vehicle, _Clock(point)), 0
    else:
        previous_ms = clock.jumps.last.time_ms
        clock.jumps.add(point)
    if twice_ms or clock.open_hour:
        clock.watch_repeated_hour(point, twice_ms, previous_ms)
