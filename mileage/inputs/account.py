"""Telling the user how a table was read."""

from datetime import timedelta

from mileage.core.messages import counted
from mileage.inputs.clocks.repair import ClockRepair
from mileage.inputs.columns import Layout
from mileage.inputs.mapping import FIELDS
from mileage.inputs.measures import Measure
from mileage.inputs.rows import RowReader
from mileage.inputs.shapes.preparing import Prepared

MAX_LISTED_COLUMNS = 12


def describe(prepared: Prepared, hemispheres: dict[str, int], reader: RowReader) -> str:
    """Give one line, such as `Parquet; time = 'ts' in UTC; odometer = 'odo' in km; not used: 'heading'`."""
    header, indexes, mapping = prepared.layout
    parts = [prepared.table.kind]
    if prepared.preset and mapping.preset:
        parts.append(f"preset {prepared.preset.name}")
    elif prepared.preset:
        parts.append(f"preset {prepared.preset.name}, by its columns")
    if mapping.vehicle_name:
        parts.append(f"vehicle {mapping.vehicle_name!r}")
    notes = _notes(prepared.layout, hemispheres, reader)
    for field in FIELDS:
        if field in indexes:
            parts.append(f"{field} = {header[indexes[field]]!r}{notes.get(field, '')}")
    if reader.position_unit:
        parts.append(f"positions in {reader.position_unit}")
    if reader.decimal == ",":
        parts.append("decimal comma")
    if unused := _unused_columns(prepared.layout, hemispheres):
        listed = [repr(name[:40]) for name in unused[:MAX_LISTED_COLUMNS]]
        if len(unused) > MAX_LISTED_COLUMNS:
            listed.append("…")
        parts.append(f"not used: {', '.join(listed)}")
    return "; ".join(parts)


def unreadable(layout: Layout, reader: RowReader) -> list[str]:
    """Give a warning for each column with values that could not be read."""
    warnings = []
    for tally in reader.tallies:
        if tally.unreadable:
            column = layout.header[layout.indexes[tally.what]]
            warnings.append(
                f"{counted(tally.unreadable, 'value')} in the column {column!r} could not be read, "
                f"such as {tally.example!r}: those points are kept without"
            )
    return warnings


def wrong_clocks(repair: ClockRepair, place: str) -> list[str]:
    """Give a warning for each shift of a vehicle's times. `place` is what the rows' numbers count, such as "line"."""
    warnings = []
    for (vehicle, shift_ms), moved in repair.moved.items():
        direction = "forward" if shift_ms > 0 else "back"
        warnings.append(
            f"the clock of {vehicle} was wrong: {counted(moved.rows, 'point')} from {place} {moved.first_row} moved "
            f"{direction} by {timedelta(milliseconds=abs(shift_ms))}; see --keep-times"
        )
    return warnings


def _notes(layout: Layout, hemispheres: dict[str, int], reader: RowReader) -> dict[str, str]:
    """Give what follows the name of each field's column: its zone, its unit, or its hemisphere's column."""
    notes = {
        "time": "",
        "speed": f" in {_units(reader.speed, layout.mapping.speed_unit or 'km/h')}",
        "odometer": f" in {_units(reader.odometer, layout.mapping.odometer_unit or 'km')}",
    }
    if reader.times.met_local_time:
        notes["time"] += f" in {reader.times.zone.key}"
    if reader.times.date_order:
        notes["time"] += f", {reader.times.date_order}"
    for field, index in hemispheres.items():
        notes[field] = f" with {layout.header[index]!r}"
    return notes


def _units(measure: Measure, column_unit: str) -> str:
    return " and ".join(sorted(measure.units_in_cells)) or column_unit


def _unused_columns(layout: Layout, hemispheres: dict[str, int]) -> list[str]:
    """A column counts as used if a part of it is, as `Attributes` is by `Attributes.odometer`."""
    used = {*layout.indexes.values(), *hemispheres.values()}
    used_in_part = {layout.header[index].rpartition(".")[0].lower() for index in used}
    unused = []
    for index, name in enumerate(layout.header):
        if name and index not in used and name.lower() not in used_in_part:
            unused.append(name)
    return unused
