"""The bytes of a track chunk. The first byte names the format; a released format is read for ever.

1. MessagePack: a list of points, each a list of its six fields.
2. zlib over MessagePack: for each field, a scale and the differences between its values divided by it.
3. Nothing more. The chunk holds every point of its times that is in an earlier chunk of some import.
4. As 2, without zlib.
"""

import zlib

from msgspec import msgpack

from mileage.core.messages import Message
from mileage.core.point import Point
from mileage.db import blobs

Column = tuple[int, list[int | None]]
"""A scale, and the differences. The values 100, 130, None and 120 become the scale 10, with 10, 3, None and -1."""

ROWS = b"\x01"
COLUMNS = b"\x02"
AS_BEFORE = b"\x03"
BARE_COLUMNS = b"\x04"

COLUMNS_FROM_POINTS = 4
"""A smaller chunk gains too little from columns."""
COMPRESS_FROM_POINTS = 500
"""Compressing smaller chunks would take too long for the live transaction. They are left for compaction."""

FORMAT = blobs.Format(Message("a track chunk"), 4)

_read_rows = msgpack.Decoder(list[Point]).decode
_read_columns = msgpack.Decoder(list[Column]).decode


def pack(points: list[Point]) -> bytes:
    """Return the bytes of a chunk, in a format that is quick to write for that many points."""
    if len(points) < COLUMNS_FROM_POINTS:
        return ROWS + msgpack.encode(points)
    if len(points) < COMPRESS_FROM_POINTS:
        return BARE_COLUMNS + _as_columns(points)
    return compress(points, level=1)


def compress(points: list[Point], level: int = 9) -> bytes:
    """Return the bytes of a chunk in the smallest format. `level` is that of zlib."""
    return COLUMNS + zlib.compress(_as_columns(points), level)


def unpack(data: bytes) -> list[Point]:
    """Return a chunk's points. Raises one of `blobs.DAMAGE` if the bytes are no chunk with points of its own."""
    first_byte = bytes([FORMAT.number_of(data)])
    body = data[1:]
    if first_byte == ROWS:
        return _read_rows(body)
    if first_byte != BARE_COLUMNS:
        body = zlib.decompress(body)
    values_by_field = [_values(column) for column in _read_columns(body)]
    return list(map(Point, *values_by_field))


def _as_columns(points: list[Point]) -> bytes:
    return msgpack.encode([_differences(column) for column in _columns(points)])


def _columns(points: list[Point]) -> list[list[int | None]]:
    columns: list[list[int | None]] = [[], [], [], [], [], []]
    times, lats, lons, speeds, odometers, statuses = columns
    for point in points:
        times.append(point.time_ms)
        lats.append(point.lat_e7)
        lons.append(point.lon_e7)
        speeds.append(point.speed_m_per_h)
        odometers.append(point.odometer_m)
        statuses.append(point.status)
    return columns


def _differences(values: list[int | None]) -> Column:
    differences: list[int | None] = []
    scale = _common_factor(values)
    previous = 0
    for value in values:
        if value is None:
            differences.append(None)
        else:
            number = value  # a C integer, once compiled
            differences.append((number - previous) // scale)
            previous = number
    return scale, differences


def _common_factor(values: list[int | None]) -> int:
    """Return the greatest number that divides all the values, by Euclid's method. It is 1 if all are 0 or None."""
    factor = 0
    for value in values:
        number = abs(value or 0)
        while factor:  # math.gcd would take most of a compiled chunk's time
            number, factor = factor, number % factor
        factor = number
        if factor == 1:
            break
    return factor or 1


def _values(column: Column) -> list[int | None]:
    """Undo `_differences`."""
    values: list[int | None] = []
    scale, differences = column
    value = 0
    for difference in differences:
        if difference is None:
            values.append(None)
        else:
            value += difference * scale
            values.append(value)
    return values
