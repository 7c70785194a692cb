"""The JT/T 808 messages that we understand."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from mileage.inputs.protocols import jt808
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, Fix, Frame, Status, text_of, time_ms

LOCATION_FIELDS = struct.Struct(">IIiiHHH6s")
"""Alarms, status, latitude, longitude, altitude, speed, heading and time."""
SOUTH = 1 << 2
WEST = 1 << 3
ODOMETER_ITEM = 0x01
BATCH_HEAD = struct.Struct(">HB")
"""The number of locations, and whether they were stored in a blind zone. Each follows, after two bytes of length."""


class _Item(NamedTuple):
    """A kind of extra item after a location's fixed fields."""

    field: str
    size: int
    divisor: int


_ITEMS = {
    0x02: _Item("fuel_l", size=2, divisor=10),
    0x03: _Item("recorder_speed_kmh", size=2, divisor=10),
    0x30: _Item("signal", size=1, divisor=1),
    0x31: _Item("satellites", size=1, divisor=1),
}
_REGISTER_WIDTHS = {
    "2011": {"maker": 5, "model": 8, "device_id": 7},
    "2013": {"maker": 5, "model": 20, "device_id": 7},
    "2019": {"maker": 11, "model": 30, "device_id": 30},
}
_MIN_REGISTER_BYTES_2013 = 37
"""The editions 2011 and 2013 have the same header, so only a shorter body shows the first."""
_IMEI_BYTES = 15


def parse(frame: Frame, offset_h: float = STANDARD_OFFSET_H) -> Frame:
    """Fill in the fields and fixes of a whole, plain frame. What decodes before a broken part is kept."""
    if frame.status is Status.OK:
        read = _READERS.get(frame.message_id or 0, _unsupported)
        try:
            read(frame, offset_h)
        except (struct.error, ValueError, IndexError):
            frame.status = Status.PARTIAL if frame.fixes else Status.MALFORMED
    return frame


def is_understood(message_id: int | None) -> bool:
    """Say whether `parse` can read this kind of message."""
    return message_id in _READERS


def bcd_time_ms(bcd: bytes, offset_h: float) -> int:
    """Read six bytes of two decimal digits each, from the year to the second. Raises ValueError for no such time."""
    return time_ms([int(f"{byte:x}") for byte in bcd], offset_h)


def _location(frame: Frame, offset_h: float, body: bytes) -> None:
    """Add the fix in `body` to the frame."""
    alarms, status, lat, lon, altitude, speed, heading, bcd = LOCATION_FIELDS.unpack_from(body)
    fix = Fix(
        time_ms=bcd_time_ms(bcd, offset_h),
        lat=_degrees(lat, status & SOUTH),
        lon=_degrees(lon, status & WEST),
        speed_kmh=speed / 10,
        status=status,
        direction_deg=heading if heading < 360 else None,
    )
    frame.fixes.append(fix)
    frame.fields |= {"alarms": alarms, "altitude_m": altitude, "heading": heading}
    _extra_items(frame, fix, body)


def _extra_items(frame: Frame, fix: Fix, body: bytes) -> None:
    """Each item is a byte of id, a byte of length, and its value."""
    at = LOCATION_FIELDS.size
    while at + 2 <= len(body):
        item_id = body[at]
        size = body[at + 1]
        end = at + 2 + size
        if end > len(body):
            break
        item = _ITEMS.get(item_id)
        if item_id == ODOMETER_ITEM and size == 4:
            fix.odometer_km = fix.odometer_km or int.from_bytes(body[at + 2 : end]) / 10  # an id may come twice
        elif item and size == item.size:
            frame.fields[item.field] = int.from_bytes(body[at + 2 : end]) / item.divisor
        at = end
    if at < len(body):
        frame.status = Status.PARTIAL


def _degrees(millionths: int, is_negative: int) -> float:
    """The field is a magnitude, but some encoders write a signed number."""
    return (-abs(millionths) if is_negative else millionths) / 1e6


def _batch(frame: Frame, offset_h: float) -> None:
    body = frame.body
    count, kind = BATCH_HEAD.unpack_from(body)
    frame.fields["blind_zone"] = bool(kind)
    at = BATCH_HEAD.size
    while at + 2 <= len(body):
        end = at + 2 + int.from_bytes(body[at : at + 2])
        try:
            _location(frame, offset_h, body[at + 2 : end])
        except (ValueError, struct.error):  # its length still says where the next item is
            frame.status = Status.PARTIAL
        at = end
    if len(frame.fixes) < count or at != len(body):
        frame.status = Status.PARTIAL if frame.fixes else Status.MALFORMED


def _register(frame: Frame, _: float) -> None:
    """Real bodies come in many lengths, so none is refused."""
    body = frame.body
    edition = frame.version
    if edition == "2013" and len(body) < _MIN_REGISTER_BYTES_2013:
        edition = "2011"
    frame.fields["province"] = int.from_bytes(body[:2])
    frame.fields["city"] = int.from_bytes(body[2:4])
    at = 4
    for name, width in _REGISTER_WIDTHS[edition].items():
        frame.fields[name] = text_of(body[at : at + width])
        at += width
    has_plate_colour = any(body[at : at + 1])  # a vehicle without a plate gives its VIN
    frame.fields["plate" if has_plate_colour else "vin"] = text_of(body[at + 1 :])[:32]


def _authenticate(frame: Frame, _: float) -> None:
    """The body is the auth code. In 2019 its length comes before it, and the IMEI after it."""
    frame.secret = frame.body
    if frame.version == "2019":
        code_end = 1 + frame.body[0]
        frame.secret = frame.body[1:code_end]
        frame.fields["imei"] = text_of(frame.body[code_end : code_end + _IMEI_BYTES])


def _reply(frame: Frame, _: float) -> None:
    if frame.body:
        serial, message_id, result = struct.unpack_from(">HHB", frame.body)
        frame.fields |= {"answers_serial": serial, "answers_id": message_id, "result": result}


def _register_reply(frame: Frame, _: float) -> None:
    if frame.body:
        serial, result = struct.unpack_from(">HB", frame.body)
        frame.fields |= {"answers_serial": serial, "result": result}
    frame.secret = frame.body[3:]


def _unsupported(frame: Frame, _: float) -> None:
    frame.status = Status.UNSUPPORTED


_READERS: dict[int, Callable[[Frame, float], None]] = {
    **dict.fromkeys((jt808.HEARTBEAT, jt808.DEREGISTER, jt808.TIME_REQUEST), lambda *_: None),  # a body is ignored
    **dict.fromkeys((jt808.TERMINAL_REPLY, jt808.GENERAL_REPLY), _reply),
    jt808.REGISTER: _register,
    jt808.REGISTER_REPLY: _register_reply,
    jt808.AUTHENTICATE: _authenticate,
    jt808.LOCATION: lambda frame, offset_h: _location(frame, offset_h, frame.body),
    jt808.QUERY_ANSWER: lambda frame, offset_h: _location(frame, offset_h, frame.body[2:]),
    jt808.BATCH: _batch,
}
