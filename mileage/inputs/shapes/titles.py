"""What a report says above its header: the device, the zone and the units."""

import re
from collections.abc import Sequence
from zoneinfo import available_timezones

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.columns import field_of, zone_at_offset
from mileage.inputs.files.table import Cells, Table, as_names
from mileage.inputs.mapping import UNIT_SPELLINGS, Mapping
from mileage.inputs.names import UNITS, guess, plain
from mileage.inputs.shapes.widening import widened

_SETTINGS = {
    **dict.fromkeys(("timezone", "tz", "时区"), "tz"),
    **dict.fromkeys(("speedunit", "speedunits"), "speed_unit"),
    **dict.fromkeys(("distanceunit", "distanceunits", "odometerunit"), "odometer_unit"),
}
_LABELLED = re.compile(r"(?P<label>[^\d:：]{1,40})[:：]\s*(?P<value>.+)")
_WHOLE_HOURS = re.compile(r"(?:utc|gmt)? ?(?P<hours>[+-]\d\d?)(?::?00)?")
_UNIT_WORDS = {*UNIT_SPELLINGS, "metric"}
"""After the label `Unit`, these name no device."""


def labelled(cells: Cells) -> dict[str, str]:
    """Give a title row's values by label. The two stand in neighbouring cells, or in one with a colon between."""
    found = {}
    texts = filter(None, as_names(cells))
    for text in texts:
        if both := _LABELLED.fullmatch(text):
            label, value = both.groups()
        else:
            label = text
            value = next(texts, "")
        found[label.strip(":： ")] = value
    return found


def stated(above: Sequence[Cells]) -> dict[str, str]:
    """Give the keys of a mapping that these titles state, with their values as they are written."""
    found = {}
    for cells in above:
        for label, value in labelled(cells).items():
            key = _SETTINGS.get(plain(label))
            if key and value:
                found[key] = value
    return found


def understood(key: str, value: str) -> str | None:
    """Give a stated zone or unit as a mapping spells it, or None if it is not known."""
    if key == "tz":
        return _zone_name(value)
    unit = UNIT_SPELLINGS.get(value.lower().replace(" ", ""))
    return unit if unit in UNITS[key.removesuffix("_unit")] else None


def with_device(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """If only the titles name the device, give it a column. Titles that come again start another device's rows."""
    titles = _all_labelled(table.above)
    label = _device_label(titles)
    is_mapped = mapping.vehicle is not None or mapping.phone
    has_column = any(field_of(name) in ("vehicle", "phone") for name in table.header)
    if label is None or is_mapped or has_column:
        return table, mapping
    column = Message("{label} (above the header)", label=label)
    blocks = _Blocks(table.above, label, titles[label])
    if not mapping.vehicle_name:
        mapping = mapping.merged(vehicle=column)
    return widened(table, [column], blocks.device_of), mapping


def name_a_device(above: Sequence[Cells]) -> bool:
    """Say whether these titles name a device."""
    return _device_label(_all_labelled(above)) is not None


def _all_labelled(above: Sequence[Cells]) -> dict[str, str]:
    titles: dict[str, str] = {}
    for cells in above:
        titles |= labelled(cells)
    return titles


def _zone_name(value: str) -> str | None:
    if offset := _WHOLE_HOURS.fullmatch(value.lower()):
        value = zone_at_offset(int(offset["hours"]))
    is_a_place = "/" in value or value.upper() in ("UTC", "GMT")
    if not is_a_place:  # EST is also written for a zone with summer time
        return None
    return next((name for name in available_timezones() if name.lower() == value.lower()), None)


def _device_label(titles: dict[str, str]) -> str | None:
    """Give the label that best fits a vehicle, if any does."""
    ranks = {}
    for label, value in titles.items():
        found = guess(label)
        if found and found.field == "vehicle" and value.lower() not in _UNIT_WORDS:
            ranks[label] = found.rank
    return min(sorted(ranks), key=ranks.__getitem__, default=None)


class _Blocks:
    """Follows a report that repeats its titles above each device's rows."""

    def __init__(self, above: Sequence[Cells], label: str, device: str) -> None:
        self._label = plain(label)
        self._device = device
        self._stated = stated(above)
        self._title_widths: dict[str, int] = {}
        """How many cells each title fills, by its first label."""
        for cells in above:
            if first_label := _first_label(cells):
                self._title_widths[first_label] = _filled(cells)

    def device_of(self, cells: Cells) -> Cells | None:
        """Give the cell to add to a row of data. A title gives None, and may change the device."""
        if not self._is_title(cells):
            return (self._device,)
        if stated([cells]).items() - self._stated.items():
            message = Message("its blocks of rows state different zones or units: save each as a file of its own")
            raise MileageError(message)
        for label, value in labelled(cells).items():
            if plain(label) == self._label:
                self._device = value
        return None

    def _is_title(self, cells: Cells) -> bool:
        first_label = _first_label(cells)
        if first_label == self._label:
            return True
        return first_label in self._title_widths and _filled(cells) <= self._title_widths[first_label]


def _filled(cells: Cells) -> int:
    """Count the cells with text. A label alone counts as two, since another block may give it a value."""
    texts = [text for text in as_names(cells) if text]
    ends_with_label = texts[-1].endswith((":", "："))
    return len(texts) + 1 if ends_with_label else len(texts)


def _first_label(cells: Cells) -> str:
    """Give the label that a row begins with. One that begins with a number or a time has none."""
    for cell in cells:
        text = "" if cell is None else str(cell).strip()
        if text:
            return "" if text[0].isdigit() else plain(re.split("[:：]", text)[0])
    return ""
