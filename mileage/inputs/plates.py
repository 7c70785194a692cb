"""The plates that rows of points name beside their vehicle."""

from mileage.core.identity import MAX_ID_LENGTH, is_printable, letters
from mileage.core.point import Event
from mileage.inputs.columns import Layout
from mileage.inputs.names import PLATE_NAMES, bare
from mileage.inputs.rows import as_name

DAY_MS = 86_400_000


def plate_index(layout: Layout) -> int | None:
    """Give the index of a column of plates, unless there is none or it is the one that names the vehicle."""
    for index, name in enumerate(layout.header):
        if bare(name) in PLATE_NAMES.split() and index not in layout.indexes.values():
            return index
    return None


class Sightings:
    """When each vehicle was first seen with each plate on each day."""

    def __init__(self) -> None:
        self._first_ms: dict[tuple[str, object, int], int] = {}
        """By vehicle, cell and day in UTC."""

    def add(self, event: Event, cell: object) -> None:
        """Note the cell of the plate's column. This runs for every row, so the cell is judged only later."""
        if not isinstance(cell, str | int | float):
            return
        _, vehicle, _, point = event
        time_ms = point.time_ms
        key = vehicle, cell, time_ms // DAY_MS
        if time_ms < self._first_ms.setdefault(key, time_ms):
            self._first_ms[key] = time_ms

    def in_order(self) -> dict[str, list[tuple[int, str]]]:
        """Give each vehicle's sightings as a time and a plate, oldest first. What cannot be a plate is passed over."""
        found: dict[str, list[tuple[int, str]]] = {}
        for key in sorted(self._first_ms, key=self._first_ms.__getitem__):
            vehicle, cell, _ = key
            plate = as_name(cell)
            if letters(plate) and len(plate) <= MAX_ID_LENGTH and is_printable(plate):
                found.setdefault(vehicle, []).append((self._first_ms[key], plate))
        return found
