"""Joining the packets of a split JT/T 808 message, within limits. `jt808_seams` says whether they fit."""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from mileage.inputs.protocols.frame import Frame, Status
from mileage.inputs.protocols.jt808_bodies import is_understood
from mileage.inputs.protocols.jt808_seams import Packet, joined, serial_gap

MAX_PACKETS = 255
MAX_HELD_PACKETS = 50_000
"""For all terminals together; each is at most a kilobyte. The oldest message goes first."""
MAX_REMEMBERED_PACKETS = 100_000
"""Of finished messages, as hashes. At least so many are known again, and at most twice that."""
EXPIRY_MS = 300_000


class _Key(NamedTuple):
    phone: str
    identity: str
    """Its terminal's."""
    message_id: int | None


@dataclass(slots=True)
class _Unfinished:
    total: int
    begun_ms: int
    packets: dict[int, Packet] = field(default_factory=dict)
    """By their numbers, from 1."""


class Joiner:
    """Holds one unfinished message of each kind for a terminal, so it survives a reconnection."""

    def __init__(self) -> None:
        self._unfinished: dict[_Key, _Unfinished] = {}
        self._finished: set[int] = set()
        self._finished_earlier: set[int] = set()
        self._held = 0
        self._arrivals = count()

    def add(self, frame: Frame, now_ms: int, identity: str = "") -> Frame:
        """Take a frame, and give it back. The packet that completes a message gets the whole body, and the status OK.

        `identity` keeps apart the terminals of one phone, so that none can add to another's message.
        """
        if frame.status is not Status.FRAGMENT:
            return frame
        key = _Key(frame.terminal, identity, frame.message_id)
        total = frame.fields["packets"]
        number = frame.fields["packet"]
        if not is_understood(frame.message_id) or total > MAX_PACKETS:
            frame.status = Status.UNSUPPORTED
            return frame
        self._make_room(now_ms)
        mark = _mark(key, total, number, frame.body)
        is_repeat = mark in self._finished or mark in self._finished_earlier
        packet = Packet(frame.body, frame.fields["serial"], next(self._arrivals), is_repeat)
        message = self._hold(key, total, number, packet, now_ms)
        if message and len(message.packets) == total:
            self._finish(key, message, frame)
        return frame

    def _finish(self, key: _Key, message: _Unfinished, frame: Frame) -> None:
        """Put the whole body in the frame, unless the packets do not fit together. Then they go on waiting."""
        packets = [message.packets[number] for number in sorted(message.packets)]
        body = joined(frame.message_id, packets)
        if body is not None:
            frame.status = Status.OK
            frame.body = body
            self._remember(key, packets)
            self._drop(key)

    def _hold(self, key: _Key, total: int, number: int, packet: Packet, now_ms: int) -> _Unfinished | None:
        """Put the packet in its message, and give that. Gives None if the packet changes nothing.

        A repeat is held, since two messages can end in the same few bytes. It displaces nothing that is new.
        """
        message = self._unfinished.get(key)
        if message and message.total != total and packet.is_repeat:
            return None
        others = dict(message.packets) if message and message.total == total else {}
        rival = others.pop(number, None)
        if rival and not rival.is_repeat:
            if packet.is_repeat or rival.body == packet.body:
                return None
            others = _of_next_message(others, rival, packet, number, total)
        if message and (rival or all(other.is_repeat for other in others.values())):
            self._drop(key)  # its time starts again
        message = self._unfinished.setdefault(key, _Unfinished(total, now_ms))
        self._held -= len(message.packets)
        message.packets = others | {number: packet}
        self._held += len(message.packets)
        return message

    def _make_room(self, now_ms: int) -> None:
        """Drop the oldest messages while they have expired, or too many packets are held."""
        while self._unfinished:
            oldest = next(iter(self._unfinished))
            if self._held < MAX_HELD_PACKETS and now_ms - self._unfinished[oldest].begun_ms < EXPIRY_MS:
                break
            self._drop(oldest)

    def _remember(self, key: _Key, packets: list[Packet]) -> None:
        if len(self._finished) >= MAX_REMEMBERED_PACKETS:
            self._finished_earlier = self._finished
            self._finished = set()
        for number, packet in enumerate(packets, 1):
            self._finished.add(_mark(key, len(packets), number, packet.body))

    def _drop(self, key: _Key) -> None:
        self._held -= len(self._unfinished.pop(key).packets)


def _mark(key: _Key, total: int, number: int, body: bytes) -> int:
    """Give the hash by which a packet is known again."""
    return hash((key, total, number, body))


def _of_next_message(
    held: dict[int, Packet], rival: Packet, packet: Packet, number: int, total: int
) -> dict[int, Packet]:
    """Give the held packets that belong with `packet`, which has taken the place of `rival` at `number`.

    The terminal has moved on to another message, which may have begun already.
    """
    kept = {}
    for other_number, other in held.items():
        came_after_rival = other.arrival > rival.arrival
        fits_with_packet = other_number < number or 0 < serial_gap(packet, other) < total
        if came_after_rival and fits_with_packet:
            kept[other_number] = other
    return kept
