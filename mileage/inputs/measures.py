"""The values that a point can do without. One that cannot be read is counted, and never costs the point."""

import re
import unicodedata

from mileage.core.errors import BadPoint
from mileage.inputs.mapping import UNIT_SPELLINGS
from mileage.inputs.numbers import is_missing, read_number

CELL_TOWER_ACCURACY_M = 300
"""Satellites and Wi-Fi do better than this, even between tall buildings."""

_WITH_UNIT = re.compile(r"(.*\d)\s*(\D+?)\.?")
_TRUE = "true t 1 1.0 yes y a 是 有效 valid wahr vrai fix sps dgps pps rtk 2d 3d 2dfix 3dfix"
_FALSE = "false f 0 0.0 no n v 否 无效 invalid falsch faux nofix estimated estimatedmode"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


class Tally:
    def __init__(self, what: str) -> None:
        self.what, self.unreadable, self.example = what, 0, ""

    def count(self, value: object) -> None:
        self.unreadable += 1
        self.example = self.example or str(value)[:40]


class Measure(Tally):
    """`units` gives each unit's size. A unit in the cell, as in `32.4 kn`, goes before the column's."""

    def __init__(self, what: str, unit: str, units: dict[str, float], mark: str | None) -> None:
        super().__init__(what)
        self._size, self._units, self._mark = units[unit], units, mark
        self.units_in_cells: set[str] = set()

    def read(self, value: object) -> float | None:
        if value is None:
            return None
        if self._mark != "," and isinstance(value, str):
            try:
                return float(value) * self._size
            except ValueError:
                if not value:
                    return None
        try:
            number = read_number(value, self.what, self._mark)
        except BadPoint:
            return self._with_unit(value)
        return number and number * self._size

    def _with_unit(self, value: object) -> float | None:
        found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", str(value)[:60]).strip().lower())
        if found and (unit := UNIT_SPELLINGS.get(found[2], "")) in self._units:
            # A spreadsheet leaves such a cell as text, so its mark need not be the file's. No speed has thousands.
            text, mark = (found[1].replace(",", "."), ".") if self.what == "speed" else (found[1], self._mark)
            try:
                number = read_number(text, self.what, mark)
            except BadPoint:
                pass
            else:
                self.units_in_cells.add(unit)
                return number and number * self._units[unit]
        self.count(value)
        return None


class Flag(Tally):
    def read(self, value: object) -> bool | None:
        if value is None or isinstance(value, bool):
            return value
        text = str(int.from_bytes(value) if isinstance(value, bytes) else value)
        flag = _FLAGS.get("".join(text.lower().split()))
        if flag is None and not is_missing(text):
            self.count(value)
        return flag
