"""The plates that rows of points name beside their vehicle."""

from mileage.core.identity import MAX_ID_LENGTH, is_printable, letters
from mileage.core.point import Event
from mileage.inputs.columns import Layout
from mileage.inputs.names import PLATE_NAMES, bare
from mileage.inputs.rows import as_name

DAY_MS = 86_400_000


def plate_index(layout: Layout) -> int | None:
    """Unless that column names the vehicle."""
    found = (index for index, name in enumerate(layout.header) if bare(name) in PLATE_NAMES.split())
    return next((index for index in found if index not in layout.indexes.values()), None)


class Sightings:
    """When each vehicle was first seen with each plate on each day."""

    def __init__(self) -> None:
        self._first_ms: dict[tuple[str, object, int], int] = {}

    def add(self, event: Event, cell: object) -> None:
        if isinstance(cell, str | int | float):
            time_ms = event[3].time_ms
            if time_ms < self._first_ms.setdefault(key := (event[1], cell, time_ms // DAY_MS), time_ms):
                self._first_ms[key] = time_ms

    def in_order(self) -> dict[str, list[tuple[int, str]]]:
        """By vehicle. What cannot be a plate is passed over."""
        found: dict[str, list[tuple[int, str]]] = {}
        for (vehicle, cell, _), time_ms in sorted(self._first_ms.items(), key=lambda item: item[1]):
            if letters(plate := as_name(cell)) and len(plate) <= MAX_ID_LENGTH and is_printable(plate):
                found.setdefault(vehicle, []).append((time_ms, plate))
        return found
