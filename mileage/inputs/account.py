"""Telling the user how a table was read."""

from datetime import timedelta

from mileage.core.messages import AND, COMMA, Message, counted, joined, verbatim
from mileage.inputs.clocks.repair import ClockRepair
from mileage.inputs.columns import Layout
from mileage.inputs.mapping import FIELDS
from mileage.inputs.measures import Measure
from mileage.inputs.rows import RowReader
from mileage.inputs.shapes.preparing import Prepared
from mileage.inputs.words import Numbering, field_word, shortened

MAX_LISTED_COLUMNS = 12


def describe(prepared: Prepared, hemispheres: dict[str, int], reader: RowReader) -> Message:
    """Give one line, such as `Parquet; time = 'ts' in UTC; odometer = 'odo' in km; not used: 'heading'`."""
    layout = prepared.layout
    mapping = layout.mapping
    parts = [prepared.table.kind, *prepared.table.notes]
    if prepared.preset and mapping.preset:
        parts.append(Message("preset {preset}", preset=prepared.preset.name))
    elif prepared.preset:
        parts.append(Message("preset {preset}, by its columns", preset=prepared.preset.name))
    if mapping.vehicle_name:
        parts.append(Message("vehicle {vehicle!r}", vehicle=mapping.vehicle_name))
    for field in FIELDS:
        if field in layout.indexes:
            parts.append(_column_of(field, layout, hemispheres, reader))
    if reader.position_unit:
        parts.append(Message("positions in {unit}", unit=reader.position_unit))
    if reader.decimal == ",":
        parts.append(Message("decimal comma"))
    if unused := _unused_columns(layout, hemispheres):
        listed: list[str] = [Message("{name!r}", name=shortened(name, 40)) for name in unused[:MAX_LISTED_COLUMNS]]
        if len(unused) > MAX_LISTED_COLUMNS:
            listed.append("…")
        parts.append(Message("not used: {columns}", columns=joined(listed, COMMA)))
    return joined(parts)


def unreadable(layout: Layout, reader: RowReader) -> list[Message]:
    """Give a warning for each column with values that could not be read."""
    warnings = []
    for tally in reader.tallies:
        if tally.unreadable:
            warning = Message(
                "{values} in the column {column!r} could not be read, such as {example!r}: those points are kept "
                "without",
                values=counted(tally.unreadable, "value"),
                column=layout.header[layout.indexes[tally.what]],
                example=tally.example,
            )
            warnings.append(warning)
    return warnings


def wrong_clocks(repair: ClockRepair, numbering: Numbering) -> list[Message]:
    """Give a warning for each shift of a vehicle's times."""
    warnings = []
    for (vehicle, shift_ms), moved in repair.moved.items():
        shift = _duration(abs(shift_ms))
        move = Message("forward by {shift}", shift=shift) if shift_ms > 0 else Message("back by {shift}", shift=shift)
        warning = Message(
            "the clock of {vehicle} was wrong: {points} from {place} moved {move}; see --keep-times",
            on_web="the clock of {vehicle} was wrong: {points} from {place} moved {move}",
            vehicle=vehicle,
            points=counted(moved.rows, "point"),
            place=numbering.place(moved.first_row),
            move=move,
        )
        warnings.append(warning)
    return warnings


def _duration(length_ms: int) -> Message:
    """Write a length of time as in `1:00:00` or `2 days, 1:00:00`."""
    days, rest = divmod(timedelta(milliseconds=length_ms), timedelta(days=1))
    if days == 0:
        return verbatim(str(rest))
    if days == 1:
        return Message("1 day, {rest}", rest=rest)
    return Message("{days} days, {rest}", days=days, rest=rest)


def _column_of(field: str, layout: Layout, hemispheres: dict[str, int], reader: RowReader) -> Message:
    """Say which column a field is read from, with its zone, its unit, or its hemisphere's column."""
    column = Message("{field} = {column!r}", field=field_word(field), column=layout.header[layout.indexes[field]])
    if field in hemispheres:
        return Message("{column} with {hemisphere!r}", column=column, hemisphere=layout.header[hemispheres[field]])
    if field == "speed":
        return _in_unit(column, _units(reader.speed, layout.mapping.speed_unit or "km/h"))
    if field == "odometer":
        return _in_unit(column, _units(reader.odometer, layout.mapping.odometer_unit or "km"))
    if field == "time" and reader.times.met_local_time:
        column = _in_unit(column, reader.times.zone.key)
    if field == "time" and reader.times.date_order:
        column = Message("{column}, {date_order}", column=column, date_order=reader.times.date_order)
    return column


def _in_unit(column: Message, unit: str) -> Message:
    return Message("{column} in {unit}", column=column, unit=unit)


def _units(measure: Measure, column_unit: str) -> str:
    return joined(sorted(measure.units_in_cells), AND) or column_unit


def _unused_columns(layout: Layout, hemispheres: dict[str, int]) -> list[str]:
    """A column counts as used if a part of it is, as `Attributes` is by `Attributes.odometer`."""
    used = {*layout.indexes.values(), *hemispheres.values()}
    used_in_part = {layout.header[index].rpartition(".")[0].lower() for index in used}
    unused = []
    for index, name in enumerate(layout.header):
        if name and index not in used and name.lower() not in used_in_part:
            unused.append(name)
    return unused
