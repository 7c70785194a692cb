"""Rows that measure nothing, such as those of a sleeping car, or of a receiver before its first fix."""

from mileage.inputs.columns import Layout
from mileage.inputs.files.table import Cells
from mileage.inputs.names import plain
from mileage.inputs.numbers import is_missing


class Unmeasured:
    """Picks out, among the rows that cannot be points, those by which no distance is lost."""

    def __init__(self, layout: Layout, is_text: bool) -> None:
        self.rows = 0
        """How many it has passed over."""
        self._indexes = layout.indexes
        self._is_text = is_text
        time_column = plain(layout.header[layout.indexes["time"]])
        self._is_timed_by_fixes = "lat" in layout.indexes and "gps" in time_column

    def passes_over(self, cells: Cells) -> bool:
        """Say whether the row has neither a position nor an odometer reading, and count it if so.

        A receiver has no time before its first fix either. What the car's own sensors say then belongs to no moment.
        """
        was_not_split = self._is_text and (len(cells) < 2 or cells[1] is None)
        if was_not_split:  # it may hold a whole point, with another separator
            return False
        if self._has(cells, "lat") or self._has(cells, "lon"):
            return False
        is_before_first_fix = self._is_timed_by_fixes and not self._has(cells, "time")
        if self._has(cells, "odometer") and not is_before_first_fix:
            return False
        self.rows += 1
        return True

    def _has(self, cells: Cells, field: str) -> bool:
        """A zero is no value for any of these fields. What cannot be read is one, so that its row is listed."""
        index = self._indexes.get(field)
        if index is None or index >= len(cells) or cells[index] is None:
            return False
        text = str(cells[index])
        return not is_missing(text) and bool(text.strip("0., "))
