"""The values that a point can do without. One that cannot be read is counted, and never costs the point."""

import re
import unicodedata

from mileage.core.errors import BadPoint
from mileage.inputs import numbers
from mileage.inputs.mapping import UNIT_SPELLINGS
from mileage.inputs.numbers import is_missing, read_number

CELL_TOWER_ACCURACY_M = 300
"""Satellites and Wi-Fi do better than this, even between tall buildings."""

_WITH_UNIT = re.compile(r"(?P<number>.*\d)\s*(?P<unit>\D+?)\.?")
_TRUE = "true t 1 1.0 yes y a 是 有效 valid wahr vrai fix sps dgps pps rtk 2d 3d 2dfix 3dfix"
_FALSE = "false f 0 0.0 no n v 否 无效 invalid falsch faux nofix estimated estimatedmode"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


class Tally:
    """Counts the values of one field that could not be read, and keeps the first as an example."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.unreadable = 0
        self.example = ""

    def count(self, value: object) -> None:
        self.unreadable += 1
        self.example = self.example or str(value)[:40]


class Measure(Tally):
    """Reads a field of numbers in `unit`. A unit in the cell, as in `32.4 kn`, goes before the column's.

    `units` gives the size of each unit, and `mark` is the input's decimal mark if that is known.
    """

    def __init__(self, what: str, unit: str, units: dict[str, float], mark: str | None) -> None:
        super().__init__(what)
        self._size = units[unit]
        self._units = units
        self._mark = mark
        self.units_in_cells: set[str] = set()

    def read(self, value: object) -> float | None:
        """Give the value in the unit whose size is 1, or None if it is missing or cannot be read."""
        if value is None:
            return None
        if self._mark != "," and isinstance(value, str):
            try:
                return numbers.as_float(value) * self._size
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
        unit = UNIT_SPELLINGS.get(found["unit"], "") if found else ""
        if not found or unit not in self._units:
            self.count(value)
            return None
        try:
            number = self._number_before_unit(found["number"])
        except BadPoint:
            self.count(value)
            return None
        self.units_in_cells.add(unit)
        return number and number * self._units[unit]

    def _number_before_unit(self, text: str) -> float | None:
        # A spreadsheet leaves such a cell as text, so its mark need not be the file's. No speed has thousands.
        if self.what == "speed":
            return read_number(text.replace(",", "."), self.what, ".")
        return read_number(text, self.what, self._mark)


class Flag(Tally):
    """Reads a field that says yes or no, in any of the words that programs use for them."""

    def read(self, value: object) -> bool | None:
        """Give None if the value is missing or cannot be read."""
        if value is None or isinstance(value, bool):
            return value
        text = str(int.from_bytes(value) if isinstance(value, bytes) else value)
        flag = _FLAGS.get("".join(text.lower().split()))
        if flag is None and not is_missing(text):
            self.count(value)
        return flag
