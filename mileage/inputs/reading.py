"""From a table to events, with an account of how it was read and of each row that was not."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from mileage.core import clock
from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import folded
from mileage.core.messages import Message
from mileage.core.point import Event
from mileage.inputs import account
from mileage.inputs.clocks.repair import ClockRepair, Row
from mileage.inputs.columns import first_column_of, index_of, route_index, zone_hint
from mileage.inputs.event_batch import EventBatch, one_by_one
from mileage.inputs.files.allowance import BAD_ROWS, Allowance
from mileage.inputs.files.table import Cells, Rows, Table, as_names, is_blank, is_empty, is_filler, take_sample
from mileage.inputs.mapping import Mapping
from mileage.inputs.picker import Picker
from mileage.inputs.plates import Sightings, plate_index
from mileage.inputs.rows import RowReader, Values
from mileage.inputs.shapes.positions import hemisphere_columns
from mileage.inputs.shapes.preparing import prepare
from mileage.inputs.speed_units import TooLow, too_low_for_kmh
from mileage.inputs.times import ComesTwice
from mileage.inputs.unmeasured import Unmeasured
from mileage.inputs.warnings import Doubts, doubts_about
from mileage.inputs.words import located

if TYPE_CHECKING:
    from mileage.inputs.routes import Routes

OnBadRow = Callable[[Message, BadPoint], None]
"""Is told a bad row's place, such as "line 7", and its fault."""

_DATE_ALONE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")


class Reading:
    """The reading of one table. Making one reads only a sample, so that most refusals come before any work.

    The plates and routes that rows name beside their points are added to `plates` and `routes`.
    """

    def __init__(
        self,
        table: Table,
        mapping: Mapping,
        default_zone: ZoneInfo,
        plates: Sightings | None = None,
        routes: Routes | None = None,
    ) -> None:
        # 1. Find the columns.
        self._prepared = prepare(table, mapping, default_zone)
        self._table = self._prepared.table
        self._layout = self._prepared.layout
        self._width = len(self._table.header)
        self._allowance = self._table.allowance or Allowance()
        self._plates = plates or Sightings()
        self._plate_index = plate_index(self._layout)
        self._routes = routes
        self._route_index = route_index(self._layout)

        # 2. Learn from a sample how the cells are written.
        top = take_sample(self._table.rows, self._table.allowance)
        rows = [cells for _, cells in top if not isinstance(cells, BadPoint) and not is_blank(cells)]
        self._hemispheres = hemisphere_columns(self._layout, rows)
        self._min_cells = _min_cells(self._layout.indexes, rows)

        # 3. Read the sample, and judge what came of it. Its events and its bad rows wait for `events`.
        self._sample: list[Row] = []
        self._bad_rows: list[tuple[Message, BadPoint]] = []
        self._read_sample(top, rows, default_zone)
        self._refuse_daily_figures(rows)
        self._refuse_unknown_zone()
        self._refuse_unreadable_odometer()
        self._refuse_merged_vehicles(rows)

        # 4. If the positions show that speeds without a unit are not in km/h, read the sample again.
        doubts = self._doubts()
        too_low = None if doubts.look_swapped else self._speeds_too_low()
        if too_low:
            self._layout = too_low.applied_to(self._layout)
            self._prepared = self._prepared._replace(layout=self._layout)
            self._take_back_sample()
            self._read_sample(top, rows, default_zone)
            if too_low.unit:  # else the first doubts stand, since they may name the likeliest unit
                doubts = self._doubts()
        self.warnings = [doubt.with_advice() for doubt in doubts.warnings]
        if too_low:
            self.warnings.append(too_low.warning())
        self.units = doubts.units
        self.repairs: list[Message] = []
        """What was done about wrong clocks and unreadable values, once the events have been taken."""

    def events(self, on_bad_row: OnBadRow) -> Iterator[Event]:
        """Give the events of `batches`, one by one."""
        return one_by_one(self.batches(on_bad_row))

    def batches(self, on_bad_row: OnBadRow) -> Iterator[EventBatch]:
        """Give the event of each good row, many at a time, and tell `on_bad_row` of the others. It can be run once.

        Every row is read before the first event is given, since a later row may show that a clock was wrong.
        """
        for place, error in self._bad_rows:
            on_bad_row(place, error)
        rows = chain(self._sample, self._read_rows(self._table.rows, on_bad_row))
        self._sample = []
        self._bad_rows = []

        def on_bad_time(number: int, error: BadPoint) -> None:
            on_bad_row(self._table.numbering.place(number), error)

        repair = ClockRepair(clock.now_ms(), on_bad_time, bool(self._layout.mapping.keep_times))
        yield from repair.batches(rows)
        self.repairs = account.unreadable(self._layout, self._reader)
        self.repairs += account.wrong_clocks(repair, self._table.numbering)

    @property
    def offsets_ms(self) -> set[int]:
        """The offsets from UTC of the times that have been read so far."""
        return self._reader.times.offsets_ms

    @property
    def passed_over(self) -> int:
        """How many rows so far gave no event and no error, since they had nothing to measure."""
        return self._unmeasured.rows

    def describe(self) -> Message:
        """Say in one line how the table is read: its format, and each field's column and unit."""
        return account.describe(self._prepared, self._hemispheres, self._reader)

    def _read_sample(self, top: list[tuple[int, Cells | BadPoint]], rows: list[Cells], default_zone: ZoneInfo) -> None:
        """Make the reader for the layout as it stands, and read the first rows. `rows` are the sound ones of `top`."""
        self._picker = Picker(self._layout.indexes, self._hemispheres)
        self._reader = RowReader(self._layout.mapping, default_zone, [self._padded(cells) for cells in rows])
        self._unmeasured = Unmeasured(self._layout, is_text=self._table.separator is not None)
        self._bad_rows = []
        self._sample = list(self._read_rows(iter(top), lambda place, error: self._bad_rows.append((place, error))))

    def _take_back_sample(self) -> None:
        """Let the file's limits count the first rows only once."""
        if allowance := self._table.allowance:
            allowance.points -= len(self._sample)
            allowance.refund(BAD_ROWS, len(self._bad_rows))

    def _doubts(self) -> Doubts:
        events = [event for _, event, _ in self._sample]
        errors = [error for _, error in self._bad_rows]
        return doubts_about(events, errors, self._layout.mapping)

    def _speeds_too_low(self) -> TooLow | None:
        """Judge a file's speeds, unless their unit is stated."""
        is_stated = self._layout.mapping.speed_unit or self._reader.speed.units_in_cells
        if is_stated or "speed" not in self._layout.indexes or not self._table.is_a_file:
            return None
        return too_low_for_kmh([event for _, event, _ in self._sample])

    def _refuse_daily_figures(self, rows: list[Cells]) -> None:
        """Advice on the time's format would have each day's km taken for an odometer reading."""
        if self._sample or not rows or "lat" in self._layout.indexes or "date" in self._layout.indexes:
            return
        time_at = self._layout.indexes["time"]
        times = as_names([cells[time_at] for cells in rows if time_at < len(cells)])
        if times and all(_DATE_ALONE.fullmatch(text) for text in times):
            message = Message(
                "it has km by date, with no time of day and no positions: if they are each day's distance, export the "
                "positions instead, and if they were read from dashboards, load them with `mileage reading --file`",
                on_web=(
                    "it has km by date, with no time of day and no positions: if they are each day's distance, export "
                    "the positions instead, and if they were read from dashboards, enter them as readings"
                ),
            )
            raise MileageError(message)

    def _refuse_unknown_zone(self) -> None:
        """Local times are not read in the default zone if the table hints at a zone of its own."""
        if not self._reader.times.met_local_time or self._layout.mapping.tz:
            return
        if column := zone_hint(self._layout):
            message = Message(
                "the times have no offset, and the column {column!r} names a zone: give it with --tz",
                on_web='the times have no offset, and the column {column!r} names a zone: give it under "Time zone"',
                column=column,
            )
            raise MileageError(message)
        if zone := self._prepared.unknown_zone:
            message = Message(
                "the zone {zone!r} above the header is not known: give its name with --tz",
                on_web='the zone {zone!r} above the header is not known: give its name under "Time zone"',
                zone=zone[:60],
            )
            raise MileageError(message)

    def _refuse_unreadable_odometer(self) -> None:
        odometer = self._reader.odometer
        if "lat" not in self._layout.indexes and odometer.unreadable >= len(self._sample) > 0:
            message = Message(
                "there are no positions, and no odometer can be read, such as {example!r}", example=odometer.example
            )
            raise MileageError(message)

    def _refuse_merged_vehicles(self, rows: list[Cells]) -> None:
        header = self._layout.header
        mapping = self._layout.mapping
        index = first_column_of(header, "vehicle")
        preset = self._prepared.preset
        if preset and preset.label:
            index = index_of(header, preset.keys["vehicle"])
        overrides_column = mapping.vehicle_name and mapping.vehicle is None
        if index is None or not overrides_column or self._table.kind == "GPX":
            return
        written = as_names([cells[index] for cells in rows if index < len(cells)])
        title = str(header[index])  # an added column's is a message, which compiled code would refuse
        vehicles = {folded(name) for name in written if name} - {folded(title)}
        if len(vehicles) > 1:
            message = Message(
                "--vehicle would merge the several vehicles in the column {column!r}: leave it out, or if they "
                "are all one, add --column vehicle=",
                on_web=(
                    '"Vehicle" would merge the several vehicles in the column {column!r}: leave it empty, or '
                    "if they are all one, take that column out of the file"
                ),
                column=header[index],
            )
            raise MileageError(message)

    def _read_rows(self, rows: Rows, on_bad_row: OnBadRow) -> Iterator[Row]:
        """Every row passes through this loop, so it is one function, and keeps what it needs in locals."""
        reader = self._reader
        picker = self._picker
        width = self._width
        allowance = self._allowance
        plate_at = self._plate_index
        routes = self._routes
        route_at = self._route_index
        for number, cells in rows:
            try:
                if isinstance(cells, Exception):  # compiled, this is much quicker than asking for `BadPoint`
                    raise cells
                if not (cells and cells[0]) and is_empty(cells):  # the first cell mostly saves the call
                    continue
                values = picker.pick(cells) if len(cells) == width else self._uneven(cells)
                try:
                    event = reader.read(values)
                    if plate_at is not None and plate_at < len(cells):
                        self._plates.add(event, cells[plate_at])
                    if routes is not None and route_at is not None and route_at < len(cells):
                        routes.add(event, cells[route_at])
                    yield number, event, 0
                except ComesTwice as twice:
                    twice_ms = (twice.second - twice.first).seconds * 1000
                    yield number, reader.read_at(values, twice.first), twice_ms
                allowance.points += 1
            except BadPoint as error:
                if isinstance(cells, BadPoint) or not self._is_no_error(cells, error):
                    on_bad_row(self._table.numbering.place(number), error)
                    if self._table.allowance:
                        allowance.spend(BAD_ROWS, 1)
            except MileageError as error:
                raise MileageError(located(self._table.numbering.place(number), error.message)) from None

    def _is_no_error(self, cells: Cells, error: BadPoint) -> bool:
        """Say whether a row that gave no event is blank, is the header again, or has nothing to measure."""
        if is_filler(cells, self._layout.header):
            return True
        return error.reason != "corrupt" and self._unmeasured.passes_over(cells)

    def _uneven(self, cells: Cells) -> Values:
        """Give the values of a row that is shorter or longer than the header, unless that shows it to be damaged."""
        if len(cells) < self._min_cells or not is_blank(cells[self._width :]):
            message = Message(
                "the row has {count} cells, and the header has {width}", count=len(cells), width=self._width
            )
            raise BadPoint("corrupt", message)
        return self._padded(cells)

    def _padded(self, cells: Cells) -> Values:
        padding = [None] * self._width
        return list(self._picker.pick((*cells, *padding)))


def _min_cells(indexes: dict[str, int], sample: list[Cells]) -> int:
    """Give the fewest cells that a sound row has.

    A single row that ends before the last used column was cut off. If several do, the file leaves out empty cells at
    the end, and a row may have any length.
    """
    used_width = max(indexes.values()) + 1
    short_rows = sum(len(cells) < used_width for cells in sample)
    return 0 if short_rows > 1 else used_width
