"""GB/T 32960.3 frames and commands, editions 2016 and 2025. `gb32960_units` reads the reports."""

import struct

from mileage.core.identity import GB32960
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, Fix, Frame, Status, text_of, time_ms, time_parts, xor_of
from mileage.inputs.protocols.gb32960_stream import (
    BODY_LENGTH,
    COMMAND,
    ENCRYPTION,
    FLAG,
    HEADER,
    HEADER_BYTES,
    MARK,
    VIN,
)
from mileage.inputs.protocols.gb32960_stream import Splitter as Splitter
from mileage.inputs.protocols.gb32960_units import read_units

# Commands
VEHICLE_LOGIN = 0x01
REAL_TIME = 0x02
REISSUE = 0x03
VEHICLE_LOGOUT = 0x04
PLATFORM_LOGIN = 0x05
PLATFORM_LOGOUT = 0x06
HEARTBEAT = 0x07
CLOCK = 0x08
ACTIVATION = 0x09
KEY_EXCHANGE = 0x0B

# The flag after the command: a request, or the result of one
REQUEST = 0xFE
SUCCESS = 1
ERROR = 2

MARKS = {"2016": b"##", "2025": b"$$"}

# Places in a body
_TIME_BYTES = 6
_SERIAL = slice(6, 8)
_ICCID = slice(8, 28)
_USER = slice(8, 20)
_PASSWORD = slice(20, 40)
_KEY_START = 3

_PLAIN = b"\x01"
_ENCRYPTED = range(2, 6)
_REPORTS = (REAL_TIME, REISSUE)
_LOGINS_AND_LOGOUTS = (VEHICLE_LOGIN, VEHICLE_LOGOUT, PLATFORM_LOGIN, PLATFORM_LOGOUT)
_BEGIN_WITH_TIME = (*_REPORTS, *_LOGINS_AND_LOGOUTS, ACTIVATION)


def unwrap(data: bytes) -> Frame:
    """Read the header, and leave the body for `parse`. A fault shows in the frame's status, and raises nothing."""
    if not HEADER.match(data) or len(data) != HEADER_BYTES + int.from_bytes(data[BODY_LENGTH]) + 1:
        return Frame(GB32960, data, Status.MALFORMED)
    frame = Frame(
        protocol=GB32960,
        data=data,
        status=Status.OK,
        terminal=text_of(data[VIN]),
        message_id=data[COMMAND],
        version="2016" if data[MARK] == MARKS["2016"] else "2025",
        header=data[:HEADER_BYTES],
        body=data[HEADER_BYTES:-1],
    )
    frame.fields["flag"] = data[FLAG]
    if xor_of(data[COMMAND:]):
        frame.status = Status.BAD_CHECKSUM
        frame.terminal = ""
    elif data[ENCRYPTION] in _ENCRYPTED:
        frame.status = Status.ENCRYPTED
    _zero_secrets(frame)
    return frame


def parse(frame: Frame, offset_h: float = STANDARD_OFFSET_H) -> Frame:
    """Fill in the fields and the fix of a sound request, whose clock is `offset_h` ahead of UTC. Gives that frame."""
    command = frame.message_id
    if frame.status is not Status.OK or frame.fields["flag"] != REQUEST or command in (HEARTBEAT, CLOCK):
        return frame
    if command in _REPORTS:
        _read_report(frame, offset_h)
    elif command in _LOGINS_AND_LOGOUTS:
        _read_login_or_logout(frame)
    else:
        frame.status = Status.UNSUPPORTED
    return frame


def reply(frame: Frame, flag: int, now_ms: int) -> bytes:
    """Write the answer to a request. It holds the request's time, or ours if that is not there in the clear."""
    command = frame.message_id or 0
    if command == HEARTBEAT:
        body = b""
    elif command in _BEGIN_WITH_TIME and frame.header[ENCRYPTION] not in _ENCRYPTED and len(frame.body) >= _TIME_BYTES:
        body = frame.body[:_TIME_BYTES]
    else:
        body = time_parts(now_ms, STANDARD_OFFSET_H)
    return wrap(frame.header, command, flag, body)


def header_for(vin: str, version: str) -> bytes:
    """Make a header with only an edition and a VIN, to give to `wrap`."""
    return MARKS[version] + bytes(2) + vin.encode().ljust(17, b"\0") + bytes(3)


def wrap(like: bytes, command: int, flag: int, body: bytes) -> bytes:
    """Write a plain frame with the edition and VIN of the header `like`."""
    checked = bytes([command, flag]) + like[VIN] + _PLAIN + len(body).to_bytes(2) + body
    return like[MARK] + checked + bytes([xor_of(checked)])


def _zero_secrets(frame: Frame) -> None:
    """Keep a password or a key out of the frame's `data`, which may be stored."""
    body = frame.body
    if frame.message_id == PLATFORM_LOGIN and len(body) >= _PASSWORD.stop:
        zeroed = body[: _PASSWORD.start].ljust(_PASSWORD.stop, b"\0") + body[_PASSWORD.stop :]
    elif frame.message_id == KEY_EXCHANGE and frame.status is Status.OK:
        zeroed = body[:_KEY_START].ljust(len(body), b"\0")
    else:
        return
    frame.data = wrap(frame.header, frame.header[COMMAND], frame.header[FLAG], zeroed)


def _read_report(frame: Frame, offset_h: float) -> None:
    try:
        frame.fixes.append(Fix(time_ms(frame.body[:_TIME_BYTES], offset_h)))
        read_units(frame, frame.body[_TIME_BYTES:])
    except (struct.error, ValueError, IndexError):
        frame.status = Status.PARTIAL if frame.fixes else Status.MALFORMED


def _read_login_or_logout(frame: Frame) -> None:
    """The time is not read: a terminal whose clock is not set yet must still be able to log in."""
    body = frame.body
    min_bytes = _PASSWORD.stop if frame.message_id == PLATFORM_LOGIN else _SERIAL.stop
    if len(body) < min_bytes:
        frame.status = Status.MALFORMED
        return
    frame.fields["serial"] = int.from_bytes(body[_SERIAL])
    if frame.message_id == VEHICLE_LOGIN:
        frame.fields["iccid"] = text_of(body[_ICCID])
    elif frame.message_id == PLATFORM_LOGIN:
        frame.fields["user"] = text_of(body[_USER])
        frame.secret = body[_PASSWORD].strip(b"\0 ")
