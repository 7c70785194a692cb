"""Whether packets are of one JT/T 808 message. No field says so: their serials decide, or else their reports' times."""

from bisect import bisect_right
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from mileage.inputs.protocols import jt808
from mileage.inputs.protocols.jt808_bodies import BATCH_HEAD, LOCATION_FIELDS, bcd_time_ms

MAX_STEPS_AT_SEAM = 3
"""A longer silence between two packets than so many of the batch's usual steps is a sign of two batches."""

_SERIALS = 1 << 16


class Packet(NamedTuple):
    body: bytes
    serial: int
    arrival: int
    """A packet that came later has a higher one."""
    is_repeat: bool
    """A finished message had these bytes in this place."""


class _Seam(NamedTuple):
    """Where two packets meet in a message's body."""

    at: int
    before: Packet
    after: Packet


class _Item(NamedTuple):
    """One location of a batch, by its place in the body."""

    start: int
    end: int
    time_ms: int


def serial_gap(before: Packet, after: Packet) -> int:
    """Give how many serials one packet is after the other. Serials wrap round, so 1 is two after 65,535."""
    return (after.serial - before.serial + _SERIALS // 2) % _SERIALS - _SERIALS // 2


def joined(message_id: int | None, packets: list[Packet]) -> bytes | None:
    """Give the message's body, or None if one of the packets seems to be another message's.

    A location that lies across a seam which may be wrong is left out of its batch.
    """
    body = b"".join(packet.body for packet in packets)
    seams = _doubtful_seams(packets)
    items = _items(body) if seams and message_id == jt808.BATCH else []
    if items is None:
        return None
    usual_ms = median_low(_steps_ms(items) or [0])
    unsure: set[_Item] = set()
    for at, before, after in seams:
        came_in_order = before.arrival < after.arrival
        has_repeat = before.is_repeat or after.is_repeat
        around = _items_around(items, at)
        times_fit = all(_is_usual(step_ms, usual_ms) for step_ms in _steps_ms(around))
        if not times_fit:
            if has_repeat or not came_in_order or serial_gap(before, after) < 0:
                return None
            # It may be a stop, or every packet between two batches lost. Only an item across the seam can be wrong.
            unsure.update(item for item in around if item.start < at < item.end)
        has_item_after = bool(around) and around[-1].start >= at
        is_stray_repeat = has_repeat and not _follows(before, after, len(packets))
        if not has_item_after and (is_stray_repeat or not came_in_order):  # and no time speaks for it
            return None
    if unsure:
        return body[: BATCH_HEAD.size] + b"".join(body[item.start : item.end] for item in items if item not in unsure)
    return body


def _doubtful_seams(packets: list[Packet]) -> list[_Seam]:
    """Give the seams at which the serials do not follow each other, or a packet is a repeat."""
    seams = []
    at = 0
    for before, after in pairwise(packets):
        at += len(before.body)
        if before.is_repeat or after.is_repeat or not _follows(before, after, len(packets)):
            seams.append(_Seam(at, before, after))
    return seams


def _items_around(items: list[_Item], at: int) -> list[_Item]:
    """Give the item that holds the byte at `at`, and its neighbours."""
    index = bisect_right(items, at, key=lambda item: item.end)
    return items[max(0, index - 1) : index + 2]


def _steps_ms(items: list[_Item]) -> list[int]:
    return [later.time_ms - earlier.time_ms for earlier, later in pairwise(items)]


def _follows(before: Packet, after: Packet, total: int) -> bool:
    """The next message's packet would be over `total` serials on. Some terminals give all packets one serial."""
    gap = serial_gap(before, after)
    return 0 < gap <= total or (gap == 0 and before.arrival < after.arrival)


def _is_usual(step_ms: int, usual_ms: int) -> bool:
    """A batch may run backwards in time."""
    return min(0, usual_ms) * MAX_STEPS_AT_SEAM <= step_ms <= max(0, usual_ms) * MAX_STEPS_AT_SEAM


def _items(body: bytes) -> list[_Item] | None:
    """Give the locations in a body, or None unless it is a whole batch."""
    items = []
    at = BATCH_HEAD.size
    while at < len(body):
        end = at + 2 + int.from_bytes(body[at : at + 2])
        if not at + 2 + LOCATION_FIELDS.size <= end <= len(body):
            return None
        *_, bcd = LOCATION_FIELDS.unpack_from(body, at + 2)
        try:
            time_ms = bcd_time_ms(bcd, 0)
        except ValueError:  # such as from a clock that is not set yet
            time_ms = 0
        items.append(_Item(at, end, time_ms))
        at = end
    stated_count = int.from_bytes(body[:2])
    return items if len(items) == stated_count else None
