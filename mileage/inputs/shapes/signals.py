"""Logs with a row for each reading of any signal, as `{"name": "latitude", "value": 40.7, "timestamp": …}`."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from mileage.inputs.columns import field_of, index_of
from mileage.inputs.files.table import Cells, Table, as_names
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import bare
from mileage.inputs.shapes.widening import sampled, widened

MAX_SIGNALS = 20
_SIGNAL_COLUMNS = ("name", "signal", "signalname", "parameter")
_VALUE_COLUMNS = ("value", "physicalvalue")
_UNIT_COLUMNS = ("unit", "units")
_DISTANCE_FIELDS = {"lat", "lon", "odometer"}


def with_signals(table: Table, mapping: Mapping) -> Table:
    """Give a column to each signal that is named like a position, a speed or an odometer, or that the mapping names.

    A row is kept for each whole position, with the other readings since the last. In a log without positions, one is
    kept for each odometer reading. A table that has a position or an odometer among its columns is left as it is.
    """
    signal_at = _column_named(table.header, _SIGNAL_COLUMNS)
    value_at = _column_named(table.header, _VALUE_COLUMNS)
    if signal_at is None or value_at is None or _has_distance_columns(table.header, mapping):
        return table
    table, sample = sampled(table)
    seen = as_names([cells[signal_at] for cells in sample if signal_at < len(cells)])
    fields = _fields_of_signals(list(dict.fromkeys(seen)), mapping)
    if not _DISTANCE_FIELDS.intersection(fields.values()):
        return table
    gatherer = _Gatherer(table.header, mapping, fields, signal_at, value_at)
    # The units go into the cells. Under its own name, their column would be taken for the vehicle's.
    header = ["" if index == gatherer.unit_at else name for index, name in enumerate(table.header)]
    wide = widened(table, list(fields), gatherer.add)
    return wide._replace(header=[*header, *fields])


def _column_named(header: Sequence[str], names: Collection[str]) -> int | None:
    return next((index for index, name in enumerate(header) if bare(name) in names), None)


def _has_distance_columns(header: Sequence[str], mapping: Mapping) -> bool:
    named = filter(None, (mapping.lat, mapping.lon, mapping.odometer))
    if any(index_of(header, name) is not None for name in named):
        return True
    return bool(_DISTANCE_FIELDS.intersection(map(field_of, header)))


def _fields_of_signals(signals: list[str], mapping: Mapping) -> dict[str, str]:
    """Give the field of each signal that is wanted."""
    fields: dict[str, str] = {}
    for field in ("lat", "lon", "speed", "odometer"):
        if mapping.leaves_open(field):
            fields |= {signal: field for signal in signals if field_of(signal) == field}
        elif name := getattr(mapping, field):
            index = index_of(signals, name)
            if index is not None:
                fields[signals[index]] = field
    return dict(list(fields.items())[:MAX_SIGNALS])


class _Gatherer:
    """Holds each vehicle's readings until they make a point."""

    def __init__(
        self, header: Sequence[str], mapping: Mapping, fields: dict[str, str], signal_at: int, value_at: int
    ) -> None:
        self.unit_at = _column_named(header, _UNIT_COLUMNS)
        self._fields = fields
        self._signal_at = signal_at
        self._value_at = value_at
        self._owners_at = [index for index, name in enumerate(header) if field_of(name) in ("vehicle", "phone")]
        if mapping.vehicle and (named_at := index_of(header, mapping.vehicle)) is not None:
            self._owners_at = [named_at]
        if self.unit_at in self._owners_at:
            self._owners_at.remove(self.unit_at)
        awaited_fields = ("lat", "lon") if "lat" in fields.values() else ("odometer",)
        self._awaited = {signal for signal, field in fields.items() if field in awaited_fields}
        self._held = defaultdict[tuple[str, ...], dict[str, object]](dict)

    def add(self, cells: Cells) -> Cells | None:
        """Take in a row. Give a cell for each signal if it completes a point, and otherwise None."""
        signal = str(cells[self._signal_at]).strip()
        if signal not in self._fields:
            return None
        owner = tuple(as_names([cells[index] for index in self._owners_at]))
        held = self._held[owner]
        held[signal] = self._value(cells, self._fields[signal])
        if not self._awaited <= held.keys():
            return None
        del self._held[owner]
        return [held.get(each) for each in self._fields]

    def _value(self, cells: Cells, field: str) -> object:
        value = cells[self._value_at]
        unit = None if self.unit_at is None else cells[self.unit_at]
        return f"{value} {unit}" if unit and field in ("speed", "odometer") else value
