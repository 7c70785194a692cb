"""The whole numbers in Thrift's compact encoding, which Parquet describes itself in."""

from collections.abc import Iterator
from typing import IO

from mileage.core.messages import Message

Place = tuple[int, ...]
"""The ids of the fields, and the indexes in the lists, that lead to a value."""

MAX_DEPTH = 16
_LONG_LIST = 15
"""As a list's size, it says that the real size follows."""

# Kinds of value
_FLAGS = (1, 2)
_INTEGERS = (4, 5, 6)
_BINARY = 8
_LISTS = (9, 10)
_STRUCT = 12
_FIXED_BYTES = {1: 1, 2: 1, 3: 1, 7: 8}


def numbers(file: IO[bytes], place: Place = ()) -> Iterator[tuple[Place, int]]:
    """Read one struct, and give each whole number in it with its place. Raises ValueError if it is broken."""
    field = 0
    while head := _byte(file):
        step, kind = divmod(head, 16)
        field = field + step if step else _signed(file)
        if kind not in _FLAGS:  # a field's flag is in its kind
            yield from _value(file, (*place, field), kind)


def _value(file: IO[bytes], place: Place, kind: int) -> Iterator[tuple[Place, int]]:
    if kind in _INTEGERS:
        yield place, _signed(file)
    elif kind == _BINARY:
        file.seek(_unsigned(file), 1)
    elif kind in _FIXED_BYTES:
        _byte(file)
        file.seek(_FIXED_BYTES[kind] - 1, 1)
    elif kind == _STRUCT and len(place) < MAX_DEPTH:
        yield from numbers(file, place)
    elif kind in _LISTS and len(place) < MAX_DEPTH:
        size, item_kind = divmod(_byte(file), 16)
        if size == _LONG_LIST:
            size = _unsigned(file)
        for index in range(size):
            yield from _value(file, (*place, index), item_kind)
    else:
        raise ValueError(Message("its description is broken"))


def _byte(file: IO[bytes]) -> int:
    if not (byte := file.read(1)):
        raise ValueError(Message("its description is cut off"))
    return byte[0]


def _unsigned(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = _byte(file)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def _signed(file: IO[bytes]) -> int:
    zigzag = _unsigned(file)
    return (zigzag >> 1) ^ -(zigzag & 1)
