"""What needs to know the terminal: a bar of progress, and sentences that are wrapped to its width."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from workers.cli.output import printable

INDENT = "    "
LEAST_WIDTH = 40


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes how much is done, and of how much."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def indented(text: str) -> str:
    """Give a sentence as indented lines that fit the terminal."""
    width = max(LEAST_WIDTH, shutil.get_terminal_size().columns) - len(INDENT)
    lines = Text(printable(text)).wrap(_console(), width)
    return "\n".join(INDENT + line.plain.rstrip() for line in lines)


@cache
def _console() -> Console:
    return Console()
