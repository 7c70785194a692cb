"""Two passes over an input's rows: the first watches each vehicle's clock, and the second moves the wrong times."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from msgspec import Raw, Struct, msgpack, structs

from mileage.core.errors import BadPoint
from mileage.core.messages import Message
from mileage.core.point import Event, Point, check_clock, check_time
from mileage.inputs.clocks.jumps import Jumps
from mileage.inputs.clocks.repeated_hour import RepeatedHour
from mileage.inputs.clocks.rollover import DAY_MS, ROLLOVER_MS
from mileage.inputs.clocks.shifts import shifts
from mileage.inputs.event_batch import BATCH_EVENTS, EventBatch, in_batches, one_by_one

Row = tuple[int, Event, int]
"""A row's number, its event, and `twice_ms`. It is a plain tuple because one is made for every row.

If the row's wall time came twice, its event is in the first pass, and `twice_ms` is how much later the second pass was.
For any other row `twice_ms` is 0. All rows of one input have the same source.
"""

_SPOOLED_BYTES = 8 << 20
_MAX_NEIGHBOURS = 10


@dataclass(slots=True)
class MovedRows:
    """The rows of one vehicle that were moved by one shift."""

    first_row: int
    rows: int = 0


class _Clock:
    """What the first pass learns about one vehicle's clock, and how far the second pass has got."""

    def __init__(self, place: int, source: str, first: Point) -> None:
        self.place = place
        """How many vehicles came before this one."""
        self.source = source
        self.jumps = Jumps(first)
        self.hours: dict[int, RepeatedHour] = {}
        """Each under the time of its first row."""
        self.open_hour: RepeatedHour | None = None
        """The repeated hour that the latest row was in, if any."""
        self.changes_ms: Counter[int] = Counter()
        """By how much the shift changes at each row."""
        self.row = 0
        self.shift_ms = 0

    def hour_of(self, time_ms: int, length_ms: int) -> RepeatedHour:
        """Give the repeated hour that this time is in, which may be a new one."""
        for known_ms, hour in self.hours.items():
            if abs(known_ms - time_ms) < DAY_MS:
                return hour
        hour = RepeatedHour(length_ms)
        self.hours[time_ms] = hour
        return hour

    def watch_repeated_hour(self, point: Point, twice_ms: int, previous_ms: int) -> None:
        """Take a row that is in a repeated hour, or the first row after one."""
        if twice_ms:
            hour = self.hour_of(point.time_ms, twice_ms)
            if self.open_hour is None and len(hour.neighbours_ms) < _MAX_NEIGHBOURS:
                hour.neighbours_ms.append(previous_ms)
            hour.add(self.jumps.rows - 1, point.time_ms)
            self.open_hour = hour
        elif self.open_hour:
            self.open_hour.neighbours_ms.append(point.time_ms)
            self.open_hour = None

    def plan(self) -> None:
        """Work out the shifts, once the first pass has seen every row."""
        for shift in shifts(self.jumps):
            self.changes_ms[shift.start] += shift.by_ms
            self.changes_ms[shift.stop] -= shift.by_ms

    def needs_repair(self) -> bool:
        return bool(self.changes_ms or self.hours or self.jumps.rolled_before_ms)

    def next_shift_ms(self, time_ms: int, twice_ms: int) -> int:
        """Give what to add to the time of the vehicle's next row. Call it once for each row, in order."""
        row = self.row
        self.row += 1
        self.shift_ms += self.changes_ms[row]
        if not twice_ms:
            return ROLLOVER_MS if time_ms < self.jumps.rolled_before_ms else self.shift_ms
        second_pass = self.hour_of(time_ms, twice_ms).second_pass()
        if second_pass is None:
            message = Message(
                "its hour comes twice where the clocks go back, and the order of the rows does not say which "
                "this is: write the time with its offset, or check --tz",
                on_web=(
                    "its hour comes twice where the clocks go back, and the order of the rows does not say "
                    'which this is: write the time with its offset, or check "Time zone"'
                ),
            )
            raise BadPoint("bad_time", message)
        return twice_ms if row in second_pass else 0


class _Rows:
    """Rows that the first pass has seen, column by column, with the place of its clock for each vehicle."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.twice_ms: list[int] = []
        self.places: list[int] = []
        self.phones: list[str] = []
        self.times_ms: list[int] = []
        self.points: list[Point] = []

    def pack(self) -> bytes:
        return msgpack.encode((self.numbers, self.twice_ms, self.places, self.phones, self.times_ms, self.points))


class _PackedRows(Struct, array_like=True):
    """`_Rows`, as the second pass reads them back. It unpacks the first two columns only for a repair."""

    numbers: Raw
    twice_ms: Raw
    places: list[int]
    phones: list[str]
    times_ms: list[int]
    points: list[Raw]


_decode = msgpack.Decoder(_PackedRows).decode


class ClockRepair:
    """Repairs the times of one input. With `keep_times`, it only settles the repeated hours."""

    def __init__(self, now_ms: int, on_bad_row: Callable[[int, BadPoint], None], keep_times: bool = False) -> None:
        self.moved: dict[tuple[str, int], MovedRows] = {}
        """By vehicle and by shift in milliseconds."""
        self._now_ms = now_ms
        self._on_bad_row = on_bad_row
        self._keep_times = keep_times
        self._clocks: dict[str, _Clock] = {}

    def events(self, rows: Iterable[Row]) -> Iterator[Event]:
        """Give the events of `batches`, one by one."""
        return one_by_one(self.batches(rows))

    def batches(self, rows: Iterable[Row]) -> Iterator[EventBatch]:
        """Give the rows' events in the same order, with their times repaired, in batches that are never empty.

        All rows are read before any is given.

        A row whose time stays unusable goes to `on_bad_row`. If reading fails, the rows before the fault are still
        given, and then it is raised.
        """
        with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
            batch_sizes: list[int] = []
            try:
                self._watch(iter(rows), spool, batch_sizes)
            except Exception:
                yield from self._repaired(spool, batch_sizes)
                raise
            yield from self._repaired(spool, batch_sizes)

    def _watch(self, rows: Iterator[Row], spool: IO[bytes], batch_sizes: list[int]) -> None:
        """The first pass. It writes the rows to `spool` in batches, and adds each batch's bytes to `batch_sizes`."""
        clocks = self._clocks
        while True:
            batch = _Rows()
            try:
                for row in islice(rows, BATCH_EVENTS):
                    _watch_row(clocks, row, batch)
            finally:
                batch_sizes.append(spool.write(batch.pack()))
            if len(batch.points) < BATCH_EVENTS:
                return

    def _repaired(self, spool: IO[bytes], batch_sizes: list[int]) -> Iterator[EventBatch]:
        """The second pass, over the rows in `spool`."""
        to_repair = self._plan()
        clocks = list(self._clocks.values())
        vehicle_at = list(self._clocks)
        spool.seek(0)
        for size in batch_sizes:
            rows = _decode(spool.read(size))
            if not rows.points:
                continue
            sources = [clocks[0].source] * len(rows.points)
            vehicles = [vehicle_at[place] for place in rows.places]
            batch = EventBatch(sources, vehicles, rows.phones, rows.times_ms, rows.points)
            if to_repair.isdisjoint(vehicles) and max(rows.times_ms) <= self._now_ms:
                yield batch
            else:
                yield from self._row_by_row(rows, batch, to_repair)

    def _row_by_row(self, rows: _PackedRows, batch: EventBatch, to_repair: set[str]) -> Iterator[EventBatch]:
        """Repair and check each time. The events before a bad row are given before that is reported."""
        good: list[Event] = []
        numbers = msgpack.decode(rows.numbers)
        every_twice_ms = msgpack.decode(rows.twice_ms)
        for number, event, twice_ms in zip(numbers, batch.events(), every_twice_ms, strict=True):
            source, vehicle, phone, point = event
            try:
                if vehicle in to_repair:
                    point = self._shifted(number, vehicle, point, twice_ms)
                check_clock(point.time_ms, self._now_ms)
            except BadPoint as error:
                yield from in_batches(good)
                good = []
                self._on_bad_row(number, error)
            else:
                good.append((source, vehicle, phone, point))
        yield from in_batches(good)

    def _plan(self) -> set[str]:
        """Plan each clock's shifts, and give the vehicles whose rows need any."""
        to_repair = set()
        for vehicle, clock in self._clocks.items():
            if self._keep_times:
                clock.jumps.rolled_before_ms = 0
            else:
                clock.plan()
            if clock.needs_repair():
                to_repair.add(vehicle)
        return to_repair

    def _shifted(self, number: int, vehicle: str, point: Point, twice_ms: int) -> Point:
        shift_ms = self._clocks[vehicle].next_shift_ms(point.time_ms, twice_ms)
        if not shift_ms:
            return point
        check_time(point.time_ms + shift_ms)
        if not twice_ms:  # in a repeated hour the clock was right, so there is nothing to report
            if (vehicle, shift_ms) not in self.moved:
                self.moved[vehicle, shift_ms] = MovedRows(first_row=number)
            self.moved[vehicle, shift_ms].rows += 1
        return structs.replace(point, time_ms=point.time_ms + shift_ms)


def _watch_row(clocks: dict[str, _Clock], row: Row, batch: _Rows) -> None:
    """Show a row to its vehicle's clock, and add it to the batch."""
    number, (source, vehicle, phone, point), twice_ms = row
    clock = clocks.get(vehicle)
    if clock is None:
        previous_ms = 0
        clock = _Clock(len(clocks), source, point)
        clocks[vehicle] = clock
    else:
        previous_ms = clock.jumps.last.time_ms
        clock.jumps.add(point)
    if twice_ms or clock.open_hour:
        clock.watch_repeated_hour(point, twice_ms, previous_ms)
    batch.numbers.append(number)
    batch.places.append(clock.place)
    batch.phones.append(phone)
    batch.times_ms.append(point.time_ms)
    batch.points.append(point)
    batch.twice_ms.append(twice_ms)
