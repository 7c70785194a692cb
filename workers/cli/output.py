"""What the commands print: results on standard output, and everything else on standard error."""

import signal
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from rich.cells import cell_len

from mileage.core.identity import is_printable
from mileage.reports import export

ALIGNED_ROWS = 5000


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def say(text: str) -> None:
    """Print a notice on standard error."""
    print(printable(text), file=sys.stderr)


def show(columns: Sequence[str], rows: Iterable[dict[str, Any]], form: Format = Format.TABLE) -> None:
    """Print rows on standard output, with these columns."""
    if form is Format.TABLE:
        for line in table_lines(columns, rows):
            print(line)
    elif form is Format.CSV:
        export.write_csv(sys.stdout, columns, rows)
    else:
        export.write_json(sys.stdout, columns, rows)


def stop_on_signal(stopping: threading.Event) -> threading.Event:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def table_lines(
    columns: Sequence[str], rows: Iterable[dict[str, Any]], to_the_right: Collection[str] = ()
) -> Iterator[str]:
    """Give the heading, and then a line for each row. Numbers, and the columns `to_the_right`, are aligned right.

    No cell is wrapped or cut. The first rows set the widths, so a long table streams.
    """
    rows = iter(rows)
    top = list(islice(rows, ALIGNED_ROWS))
    widths = [_width(name, top) for name in columns]
    numeric = [name in to_the_right or any(isinstance(row[name], int | float) for row in top) for name in columns]
    heading = {name: name for name in columns}
    for row in chain([heading], top, rows):
        cells = []
        for name, width, is_number in zip(columns, widths, numeric, strict=True):
            text = _cell(name, row[name])
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if is_number else text + padding)
        yield "  ".join(cells).rstrip()


def _width(name: str, rows: list[dict[str, Any]]) -> int:
    texts = [name] + [_cell(name, row[name]) for row in rows]
    return max(map(cell_len, texts))


def _cell(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if name.endswith("km") else f"{value:.2f}"
    return "" if value is None else printable(str(export.flat(value)))


def printable(text: str) -> str:
    """Spell out control characters but for newlines, so that users' text carries no escape code to the terminal."""
    if is_printable(text):
        return text
    return "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return repr(character)[1:-1]
