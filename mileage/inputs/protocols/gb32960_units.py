"""The info units of a GB/T 32960 report. They carry no length, so each must be known to reach the next."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from mileage.inputs.protocols.frame import Frame, Status

Length = Callable[[memoryview], int]
"""Gives the size of a unit, from the bytes after its kind."""

# Kinds of unit
VEHICLE = 0x01
LOCATION = 0x05
_MAKER_DEFINED = range(0x80, 0xFF)

# Bits of a location's status
SOUTH = 1 << 1
WEST = 1 << 2

# Places in the vehicle's unit
_STATE = 0
_CHARGING = 1
_SPEED = slice(3, 5)
_ODOMETER = slice(5, 9)
_SOC = 13

# Places in the location's unit. Only the edition 2025 has a datum, so the position is counted from the end.
_STATUS = 0
_DATUM = 1
_LON = slice(-8, -4)
_LAT = slice(-4, None)


class _List(NamedTuple):
    """A count, followed by that many items."""

    count_bytes: int
    item_bytes: int


def read_units(frame: Frame, data: bytes) -> None:
    """Fill in the frame's one fix. Where a unit comes twice, its first valid values stand.

    A unit that is unknown or cut short ends the reading, and makes the frame partial.
    """
    fix = frame.fixes[0]
    lengths = _LENGTHS[frame.version]
    rest = memoryview(data)
    while rest:
        kind = rest[0]
        rest = rest[1:]
        length = _maker_defined if kind in _MAKER_DEFINED else lengths.get(kind)
        if length is None or (size := length(rest)) > len(rest):
            frame.status = Status.PARTIAL
            return
        if kind == VEHICLE and fix.odometer_km is None:
            _read_vehicle(frame, rest[:size])
        elif kind == LOCATION and fix.lat is None:
            _read_location(frame, rest[:size])
        rest = rest[size:]


def _read_vehicle(frame: Frame, unit: memoryview) -> None:
    fix = frame.fixes[0]
    fix.speed_kmh = _scaled(unit[_SPEED], 10)
    fix.odometer_km = _scaled(unit[_ODOMETER], 10)
    fix.soc_percent = unit[_SOC] if unit[_SOC] <= 100 else None
    frame.fields["vehicle_state"] = unit[_STATE]
    frame.fields["charging"] = unit[_CHARGING]


def _read_location(frame: Frame, unit: memoryview) -> None:
    fix = frame.fixes[0]
    status = unit[_STATUS]
    lon = _scaled(unit[_LON], 1e6)
    lat = _scaled(unit[_LAT], 1e6)
    fix.status = status
    if lat is not None and lon is not None:
        fix.lat = -lat if status & SOUTH else lat
        fix.lon = -lon if status & WEST else lon
    if frame.version == "2025":
        fix.datum = unit[_DATUM]
        frame.fields["datum"] = fix.datum


def _scaled(field: memoryview, divisor: float) -> float | None:
    """The two highest values of a field mean abnormal and invalid, and give None."""
    value = int.from_bytes(field)
    return None if value >= (1 << 8 * len(field)) - 2 else value / divisor


def _count(data: memoryview, at: int, width: int = 1) -> int:
    """Read a count of `width` bytes. One that is abnormal or invalid has no items after it."""
    (value,) = struct.unpack_from(">B" if width == 1 else ">H", data, at)
    return 0 if value >= (1 << 8 * width) - 2 else int(value)


def _fixed(size: int) -> Length:
    return lambda _: size


def _entries(*, fixed_bytes: int, count_at: int, items: _List) -> Length:
    """For a count of entries. Each has `fixed_bytes`, among which is a count at `count_at`, and then so many items."""

    def length(data: memoryview) -> int:
        end = 1
        for _ in range(_count(data, 0)):
            end += fixed_bytes + items.item_bytes * _count(data, end + count_at, items.count_bytes)
        return end

    return length


def _lists(*lists: _List, after_bytes: int = 0) -> Length:
    """For lists that follow each other, after so many bytes of other fields."""

    def length(data: memoryview) -> int:
        end = after_bytes
        for count_bytes, item_bytes in lists:
            end += count_bytes + item_bytes * _count(data, end, count_bytes)
        return end

    return length


_BYTES = _List(count_bytes=2, item_bytes=1)
_WORDS = _List(count_bytes=2, item_bytes=2)
_FAULT_CODES = [_List(count_bytes=1, item_bytes=4)] * 4
"""Of the battery, the motors, the engine and all else."""

_maker_defined = _lists(_BYTES)
_LENGTHS: dict[str, dict[int, Length]] = {
    "2016": {
        VEHICLE: _fixed(20),
        0x02: _lists(_List(count_bytes=1, item_bytes=12)),  # motors
        0x03: lambda data: 18 + _count(data, at=6, width=2),  # fuel cell
        0x04: _fixed(5),  # engine
        LOCATION: _fixed(9),
        0x06: _fixed(14),  # extremes
        0x07: _lists(*_FAULT_CODES, after_bytes=5),  # alarms
        0x08: _entries(fixed_bytes=10, count_at=9, items=_List(count_bytes=1, item_bytes=2)),  # cell voltages
        0x09: _entries(fixed_bytes=3, count_at=1, items=_BYTES),  # temperatures
    },
    "2025": {
        VEHICLE: _fixed(18),
        0x02: _lists(_List(count_bytes=1, item_bytes=10)),  # motors
        0x03: _fixed(12),  # fuel cell
        0x04: _fixed(2),  # engine
        LOCATION: _fixed(10),
        0x06: _lists(*_FAULT_CODES, _List(count_bytes=1, item_bytes=2), after_bytes=5),  # alarms
        0x07: _entries(fixed_bytes=7, count_at=5, items=_WORDS),  # cell voltages
        0x08: _entries(fixed_bytes=3, count_at=1, items=_BYTES),  # temperatures
        0x30: _entries(fixed_bytes=12, count_at=10, items=_BYTES),  # fuel-cell stacks
        0x31: _lists(_WORDS, _BYTES, after_bytes=5),  # supercapacitor
        0x32: _fixed(18),  # its extremes
        0xFF: _lists(_BYTES, _BYTES, after_bytes=1),  # signature
    },
}
