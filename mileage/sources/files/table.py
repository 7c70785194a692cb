"""What every file format is turned into: a header and numbered rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mileage.errors import BadPoint, MileageError

Cells = Sequence[object]
Rows = Iterator[tuple[int, Cells | BadPoint]]
"""Each row with its line number. An error stands for a row that could not even be split into cells."""
IsHeader = Callable[[Sequence[str]], bool]

HEADER_WITHIN = 50
"""Rows of title and notes that may stand above the header."""
SAMPLE_ROWS = 20_000
"""Rows that are looked at before any is used."""


class Table(NamedTuple):
    kind: str
    header: Sequence[str]
    rows: Rows
    place: str = "line"
    """What the rows' numbers count."""
    defaults: dict[str, str] | None = None
    """What the format itself says about the mapping."""
    above: Sequence[Cells] = ()
    """The rows of titles above the header."""


class NoHeader(MileageError):
    def __init__(self) -> None:
        super().__init__(
            f"no header with known column names is in the first {HEADER_WITHIN} rows: name the columns in order "
            "with --columns vehicle,time,lat,lon, or pick them with --column time=NAME"
        )


def take_header(rows: Rows, is_header: IsHeader) -> tuple[list[str], list[Cells]] | None:
    """Consume rows up to the header, and return it with the rows above it."""
    above: list[Cells] = []
    for _, cells in islice(rows, HEADER_WITHIN):
        if not isinstance(cells, BadPoint):
            if is_header(names := as_names(cells)):
                return names, above
            above.append(cells)
    return None


def as_names(cells: Cells) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def is_blank(cells: Cells) -> bool:
    return not any(as_names(cells))


def is_filler(cells: Cells, header: Sequence[str]) -> bool:
    """An empty row, or the header again where files were joined."""
    names = [name.lstrip("\ufeff") for name in as_names(cells)]
    return not any(names) or names == list(header)
