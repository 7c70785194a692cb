"""Telling the sender of a file that holds no points which of our lists it is."""

from collections import deque
from collections.abc import Sequence

from mileage.core.messages import Message
from mileage.inputs.columns import field_of, looks_like_header
from mileage.inputs.mapping import Mapping

KEPT_ROWS = 500
MAX_LIST_COLUMNS = 100


class HeadersSeen:
    """Keeps the rows that were tried as one file's header of points, since one may be the header of a list."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._rows = deque[Sequence[str]](maxlen=KEPT_ROWS)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Keep the row, and say whether it is a header of points."""
        self._keep(cells)
        return looks_like_header(cells, self._mapping)

    def found(self, header: Sequence[str]) -> None:
        """Keep only a table's header. The rows before it were titles."""
        self._rows.clear()
        self._keep(header)

    def _keep(self, cells: Sequence[str]) -> None:
        """One name alone may be a title, and so says nothing."""
        names = [cell[:200] for cell in cells[:MAX_LIST_COLUMNS] if cell]
        if len(names) >= 2:
            self._rows.append(names)

    def advice(self) -> Message | None:
        """Say which list the file looks like and where that belongs, or give None."""
        return next(filter(None, map(_advice_for_list, self._rows)), None)


def advice_despite_points(header: Sequence[str]) -> Message | None:
    """Give the same advice for a table that can be read as points, if it has only odometers and a list's own column."""
    fields = {field_of(name) for name in header if name}
    if "odometer" in fields and None in fields and "lat" not in fields:
        return _advice_for_list(header)
    return None


def _advice_for_list(header: Sequence[str]) -> Message | None:
    from mileage.inputs.sheets import belonging  # it imports every list, which most imports do not need

    return belonging.advice_for_list(header)
