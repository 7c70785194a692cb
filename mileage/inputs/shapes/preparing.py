"""From a table as it was written to one whose layout is known.

Where they differ, a flag goes before the header, the header before the titles, and the titles before a preset.
"""

from typing import NamedTuple

from mileage.core.errors import MileageError
from mileage.inputs.columns import Layout, field_of, index_of, lay_out
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import bare
from mileage.inputs.presets import Preset, preset_for
from mileage.inputs.shapes import titles
from mileage.inputs.shapes.attributes import place_of, with_attributes
from mileage.inputs.shapes.positions import with_coordinates
from mileage.inputs.shapes.sessions import by_position, with_start_date
from mileage.inputs.shapes.widening import widened


class Prepared(NamedTuple):
    table: Table
    layout: Layout
    preset: Preset | None
    unknown_zone: str | None
    """A zone that the titles state in words that name none of ours."""


def prepare(table: Table, mapping: Mapping) -> Prepared:
    mapping = mapping.with_defaults(**table.defaults or {})
    if preset := preset_for(table.header, mapping.preset):
        table, mapping = _with_preset(table, mapping, preset)
    table, mapping = titles.with_device(table, mapping)
    table, mapping = with_coordinates(table, mapping)
    table = with_attributes(table, mapping.named())
    if mapping.start_date:
        table, mapping = with_start_date(table, mapping, mapping.start_date)
    layout = lay_out(table.header, mapping)
    settings, unknown_zone = preset.settings if preset else {}, None
    for key, value in titles.stated(table.above).items():
        if setting := titles.understood(key, value):
            settings[key] = setting
        elif key == "tz":
            unknown_zone = value
        elif (field := key.removesuffix("_unit")) in layout.indexes and not getattr(layout.mapping, key):
            raise MileageError(f"the unit {value[:40]!r} above the header is not known: give --{field}-unit")
    return Prepared(table, layout._replace(mapping=layout.mapping.with_defaults(**settings)), preset, unknown_zone)


def _with_preset(table: Table, mapping: Mapping, preset: Preset) -> tuple[Table, Mapping]:
    """A column that the preset expects and the table lacks is left to be recognised by its name."""
    header, recognised = table.header, set(map(field_of, table.header))
    columns = {
        field: name
        for field, name in preset.columns(mapping).items()
        if not name or index_of(header, name) is not None or (place_of(header, name) and field not in recognised)
    }
    if not mapping.preset and recognised & {"vehicle", "phone"} and not field_of(columns.get("vehicle", "")):
        columns.pop("vehicle", None)  # a name that the user added goes before the program's own
    if preset.only and preset.only[0] in header:
        index, wanted = header.index(preset.only[0]), preset.only[1]

        def keep(cells: Cells) -> Cells | None:
            return () if bare(str(cells[index] or wanted)) == wanted else None

        table = widened(table, (), keep)
    if preset.name == "carscanner":
        if not mapping.start_date:
            raise MileageError("Car Scanner writes times of day with no date: give the log's date with --start-date")
        if preset_for(header, None) == preset and set(map(bare, header)).issuperset(preset.marks.split()):
            table = by_position(table)
    return table, mapping.merged(**columns)
