"""What the commands print: results on standard output, and everything else on standard error."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress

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
        _show_table(columns, iter(rows))
    elif form is Format.CSV:
        export.write_csv(sys.stdout, columns, rows)
    else:
        export.write_json(sys.stdout, columns, rows)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes how much is done, and of how much."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def stop_on_signal(stopping: threading.Event) -> threading.Event:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def _show_table(columns: Sequence[str], rows: Iterator[dict[str, Any]]) -> None:
    """Print aligned columns, never wrapping or cutting a cell. The first rows set the widths, so a long one streams."""
    top = list(islice(rows, ALIGNED_ROWS))
    widths = [_width(name, top) for name in columns]
    numeric = [any(isinstance(row[name], int | float) for row in top) for name in columns]
    heading = {name: name for name in columns}
    for row in chain([heading], top, rows):
        cells = []
        for name, width, is_number in zip(columns, widths, numeric, strict=True):
            text = _cell(name, row[name])
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if is_number else text + padding)
        print("  ".join(cells).rstrip())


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
