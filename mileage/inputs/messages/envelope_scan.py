"""Reading the numbers of an envelope that is laid out as protobuf's own writers lay it out.

The library takes longer to hand over a message's fields than the bridge does for all else. Any other layout is left
to it, as are the texts.

Each field begins with a tag, which is its number times 8 plus its wire type. The tags are written out as numbers,
because the compiler makes C comparisons of those, and would look a name up for every byte.
"""

import math

Numbers = tuple[int, int, float, float, float, float, int, int]
"""The event's time and its receipt, then latitude, longitude, speed, odometer, status and coordinate system.

A measurement that is absent is NaN, and a status that is absent is -1.
"""

UNUSUAL = (IndexError, OverflowError)
"""What `numbers` raises for any other layout."""


def end_of_texts(value: bytes) -> int:
    """Give where the texts end. They are fields 1 to 4, each with a tag and one byte of length."""
    at = 0
    while at + 1 < len(value) and value[at] in (0x0A, 0x12, 0x1A, 0x22) and value[at + 1] < 0x80:
        at += 2 + value[at + 1]
    return at


def numbers(value: bytes, at: int) -> Numbers:
    """Read the numbers from `at` to the end. Raises one of `UNUSUAL` if anything else is there."""
    time_ms = received_ms = datum = 0
    lat = lon = speed = odometer = math.nan
    status = -1
    if value[at] == 0x28:  # event_time_ms
        time_ms, at = _varint(value, at + 1, 8)
    if value[at] == 0x30:  # received_at_ms
        received_ms, at = _varint(value, at + 1, 8)
    # The telemetry_snapshot must come next, have one byte of length, and fill the rest.
    if value[at] != 0x3A or value[at + 1] >= 0x80 or at + 2 + value[at + 1] != len(value):
        raise IndexError
    at += 2
    while at < len(value):
        tag = value[at]
        at += 1
        if tag == 0x09:
            lon = _double(value, at)
            at += 8
        elif tag == 0x11:
            lat = _double(value, at)
            at += 8
        elif tag == 0x19:
            speed = _double(value, at)
            at += 8
        elif tag == 0x20:
            status, at = _varint(value, at, 4)
        elif tag == 0x29:
            odometer = _double(value, at)
            at += 8
        elif tag == 0x30:
            datum, at = _varint(value, at, 4)
        elif tag in (0x38, 0x40):  # the direction and the state of charge, which are passed over
            at = _varint(value, at, 4)[1]
        else:
            raise IndexError
    return time_ms, received_ms, lat, lon, speed, odometer, status, datum


def _varint(value: bytes, at: int, most_bytes: int) -> tuple[int, int]:
    """Give the number at `at`, and where it ends. Raises OverflowError if it has more than `most_bytes`."""
    number = 0
    for place in range(most_bytes):
        byte = value[at + place]
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    raise OverflowError


def _double(value: bytes, at: int) -> float:
    """Read eight bytes of IEEE 754, the lowest first: 52 bits of fraction, 11 of exponent, and the sign.

    Raises OverflowError for an infinity or a NaN.
    """
    top = value[at + 7]
    exponent = (top & 0x7F) << 4 | value[at + 6] >> 4
    fraction = value[at + 6] & 0x0F
    if exponent == 0x7FF:
        raise OverflowError
    if exponent:
        fraction |= 0x10  # the leading 1, which is not stored
    for place in range(5, -1, -1):
        fraction = fraction << 8 | value[at + place]
    size = math.ldexp(fraction, max(exponent, 1) - 1075)  # the bias of 1,023, and the fraction's 52 bits
    return -size if top & 0x80 else size
