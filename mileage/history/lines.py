"""The two tables' rows, in InfluxDB's line protocol.

A row's identity is its tags and its time, so writing it again adds nothing. The nanoseconds keep apart the rows of one
millisecond.
"""

import re
import zlib
from functools import lru_cache
from typing import NamedTuple

from msgspec import json

from mileage.core.identity import folded
from mileage.core.point import Event, measured
from mileage.distance.gps import has_fix

NS_PER_MS = 1_000_000
MAX_PAYLOAD_BYTES = 24_000
MAX_PARSED_BYTES = 12_000
"""These two together are under the 48 KB that TDengine allows a row, even once it rounds their widths up."""


class RawFrame(NamedTuple):
    """One message as a terminal sent it, with what was made of it."""

    protocol: str
    sender: str
    """Its key before any binding, or empty."""
    received_ms: int
    sequence: int
    """Keeps apart the frames that were received in one millisecond."""
    first_ms: int
    last_ms: int
    """The span of its points' times. With no points, both are when it was received."""
    parse_status: str
    data: bytes
    is_text: bool
    parsed: object


def frame_line(frame: RawFrame) -> str:
    """Return the frame's row of `raw_frames`. A long payload is cut short, and a long parsed form is left out."""
    sequence = frame.sequence % NS_PER_MS
    encoding, payload = _payload(frame)
    parsed_json = json.encode(frame.parsed)
    parsed = _quoted(parsed_json.decode()) if len(parsed_json) <= MAX_PARSED_BYTES else "null"

    tags = f"protocol={tag(frame.protocol)},sender={tag(folded(frame.sender))}"
    fields = (
        f"received_ms={frame.received_ms}i,first_ms={frame.first_ms}i,last_ms={frame.last_ms}i,"
        f"seq={sequence}i,size={len(frame.data)}i,"
        f'parse_status="{_quoted(frame.parse_status[:20])}",'
        f'encoding="{encoding}",payload="{payload}",parsed="{parsed}"'
    )
    time_ns = frame.received_ms * NS_PER_MS + sequence
    return f"raw_frames,{tags} {fields} {time_ns}"


def location_line(event: Event, direction: int | None) -> str:
    """Return the event's row of `vehicle_locations`. What was not measured is left out."""
    source, vehicle, _, point = event
    fields = f"fixed={'t' if has_fix(point) else 'f'}"
    if point.lat_e7 is not None and point.lon_e7 is not None:
        fields += f",longitude={point.lon_e7 / 1e7:.7f},latitude={point.lat_e7 / 1e7:.7f}"
    if point.speed_m_per_h is not None:
        fields += f",speed_kmh={point.speed_m_per_h / 1000}"
    if direction is not None:
        fields += f",direction={direction}i"
    if point.odometer_m is not None:
        fields += f",mileage_km={point.odometer_m / 1000}"
    # The nanoseconds come from the content, so a repeat has the same ones, and another point seldom does.
    nanoseconds = zlib.crc32(json.encode(measured(point))) % NS_PER_MS
    time_ns = point.time_ms * NS_PER_MS + nanoseconds
    return f"vehicle_locations,protocol={source},vin={tag(vehicle)} {fields} {time_ns}"


def stored_tag(text: str) -> str:
    """Return a tag's value as the server holds it, which is never empty.

    The two servers escape quotes and backslashes differently, so those are stored as in a URL: O'Neil is O%27Neil.
    """
    return re.sub(r"""['"\\%\x00-\x1f]""", lambda found: f"%{ord(found[0]):02X}", text[:128]) or "%00"


@lru_cache(100_000)
def tag(text: str) -> str:
    """Return a tag's value as a line holds it, with a backslash before each space, comma and equals sign."""
    return re.sub(r"[ ,=]", r"\\\g<0>", stored_tag(text))


def _payload(frame: RawFrame) -> tuple[str, str]:
    """Return the name of an encoding, and the data in it. A line cannot hold a line break, so such text goes as hex."""
    if frame.is_text and 0 < len(frame.data) <= MAX_PAYLOAD_BYTES:
        text = frame.data.decode(errors="surrogateescape")
        if text.isprintable():
            return "text", _quoted(text)
    return "hex", frame.data[: MAX_PAYLOAD_BYTES // 2].hex()


def _quoted(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ")
