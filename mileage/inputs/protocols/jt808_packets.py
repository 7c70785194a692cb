"""Joining the packets of a split JT/T 808 message, within limits. `jt808_seams` says whether they fit."""

from dataclasses import dataclass, field
from itertools import count

from mileage.inputs.protocols.frame import Frame, Status
from mileage.inputs.protocols.jt808_bodies import is_understood
from mileage.inputs.protocols.jt808_seams import Packet, joined, serial_gap

MAX_PACKETS = 255
MAX_HELD_PACKETS = 50_000
"""For all terminals together; each is at most a kilobyte. The oldest message goes first."""
MAX_REMEMBERED_PACKETS = 100_000
"""Of finished messages, as hashes. At least so many are known again, and at most twice that."""
EXPIRY_MS = 300_000

_Key = tuple[str, str, int | None]
"""The phone, the identity of its terminal, and the kind of message."""


@dataclass(slots=True)
class _Unfinished:
    total: int
    begun_ms: int
    packets: dict[int, Packet] = field(default_factory=dict)


class Joiner:
    """Holds one unfinished message of each kind for a terminal, so it survives a reconnection."""

    def __init__(self) -> None:
        self._unfinished: dict[_Key, _Unfinished] = {}
        self._finished, self._finished_earlier = set[int](), set[int]()
        self._held, self._arrivals = 0, count()

    def add(self, frame: Frame, now_ms: int, identity: str = "") -> Frame:
        """The packet that completes a message gets the whole body, and the status OK.

        `identity` keeps apart the terminals of one phone, so that none can add to another's message.
        """
        if frame.status is not Status.FRAGMENT:
            return frame
        key = frame.terminal, identity, frame.message_id
        total, number = frame.fields["packets"], frame.fields["packet"]
        if not is_understood(frame.message_id) or total > MAX_PACKETS:
            frame.status = Status.UNSUPPORTED
            return frame
        self._make_room(now_ms)
        mark = hash((key, total, number, frame.body))
        is_repeat = mark in self._finished or mark in self._finished_earlier
        packet = Packet(frame.body, frame.fields["serial"], next(self._arrivals), is_repeat)
        message = self._hold(key, total, number, packet, now_ms)
        if message and len(message.packets) == total:
            packets = [packet for _, packet in sorted(message.packets.items())]
            if (body := joined(frame.message_id, packets)) is not None:
                frame.status, frame.body = Status.OK, body
                self._remember(key, packets)
                self._drop(key)
        return frame

    def _hold(self, key: _Key, total: int, number: int, packet: Packet, now_ms: int) -> _Unfinished | None:
        """None if the packet changes nothing. A repeat is held, since two messages can end in the same few bytes."""
        message = self._unfinished.get(key)
        others = dict(message.packets) if message and message.total == total else {}
        rival = others.pop(number, None)
        if message and message.total != total and packet.is_repeat:
            return None
        if rival and not rival.is_repeat:
            if packet.is_repeat or rival.body == packet.body:
                return None
            others = {  # the terminal has moved on to another message, which may have begun already
                n: other
                for n, other in others.items()
                if other.arrival > rival.arrival and (n < number or 0 < serial_gap(packet, other) < total)
            }
        if message and (rival or all(other.is_repeat for other in others.values())):
            self._drop(key)  # its time starts again
        message = self._unfinished.setdefault(key, _Unfinished(total, now_ms))
        self._held += len(others) + 1 - len(message.packets)
        message.packets = others | {number: packet}
        return message

    def _make_room(self, now_ms: int) -> None:
        while self._unfinished:
            oldest = next(iter(self._unfinished))
            if self._held < MAX_HELD_PACKETS and now_ms - self._unfinished[oldest].begun_ms < EXPIRY_MS:
                break
            self._drop(oldest)

    def _remember(self, key: _Key, packets: list[Packet]) -> None:
        if len(self._finished) >= MAX_REMEMBERED_PACKETS:
            self._finished, self._finished_earlier = set(), self._finished
        self._finished.update(hash((key, len(packets), n, packet.body)) for n, packet in enumerate(packets, 1))

    def _drop(self, key: _Key) -> None:
        self._held -= len(self._unfinished.pop(key).packets)
