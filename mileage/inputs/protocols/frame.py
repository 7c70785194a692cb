"""What every protocol decodes to."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from msgspec import Struct

from mileage.core.point import LATEST_MS, Point, make_point

STANDARD_OFFSET_H = 8
"""Both standards put terminals' clocks on China's time."""

_EPOCH = datetime(1970, 1, 1)
_YEAR_2000_S = 946_684_800


class Status(StrEnum):
    OK = "ok"
    PARTIAL = "partial"
    """Decoded up to a broken or unknown part."""
    FRAGMENT = "fragment"
    UNSUPPORTED = "unsupported"
    ENCRYPTED = "encrypted"
    MALFORMED = "malformed"
    BAD_CHECKSUM = "bad_checksum"
    REFUSED = "refused"
    """Its sender was not let in."""


class Fix(Struct, omit_defaults=True, gc=False):
    """One report as the terminal sent it, before any judgement. `status` is in the protocol's own form."""

    time_ms: int
    lat: float | None = None
    lon: float | None = None
    speed_kmh: float | None = None
    odometer_km: float | None = None
    status: int | None = None
    soc_percent: int | None = None
    datum: int | None = None
    """The coordinate system, by its number in GB/T 32960-2025."""
    direction_deg: int | None = None

    def point(self, status: int | None) -> Point:
        """Give the point, with this status. A position that is no place on Earth is dropped, and the odometer kept."""
        is_on_earth = abs(self.lat or 0) <= 90 and abs(self.lon or 0) <= 180
        if is_on_earth:
            return make_point(self.time_ms, self.lat, self.lon, self.speed_kmh, self.odometer_km, status)
        return make_point(self.time_ms, None, None, self.speed_kmh, self.odometer_km, status)


@dataclass(slots=True)
class Frame:
    """One frame of either protocol. `unwrap` fills in what the header says, and `parse` what the body says."""

    protocol: str
    data: bytes
    """As it came, except that a password, a key or an auth code is zeroed."""
    status: Status
    terminal: str = ""
    """The phone or the VIN."""
    message_id: int | None = None
    version: str = ""
    header: bytes = b""
    body: bytes = b""
    secret: bytes = b""
    fields: dict[str, Any] = field(default_factory=dict)
    fixes: list[Fix] = field(default_factory=list)


def xor_of(data: bytes) -> int:
    """Give the XOR of all the bytes. It folds them in halves as one integer, which is far faster than a loop."""
    value = int.from_bytes(data)
    size = len(data)
    while size > 1:
        size = (size + 1) // 2
        bits = 8 * size
        value = (value >> bits) ^ (value & ((1 << bits) - 1))
    return value


def time_ms(parts: bytes | list[int], offset_h: float) -> int:
    """Read a terminal's time: the year minus 2000, month, day, hour, minute and second, `offset_h` ahead of UTC.

    Raises ValueError if there is no such time.
    """
    year, month, day, hour, minute, second = parts
    seconds = (datetime(2000 + year, month, day, hour, minute, second) - _EPOCH).total_seconds() - offset_h * 3600
    if not _YEAR_2000_S <= seconds < LATEST_MS / 1000:
        raise ValueError("the time is not in the years 2000 to 2099")
    return round(seconds * 1000)


def time_parts(moment_ms: int, offset_h: float) -> bytes:
    """Give the six bytes that `time_ms` reads."""
    wall = _EPOCH + timedelta(hours=offset_h, milliseconds=moment_ms)
    return bytes([wall.year - 2000, wall.month, wall.day, wall.hour, wall.minute, wall.second])


def text_of(data: bytes) -> str:
    """Read a text in GBK, without what cannot be printed. Its padding may come on either side."""
    return "".join(filter(str.isprintable, data.strip(b"\0 \xff").decode("gbk", "replace")))
