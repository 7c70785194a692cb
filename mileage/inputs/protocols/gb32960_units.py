"""The info units of a GB/T 32960 report. They carry no length, so each must be known to reach the next."""

import struct
from collections.abc import Callable

from mileage.inputs.protocols.frame import Frame, Status

Length = Callable[[memoryview], int]

VEHICLE, LOCATION = 0x01, 0x05
SOUTH, WEST = 1 << 1, 1 << 2


def read_units(frame: Frame, data: bytes) -> None:
    """Fill in the frame's one fix. Where a unit comes twice, its first valid values stand."""
    fix, rest, lengths = frame.fixes[0], memoryview(data), _LENGTHS[frame.version]
    while rest:
        kind, rest = rest[0], rest[1:]
        length = _maker_defined if 0x80 <= kind <= 0xFE else lengths.get(kind)
        if length is None or (size := length(rest)) > len(rest):
            frame.status = Status.PARTIAL
            return
        if kind == VEHICLE and fix.odometer_km is None:
            fix.speed_kmh, fix.odometer_km = _scaled(rest[3:5], 10), _scaled(rest[5:9], 10)
            fix.soc_percent = rest[13] if rest[13] <= 100 else None
            frame.fields |= {"vehicle_state": rest[0], "charging": rest[1]}
        elif kind == LOCATION and fix.lat is None:
            lon, lat = _scaled(rest[size - 8 : size - 4], 1e6), _scaled(rest[size - 4 : size], 1e6)
            fix.status = rest[0]
            if lat is not None and lon is not None:
                fix.lat, fix.lon = -lat if rest[0] & SOUTH else lat, -lon if rest[0] & WEST else lon
            if frame.version == "2025":
                fix.datum = frame.fields["datum"] = rest[1]
        rest = rest[size:]


def _scaled(field: memoryview, divisor: float) -> float | None:
    """The two highest values of a field mean abnormal and invalid."""
    value = int.from_bytes(field)
    return None if value >= (1 << 8 * len(field)) - 2 else value / divisor


def _count(data: memoryview, at: int, width: int = 1) -> int:
    (value,) = struct.unpack_from(">B" if width == 1 else ">H", data, at)
    return 0 if value >= (1 << 8 * width) - 2 else int(value)


def _fixed(size: int) -> Length:
    return lambda _: size


def _entries(fixed: int, count_at: int, count_width: int, item: int) -> Length:
    """A count of entries, each with a count of its own items."""

    def length(data: memoryview) -> int:
        at = 1
        for _ in range(_count(data, 0)):
            at += fixed + item * _count(data, at + count_at, count_width)
        return at

    return length


def _lists(at: int, *lists: tuple[int, int]) -> Length:
    """After `at` bytes, lists that are each given by the width of their count and of their items."""

    def length(data: memoryview) -> int:
        end = at
        for count_width, item in lists:
            end += count_width + item * _count(data, end, count_width)
        return end

    return length


_maker_defined = _lists(0, (2, 1))
_LENGTHS: dict[str, dict[int, Length]] = {
    "2016": {
        VEHICLE: _fixed(20),
        0x02: _lists(0, (1, 12)),  # motors
        0x03: lambda data: 18 + _count(data, 6, 2),  # fuel cell
        0x04: _fixed(5),  # engine
        LOCATION: _fixed(9),
        0x06: _fixed(14),  # extremes
        0x07: _lists(5, *[(1, 4)] * 4),  # alarms
        0x08: _entries(10, 9, 1, 2),  # cell voltages
        0x09: _entries(3, 1, 2, 1),  # temperatures
    },
    "2025": {
        VEHICLE: _fixed(18),
        0x02: _lists(0, (1, 10)),  # motors
        0x03: _fixed(12),  # fuel cell
        0x04: _fixed(2),  # engine
        LOCATION: _fixed(10),
        0x06: _lists(5, *[(1, 4)] * 4, (1, 2)),  # alarms
        0x07: _entries(7, 5, 2, 2),  # cell voltages
        0x08: _entries(3, 1, 2, 1),  # temperatures
        0x30: _entries(12, 10, 2, 1),  # fuel-cell stacks
        0x31: _lists(5, (2, 2), (2, 1)),  # supercapacitor
        0x32: _fixed(18),  # its extremes
        0xFF: _lists(1, (2, 1), (2, 1)),  # signature
    },
}
