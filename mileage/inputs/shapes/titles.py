"""What a report says above its header: the device, the zone and the units."""

import re
from collections.abc import Sequence
from zoneinfo import available_timezones

from mileage.core.errors import MileageError
from mileage.inputs.columns import field_of
from mileage.inputs.files.table import Cells, Table, as_names
from mileage.inputs.mapping import UNIT_SPELLINGS, Mapping
from mileage.inputs.names import UNITS, guess, plain
from mileage.inputs.shapes.widening import widened

_SETTINGS = {
    **dict.fromkeys(("timezone", "tz", "时区"), "tz"),
    **dict.fromkeys(("speedunit", "speedunits"), "speed_unit"),
    **dict.fromkeys(("distanceunit", "distanceunits", "odometerunit"), "odometer_unit"),
}
_LABELLED = re.compile(r"([^\d:：]{1,40})[:：]\s*(.+)")


def labelled(cells: Cells) -> dict[str, str]:
    """A title row's values by label. The two stand in neighbouring cells, or in one with a colon between."""
    found, texts = {}, filter(None, as_names(cells))
    for text in texts:
        label, value = both.groups() if (both := _LABELLED.fullmatch(text)) else (text, next(texts, ""))
        found[label.strip(":： ")] = value
    return found


def stated(above: Sequence[Cells]) -> dict[str, str]:
    """Mapping keys, with their values as the titles write them."""
    pairs = (pair for cells in above for pair in labelled(cells).items())
    return {_SETTINGS[plain(label)]: value for label, value in pairs if plain(label) in _SETTINGS and value}


def understood(key: str, value: str) -> str | None:
    if key != "tz":
        unit = UNIT_SPELLINGS.get(value.lower().replace(" ", ""))
        return unit if unit in UNITS[key.removesuffix("_unit")] else None
    if offset := re.fullmatch(r"(?:utc|gmt)? ?([+-]\d\d?)(?::?00)?", value.lower()):
        value = f"Etc/GMT{-int(offset[1]):+}"
    is_a_place = "/" in value or value.upper() in ("UTC", "GMT")  # EST is also written for a zone with summer time
    return next((name for name in available_timezones() if name.lower() == value.lower()), None) if is_a_place else None


def with_device(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """If only the titles name the device, give it a column. Titles that come again start another device's rows."""
    titles = {label: value for cells in table.above for label, value in labelled(cells).items()}
    labels = [
        (found.rank, label)
        for label, value in titles.items()
        if (found := guess(label)) and found.field == "vehicle" and value.lower() not in {*UNIT_SPELLINGS, "metric"}
    ]
    named = {field_of(name) for name in table.header} | {"phone" if mapping.phone else None}
    if not labels or mapping.vehicle is not None or named & {"vehicle", "phone"}:
        return table, mapping
    label = min(labels)[1]
    blocks, name = _Blocks(table.above, label, titles[label]), f"{label} (above the header)"
    return widened(table, [name], blocks.device_of), mapping if mapping.vehicle_name else mapping.merged(vehicle=name)


class _Blocks:
    def __init__(self, above: Sequence[Cells], label: str, device: str) -> None:
        self._label, self._device, self._stated = plain(label), device, stated(above)
        self._titles = {start: _filled(cells) for cells in above if (start := _start(cells))}

    def device_of(self, cells: Cells) -> Cells | None:
        start = _start(cells)
        if start != self._label and (start not in self._titles or _filled(cells) > self._titles[start]):
            return (self._device,)
        if stated([cells]).items() - self._stated.items():
            raise MileageError("its blocks of rows state different zones or units: save each as a file of its own")
        for label, value in labelled(cells).items():
            self._device = value if plain(label) == self._label else self._device
        return None


def _filled(cells: Cells) -> int:
    """A label alone counts as two, since another block may give it a value."""
    texts = list(filter(None, as_names(cells)))
    return len(texts) + texts[-1].endswith((":", "："))


def _start(cells: Cells) -> str:
    """A row's first label. Numbers and times are none."""
    text = next((text for cell in cells if cell is not None and (text := str(cell).strip())), "")
    return "" if text[:1].isdigit() else plain(re.split("[:：]", text)[0])
