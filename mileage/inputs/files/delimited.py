"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.allowance import CHARACTERS, VALUES, Allowance
from mileage.inputs.files.no_header import NoHeader
from mileage.inputs.files.table import HEADER_WITHIN, MAX_COLUMNS, Cells, IsHeader, Rows, Table, take_header
from mileage.inputs.words import cause_of

SEPARATORS = {
    ",": Message("commas"),
    ";": Message("semicolons"),
    "\t": Message("tabs"),
    "|": Message("bars"),
    "，": Message("full-width commas"),
}
MAX_LINE_CHARS = 1_000_000
_PADDING = re.compile(r"(?<![\w.\0])\0++|(?<!\0)\0++(?![\w.])")
"""Loggers fill each cell to a fixed width with NUL."""


def read_lines(stream: IO[bytes], encoding: str | None, allowance: Allowance) -> Iterator[str]:
    """Give the lines with their ends and without any padding, and charge each to the allowance."""
    text = io.TextIOWrapper(stream, encoding=encoding or "utf-8-sig", newline="")
    readline = partial(text.readline, MAX_LINE_CHARS + 1)
    for number, line in enumerate(iter(readline, ""), 1):
        if len(line) > MAX_LINE_CHARS:
            message = Message("line {number} is longer than {most:,} characters", number=number, most=MAX_LINE_CHARS)
            raise MileageError(message)
        yield _charged(line, allowance)


def _charged(line: str, allowance: Allowance) -> str:
    """Charge a line to the allowance, and give it without its padding."""
    allowance.spend(CHARACTERS, len(line))
    if "\0" in line:
        allowance.spend(VALUES, line.count("\0") // 10)
        line = _PADDING.sub("", line)
    allowance.spend(VALUES, 1)
    return line


def open_delimited(
    lines: Iterator[str], is_header: IsHeader, separator: str | None = None, columns: Sequence[str] | None = None
) -> Table:
    """The separator is the one that gives a header, or for a file without one, the right number of cells."""
    top = list(islice(lines, HEADER_WITHIN))
    for candidate in separator or SEPARATORS:
        kind = Message("text separated by {separator}", separator=SEPARATORS.get(candidate, repr(candidate)))
        if take_header(_rows(top, candidate), is_header):
            rows = _rows(chain(top, lines), candidate)
            header, above = take_header(rows, is_header) or ([], [])
            return Table(kind, columns or header, rows, above=above, separator=candidate)
        widths = [len(cells) for _, cells in _rows(top, candidate) if not isinstance(cells, BadPoint)]
        if columns and max(widths, default=0) >= len(columns):
            return Table(kind, columns, _rows(chain(top, lines), candidate), separator=candidate)
    if columns:
        message = Message(
            "no row has the {count} cells that --columns names: check it and --separator",
            on_web='no row has the {count} cells that "Header" names: check it, and what separates the cells',
            count=len(columns),
        )
        raise MileageError(message)
    raise NoHeader(_split_best(top, separator))


def _split_best(lines: list[str], separator: str | None) -> list[Cells]:
    """Split the lines by the separator that the most of them have, and then by the one that gives the most cells."""
    best = max(separator or SEPARATORS, key=partial(_fit, lines))
    return [cells for _, cells in _rows(lines, best) if not isinstance(cells, BadPoint)]


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    counts = [line.count(separator) for line in lines]
    return sum(map(bool, counts)), sum(counts)


def _rows(lines: Iterable[str], separator: str) -> Rows:
    """Split the lines at the separator. From the first that takes more than that, the slower `csv` does it."""
    lines = iter(lines)
    padded_separator = separator + " "
    for number, line in enumerate(lines, 1):
        if not _is_plain(line, padded_separator):
            yield from _rows_by_csv(chain([line], lines), separator, number)
            return
        yield number, _split(line, separator)


def _is_plain(line: str, padded_separator: str) -> bool:
    """Whether the line has no quote and no space before a cell, and is too short to pass any limit."""
    if len(line) >= MAX_COLUMNS or '"' in line:
        return False
    return " " not in line or not (line.startswith(" ") or padded_separator in line)


def _split(line: str, separator: str) -> list[str]:
    text = line.rstrip("\r\n")
    return text.split(separator) if text else []


def _rows_by_csv(lines: Iterable[str], separator: str, first_number: int) -> Rows:
    """A quoted cell may span lines, so a row has the number of its first."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    lines_read = 0
    try:
        for cells in reader:
            if reader.line_num - lines_read > HEADER_WITHIN:
                raise csv.Error(Message("a quote is never closed"))
            yield first_number + lines_read, cells if len(cells) <= MAX_COLUMNS else _too_wide(cells)
            lines_read = reader.line_num
    except csv.Error as error:
        message = Message(
            "line {line} cannot be split into cells ({error}): check its quotes",
            line=first_number + lines_read,
            error=cause_of(error),
        )
        raise MileageError(message) from None


def _too_wide(cells: list[str]) -> list[str] | BadPoint:
    """Cut the row to the limit, if only empty cells are beyond it."""
    if any(cells[MAX_COLUMNS:]):
        return BadPoint("oversized", Message("the row has over {most:,} cells", most=MAX_COLUMNS))
    return cells[:MAX_COLUMNS]
