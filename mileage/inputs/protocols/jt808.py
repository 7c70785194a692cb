"""JT/T 808 framing, editions 2011, 2013 and 2019. `jt808_bodies` reads what is inside."""

import struct
from collections.abc import Iterator

from mileage.core.identity import JT808
from mileage.inputs.protocols.frame import Frame, Status, xor_of

FLAG = b"\x7e"
MAX_FRAME_BYTES = 2200
"""The longest body and header, with every byte escaped."""

# Messages from a terminal
TERMINAL_REPLY = 0x0001
HEARTBEAT = 0x0002
DEREGISTER = 0x0003
TIME_REQUEST = 0x0004
REGISTER = 0x0100
AUTHENTICATE = 0x0102
LOCATION = 0x0200
QUERY_ANSWER = 0x0201
BATCH = 0x0704

# Messages to a terminal
GENERAL_REPLY = 0x8001
TIME_REPLY = 0x8004
REGISTER_REPLY = 0x8100

# Bits of a header's properties
_LENGTH = 0x03FF
_ENCRYPTED = 0x1C00
_SPLIT = 0x2000
_LONG_HEADER = 0x4000

# A header has the message's id, its properties, in 2019 a version, the phone, and two bytes of serial.
_HEADER_BYTES = {"2013": 12, "2019": 17}
_PHONE_AT = {"2013": 4, "2019": 5}
_SPLIT_BYTES = 4
"""After the header of a packet: the number of packets in its message, and its own number."""


class Splitter:
    """Whatever lies between two flags is taken for a frame, so one that is damaged costs no other."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Take the bytes that have come, and give the frames that are now complete, each with both its flags."""
        *pieces, self._rest = (self._rest + data).split(FLAG)
        if len(self._rest) > MAX_FRAME_BYTES:
            pieces.append(self._rest)
            self._rest = b""
        return (FLAG + piece + FLAG for piece in pieces if piece)


def unwrap(data: bytes) -> Frame:
    """Read the header, and leave the body for `jt808_bodies.parse`. A fault shows in the frame's status."""
    plain = data[1:-1].replace(b"\x7d\x02", FLAG).replace(b"\x7d\x01", b"\x7d")
    if len(plain) <= _HEADER_BYTES["2013"]:
        return Frame(JT808, data, Status.MALFORMED)
    if xor_of(plain):
        return Frame(JT808, data, Status.BAD_CHECKSUM)
    message_id, properties = struct.unpack_from(">HH", plain)
    split_bytes = _SPLIT_BYTES if properties & _SPLIT else 0
    body_at = len(plain) - 1 - (properties & _LENGTH)  # the last byte is the checksum
    header_bytes = body_at - split_bytes
    # Some terminals flag the 2019 header and send the short one, so the length decides.
    version = "2019" if header_bytes == _HEADER_BYTES["2019"] and properties & _LONG_HEADER else "2013"
    if header_bytes != _HEADER_BYTES[version]:
        return Frame(JT808, data, Status.MALFORMED, message_id=message_id)

    header = plain[:header_bytes]
    phone = header[_PHONE_AT[version] : -2].hex().lstrip("0") or "0"
    frame = Frame(JT808, data, Status.OK, phone, message_id, version, header, body=plain[body_at:-1])
    frame.fields["serial"] = int.from_bytes(header[-2:])
    if properties & _ENCRYPTED:
        frame.status = Status.ENCRYPTED
    elif split_bytes:
        total, number = struct.unpack_from(">HH", plain, header_bytes)
        frame.fields["packets"] = total
        frame.fields["packet"] = number
        frame.status = Status.FRAGMENT if 1 <= number <= total else Status.MALFORMED
    if message_id == AUTHENTICATE:  # its body is a secret
        frame.data = _escaped(plain[:body_at] + bytes(len(frame.body)))
    return frame


def header_for(phone: str, version: str) -> bytes:
    """Make a header with only an edition and a phone, to give to `wrap`."""
    address = b"\x01" + bytes.fromhex(phone.zfill(20)) if version == "2019" else bytes.fromhex(phone.zfill(12))
    return bytes(4) + address + bytes(2)


def wrap(like: bytes, message_id: int, serial: int, body: bytes, packet: tuple[int, int] | None = None) -> bytes:
    """Write a frame with the form and phone of the header `like`. `packet` is the total and this one's number."""
    properties = len(body)
    numbering = b""
    if len(like) == _HEADER_BYTES["2019"]:
        properties |= _LONG_HEADER
    if packet:
        properties |= _SPLIT
        numbering = struct.pack(">HH", *packet)
    address = like[4:-2]
    header = struct.pack(">HH", message_id, properties) + address + (serial & 0xFFFF).to_bytes(2)
    return _escaped(header + numbering + body)


def _escaped(plain: bytes) -> bytes:
    """Add the checksum, escape what would read as a flag, and put a flag at each end."""
    checked = plain + bytes([xor_of(plain)])
    return FLAG + checked.replace(b"\x7d", b"\x7d\x01").replace(FLAG, b"\x7d\x02") + FLAG
