"""Stored bytes. Each begins with the number of its format, so that no release misreads what a later one wrote."""

import zlib
from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import msgpack

from mileage.core.errors import LaterRelease
from mileage.core.messages import Message

T = TypeVar("T")

PART_BYTES = 384 << 10
"""What fits in MySQL's smallest packet with each byte escaped. It is the same on every server, so dumps move freely."""
LAST_FORMAT = 15
"""No release will go past this, so a higher first byte is damage."""
DAMAGE = (ValueError, TypeError, OverflowError, zlib.error)
"""What reading damaged bytes may raise."""


class Unreadable(Exception):
    """Stored bytes are damaged. It is no `MileageError`, so that it costs a batch one vehicle and not all of them."""

    def __init__(self, what: str, cause: object) -> None:
        super().__init__(f"{what} cannot be read ({cause})")


class Format(NamedTuple):
    """A first byte, and then bytes of any kind."""

    what: Message
    """What the bytes hold, as a message names it."""
    number: int
    """The one that is written. Every earlier one must still be read."""
    is_compressed: bool = False

    def wrap(self, body: bytes) -> bytes:
        """Return the bytes to store: the number, and then the body."""
        if self.is_compressed:
            body = zlib.compress(body, 1)
        return bytes([self.number]) + body

    def unwrap(self, data: bytes) -> bytes:
        """Return the body. Raises `LaterRelease` for a later format, and one of `DAMAGE` for damaged bytes."""
        self.number_of(data)
        return zlib.decompress(data[1:]) if self.is_compressed else data[1:]

    def number_of(self, data: bytes) -> int:
        """Return the format that the first byte names. It raises as `unwrap` does."""
        if not data or not 0 < data[0] <= LAST_FORMAT:
            raise ValueError("its first byte names no format")
        if data[0] > self.number:
            raise LaterRelease(Message("{what} has format {number}", what=self.what, number=data[0]))
        return data[0]


class Codec(Generic[T]):
    """Values of one type, as MessagePack in a format. A struct in it may only gain fields at its end, with defaults."""

    def __init__(self, kind: Any, format: Format) -> None:
        self.kind = kind
        self.format = format
        self._decoder: msgpack.Decoder[T] = msgpack.Decoder(kind)

    def pack(self, value: T) -> bytes:
        return self.format.wrap(msgpack.encode(value))

    def unpack(self, data: bytes) -> T:
        """Raises `LaterRelease` for a later format, and one of `DAMAGE` for damaged bytes."""
        return self._decoder.decode(self.format.unwrap(data))


class Part(NamedTuple):
    """What one row holds of bytes that may be too long for one."""

    start: int
    data: bytes


def split(data: bytes) -> list[Part]:
    """Cut bytes into parts that each fit in a row. Empty bytes give one empty part."""
    starts = range(0, max(1, len(data)), PART_BYTES)
    return [Part(start, data[start : start + PART_BYTES]) for start in starts]


def joined(parts: Iterable[Part]) -> bytes:
    """Undo `split`. The parts may come in any order."""
    return b"".join(part.data for part in sorted(parts))
