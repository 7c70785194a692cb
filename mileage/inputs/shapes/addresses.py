"""Traccar's positions as CSV. It quotes nothing, so each comma in an address begins another cell."""

import re

from mileage.core.errors import BadPoint
from mileage.inputs.files.table import Cells, Rows, Table, as_names
from mileage.inputs.names import plain

_ACCURACY_AS_WRITTEN = re.compile(r"\d+[.,]\d+(E-?\d+)?")
"""Traccar always writes decimals, as in 0.0, which sets the accuracy apart from a house number."""


def with_whole_addresses(table: Table) -> Table:
    """Join the cells of each address, so that those after it stand under their own names again."""
    names = [plain(name) for name in table.header]
    while names and not names[-1]:  # a spreadsheet pads the header and every row to the longest one
        names.pop()
    for index in range(len(names) - 1):
        if names[index : index + 2] == ["address", "accuracy"]:
            return table._replace(header=table.header[: len(names)], rows=_rows(table, index, len(names)))
    return table


def _rows(table: Table, address_at: int, width: int) -> Rows:
    is_padded = len(table.header) > width
    for number, cells in table.rows:
        if isinstance(cells, BadPoint) or len(cells) <= width:
            yield number, cells
        else:
            yield number, _mended(cells, address_at, width, is_padded)


def _mended(cells: Cells, address_at: int, width: int, is_padded: bool) -> Cells:
    """Give a row that is too long at the header's width. One in which no accuracy is found stays as it is."""
    texts = as_names(cells)
    filled = len(texts)
    while filled > width and not texts[filled - 1]:
        filled -= 1
    # Where the accuracy stands if every surplus cell is the address's. Empty cells at the end may be padding.
    latest = address_at + 1 + len(texts) - width
    earliest = address_at + 1 + filled - width if is_padded else latest

    accuracy_at = _accuracy_at(texts, address_at, earliest, latest)
    if accuracy_at is None:
        return cells
    address = ", ".join(texts[address_at:accuracy_at])
    attribute_count = width - address_at - 2
    attributes = cells[accuracy_at + 1 :][:attribute_count]
    if accuracy_at < earliest:
        # An attribute has a comma too, and nothing shows which. Each gets the whole text, and so is told as unreadable.
        attributes = [", ".join(texts[accuracy_at + 1 :])] * attribute_count
    return [*cells[:address_at], address, cells[accuracy_at], *attributes]


def _accuracy_at(texts: list[str], address_at: int, earliest: int, latest: int) -> int | None:
    """Find the first number with decimals, or from `earliest` on any number, since a spreadsheet makes 0 of 0.0."""
    for index in range(address_at + 1, latest + 1):
        text = texts[index]
        if _ACCURACY_AS_WRITTEN.fullmatch(text) or (index >= earliest and text.isdecimal()):
            return index
    return None
