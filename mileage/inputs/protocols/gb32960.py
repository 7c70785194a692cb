"""GB/T 32960.3 frames and commands, editions 2016 and 2025. `gb32960_units` reads the reports."""

import struct

from mileage.core.identity import GB32960
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, Fix, Frame, Status, text_of, time_ms, time_parts, xor_of
from mileage.inputs.protocols.gb32960_stream import HEADER, HEADER_BYTES
from mileage.inputs.protocols.gb32960_stream import Splitter as Splitter
from mileage.inputs.protocols.gb32960_units import read_units

VEHICLE_LOGIN, REAL_TIME, REISSUE, VEHICLE_LOGOUT, PLATFORM_LOGIN, PLATFORM_LOGOUT, HEARTBEAT, CLOCK = range(1, 9)
ACTIVATION, KEY_EXCHANGE = 0x09, 0x0B
REQUEST, SUCCESS, ERROR, UNKNOWN_VIN = 0xFE, 1, 2, 4
MARKS = {"2016": b"##", "2025": b"$$"}

_PASSWORD = slice(20, 40)
_KEY_START = 3
_ENCRYPTED = range(2, 6)
_BEGIN_WITH_TIME = (*range(VEHICLE_LOGIN, PLATFORM_LOGOUT + 1), ACTIVATION)


def unwrap(data: bytes) -> Frame:
    """Read the header, and leave the body for `parse`."""
    if not HEADER.match(data) or len(data) != HEADER_BYTES + int.from_bytes(data[22:24]) + 1:
        return Frame(GB32960, data, Status.MALFORMED)
    version, body = "2016" if data[:2] == MARKS["2016"] else "2025", data[HEADER_BYTES:-1]
    frame = Frame(GB32960, data, Status.OK, text_of(data[4:21]), data[2], version, data[:HEADER_BYTES], body)
    if xor_of(data[2:]):
        frame.status, frame.terminal = Status.BAD_CHECKSUM, ""
    elif data[21] in _ENCRYPTED:
        frame.status = Status.ENCRYPTED
    if frame.message_id == PLATFORM_LOGIN and len(body) >= _PASSWORD.stop:
        frame.data = wrap(frame.header, data[2], data[3], body[: _PASSWORD.start] + bytes(20) + body[_PASSWORD.stop :])
    elif frame.message_id == KEY_EXCHANGE and frame.status is Status.OK:
        frame.data = wrap(frame.header, data[2], data[3], body[:_KEY_START].ljust(len(body), b"\0"))
    frame.fields["flag"] = data[3]
    return frame


def parse(frame: Frame, offset_h: float = STANDARD_OFFSET_H) -> Frame:
    command, body = frame.message_id, frame.body
    if frame.status is not Status.OK or frame.fields["flag"] != REQUEST or command in (HEARTBEAT, CLOCK):
        return frame
    if command not in range(VEHICLE_LOGIN, PLATFORM_LOGOUT + 1):
        frame.status = Status.UNSUPPORTED
    elif command in (REAL_TIME, REISSUE):
        try:
            frame.fixes.append(Fix(time_ms(body[:6], offset_h)))
            read_units(frame, body[6:])
        except (struct.error, ValueError, IndexError):
            frame.status = Status.PARTIAL if frame.fixes else Status.MALFORMED
    elif len(body) < (_PASSWORD.stop if command == PLATFORM_LOGIN else 8):
        frame.status = Status.MALFORMED
    else:  # the time is not read: a terminal whose clock is not set yet must still be able to log in
        frame.fields["serial"] = int.from_bytes(body[6:8])
        if command == VEHICLE_LOGIN:
            frame.fields["iccid"] = text_of(body[8:28])
        elif command == PLATFORM_LOGIN:
            frame.fields["user"], frame.secret = text_of(body[8:20]), body[_PASSWORD].strip(b"\0 ")
    return frame


def reply(frame: Frame, flag: int, now_ms: int) -> bytes:
    """It holds the request's time, or ours where the request does not begin with one in the clear."""
    command, clock = frame.message_id or 0, frame.body[:6]
    if command == HEARTBEAT:
        clock = b""
    elif command not in _BEGIN_WITH_TIME or frame.header[21] in _ENCRYPTED or len(clock) < 6:
        clock = time_parts(now_ms, STANDARD_OFFSET_H)
    return wrap(frame.header, command, flag, clock)


def header_for(vin: str, version: str) -> bytes:
    return MARKS[version] + bytes(2) + vin.encode().ljust(17, b"\0") + bytes(3)


def wrap(like: bytes, command: int, flag: int, body: bytes) -> bytes:
    """A plain frame with the edition and VIN of the header `like`."""
    checked = bytes([command, flag]) + like[4:21] + b"\x01" + len(body).to_bytes(2) + body
    return like[:2] + checked + bytes([xor_of(checked)])
