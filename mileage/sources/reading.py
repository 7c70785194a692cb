"""From a table to events, with an account of how it was read and of each row that was not."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import chain, islice
from operator import itemgetter
from zoneinfo import ZoneInfo

from mileage.errors import BadPoint, MileageError
from mileage.identity import folded
from mileage.point import Event
from mileage.sources.clocks.repair import ClockRepair, Row
from mileage.sources.columns import field_of, lay_out, zone_hint
from mileage.sources.files.table import SAMPLE_ROWS, Cells, Table, as_names, is_blank
from mileage.sources.mapping import FIELDS, Mapping
from mileage.sources.rows import RowReader, Values
from mileage.sources.times import ComesTwice
from mileage.sources.warnings import warnings_for
from mileage.wording import counted


class Reading:
    """Making one reads only a sample, so that most refusals come before any work."""

    def __init__(self, table: Table, mapping: Mapping, default_zone: ZoneInfo) -> None:
        self._table, self._layout = table, lay_out(table.header, mapping.with_defaults(**table.defaults or {}))
        self._width = len(table.header)
        self._pick = itemgetter(*(self._layout.indexes.get(field, -1) for field in FIELDS))
        top = list(islice(table.rows, SAMPLE_ROWS))
        rows = [cells for _, cells in top if not isinstance(cells, BadPoint) and not is_blank(cells)]
        self._needed = max(self._layout.indexes.values()) + 1
        if sum(len(cells) < self._needed for cells in rows) > 1:
            self._needed = 0  # the file leaves out empty cells at the end; a single short row was cut off
        self._reader = RowReader(self._layout.mapping, default_zone, [self._padded(cells) for cells in rows])
        self._bad_rows: list[tuple[str, BadPoint]] = []
        self._sample = list(self._events(iter(top), lambda place, error: self._bad_rows.append((place, error))))
        self._refuse_contradictions(rows)
        self.repairs: list[str] = []
        """What was done about wrong clocks, once the events have been taken."""
        self.warnings = warnings_for(
            [event for _, event, _ in self._sample], [error for _, error in self._bad_rows], self._layout.mapping
        )

    def events(self, on_bad_row: Callable[[str, BadPoint], None]) -> Iterator[Event]:
        """Every row is read before the first event is given, since a later row may show that a clock was wrong."""
        for place, error in self._bad_rows:
            on_bad_row(place, error)
        sample, self._sample, self._bad_rows = self._sample, [], []
        place, keep_times = self._table.place, bool(self._layout.mapping.keep_times)
        repair = ClockRepair(
            int(time.time() * 1000), lambda row, error: on_bad_row(f"{place} {row}", error), keep_times
        )
        yield from repair.events(chain(sample, self._events(self._table.rows, on_bad_row)))
        self.repairs = [
            f"the clock of {vehicle} was wrong: {counted(rows, 'point')} from {place} {first} moved "
            f"{'forward' if shift_ms > 0 else 'back'} by {timedelta(milliseconds=abs(shift_ms))}; see --keep-times"
            for (vehicle, shift_ms), (rows, first) in repair.moved.items()
        ]

    def describe(self) -> str:
        header, indexes, mapping = self._layout
        times = self._reader.times
        notes = {
            "time": f" in {times.zone.key}" * times.met_local_time + f", {times.date_order}" * bool(times.date_order),
            "speed": f" in {mapping.speed_unit or 'km/h'}",
            "odometer": f" in {mapping.odometer_unit or 'km'}",
        }
        parts = [self._table.kind] + [f"vehicle {mapping.vehicle_name!r}"] * bool(mapping.vehicle_name)
        parts += [f"{field} = {header[indexes[field]]!r}{notes.get(field, '')}" for field in FIELDS if field in indexes]
        parts += ["decimal comma"] * (self._reader.decimal == ",")
        if unused := [repr(name[:40]) for index, name in enumerate(header) if name and index not in indexes.values()]:
            parts.append(f"not used: {', '.join(unused[:12])}{', …' * (len(unused) > 12)}")
        return "; ".join(parts)

    def _refuse_contradictions(self, rows: list[Cells]) -> None:
        header, _, mapping = self._layout
        if self._reader.times.met_local_time and not mapping.tz and (column := zone_hint(self._layout)):
            raise MileageError(f"the times have no offset, and the column {column!r} names a zone: give it with --tz")
        named = next((index for index, name in enumerate(header) if field_of(name) == "vehicle"), None)
        if mapping.vehicle_name and mapping.vehicle is None and named is not None and self._table.kind != "GPX":
            names = {folded(name) for cells in rows for name in as_names(cells[named : named + 1]) if name}
            if len(names - {folded(header[named])}) > 1:
                raise MileageError(
                    f"--vehicle would merge the several vehicles in the column {header[named]!r}: leave it out, "
                    "or if they are all one, add --column vehicle="
                )

    def _events(
        self, rows: Iterator[tuple[int, Cells | BadPoint]], on_bad_row: Callable[[str, BadPoint], None]
    ) -> Iterator[Row]:
        read, pick, width = self._reader.read, self._pick, self._width
        for number, cells in rows:
            try:
                if isinstance(cells, BadPoint):
                    raise cells
                values = pick((*cells, None)) if len(cells) == width else self._uneven(cells)
                try:
                    yield number, read(values), 0
                except ComesTwice as twice:
                    yield number, self._reader.read_at(values, twice.first), (twice.second - twice.first).seconds * 1000
            except BadPoint as error:
                if isinstance(cells, BadPoint) or not self._is_filler(cells):
                    on_bad_row(f"{self._table.place} {number}", error)
            except MileageError as error:
                raise MileageError(f"{self._table.place} {number}: {error}") from None

    def _uneven(self, cells: Cells) -> Values:
        if len(cells) < self._needed or not is_blank(cells[self._width :]):
            raise BadPoint("corrupt", f"the row has {len(cells)} cells, and the header has {self._width}")
        return self._padded(cells)

    def _padded(self, cells: Cells) -> Values:
        values: Values = self._pick((*cells, *[None] * (self._width + 1)))
        return values

    def _is_filler(self, cells: Cells) -> bool:
        """An empty row, or the header again where files were joined."""
        names = [name.lstrip("\ufeff") for name in as_names(cells)]
        return not any(names) or names == list(self._layout.header)
