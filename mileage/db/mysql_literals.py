"""Values as MySQL reads them, a column at a time. PyMySQL escapes each by itself, and sends bytes as hex."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import json

_NUMBERS = {int, float, bool, type(None)}


def listed(driver: Any, texts: Sequence[str]) -> str:
    if _are_plain(texts):
        return "'" + "','".join(texts) + "'"
    return ",".join(map(driver.escape, texts))


def rows(driver: Any, values: list[Any], room: int) -> Iterator[bytes]:
    """What stands between the outer brackets of an insert, in runs of at most `room` bytes, or a row alone."""
    columns = (_column(driver, column) for column in zip(*values, strict=True))
    return _joined(list(map(b",".join, zip(*columns, strict=True))), room)


def _column(driver: Any, column: tuple[Any, ...]) -> Iterable[bytes]:
    kinds = set(map(type, column))
    if kinds <= _NUMBERS:
        return json.encode(column)[1:-1].split(b",")  # SQL spells these as JSON does
    if kinds == {str} and _are_plain(column):
        return ("'" + "'\n'".join(column) + "'").encode(driver.encoding).split(b"\n")
    if kinds == {bytes} and driver.encoding == "utf8":  # in GBK, a quote's escape could be half of a character
        backslash = driver.escape("\\")[1:-1].encode()  # it depends on NO_BACKSLASH_ESCAPES
        return [b"_binary'%b'" % value.replace(b"\\", backslash).replace(b"'", b"''") for value in column]
    return map({value: driver.escape(value).encode(driver.encoding) for value in set(column)}.__getitem__, column)


def _are_plain(texts: Sequence[str]) -> bool:
    whole = "".join(texts)
    return not any(special in whole for special in "\n\r\0\x1a\\'")


def _joined(texts: list[bytes], room: int) -> Iterator[bytes]:
    size = sum(map(len, texts)) + 3 * len(texts)
    if size <= room or len(texts) == 1:
        yield b"),(".join(texts)
        return
    step = max(1, len(texts) // (size // max(1, room) + 1))
    for start in range(0, len(texts), step):
        yield from _joined(texts[start : start + step], room)
