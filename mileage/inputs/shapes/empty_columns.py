"""Logs with a column for every parameter that some vehicle may send. Of two odometers, one is often empty."""

from mileage.inputs.columns import field_of, name_for_mapping
from mileage.inputs.files.table import Table, as_names
from mileage.inputs.mapping import Mapping
from mileage.inputs.numbers import is_missing
from mileage.inputs.shapes.widening import sampled


def with_filled_odometer(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """Where several columns are named like an odometer, and only one has values in the first rows, map that one.

    A table with positions is left to the usual choice, since it gives km without an odometer.
    """
    odometers = [index for index, name in enumerate(table.header) if field_of(name) == "odometer"]
    has_positions = mapping.lat or "lat" in map(field_of, table.header)
    if len(odometers) < 2 or has_positions or not mapping.leaves_open("odometer"):
        return table, mapping
    table, sample = sampled(table)
    filled = []
    for index in odometers:
        texts = as_names([cells[index] for cells in sample if index < len(cells)])
        if not all(map(is_missing, texts)):
            filled.append(index)
    if len(filled) != 1:
        return table, mapping
    return table, mapping.merged(odometer=name_for_mapping(table.header, filled[0]))
