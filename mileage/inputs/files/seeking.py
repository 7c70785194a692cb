"""For formats that are read from their end, which neither a pipe nor gzip allows."""

import gzip
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from mileage.core.errors import MileageError
from mileage.core.messages import Message

MAX_COPIED_BYTES = 2 << 30


@contextmanager
def seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Give the stream itself if it can be read in any order, and else a temporary copy."""
    if stream.seekable() and not isinstance(stream, gzip.GzipFile):
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        while block := stream.read(1 << 20):
            copy.write(block)
            if copy.tell() > MAX_COPIED_BYTES:
                message = Message("it is over {most} GB: give it as a file, without gzip", most=MAX_COPIED_BYTES >> 30)
                raise MileageError(message)
        yield copy
