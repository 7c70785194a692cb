"""How much a Parquet file will unpack to, from its pages' headers. pyarrow unpacks a page whatever its size."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.files import thrift

MAX_PAGES_BYTES = 64 << 20
"""For the largest pages of all columns together, since one of each is held at a time."""
BYTES_PER_PACKED_BYTE = 10
"""Pages may unpack to so much more for each byte that they have in the file."""
BATCH_BYTES = 32 << 20

# Thrift's ids for the fields that lead from the footer to a column chunk's numbers
_ROW_GROUPS = 4
_COLUMNS = 1
_METADATA = 3

# Those numbers
_CHUNK_VALUES = 5
_CHUNK_BYTES = 7
_FIRST_DATA = 9
_DICTIONARY = 11

# Places in a page's header. A data page has either of two versions.
_UNPACKED = (2,)
_PACKED = (3,)
_VALUES = (5, 1)
_ENCODING = (5, 2)
_VALUES_V2 = (8, 1)
_ENCODING_V2 = (8, 4)

_WRITTEN_OUT = (0, 6)
"""The encodings PLAIN and DELTA_LENGTH_BYTE_ARRAY. In the others, one long text can stand for every value."""


class _Page(NamedTuple):
    """A page's sizes, in bytes."""

    unpacked: int
    packed: int
    per_text: int
    """The most that its values can average, if they are texts."""


class Pages:
    """The pages of one file. Its methods raise ValueError if the file is broken."""

    def __init__(self, file: IO[bytes]) -> None:
        # pyarrow can give these numbers too, but it aborts the process if a chunk's statistics are damaged.
        self._file = file
        self._chunks = defaultdict[tuple[int, int], dict[int, int]](dict)
        """The numbers of each column chunk, by its row group and its column."""
        # A file ends with its footer, the footer's length in four bytes, and four more bytes.
        file.seek(-8, os.SEEK_END)
        footer_bytes = int.from_bytes(file.read(4), "little")
        file.seek(-8 - footer_bytes, os.SEEK_END)
        for place, number in thrift.numbers(file):
            if len(place) != 6:
                continue
            in_footer, group, in_group, column, in_column, field = place
            if (in_footer, in_group, in_column) == (_ROW_GROUPS, _COLUMNS, _METADATA):
                self._chunks[group, column][field] = number

    def rows_that_fit(self, group: int, columns: dict[int, Any]) -> int:
        """Give how many rows of this group to read at a time, or refuse a group whose pages are too large.

        `columns` has the schema of each column that is read, by its index.
        """
        unpacked = 0
        packed = 0
        row_bytes = 0
        for index, column in columns.items():
            largest = _Page(0, 0, 0)
            per_text = 0
            for page in self._pages(self._chunks[group, index]):
                largest = max(largest, page)
                per_text = max(per_text, page.per_text)
            width = max(8, column.length or 0)
            unpacked += largest.unpacked + width
            packed += largest.packed
            row_bytes += per_text if column.physical_type == "BYTE_ARRAY" else width
        if unpacked > MAX_PAGES_BYTES + BYTES_PER_PACKED_BYTE * packed:
            message = Message(
                "its pages unpack to over {most} MB: leave out the columns with huge cells, or write smaller row "
                "groups",
                most=MAX_PAGES_BYTES >> 20,
            )
            raise MileageError(message)
        return max(1, BATCH_BYTES // max(1, row_bytes))

    def _pages(self, chunk: dict[int, int]) -> Iterator[_Page]:
        first_data = chunk.get(_FIRST_DATA, 0)
        dictionary = chunk.get(_DICTIONARY, 0)
        at = dictionary if 0 < dictionary < first_data else first_data
        end = at + chunk.get(_CHUNK_BYTES, 0)
        while chunk.get(_CHUNK_VALUES) and at < end:
            self._file.seek(at)
            numbers = {place: number for place, number in thrift.numbers(self._file) if len(place) <= 2}
            unpacked = numbers.get(_UNPACKED, -1)
            packed = numbers.get(_PACKED, -1)
            if unpacked < 0 or packed < 0:
                raise ValueError(Message("a page has no size"))
            at = self._file.tell() + packed
            values = max(1, numbers.get(_VALUES) or numbers.get(_VALUES_V2, 0))
            encoding = numbers.get(_ENCODING, numbers.get(_ENCODING_V2))
            per_text = unpacked // values if encoding in _WRITTEN_OUT else unpacked
            yield _Page(unpacked, packed, per_text)
