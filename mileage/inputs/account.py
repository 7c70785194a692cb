"""Telling the user how a table was read."""

from mileage.core.wording import counted
from mileage.inputs.columns import Layout
from mileage.inputs.mapping import FIELDS
from mileage.inputs.rows import RowReader
from mileage.inputs.shapes.preparing import Prepared


def describe(prepared: Prepared, hemispheres: dict[str, int], reader: RowReader) -> str:
    header, indexes, mapping = prepared.layout
    times = reader.times
    notes = {
        "time": f" in {times.zone.key}" * times.met_local_time + f", {times.date_order}" * bool(times.date_order),
        "speed": f" in {' and '.join(sorted(reader.speed.units_in_cells)) or mapping.speed_unit or 'km/h'}",
        "odometer": f" in {' and '.join(sorted(reader.odometer.units_in_cells)) or mapping.odometer_unit or 'km'}",
        **{field: f" with {header[index]!r}" for field, index in hemispheres.items()},
    }
    parts = [prepared.table.kind]
    if prepared.preset:
        parts.append(f"preset {prepared.preset.name}{'' if mapping.preset else ', by its columns'}")
    parts += [f"vehicle {mapping.vehicle_name!r}"] * bool(mapping.vehicle_name)
    parts += [f"{field} = {header[indexes[field]]!r}{notes.get(field, '')}" for field in FIELDS if field in indexes]
    parts += [f"positions in {reader.position_unit}"] * bool(reader.position_unit)
    parts += ["decimal comma"] * (reader.decimal == ",")
    used = {*indexes.values(), *hemispheres.values()}
    wholes = {header[index].rpartition(".")[0].lower() for index in used}
    unused = [name for index, name in enumerate(header) if name and index not in used and name.lower() not in wholes]
    if unused:
        parts.append(f"not used: {', '.join(repr(name[:40]) for name in unused[:12])}{', …' * (len(unused) > 12)}")
    return "; ".join(parts)


def unreadable(layout: Layout, reader: RowReader) -> list[str]:
    """A warning for each column with values that could not be read."""
    return [
        f"{counted(tally.unreadable, 'value')} in the column {layout.header[layout.indexes[tally.what]]!r} could not "
        f"be read, such as {tally.example!r}: those points are kept without"
        for tally in reader.tallies
        if tally.unreadable
    ]
