"""JT/T 808 framing, editions 2011, 2013 and 2019. `jt808_bodies` reads what is inside."""

import struct
from collections.abc import Iterator

from mileage.core.identity import JT808
from mileage.inputs.protocols.frame import Frame, Status, xor_of

FLAG = b"\x7e"
MAX_FRAME_BYTES = 2200
"""The longest body and header, with every byte escaped."""

TERMINAL_REPLY, HEARTBEAT, DEREGISTER, TIME_REQUEST = 0x0001, 0x0002, 0x0003, 0x0004
REGISTER, AUTHENTICATE = 0x0100, 0x0102
LOCATION, QUERY_ANSWER, BATCH = 0x0200, 0x0201, 0x0704
GENERAL_REPLY, TIME_REPLY, REGISTER_REPLY = 0x8001, 0x8004, 0x8100

_LENGTH, _ENCRYPTED, _SPLIT, _LONG_HEADER = 0x03FF, 0x1C00, 0x2000, 0x4000
_HEADER_BYTES = {"2013": 12, "2019": 17}


class Splitter:
    """Whatever lies between two flags is taken for a frame, so one that is damaged costs no other."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        *pieces, self._rest = (self._rest + data).split(FLAG)
        if len(self._rest) > MAX_FRAME_BYTES:
            pieces, self._rest = [*pieces, self._rest], b""
        return (FLAG + piece + FLAG for piece in pieces if piece)


def unwrap(data: bytes) -> Frame:
    """Read the header, and leave the body for `jt808_bodies.parse`."""
    plain = data[1:-1].replace(b"\x7d\x02", FLAG).replace(b"\x7d\x01", b"\x7d")
    if len(plain) < 13:
        return Frame(JT808, data, Status.MALFORMED)
    if xor_of(plain):
        return Frame(JT808, data, Status.BAD_CHECKSUM)
    message_id, properties = struct.unpack_from(">HH", plain)
    split_bytes = 4 if properties & _SPLIT else 0
    size = len(plain) - 1 - (properties & _LENGTH) - split_bytes
    # Some terminals flag the 2019 header and send the short one, so the length decides.
    version = "2019" if size == 17 and properties & _LONG_HEADER else "2013"
    if size != _HEADER_BYTES[version]:
        return Frame(JT808, data, Status.MALFORMED, message_id=message_id)
    phone = plain[5 if version == "2019" else 4 : size - 2].hex().lstrip("0") or "0"
    frame = Frame(JT808, data, Status.OK, phone, message_id, version, plain[:size], plain[size + split_bytes : -1])
    frame.fields["serial"] = int.from_bytes(plain[size - 2 : size])
    if properties & _ENCRYPTED:
        frame.status = Status.ENCRYPTED
    elif split_bytes:
        total, number = frame.fields["packets"], frame.fields["packet"] = struct.unpack_from(">HH", plain, size)
        frame.status = Status.FRAGMENT if 1 <= number <= total else Status.MALFORMED
    if message_id == AUTHENTICATE:
        frame.data = _escaped(plain[: size + split_bytes] + bytes(len(frame.body)))
    return frame


def header_for(phone: str, version: str) -> bytes:
    address = b"\x01" + bytes.fromhex(phone.zfill(20)) if version == "2019" else bytes.fromhex(phone.zfill(12))
    return bytes(4) + address + bytes(2)


def wrap(like: bytes, message_id: int, serial: int, body: bytes, packet: tuple[int, int] | None = None) -> bytes:
    """A frame with the form and phone of the header `like`. `packet` is the total and this one's number."""
    properties = len(body) | (_LONG_HEADER if len(like) == 17 else 0) | (_SPLIT if packet else 0)
    header = struct.pack(">HH", message_id, properties) + like[4:-2] + (serial & 0xFFFF).to_bytes(2)
    return _escaped(header + (struct.pack(">HH", *packet) if packet else b"") + body)


def _escaped(plain: bytes) -> bytes:
    checked = plain + bytes([xor_of(plain)])
    return FLAG + checked.replace(b"\x7d", b"\x7d\x01").replace(FLAG, b"\x7d\x02") + FLAG
