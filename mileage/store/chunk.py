"""The bytes of a track chunk. The first byte names the format; a released format is read for ever.

1. MessagePack: a list of points, each a list of its six fields.
2. zlib over MessagePack: for each field, a scale and the differences between its values divided by it.
3. Nothing more. The chunk holds every point of its times that is in an earlier chunk of some import.
"""

import zlib
from math import gcd

from msgspec import msgpack, structs

from mileage.errors import LaterRelease
from mileage.point import Point

Column = tuple[int, list[int | None]]

ROWS, COLUMNS, AS_BEFORE = b"\x01", b"\x02", b"\x03"
COMPRESS_FROM_POINTS = 500
"""Smaller chunks are left for compaction, to keep the live transaction short."""
LAST_FORMAT = 15
"""No release will go past this, so a higher first byte is damage."""
DAMAGE = (ValueError, TypeError, zlib.error)

_read_rows = msgpack.Decoder(list[Point]).decode
_read_columns = msgpack.Decoder(list[Column]).decode


class Unreadable(Exception):
    """Stored bytes are damaged. It is no `MileageError`, so that it costs a batch one vehicle and not all of them."""

    def __init__(self, what: str, cause: object) -> None:
        super().__init__(f"{what} cannot be read ({cause})")


def pack(points: list[Point]) -> bytes:
    return ROWS + msgpack.encode(points) if len(points) < COMPRESS_FROM_POINTS else compress(points, level=1)


def compress(points: list[Point], level: int = 9) -> bytes:
    columns = [_differences(column) for column in zip(*map(structs.astuple, points), strict=True)]
    return COLUMNS + zlib.compress(msgpack.encode(columns), level)


def unpack(data: bytes) -> list[Point]:
    """Raises one of `DAMAGE` if the bytes are no chunk with points of its own."""
    if check_format(data, AS_BEFORE, "a track chunk") == ROWS:
        return _read_rows(data[1:])
    return list(map(Point, *map(_values, _read_columns(zlib.decompress(data[1:])))))


def check_format(data: bytes, newest: bytes, what: str) -> bytes:
    """The first byte, if this release reads that format."""
    if not data or not 0 < data[0] <= LAST_FORMAT:
        raise ValueError("its first byte names no format")
    if data[:1] > newest:
        raise LaterRelease(f"{what} has format {data[0]}")
    return data[:1]


def _differences(values: tuple[int | None, ...]) -> Column:
    scale = gcd(*filter(None, values)) or 1
    previous = 0
    return scale, [None if value is None else (-previous + (previous := value)) // scale for value in values]


def _values(column: Column) -> list[int | None]:
    scale, differences = column
    value = 0
    return [None if difference is None else (value := value + difference * scale) for difference in differences]
