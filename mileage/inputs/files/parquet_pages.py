"""How much a Parquet file will unpack to, from its pages' headers. pyarrow unpacks a page whatever its size."""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from mileage.core.errors import MileageError
from mileage.inputs.files import thrift

MAX_PAGES_BYTES, BYTES_PER_PACKED_BYTE = 64 << 20, 10
"""For the largest pages of all columns together, since one of each is held at a time."""
BATCH_BYTES = 32 << 20

_ROW_GROUPS, _COLUMNS, _METADATA = 4, 1, 3  # the way from the footer to a column chunk's numbers
_CHUNK_VALUES, _CHUNK_BYTES, _FIRST_DATA, _DICTIONARY = 5, 7, 9, 11
_UNPACKED, _PACKED, _DATA, _DATA_V2 = 2, 3, 5, 8  # fields of a page's header
_VALUES, _ENCODING, _ENCODING_V2 = 1, 2, 4
_WRITTEN_OUT = (0, 6)  # PLAIN and DELTA_LENGTH_BYTE_ARRAY; in the others, one long text can stand for every value


class _Page(NamedTuple):
    unpacked: int
    packed: int
    per_text: int
    """The most that its values can average, if they are texts."""


class Pages:
    """Raises ValueError for a broken file."""

    def __init__(self, file: IO[bytes]) -> None:
        # pyarrow can give these numbers too, but it aborts the process if a chunk's statistics are damaged.
        self._file, self._chunks = file, defaultdict[tuple[int, int], dict[int, int]](dict)
        file.seek(-8, 2)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), 2)
        for place, number in thrift.numbers(file):
            if len(place) == 6 and (place[0], place[2], place[4]) == (_ROW_GROUPS, _COLUMNS, _METADATA):
                self._chunks[place[1], place[3]][place[5]] = number

    def rows_that_fit(self, group: int, columns: dict[int, Any]) -> int:
        """How many rows of this group to read at a time. `columns` has the schema of each that is read, by index."""
        unpacked = packed = row_bytes = 0
        for index, column in columns.items():
            largest, per_text, width = _Page(0, 0, 0), 0, max(8, column.length or 0)
            for page in self._pages(self._chunks[group, index]):
                largest, per_text = max(largest, page), max(per_text, page.per_text)
            unpacked, packed = unpacked + largest.unpacked + width, packed + largest.packed
            row_bytes += per_text if column.physical_type == "BYTE_ARRAY" else width
        if unpacked > MAX_PAGES_BYTES + BYTES_PER_PACKED_BYTE * packed:
            raise MileageError(
                f"its pages unpack to over {MAX_PAGES_BYTES >> 20} MB: leave out the columns with huge cells, "
                "or write smaller row groups"
            )
        return max(1, BATCH_BYTES // max(1, row_bytes))

    def _pages(self, chunk: dict[int, int]) -> Iterator[_Page]:
        first_data = chunk.get(_FIRST_DATA, 0)
        at = chunk[_DICTIONARY] if 0 < chunk.get(_DICTIONARY, 0) < first_data else first_data
        end = at + chunk.get(_CHUNK_BYTES, 0)
        while chunk.get(_CHUNK_VALUES) and at < end:
            self._file.seek(at)
            numbers = {place: number for place, number in thrift.numbers(self._file) if len(place) <= 2}
            unpacked, packed = numbers.get((_UNPACKED,), -1), numbers.get((_PACKED,), -1)
            if unpacked < 0 or packed < 0:
                raise ValueError("a page has no size")
            at = self._file.tell() + packed
            values = max(1, numbers.get((_DATA, _VALUES)) or numbers.get((_DATA_V2, _VALUES), 0))
            encoding = numbers.get((_DATA, _ENCODING), numbers.get((_DATA_V2, _ENCODING_V2)))
            yield _Page(unpacked, packed, unpacked // values if encoding in _WRITTEN_OUT else unpacked)
