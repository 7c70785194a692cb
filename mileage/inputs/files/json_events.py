"""A JSON document as a stream of events, in memory that is fixed."""

import io
import re
from collections.abc import Iterator, Sized
from typing import IO, Any

import ijson

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.files.allowance import CHARACTERS, VALUES, Allowance
from mileage.inputs.nested import MAX_DEPTH, MAX_PATH_CHARS

MAX_TEXT_CHARS = 10_000_000
MAX_NAMES = 100_000
_CHUNK = 1 << 19
"""The parser goes over an unfinished string again with each chunk, so they are large."""
_NOT_A_NUMBER = re.compile(r"((?:^|[:,\[])\s*)-?(?:NaN|Infinity)(?=\s*(?:[,}\]]|$))")
"""Python writes these, though JSON has no such words."""


def events(top: str, rest: IO[str], allowance: Allowance) -> Iterator[tuple[str, str, Any]]:
    """Give each event of `top` and then `rest` with its dotted path and its value, as `ijson.parse` does.

    That is not used, because it builds a whole chunk's paths before any of them could be refused.
    """
    source = _Utf8(top, rest, allowance)
    around: list[str] = []  # the paths of the objects and lists that are open
    path = ""
    for event, value in ijson.basic_parse(source, buf_size=_CHUNK, use_float=True, multiple_values=True):
        source.events += 1
        if event == "map_key":
            yield around[-1], event, value
            path = _joined(around[-1], value[:200])
        elif event == "start_map" or event == "start_array":
            if len(path) > 2 * MAX_PATH_CHARS or len(around) > 2 * MAX_PATH_CHARS:
                raise MileageError(Message("it is nested over {most} levels deep", most=MAX_DEPTH))
            yield path, event, value
            around.append(path)
            path = _joined(path, "item")
        else:
            if event == "end_map" or event == "end_array":
                path = around.pop()
            yield path, event, value


def check_names(names: Sized) -> None:
    """Refuse a file that has so many different names that remembering them would fill the memory."""
    if len(names) > MAX_NAMES:
        message = Message(
            "its fields have over {most:,} different names: it is no list of like records", most=MAX_NAMES
        )
        raise MileageError(message)


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


class _Utf8:
    """The text that was peeked at and the rest of it, as the bytes that ijson reads."""

    def __init__(self, top: str, rest: IO[str], allowance: Allowance) -> None:
        self.events = 0
        """Those that the parser has given since it last read."""
        self._chars_since_event = 0
        self._top = io.StringIO(top)
        self._rest = rest
        self._allowance = allowance

    def read(self, size: int) -> bytes:
        text = self._take(size)
        # A chunk must not end in the middle of NaN or -Infinity, or they could not be replaced.
        while text and text[-1] in "-NaInfity" and len(text) < size + 10 and (more := self._take(1)):
            text += more
        self._count(len(text))
        if "NaN" in text or "Infinity" in text:
            text = _NOT_A_NUMBER.sub(r"\1null", text)
        return text.encode()

    def _count(self, chars: int) -> None:
        if self.events:
            self._chars_since_event = 0
        if self._chars_since_event > MAX_TEXT_CHARS:
            raise MileageError(Message("it has a string or a name of over {most:,} characters", most=MAX_TEXT_CHARS))
        self._allowance.spend(CHARACTERS, chars)
        self._allowance.spend(VALUES, self.events)
        self.events = 0
        self._chars_since_event += chars

    def _take(self, size: int) -> str:
        return self._top.read(size) or self._rest.read(size)
