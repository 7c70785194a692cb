"""The JT/T 808 messages that we understand."""

import struct
from collections.abc import Callable

from mileage.inputs.protocols import jt808
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, Fix, Frame, Status, text_of, time_ms

LOCATION_FIELDS = struct.Struct(">IIiiHHH6s")
"""Alarms, status, latitude, longitude, altitude, speed, heading and time."""
SOUTH, WEST = 1 << 2, 1 << 3
ODOMETER_ITEM = 0x01

_ITEMS = {
    0x02: ("fuel_l", 2, 10),
    0x03: ("recorder_speed_kmh", 2, 10),
    0x30: ("signal", 1, 1),
    0x31: ("satellites", 1, 1),
}
_REGISTER_WIDTHS = {"2011": (5, 8, 7), "2013": (5, 20, 7), "2019": (11, 30, 30)}


def parse(frame: Frame, offset_h: float = STANDARD_OFFSET_H) -> Frame:
    """Fill in the fields and fixes of a whole, plain frame. What decodes before a broken part is kept."""
    if frame.status is Status.OK:
        try:
            _READERS.get(frame.message_id or 0, _unsupported)(frame, offset_h)
        except (struct.error, ValueError, IndexError):
            frame.status = Status.PARTIAL if frame.fixes else Status.MALFORMED
    return frame


def is_understood(message_id: int | None) -> bool:
    return message_id in _READERS


def bcd_time_ms(bcd: bytes, offset_h: float) -> int:
    return time_ms([int(f"{byte:x}") for byte in bcd], offset_h)


def _location(frame: Frame, offset_h: float, body: bytes) -> None:
    alarms, status, lat, lon, altitude, speed, heading, bcd = LOCATION_FIELDS.unpack_from(body)
    moment_ms = bcd_time_ms(bcd, offset_h)
    fix = Fix(moment_ms, _degrees(lat, status & SOUTH), _degrees(lon, status & WEST), speed / 10, None, status)
    fix.direction_deg = heading if heading < 360 else None
    frame.fixes.append(fix)
    frame.fields |= {"alarms": alarms, "altitude_m": altitude, "heading": heading}
    at = LOCATION_FIELDS.size
    while at + 2 <= len(body) and (end := at + 2 + body[at + 1]) <= len(body):
        item, value = body[at], body[at + 2 : end]
        if item == ODOMETER_ITEM and len(value) == 4:
            fix.odometer_km = fix.odometer_km or int.from_bytes(value) / 10  # an id may come twice
        elif item in _ITEMS and len(value) == _ITEMS[item][1]:
            frame.fields[_ITEMS[item][0]] = int.from_bytes(value) / _ITEMS[item][2]
        at = end
    if at < len(body):
        frame.status = Status.PARTIAL


def _degrees(millionths: int, is_negative: int) -> float:
    """The field is a magnitude, but some encoders write a signed number."""
    return (-abs(millionths) if is_negative else millionths) / 1e6


def _batch(frame: Frame, offset_h: float) -> None:
    body, at = frame.body, 3
    count, kind = struct.unpack_from(">HB", body)
    frame.fields["blind_zone"] = bool(kind)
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
    body, at = frame.body, 4
    edition = "2011" if frame.version == "2013" and len(body) < 37 else frame.version
    frame.fields |= {"province": int.from_bytes(body[:2]), "city": int.from_bytes(body[2:4])}
    for name, width in zip(("maker", "model", "device_id"), _REGISTER_WIDTHS[edition], strict=True):
        frame.fields[name] = text_of(body[at : at + width])
        at += width
    frame.fields["plate" if any(body[at : at + 1]) else "vin"] = text_of(body[at + 1 :])[:32]


def _authenticate(frame: Frame, _: float) -> None:
    frame.secret = frame.body
    if frame.version == "2019":
        end = 1 + frame.body[0]
        frame.secret, frame.fields["imei"] = frame.body[1:end], text_of(frame.body[end : end + 15])


def _reply(frame: Frame, _: float) -> None:
    if frame.body:
        frame.fields |= zip(
            ("answers_serial", "answers_id", "result"), struct.unpack_from(">HHB", frame.body), strict=True
        )


def _register_reply(frame: Frame, _: float) -> None:
    if frame.body:
        frame.fields |= zip(("answers_serial", "result"), struct.unpack_from(">HB", frame.body), strict=True)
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
