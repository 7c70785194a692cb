"""Cutting a GB/T 32960 stream into frames.

Frames are cut by length. One that seems to hold another is either sound, with a body that happens to read so, or has
a damaged length and is swallowing good frames. Its own checksum decides, once enough bytes have come.
"""

import re
from collections.abc import Iterator
from itertools import islice

from mileage.inputs.protocols.frame import xor_of

# Places in a header. The body follows it, and then one byte of checksum over all but the mark.
MARK = slice(0, 2)
COMMAND = 2
FLAG = 3
VIN = slice(4, 21)
ENCRYPTION = 21
BODY_LENGTH = slice(22, 24)
HEADER_BYTES = 24

HEADER = re.compile(rb"(?=(?:##|\$\$).[\x01-\x07\xfe].{17}[\x00-\x05\xfe\xff]..)", re.DOTALL)

_NAMED_HEADER = re.compile(rb"(?=(?:##|\$\$).[\x01-\x07\xfe][\0 -~]{17}[\x00-\x05\xfe\xff]..)", re.DOTALL)
"""With text for a VIN, which measurements that read as a header by chance hardly ever have."""
_LOOK_AHEAD = 4
"""So many headers are looked at inside one frame."""
_MAX_NOISE_BYTES = 4096
_WAIT = 0
"""As the size of the next piece: more bytes must come first."""


class Splitter:
    """Cuts one connection's bytes into pieces. Each is a frame, or noise that `unwrap` will find malformed."""

    def __init__(self) -> None:
        self._buffer = b""
        self._last_piece = b""
        self.is_in_doubt = False
        """A frame is held back until more bytes come, or `give_up` is called."""

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Take the bytes that have come, and give the pieces that are now complete."""
        self._buffer += data
        return self._pieces(can_wait=True)

    def give_up(self) -> Iterator[bytes]:
        """The sender has fallen silent, so what has come must decide."""
        return self._pieces(can_wait=False)

    def _pieces(self, can_wait: bool) -> Iterator[bytes]:
        self._take_back_a_header()
        while size := self._next_size(can_wait):
            self._last_piece = self._buffer[:size]
            self._buffer = self._buffer[size:]
            yield self._last_piece

    def _take_back_a_header(self) -> None:
        """If the same vehicle's next header turns out to begin inside the last piece, put its first bytes back.

        A frame that has lost a few bytes is filled up by the next one's, and may then pass its checksum by chance.
        """
        tail = self._last_piece[-(HEADER_BYTES - 1) :]
        joined = tail + self._buffer[: HEADER_BYTES - 1]
        header = _NAMED_HEADER.search(joined)
        if header is None:
            return
        if joined[header.start() :][VIN] == self._last_piece[VIN]:
            self._buffer = tail[header.start() :] + self._buffer
            self._last_piece = b""

    def _next_size(self, can_wait: bool) -> int:
        """Give the size of the piece at the start of the buffer, or `_WAIT`."""
        self.is_in_doubt = False
        buffer = self._buffer
        header = HEADER.search(buffer)
        if header is None:
            if len(buffer) > _MAX_NOISE_BYTES:
                return len(buffer) - HEADER_BYTES  # a header may be starting in the last bytes
            return _WAIT
        if header.start() > 0:
            return header.start()
        if self._end(0) > len(buffer):
            return self._size_of_unfinished(can_wait)
        if self._is_sound(0):
            return self._size_of_sound(can_wait)
        return self._size_of_damaged()

    def _size_of_unfinished(self, can_wait: bool) -> int:
        """Two sound frames in a row inside it are taken as proof that its length is wrong. One raises a doubt."""
        sound_starts = [start for start in self._starts_inside(_NAMED_HEADER) if self._is_sound(start)]
        if not sound_starts:
            return _WAIT
        has_two_in_a_row = any(self._is_sound(self._end(start)) for start in sound_starts)
        if has_two_in_a_row or not can_wait:
            return sound_starts[0]
        self.is_in_doubt = True
        return _WAIT

    def _size_of_sound(self, can_wait: bool) -> int:
        """One damaged frame in 256 passes its checksum. Then good frames run from inside it to beyond its end."""
        end = self._end(0)
        for start in self._starts_inside(_NAMED_HEADER):
            at = start
            while at < end and self._is_sound(at):
                at = self._end(at)
            if at > end:
                return start
            is_same_vin = at < end and self._vin(at) == self._vin(0)
            if can_wait and is_same_vin and self._end(at) > len(self._buffer):
                self.is_in_doubt = True
                return _WAIT
        return end

    def _size_of_damaged(self) -> int:
        """It ends where a sound frame begins inside it, or else at the first header inside it, or else as it says."""
        end = self._end(0)
        starts = self._starts_inside(HEADER)
        for start in starts:
            if self._is_sound(start):
                return start
        if len(self._buffer) < end + HEADER_BYTES:
            return _WAIT  # for the header of a frame that may begin in the last bytes of this one
        return min([*starts, end])

    def _starts_inside(self, header: re.Pattern[bytes]) -> list[int]:
        """Give the places inside the first frame at which another seems to begin."""
        found = header.finditer(self._buffer, 1, self._end(0) + HEADER_BYTES - 1)
        return [each.start() for each in islice(found, _LOOK_AHEAD)]

    def _vin(self, start: int) -> bytes:
        return self._buffer[start + VIN.start : start + VIN.stop]

    def _end(self, start: int) -> int:
        """Give where the frame that begins at `start` ends, by its header."""
        body_bytes = int.from_bytes(self._buffer[start + BODY_LENGTH.start : start + BODY_LENGTH.stop])
        return start + HEADER_BYTES + body_bytes + 1

    def _is_sound(self, start: int) -> bool:
        """Say whether a whole frame with a right checksum begins at `start`."""
        buffer = self._buffer
        end = self._end(start)
        return end <= len(buffer) and bool(HEADER.match(buffer, start)) and not xor_of(buffer[start + COMMAND : end])
