"""From a table as it was written to one whose layout is known.

Where they differ, a flag goes before the header, the header before the titles, and the titles before a preset.
"""

from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.columns import (
    Layout,
    NoDistance,
    NoVehicle,
    UnfitHeader,
    field_of,
    first_column_of,
    index_of,
    lay_out,
)
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import bare
from mileage.inputs.presets import Only, Preset, preset_for
from mileage.inputs.shapes import titles
from mileage.inputs.shapes.addresses import with_whole_addresses
from mileage.inputs.shapes.attributes import place_of, with_attributes
from mileage.inputs.shapes.empty_columns import with_filled_odometer
from mileage.inputs.shapes.labels import with_every_name
from mileage.inputs.shapes.positions import with_coordinates
from mileage.inputs.shapes.sessions import by_position, with_start_date, with_start_time
from mileage.inputs.shapes.signals import with_signals
from mileage.inputs.shapes.two_times import with_best_time
from mileage.inputs.shapes.widening import widened
from mileage.inputs.words import field_word


class Prepared(NamedTuple):
    """A table with the columns that were added to it, and how it is to be read."""

    table: Table
    layout: Layout
    preset: Preset | None
    unknown_zone: str | None
    """A zone that the titles state in words that name none of ours."""


def prepare(table: Table, mapping: Mapping, default_zone: ZoneInfo) -> Prepared:
    """Add the columns that the table's shape lacks, and find each field's. No row is used up."""
    try:
        return _prepared(table, mapping, default_zone)
    except (NoVehicle, NoDistance):
        raise
    except MileageError as error:
        if _names_a_vehicle(table, mapping):
            raise
        # Said now, it saves the user a second refusal.
        message = Message(
            "{fault}. No column seems to be the vehicle either: name it with --column vehicle=NAME, or give the one "
            "vehicle's name with --vehicle",
            on_web=(
                '{fault}. No column seems to be the vehicle either: name it with vehicle=NAME under "Column names", '
                'or give the name of the one vehicle under "Vehicle"'
            ),
            fault=error.message,
        )
        kind = UnfitHeader if isinstance(error, UnfitHeader) else MileageError
        raise kind(message) from None


def _names_a_vehicle(table: Table, mapping: Mapping) -> bool:
    """Say whether the mapping, a column, a preset or the titles say whose the points are."""
    if mapping.vehicle or mapping.phone or mapping.vehicle_name or mapping.preset:
        return True
    preset = preset_for(table.header, None)
    if preset and preset.keys.get("vehicle"):
        return True
    has_column = any(first_column_of(table.header, field) is not None for field in ("vehicle", "phone"))
    return has_column or titles.name_a_device(table.above)


def _prepared(table: Table, mapping: Mapping, default_zone: ZoneInfo) -> Prepared:
    mapping = mapping.with_defaults(**table.defaults or {})
    if preset := preset_for(table.header, mapping.preset):
        table, mapping = _with_preset(table, mapping, preset)
    if table.is_a_file:
        table = with_signals(table, mapping)
    table, mapping = titles.with_device(table, mapping)
    table, mapping = with_coordinates(table, mapping)
    table = with_attributes(table, mapping.named())
    if mapping.start_date:
        table, mapping = with_start_date(table, mapping, mapping.start_date)
    else:
        table, mapping = with_start_time(table, mapping)
    if table.is_a_file:
        table, mapping = with_filled_odometer(table, mapping)
        table, mapping = with_best_time(table, mapping, default_zone)
    layout = lay_out(table.header, mapping)

    settings = preset.settings if preset else {}
    unknown_zone = None
    for key, value in titles.stated(table.above).items():
        if setting := titles.understood(key, value):
            settings[key] = setting
        elif key == "tz":
            unknown_zone = value
        else:
            _refuse_unknown_unit(layout, key, value)
    layout = layout._replace(mapping=layout.mapping.with_defaults(**settings))
    return Prepared(table, layout, preset, unknown_zone)


def _refuse_unknown_unit(layout: Layout, key: str, value: str) -> None:
    """It does no harm if the table has no such column, or a flag or the header gives the unit."""
    field = key.removesuffix("_unit")
    if field in layout.indexes and not getattr(layout.mapping, key):
        message = Message(
            "the unit {unit!r} above the header is not known: give --{key}-unit",
            on_web="the unit {unit!r} above the header is not known: choose the {field} unit",
            unit=value[:40],
            key=field,
            field=field_word(field),
        )
        raise MileageError(message)


def _with_preset(table: Table, mapping: Mapping, preset: Preset) -> tuple[Table, Mapping]:
    if preset.name == "traccar":
        table = with_whole_addresses(table)
    header = table.header
    columns = _preset_columns(header, mapping, preset)
    if preset.only and preset.only.field in header:
        table = _only_points(table, preset.only)
    if preset.label and "vehicle" in columns:
        table = with_every_name(table, columns["vehicle"], preset.label)
    if preset.name == "carscanner":
        if not mapping.start_date:
            message = Message(
                "Car Scanner writes times of day with no date: give the log's date with --start-date",
                on_web='Car Scanner writes times of day with no date: fill in "Date of the first row"',
            )
            raise MileageError(message)
        has_row_per_reading = set(map(bare, header)).issuperset(preset.marks.split())
        if has_row_per_reading and preset_for(header, None) == preset:
            table = by_position(table)
    return table, mapping.merged(**columns)


def _preset_columns(header: Sequence[str], mapping: Mapping, preset: Preset) -> dict[str, str]:
    """A column that the preset expects and the table lacks is left to be recognised by its name."""
    recognised = set(map(field_of, header))
    columns = {}
    for field, name in preset.columns(mapping).items():
        is_switched_off = not name
        is_a_column = index_of(header, name) is not None
        is_only_in_a_cell = place_of(header, name) and field not in recognised
        if is_switched_off or is_a_column or is_only_in_a_cell:
            columns[field] = name
    added_by_user = {field_of(name) for name in header if bare(name) not in preset.marks.split()}
    if not mapping.preset and added_by_user & {"vehicle", "phone"} and not field_of(columns.get("vehicle", "")):
        columns.pop("vehicle", None)  # a name that the user added goes before the program's own
    return columns


def _only_points(table: Table, only: Only) -> Table:
    """Leave out the rows that say they are of another kind. A row that does not say is kept."""
    index = table.header.index(only.field)

    def keep(cells: Cells) -> Cells | None:
        is_point = bare(str(cells[index] or only.value)) == only.value
        return () if is_point else None

    return widened(table, (), keep)
