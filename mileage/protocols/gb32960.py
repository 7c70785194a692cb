"""GB/T 32960.3 frames and commands, editions 2016 and 2025. `gb32960_units` reads the reports."""

import re
import struct
from collections.abc import Iterator
from itertools import islice

from mileage.identity import GB32960
from mileage.protocols.frame import STANDARD_OFFSET_H, Fix, Frame, Status, text_of, time_ms, xor_of
from mileage.protocols.gb32960_units import read_units

VEHICLE_LOGIN, REAL_TIME, REISSUE, VEHICLE_LOGOUT, PLATFORM_LOGIN, PLATFORM_LOGOUT, HEARTBEAT, CLOCK = range(1, 9)
REQUEST, SUCCESS, ERROR, UNKNOWN_VIN = 0xFE, 1, 2, 4
MARKS = {"2016": b"##", "2025": b"$$"}
HEADER_BYTES = 24

_HEADER = re.compile(rb"(?=(?:##|\$\$).[\x01-\x07\xfe].{17}[\x00-\x05\xfe\xff]..)", re.DOTALL)
_PASSWORD = slice(20, 40)
_LOOK_AHEAD = 4


class Splitter:
    """Splits by length. A damaged length would swallow good frames, so one that begins inside another ends it."""

    def __init__(self) -> None:
        self._buffer = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        while size := self._next_size():
            piece, self._buffer = self._buffer[:size], self._buffer[size:]
            yield piece

    def _next_size(self) -> int:
        buffer, first = self._buffer, _HEADER.search(self._buffer)
        if first is None:
            return len(buffer) - HEADER_BYTES if len(buffer) > 4096 else 0  # noise, though a header may be starting
        if first.start():
            return first.start()
        end = self._end(0)
        inside = [found.start() for found in islice(_HEADER.finditer(buffer, 1, end + HEADER_BYTES - 1), _LOOK_AHEAD)]
        if good := next((start for start in inside if self._is_sound(start)), 0):
            return good
        if self._is_sound(0):
            return end
        # Wait for the header of a frame that may begin in the last bytes of this damaged one.
        return 0 if len(buffer) < end + HEADER_BYTES else min([*inside, end])

    def _end(self, start: int) -> int:
        return start + HEADER_BYTES + int.from_bytes(self._buffer[start + 22 : start + 24]) + 1

    def _is_sound(self, start: int) -> bool:
        return (end := self._end(start)) <= len(self._buffer) and not xor_of(self._buffer[start + 2 : end])


def unwrap(data: bytes) -> Frame:
    """Read the header, and leave the body for `parse`."""
    if not _HEADER.match(data) or len(data) != HEADER_BYTES + int.from_bytes(data[22:24]) + 1:
        return Frame(GB32960, data, Status.MALFORMED)
    version, body = "2016" if data[:2] == MARKS["2016"] else "2025", data[HEADER_BYTES:-1]
    frame = Frame(GB32960, data, Status.OK, text_of(data[4:21]), data[2], version, data[:HEADER_BYTES], body)
    if xor_of(data[2:]):
        frame.status, frame.terminal = Status.BAD_CHECKSUM, ""
    elif 2 <= data[21] <= 5:
        frame.status = Status.ENCRYPTED
    if frame.message_id == PLATFORM_LOGIN and len(body) >= _PASSWORD.stop:
        frame.data = wrap(frame.header, data[2], data[3], body[: _PASSWORD.start] + bytes(20) + body[_PASSWORD.stop :])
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


def header_for(vin: str, version: str) -> bytes:
    return MARKS[version] + bytes(2) + vin.encode().ljust(17, b"\0") + bytes(3)


def wrap(like: bytes, command: int, flag: int, body: bytes) -> bytes:
    """A plain frame with the edition and VIN of the header `like`."""
    checked = bytes([command, flag]) + like[4:21] + b"\x01" + len(body).to_bytes(2) + body
    return like[:2] + checked + bytes([xor_of(checked)])
