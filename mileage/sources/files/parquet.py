"""Parquet files, read a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import IO, Any

from mileage.errors import MileageError
from mileage.extras import needing
from mileage.sources.files.table import Cells, Table

with needing("parquet", "reading Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

BATCH_ROWS = 4096
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def open_parquet(file: IO[bytes], columns: Sequence[str] | None) -> Table:
    with _reading():
        source = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")
        header = _flat(source.schema_arrow.empty_table()).column_names
    if columns and len(columns) != len(header):
        raise MileageError(f"--columns names {len(columns)} columns, and the file has {len(header)}")
    # Spark and Hive store instants as INT96, which has no way to say so.
    in_utc = any(column.physical_type == "INT96" for column in source.schema)
    rows = enumerate(chain.from_iterable(_batches(source)), 1)
    return Table("Parquet", columns or header, rows, "row", {"tz": "UTC"} if in_utc else None)


def _batches(source: Any) -> Iterator[Iterator[Cells]]:
    with _reading():
        for batch in source.iter_batches(BATCH_ROWS, use_threads=False):
            yield zip(*map(_values, _flat(pa.Table.from_batches([batch])).columns), strict=True)


def _flat(table: Any) -> Any:
    """A struct's members become columns, such as `position.lat`."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _values(column: Any) -> list[object]:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _values(column.cast(kind.value_type))
    if pa.types.is_nested(kind):
        return [None] * len(column)
    if pa.types.is_timestamp(kind):
        epoch, per_second = datetime(1970, 1, 1, tzinfo=UTC if kind.tz else None), _PER_SECOND[kind.unit]
        return [_moment(epoch, ticks, per_second) for ticks in column.cast(pa.int64()).to_pylist()]
    if pa.types.is_date(kind) or pa.types.is_time(kind):
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    if pa.types.is_floating(kind):
        return [value if value == value else None for value in values]
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):  # older writers do not mark text as text
        return [None if value is None else value.decode(errors="surrogateescape") for value in values]
    return values


def _moment(epoch: datetime, ticks: int | None, per_second: int) -> datetime | str | None:
    """pyarrow's own conversion fails the whole batch for one impossible year."""
    try:
        return None if ticks is None else epoch + timedelta(microseconds=ticks * 1_000_000 // per_second)
    except OverflowError:
        return "out of range"


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise MileageError(f"it is not a whole Parquet file ({str(error).strip()[:200]})") from None
