"""Joining the packets of a split JT/T 808 message, within limits."""

from dataclasses import dataclass, field

from mileage.protocols.frame import Frame, Status
from mileage.protocols.jt808_bodies import is_understood

MAX_PACKETS = 255
MAX_HELD_PACKETS = 50_000
"""For all terminals together; each is at most a kilobyte. The oldest message goes first."""
EXPIRY_MS = 300_000


@dataclass(slots=True)
class _Unfinished:
    total: int
    begun_ms: int
    bodies: dict[int, bytes] = field(default_factory=dict)


class Joiner:
    """Holds one unfinished message of each kind for a terminal, so it survives a reconnection."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[str, int | None], _Unfinished] = {}
        self._held = 0

    def add(self, frame: Frame, now_ms: int) -> Frame:
        """The packet that completes a message gets the whole body, and the status OK."""
        if frame.status is not Status.FRAGMENT:
            return frame
        key, total, number = (frame.terminal, frame.message_id), frame.fields["packets"], frame.fields["packet"]
        if not is_understood(frame.message_id) or total > MAX_PACKETS:
            frame.status = Status.UNSUPPORTED
            return frame
        while self._unfinished:
            oldest = next(iter(self._unfinished))
            if self._held < MAX_HELD_PACKETS and now_ms - self._unfinished[oldest].begun_ms < EXPIRY_MS:
                break
            self._drop(oldest)
        message = self._unfinished.get(key)
        if message and (message.total != total or message.bodies.get(number, frame.body) != frame.body):
            self._drop(key)  # the terminal has moved on to another message
        message = self._unfinished.setdefault(key, _Unfinished(total, now_ms))
        self._held += number not in message.bodies
        message.bodies[number] = frame.body
        if len(message.bodies) == total:
            frame.status, frame.body = Status.OK, b"".join(body for _, body in sorted(message.bodies.items()))
            self._drop(key)
        return frame

    def _drop(self, key: tuple[str, int | None]) -> None:
        self._held -= len(self._unfinished.pop(key).bodies)
