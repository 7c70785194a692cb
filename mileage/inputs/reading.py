"""From a table to events, with an account of how it was read and of each row that was not."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import chain
from operator import itemgetter
from zoneinfo import ZoneInfo

from mileage.core import clock
from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import folded
from mileage.core.point import Event
from mileage.core.wording import counted
from mileage.inputs import account
from mileage.inputs.clocks.repair import ClockRepair, Row
from mileage.inputs.columns import field_of, zone_hint
from mileage.inputs.files.allowance import BAD_ROWS, Allowance
from mileage.inputs.files.table import Cells, Table, as_names, is_blank, is_empty, is_filler, take_sample
from mileage.inputs.mapping import FIELDS, Mapping
from mileage.inputs.plates import Sightings, plate_index
from mileage.inputs.routes import Routes, route_index
from mileage.inputs.rows import RowReader, Values
from mileage.inputs.shapes.positions import hemisphere_columns, with_hemisphere
from mileage.inputs.shapes.preparing import prepare
from mileage.inputs.times import ComesTwice
from mileage.inputs.warnings import doubts_about


class Reading:
    """Making one reads only a sample, so that most refusals come before any work."""

    def __init__(
        self,
        table: Table,
        mapping: Mapping,
        default_zone: ZoneInfo,
        plates: Sightings | None = None,
        routes: Routes | None = None,
    ) -> None:
        self._prepared = prepare(table, mapping)
        self._table = table = self._prepared.table
        self._layout = self._prepared.layout
        self._width = len(table.header)
        self._plates, self._plate_index = plates or Sightings(), plate_index(self._layout)
        self._routes, self._route_index = routes, route_index(self._layout)
        top = take_sample(table.rows, table.allowance)
        rows = [cells for _, cells in top if not isinstance(cells, BadPoint) and not is_blank(cells)]
        self._hemispheres = hemisphere_columns(self._layout, rows)
        self._pick = _picker(self._layout.indexes, self._hemispheres)
        self._needed = max(self._layout.indexes.values()) + 1
        if sum(len(cells) < self._needed for cells in rows) > 1:
            self._needed = 0  # the file leaves out empty cells at the end; a single short row was cut off
        self._reader = RowReader(self._layout.mapping, default_zone, [self._padded(cells) for cells in rows])
        self._bad_rows: list[tuple[str, BadPoint]] = []
        self._sample = list(self._events(iter(top), lambda place, error: self._bad_rows.append((place, error))))
        self._refuse_contradictions(rows)
        self.repairs: list[str] = []
        """What was done about wrong clocks and unreadable values, once the events have been taken."""
        self.warnings, self.units = doubts_about(
            [event for _, event, _ in self._sample], [error for _, error in self._bad_rows], self._layout.mapping
        )

    def events(self, on_bad_row: Callable[[str, BadPoint], None]) -> Iterator[Event]:
        """Every row is read before the first event is given, since a later row may show that a clock was wrong."""
        for place, error in self._bad_rows:
            on_bad_row(place, error)
        sample, self._sample, self._bad_rows = self._sample, [], []
        place, keep_times = self._table.place, bool(self._layout.mapping.keep_times)
        repair = ClockRepair(clock.now_ms(), lambda row, error: on_bad_row(f"{place} {row}", error), keep_times)
        yield from repair.events(chain(sample, self._events(self._table.rows, on_bad_row)))
        self.repairs = account.unreadable(self._layout, self._reader) + [
            f"the clock of {vehicle} was wrong: {counted(rows, 'point')} from {place} {first} moved "
            f"{'forward' if shift_ms > 0 else 'back'} by {timedelta(milliseconds=abs(shift_ms))}; see --keep-times"
            for (vehicle, shift_ms), (rows, first) in repair.moved.items()
        ]

    @property
    def offsets_ms(self) -> set[int]:
        """From UTC, of the times that it has read so far."""
        return self._reader.times.offsets_ms

    def describe(self) -> str:
        return account.describe(self._prepared, self._hemispheres, self._reader)

    def _refuse_contradictions(self, rows: list[Cells]) -> None:
        header, _, mapping = self._layout
        if self._reader.times.met_local_time and not mapping.tz:
            if column := zone_hint(self._layout):
                raise MileageError(
                    f"the times have no offset, and the column {column!r} names a zone: give it with --tz"
                )
            if zone := self._prepared.unknown_zone:
                raise MileageError(f"the zone {zone[:60]!r} above the header is not known: give its name with --tz")
        odometer = self._reader.odometer
        if "lat" not in self._layout.indexes and odometer.unreadable >= len(self._sample) > 0:
            raise MileageError(f"there are no positions, and no odometer can be read, such as {odometer.example!r}")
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
        allowance, plate_at = self._table.allowance or Allowance(), self._plate_index
        routes, route_at = self._routes, self._route_index
        for number, cells in rows:
            try:
                if isinstance(cells, BadPoint):
                    raise cells
                if not (cells and cells[0]) and is_empty(cells):
                    continue
                values = pick((*cells, None)) if len(cells) == width else self._uneven(cells)
                try:
                    event = read(values)
                    if plate_at is not None and plate_at < len(cells):
                        self._plates.add(event, cells[plate_at])
                    if routes is not None and route_at is not None and route_at < len(cells):
                        routes.add(event, cells[route_at])
                    yield number, event, 0
                except ComesTwice as twice:
                    yield number, self._reader.read_at(values, twice.first), (twice.second - twice.first).seconds * 1000
                allowance.points += 1
            except BadPoint as error:
                if isinstance(cells, BadPoint) or not is_filler(cells, self._layout.header):
                    on_bad_row(f"{self._table.place} {number}", error)
                    if self._table.allowance:
                        allowance.spend(BAD_ROWS, 1)
            except MileageError as error:
                raise MileageError(f"{self._table.place} {number}: {error}") from None

    def _uneven(self, cells: Cells) -> Values:
        if len(cells) < self._needed or not is_blank(cells[self._width :]):
            raise BadPoint("corrupt", f"the row has {len(cells)} cells, and the header has {self._width}")
        return self._padded(cells)

    def _padded(self, cells: Cells) -> Values:
        return self._pick((*cells, *[None] * (self._width + 1)))


def _picker(indexes: dict[str, int], hemispheres: dict[str, int]) -> Callable[[Cells], Values]:
    """Takes a row with a None after it, which stands for the fields that have no column."""
    pick: Callable[[Cells], Values] = itemgetter(*(indexes.get(field, -1) for field in FIELDS))
    places = [(FIELDS.index(field), index) for field, index in hemispheres.items()]

    def pick_with_hemispheres(cells: Cells) -> Values:
        values = list(pick(cells))
        for place, index in places:
            values[place] = with_hemisphere(values[place], cells[index])
        return values

    return pick_with_hemispheres if hemispheres else pick
