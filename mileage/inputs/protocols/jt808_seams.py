"""Whether packets are of one JT/T 808 message. No field says so: their serials decide, or else their reports' times."""

from bisect import bisect_right
from itertools import accumulate, pairwise
from statistics import median_low
from typing import NamedTuple

from mileage.inputs.protocols import jt808
from mileage.inputs.protocols.jt808_bodies import LOCATION_FIELDS, bcd_time_ms

MAX_STEPS_AT_SEAM = 3
"""A longer silence between two packets than so many of the batch's usual steps is a sign of two batches."""

_SERIALS = 1 << 16
_FIRST_ITEM = 3


class Packet(NamedTuple):
    body: bytes
    serial: int
    arrival: int
    is_repeat: bool
    """A finished message had these bytes in this place."""


class _Item(NamedTuple):
    start: int
    end: int
    time_ms: int


def serial_gap(before: Packet, after: Packet) -> int:
    """Serials wrap round."""
    return (after.serial - before.serial + _SERIALS // 2) % _SERIALS - _SERIALS // 2


def joined(message_id: int | None, packets: list[Packet]) -> bytes | None:
    """The message's body, or None if one of the packets seems to be another message's."""
    body, total = b"".join(packet.body for packet in packets), len(packets)
    seams = zip(accumulate(len(packet.body) for packet in packets), packets, packets[1:], strict=False)
    doubtful = [(at, a, b) for at, a, b in seams if a.is_repeat or b.is_repeat or not _follows(a, b, total)]
    items = _items(body) if doubtful and message_id == jt808.BATCH else []
    if items is None:
        return None
    usual_ms = median_low([b.time_ms - a.time_ms for a, b in pairwise(items)] or [0])
    unsure: set[_Item] = set()
    for at, before, after in doubtful:
        in_order, is_repeat = before.arrival < after.arrival, before.is_repeat or after.is_repeat
        index = bisect_right(items, at, key=lambda item: item.end)
        around = items[max(0, index - 1) : index + 2]
        if not all(_is_usual(b.time_ms - a.time_ms, usual_ms) for a, b in pairwise(around)):
            if is_repeat or not in_order or serial_gap(before, after) < 0:
                return None
            # It may be a stop, or every packet between two batches lost. Only an item across the seam can be wrong.
            unsure.update(item for item in around if item.start < at < item.end)
        has_item_after = bool(around) and around[-1].start >= at
        if not has_item_after and (not in_order or (is_repeat and not _follows(before, after, total))):
            return None
    if unsure:
        return body[:_FIRST_ITEM] + b"".join(body[item.start : item.end] for item in items if item not in unsure)
    return body


def _follows(before: Packet, after: Packet, total: int) -> bool:
    """The next message's packet would be over `total` serials on. Some terminals give all packets one serial."""
    gap = serial_gap(before, after)
    return 0 < gap <= total or (gap == 0 and before.arrival < after.arrival)


def _is_usual(step_ms: int, usual_ms: int) -> bool:
    """A batch may run backwards in time."""
    return min(0, usual_ms) * MAX_STEPS_AT_SEAM <= step_ms <= max(0, usual_ms) * MAX_STEPS_AT_SEAM


def _items(body: bytes) -> list[_Item] | None:
    """None unless the body is a whole batch."""
    items, at = [], _FIRST_ITEM
    while at < len(body):
        end = at + 2 + int.from_bytes(body[at : at + 2])
        if not at + 2 + LOCATION_FIELDS.size <= end <= len(body):
            return None
        try:
            items.append(_Item(at, end, bcd_time_ms(LOCATION_FIELDS.unpack_from(body, at + 2)[-1], 0)))
        except ValueError:  # such as from a clock that is not set yet
            items.append(_Item(at, end, 0))
        at = end
    return items if len(items) == int.from_bytes(body[:2]) else None
