"""Schema Registry framing: a zero byte, the schema's id in four bytes, and for protobuf the path to the message type.

Neither JSON nor protobuf can begin with a zero byte, so framed and plain records may share a topic.
"""

from collections.abc import Callable

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message

MAGIC = b"\0"
MAX_NESTING = 20
_HEADER_BYTES = 5

FramedParser = Callable[[bytes], object]
"""From a framed record to its fields, by the schema that it names."""


class RegistryAway(MileageError):
    """The record may be sound, but its schema cannot be had now."""


def split(value: bytes) -> tuple[int, bytes]:
    """Give the schema's id, and what follows it."""
    if len(value) < _HEADER_BYTES:
        raise BadPoint("corrupt", Message("the record begins like Schema Registry framing, but has no schema id"))
    return int.from_bytes(value[1:_HEADER_BYTES]), value[_HEADER_BYTES:]


def split_protobuf(body: bytes) -> tuple[tuple[int, ...], bytes]:
    """Give the path to the message's type, and the message. The path (1, 0) is the first type inside the second."""
    count, at = _zigzag(body, 0)
    path = []
    if count > MAX_NESTING:
        raise BadPoint("corrupt", Message("the record's Schema Registry framing is not that of protobuf"))
    for _ in range(count):
        index, at = _zigzag(body, at)
        path.append(index)
    return tuple(path) or (0,), body[at:]


def _zigzag(body: bytes, start: int) -> tuple[int, int]:
    """Give the number at `start`, and where it ends. Its lowest bit is its sign, and it must not be negative."""
    number = 0
    for place, byte in enumerate(body[start : start + 5]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            if number & 1:  # negative
                break
            return number >> 1, start + place + 1
    raise BadPoint("corrupt", Message("the record's Schema Registry framing is not that of protobuf"))
