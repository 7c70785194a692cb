"""The bytes of a track chunk. The first byte names the format; a released format is read for ever.

1. MessagePack: a list of points, each a list of its six fields.
2. zlib over MessagePack: for each field, a scale and the differences between its values divided by it.
3. Nothing more. The chunk holds every point of its times that is in an earlier chunk of some import.
4. As 2, without zlib.
"""

import zlib

from msgspec import msgpack

from mileage.core.point import Point
from mileage.db import blobs

Column = tuple[int, list[int | None]]

ROWS, COLUMNS, AS_BEFORE, BARE_COLUMNS = b"\x01", b"\x02", b"\x03", b"\x04"
COLUMNS_FROM_POINTS, COMPRESS_FROM_POINTS = 4, 500
"""Smaller chunks gain too little, or take too long for the live transaction. They are left for compaction."""
FORMAT = blobs.Format("a track chunk", 4)

_read_rows = msgpack.Decoder(list[Point]).decode
_read_columns = msgpack.Decoder(list[Column]).decode


def pack(points: list[Point]) -> bytes:
    if len(points) < COLUMNS_FROM_POINTS:
        return ROWS + msgpack.encode(points)
    return BARE_COLUMNS + _as_columns(points) if len(points) < COMPRESS_FROM_POINTS else compress(points, level=1)


def compress(points: list[Point], level: int = 9) -> bytes:
    return COLUMNS + zlib.compress(_as_columns(points), level)


def unpack(data: bytes) -> list[Point]:
    """Raises one of `blobs.DAMAGE` if the bytes are no chunk with points of its own."""
    form = bytes([FORMAT.number_of(data)])
    if form == ROWS:
        return _read_rows(data[1:])
    columns = _read_columns(data[1:] if form == BARE_COLUMNS else zlib.decompress(data[1:]))
    return list(map(Point, *map(_values, columns)))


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
    scale, previous = _common_factor(values), 0
    for value in values:
        if value is None:
            differences.append(None)
        else:
            number = value
            differences.append((number - previous) // scale)
            previous = number
    return scale, differences


def _common_factor(values: list[int | None]) -> int:
    factor = 0
    for value in values:
        number = abs(value or 0)
        while number:  # math.gcd would take most of a compiled chunk's time
            factor, number = number, factor % number
        if factor == 1:
            break
    return factor or 1


def _values(column: Column) -> list[int | None]:
    values: list[int | None] = []
    (scale, differences), value = column, 0
    for difference in differences:
        if difference is None:
            values.append(None)
        else:
            value += difference * scale
            values.append(value)
    return values
