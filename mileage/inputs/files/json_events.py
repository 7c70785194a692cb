"""A JSON document as a stream of events, in memory that is fixed."""

import io
import re
from collections.abc import Iterator, Sized
from typing import IO, Any

import ijson

from mileage.core.errors import MileageError
from mileage.inputs.files.allowance import CHARACTERS, VALUES, Allowance
from mileage.inputs.nested import MAX_DEPTH, MAX_PATH_CHARS

MAX_TEXT_CHARS = 10_000_000
MAX_NAMES = 100_000
_CHUNK = 1 << 19
"""The parser goes over an unfinished string again with each chunk, so they are large."""
_NOT_A_NUMBER = re.compile(r"((?:^|[:,\[])\s*)-?(?:NaN|Infinity)(?=\s*(?:[,}\]]|$))")
"""Python writes these, though JSON has no such words."""


def events(top: str, rest: IO[str], allowance: Allowance) -> Iterator[tuple[str, str, Any]]:
    """As `ijson.parse` gives them. That builds a whole chunk's paths before any of them could be refused."""
    source, around, path = _Utf8(top, rest, allowance), list[str](), ""
    for event, value in ijson.basic_parse(source, buf_size=_CHUNK, use_float=True, multiple_values=True):
        source.events += 1
        if event == "map_key":
            yield around[-1], event, value
            path = _joined(around[-1], value[:200])
        elif event == "start_map" or event == "start_array":
            if len(path) > 2 * MAX_PATH_CHARS or len(around) > 2 * MAX_PATH_CHARS:
                raise MileageError(f"it is nested over {MAX_DEPTH} levels deep")
            yield path, event, value
            around.append(path)
            path = _joined(path, "item")
        else:
            if event == "end_map" or event == "end_array":
                path = around.pop()
            yield path, event, value


def check_names(names: Sized) -> None:
    if len(names) > MAX_NAMES:
        raise MileageError(f"its fields have over {MAX_NAMES:,} different names: it is no list of like records")


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


class _Utf8:
    """The text that was peeked at and the rest of it, as the bytes that ijson reads."""

    def __init__(self, top: str, rest: IO[str], allowance: Allowance) -> None:
        self.events = self._unfinished = 0
        self._parts, self._allowance = (io.StringIO(top), rest), allowance

    def read(self, size: int) -> bytes:
        text = self._take(size)
        while text and text[-1] in "-NaInfity" and len(text) < size + 10 and (more := self._take(1)):
            text += more
        self._count(len(text))
        return (_NOT_A_NUMBER.sub(r"\1null", text) if "NaN" in text or "Infinity" in text else text).encode()

    def _count(self, chars: int) -> None:
        self._unfinished = 0 if self.events else self._unfinished
        if self._unfinished > MAX_TEXT_CHARS:
            raise MileageError(f"it has a string or a name of over {MAX_TEXT_CHARS:,} characters")
        self._allowance.spend(CHARACTERS, chars)
        self._allowance.spend(VALUES, self.events)
        self.events, self._unfinished = 0, self._unfinished + chars

    def _take(self, size: int) -> str:
        return self._parts[0].read(size) or self._parts[1].read(size)
