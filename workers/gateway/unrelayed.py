"""Copies of the messages that this gateway gave to NATS and the relay has not moved on. A backlog goes to disk."""

import tempfile
from collections import deque
from typing import IO, NamedTuple

FILE_BYTES = 16 << 20


class _Copy(NamedTuple):
    sequence: int
    file: IO[bytes]
    start: int
    size: int


class Unrelayed:
    def __init__(self) -> None:
        self._copies = deque[_Copy]()

    def __bool__(self) -> bool:
        return bool(self._copies)

    def add(self, sequence: int, message: bytes) -> None:
        """Keep a copy of the message that has this sequence number in the stream. Only the newest file is in memory."""
        last = self._copies[-1] if self._copies else None
        if last and last.start + last.size + len(message) <= FILE_BYTES:
            file = last.file
            start = last.file.seek(last.start + last.size)
        else:
            if last:
                last.file.fileno()  # which moves it to disk
            file = tempfile.SpooledTemporaryFile()  # noqa: SIM115
            start = 0
        size = file.write(message)
        self._copies.append(_Copy(sequence, file, start, size))

    def oldest(self) -> bytes:
        copy = self._copies[0]
        copy.file.seek(copy.start)
        return copy.file.read(copy.size)

    def drop_oldest(self) -> None:
        file = self._copies.popleft().file
        if not (self._copies and self._copies[0].file is file):
            file.close()

    def drop_before(self, sequence: int) -> None:
        while self._copies and self._copies[0].sequence < sequence:
            self.drop_oldest()
