"""What every file format is turned into: a header and numbered rows."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from mileage.core.errors import BadPoint
from mileage.core.messages import Message
from mileage.inputs.files.allowance import Allowance
from mileage.inputs.words import Numbering

Cells = Sequence[object]
Rows = Iterator[tuple[int, Cells | BadPoint]]
"""Each row with its line number. An error stands for a row that could not even be split into cells."""
IsHeader = Callable[[Sequence[str]], bool]

HEADER_WITHIN = 50
"""Rows of title and notes that may stand above the header."""
SAMPLE_ROWS = 20_000
"""Rows that are looked at before any is used."""
SAMPLE_BYTES = 100 << 20
MAX_COLUMNS = 16_384
"""As in a spreadsheet."""
_HEADER_CELLS = 2000
"""Enough of a row to tell whether it is the header."""

_Row = TypeVar("_Row", bound=tuple[int, object])


class ZeroPadded(int):
    """A whole number that a workbook shows with zeros before it. To whoever does not ask, it is just the number."""

    shown: str
    """Such as "0042"."""


class Table(NamedTuple):
    """A header, and rows that can be read once."""

    kind: str
    """The format's own name, such as "GPX", or else a message that describes it."""
    header: Sequence[str]
    rows: Rows
    numbering: Numbering = Numbering.LINE
    defaults: dict[str, str] | None = None
    """What the format itself says about the mapping."""
    above: Sequence[Cells] = ()
    """The rows of titles above the header."""
    allowance: Allowance | None = None
    """A file's, to be told of each point and each bad row."""
    notes: Sequence[Message] = ()
    """What the user should know of how the format was read."""
    separator: str | None = None
    """What divides the cells, if the table is text."""

    @property
    def is_a_file(self) -> bool:
        """A file's first rows may settle how it is read. A query's may not, since its next run has other first rows."""
        return self.allowance is not None


def take_header(rows: Rows, is_header: IsHeader) -> tuple[list[str], list[Cells]] | None:
    """Consume rows up to the header, and return it with the rows above it."""
    above: list[Cells] = []
    for _, cells in islice(rows, HEADER_WITHIN):
        if isinstance(cells, BadPoint):
            continue
        names = as_names(cells)
        if is_header(names[:_HEADER_CELLS]):
            return names, above
        above.append(cells)
    return None


def take_sample(rows: Iterator[_Row], allowance: Allowance | None) -> list[_Row]:
    """Take the first rows off `rows`.

    It takes fewer if they are very large, since their points raise the allowance only once they are used.
    """
    sample = []
    size = 0
    for row in islice(rows, SAMPLE_ROWS):
        sample.append(row)
        _, content = row
        size += _bytes_in(content)
        if size > SAMPLE_BYTES:
            break
        if allowance and len(sample) >= SAMPLE_ROWS // 40 and allowance.is_running_out():
            break
    return sample


def _bytes_in(content: object) -> int:
    """Estimate the memory that a row's cells, a record or an error take."""
    values: Iterable[object] = ()
    if isinstance(content, dict):
        values = [*content, *content.values()]
    elif isinstance(content, Iterable):
        values = content
    return sys.getsizeof(content) + sum(map(sys.getsizeof, filter(None, values)))


def as_names(cells: Cells) -> list[str]:
    """Give the cells as texts, without the spaces around them."""
    return ["" if cell is None else str(cell).strip() for cell in cells]


def is_empty(cells: Cells) -> bool:
    """Say whether no cell holds anything, not even a space. It is a quick test for most blank rows."""
    return not any(cells) and 0 not in cells


def is_blank(cells: Cells) -> bool:
    """Say whether no cell holds more than spaces."""
    if cells and isinstance(cells[0], str) and cells[0].strip():  # the first cell mostly settles it
        return False
    return is_empty(cells) or not any(as_names(cells))


def is_filler(cells: Cells, header: Sequence[str]) -> bool:
    """Say whether the row is blank, or is the header again, as where files were joined."""
    if is_empty(cells):
        return True
    names = [name.lstrip("\ufeff") for name in as_names(cells)]
    return not any(names) or names == list(header)
