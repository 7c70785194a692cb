"""Writing values as SQL for MySQL, a whole column at a time.

PyMySQL would escape each value by itself, which is slow, and would send bytes as hex, which doubles them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import json

MOST_ROWS = 250
"""For one statement. MySQL takes a sixth longer over each row of a thousand, which no longer fit the CPU's cache."""

_NUMBERS = {int, float, bool, type(None)}
_BETWEEN_ROWS = b"),("


def listed(driver: Any, texts: Sequence[str]) -> str:
    """Return the texts as literals with commas between, for the brackets of an IN."""
    if _are_plain(texts):
        return "'" + "','".join(texts) + "'"
    return ",".join(map(driver.escape, texts))


def rows(driver: Any, values: list[Any], room: int) -> Iterator[bytes]:
    """Yield what stands between the outer brackets of an insert: for the rows (1, "a") and (2, "b"), `1,'a'),(2,'b'`.

    Each run of rows has at most `room` bytes, unless one row alone has more.
    """
    for start in range(0, len(values), MOST_ROWS):
        columns = zip(*values[start : start + MOST_ROWS], strict=True)
        literals_by_column = (_literals(driver, column) for column in columns)
        row_texts = list(map(b",".join, zip(*literals_by_column, strict=True)))
        yield from _joined(row_texts, room)


def _literals(driver: Any, column: tuple[Any, ...]) -> Iterable[bytes]:
    """Return each value of one column as a literal. Only a column of unusual values goes through the driver."""
    kinds = set(map(type, column))
    if kinds <= _NUMBERS:
        return json.encode(column)[1:-1].split(b",")  # SQL spells these as JSON does
    if kinds == {str} and _are_plain(column):
        one_to_a_line = "'" + "'\n'".join(column) + "'"
        return one_to_a_line.encode(driver.encoding).split(b"\n")
    if kinds == {bytes} and driver.encoding == "utf8":  # in GBK, a quote's escape could be half of a character
        backslash = driver.escape("\\")[1:-1].encode()  # it depends on NO_BACKSLASH_ESCAPES
        return [b"_binary'%b'" % value.replace(b"\\", backslash).replace(b"'", b"''") for value in column]
    escaped = {value: driver.escape(value).encode(driver.encoding) for value in set(column)}
    return map(escaped.__getitem__, column)


def _are_plain(texts: Sequence[str]) -> bool:
    """Whether none of the texts needs escaping."""
    whole = "".join(texts)
    return not any(special in whole for special in "\n\r\0\x1a\\'")


def _joined(texts: list[bytes], room: int) -> Iterator[bytes]:
    """Join the rows into runs that fit the room. Too many are split evenly by number, and again if need be."""
    size = sum(map(len, texts)) + len(_BETWEEN_ROWS) * len(texts)
    if size <= room or len(texts) == 1:
        yield _BETWEEN_ROWS.join(texts)
        return
    runs = size // max(1, room) + 1
    rows_per_run = max(1, len(texts) // runs)
    for start in range(0, len(texts), rows_per_run):
        yield from _joined(texts[start : start + rows_per_run], room)
