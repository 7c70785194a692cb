"""One pass over an XML file, in memory that is fixed and in time that follows its number of points."""

import io
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import IO, Any, NoReturn
from xml.parsers import expat

from mileage.core.errors import MileageError
from mileage.core.messages import Message, joined, verbatim
from mileage.inputs.words import cause_of

Element = tuple[str, str, dict[str, str], str]
"""Its tag, its parent's path such as `/gpx/trk`, its attributes and its text. Tags are lower case, with no prefix."""

MAX_DEPTH = 50
MAX_NAMES = 2_000
MAX_MARKUP_BYTES = 1 << 20
KEPT_TEXT_CHARS = 10_000
SPARE_ELEMENTS = 5_000_000
ELEMENTS_PER_POINT = 100
SPARE_BYTES = 256 << 20
BYTES_PER_POINT = 10_000
_CHUNK = 1 << 17


def walk(
    stream: IO[bytes], encoding: str | None, wanted: Collection[str], points: Callable[[], int], trims: bool = True
) -> Iterator[Element]:
    """Give the elements with the wanted tags, each as it ends. Long text is cut, and with `trims` it is stripped.

    `points` is how many the caller has made of them so far. Each lets the file be a little larger.
    """
    names: dict[str, Any] = {}
    parser = expat.ParserCreate("utf-8" if encoding else None, intern=names)
    seen = _Collector(wanted, trims)
    parser.buffer_text = True
    parser.StartElementHandler = seen.start
    parser.EndElementHandler = seen.end
    parser.CharacterDataHandler = seen.text
    parser.StartDoctypeDeclHandler = _refuse_definitions
    size = 0
    for chunk in _chunks(stream, encoding):
        if not size:  # expat allows no space before the declaration, and an empty chunk would end the file
            chunk = chunk.lstrip() or b" "
        size += len(chunk)
        yield from _parse(parser, chunk, seen)
        if size - parser.CurrentByteIndex > MAX_MARKUP_BYTES:
            message = Message("line {number} has a tag or comment of over 1 MB", number=parser.CurrentLineNumber)
            raise MileageError(message)
        if len(names) > MAX_NAMES or sum(map(len, filter(None, names))) > MAX_MARKUP_BYTES:
            message = Message("it has over {most:,} kinds of tag and attribute, or 1 MB of their names", most=MAX_NAMES)
            raise MileageError(message)
        if seen.elements > SPARE_ELEMENTS + ELEMENTS_PER_POINT * points():
            _refuse_bulk(Message("{count:,} elements, such as waypoints,", count=SPARE_ELEMENTS))
        if size > SPARE_BYTES + BYTES_PER_POINT * points():
            _refuse_bulk(verbatim(f"{SPARE_BYTES >> 20} MB"))
    yield from _parse(parser, b"", seen)


class _Collector:
    """Takes the parser's calls, and gathers in `ended` the wanted elements that have ended."""

    def __init__(self, wanted: Collection[str], trims: bool) -> None:
        self.ended: list[Element] = []
        self.elements = 0
        self._wanted = wanted
        self._trims = trims
        self._open: list[tuple[str, str, dict[str, str]]] = []
        """The tag, the parent's path and the attributes of each element that has begun and not ended."""
        self._tags: dict[str, str] = {}
        self._path = ""
        self._text = ""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        tag = self._tags.get(name)
        if tag is None:
            _, _, without_prefix = name.rpartition(":")
            tag = without_prefix[:40].lower()
            self._tags[name] = tag
        if len(self._open) == MAX_DEPTH:
            raise MileageError(Message("it is nested over {most} levels deep", most=MAX_DEPTH))
        self._open.append((tag, self._path, attributes if len(attributes) < 100 else {}))
        self._path = f"{self._path}/{tag}"
        self._text = ""
        self.elements += 1

    def text(self, text: str) -> None:
        if len(self._text) < KEPT_TEXT_CHARS:
            self._text += text

    def end(self, _: str) -> None:
        tag, self._path, attributes = self._open.pop()
        if tag in self._wanted:
            text = self._text.strip() if self._trims else self._text
            self.ended.append((tag, self._path, attributes, text[:KEPT_TEXT_CHARS]))
        self._text = ""


def _parse(parser: expat.XMLParserType, chunk: bytes, seen: _Collector) -> Iterator[Element]:
    """Give the elements that end in this chunk. An empty one ends the file. What precedes a fault is still given."""
    fault = None
    try:
        parser.Parse(chunk, not chunk)
    except (expat.ExpatError, ValueError, LookupError) as error:
        fault = cause_of(error)
    yield from seen.ended
    seen.ended.clear()
    if fault:
        message = Message("it is not whole, plain XML: {fault}", fault=fault)
        may_be_encoding = "encoding" in fault or "invalid token" in fault  # in expat's words
        if may_be_encoding:
            advice = Message(
                "if it is not in UTF-8, give --encoding", on_web='if it is not in UTF-8, give its "Encoding"'
            )
            message = joined([message, advice])
        raise MileageError(message)


def _chunks(stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """Give the stream in chunks: as it is, or turned into UTF-8 if the user has named its encoding."""
    if encoding:
        text = io.TextIOWrapper(stream, encoding)
        return map(str.encode, iter(partial(text.read, _CHUNK), ""))
    return iter(partial(stream.read, _CHUNK), b"")


def _refuse_definitions(_name: str, _system: str | None, _public: str | None, has_definitions: int) -> None:
    if has_definitions:  # entities and default attributes can multiply a small file without limit
        raise ValueError(Message("its DOCTYPE holds definitions"))


def _refuse_bulk(amount: Message) -> NoReturn:
    message = Message("it has over {amount} beside its points, or in one KML track: export less", amount=amount)
    raise MileageError(message)
