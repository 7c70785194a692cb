"""Cutting a GB/T 32960 stream into frames.

Frames are cut by length. One that seems to hold another is either sound, with a body that happens to read so, or has
a damaged length and is swallowing good frames. Its own checksum decides, once enough bytes have come.
"""

import re
from collections.abc import Iterator
from itertools import islice

from mileage.inputs.protocols.frame import xor_of

HEADER_BYTES = 24
HEADER = re.compile(rb"(?=(?:##|\$\$).[\x01-\x07\xfe].{17}[\x00-\x05\xfe\xff]..)", re.DOTALL)

_NAMED_HEADER = re.compile(rb"(?=(?:##|\$\$).[\x01-\x07\xfe][\0 -~]{17}[\x00-\x05\xfe\xff]..)", re.DOTALL)
"""With text for a VIN, which measurements that read as a header by chance hardly ever have."""
_LOOK_AHEAD = 4


class Splitter:
    def __init__(self) -> None:
        self._buffer = b""
        self.is_in_doubt = False
        """A frame is held back until more bytes come, or `give_up` is called."""

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        return self._pieces(can_wait=True)

    def give_up(self) -> Iterator[bytes]:
        """The sender has fallen silent, so what has come must decide."""
        return self._pieces(can_wait=False)

    def _pieces(self, can_wait: bool) -> Iterator[bytes]:
        while size := self._next_size(can_wait):
            piece, self._buffer = self._buffer[:size], self._buffer[size:]
            yield piece

    def _next_size(self, can_wait: bool) -> int:
        buffer, first, self.is_in_doubt = self._buffer, HEADER.search(self._buffer), False
        if first is None:
            return len(buffer) - HEADER_BYTES if len(buffer) > 4096 else 0  # noise, though a header may be starting
        if first.start():
            return first.start()
        if self._end(0) > len(buffer):
            return self._size_of_unfinished(can_wait)
        return self._size_of_sound(can_wait) if self._is_sound(0) else self._size_of_damaged()

    def _size_of_unfinished(self, can_wait: bool) -> int:
        """Two sound frames in a row are taken as proof that the length is wrong."""
        sound = [start for start in self._inside(_NAMED_HEADER) if self._is_sound(start)]
        if sound and (not can_wait or any(self._is_sound(self._end(start)) for start in sound)):
            return sound[0]
        self.is_in_doubt = bool(sound)
        return 0

    def _size_of_sound(self, can_wait: bool) -> int:
        """One damaged frame in 256 passes its checksum. Then good frames run from inside it to beyond its end."""
        end = self._end(0)
        for start in self._inside(_NAMED_HEADER):
            at = start
            while at < end and self._is_sound(at):
                at = self._end(at)
            if at > end:
                return start
            is_same_vin = at < end and self._buffer[at + 4 : at + 21] == self._buffer[4:21]
            if can_wait and is_same_vin and self._end(at) > len(self._buffer):
                self.is_in_doubt = True
                return 0
        return end

    def _size_of_damaged(self) -> int:
        end, inside = self._end(0), self._inside(HEADER)
        if good := next((start for start in inside if self._is_sound(start)), 0):
            return good
        # Wait for the header of a frame that may begin in the last bytes of this one.
        return 0 if len(self._buffer) < end + HEADER_BYTES else min([*inside, end])

    def _inside(self, header: re.Pattern[bytes]) -> list[int]:
        found = header.finditer(self._buffer, 1, self._end(0) + HEADER_BYTES - 1)
        return [each.start() for each in islice(found, _LOOK_AHEAD)]

    def _end(self, start: int) -> int:
        return start + HEADER_BYTES + int.from_bytes(self._buffer[start + 22 : start + 24]) + 1

    def _is_sound(self, start: int) -> bool:
        buffer, end = self._buffer, self._end(start)
        return end <= len(buffer) and bool(HEADER.match(buffer, start)) and not xor_of(buffer[start + 2 : end])
