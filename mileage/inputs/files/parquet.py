"""Parquet files, read a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import chain
from typing import IO, Any

from mileage.core.calendar import zone_named
from mileage.core.errors import MileageError
from mileage.core.extras import needing
from mileage.core.messages import Message
from mileage.inputs.files.allowance import CHARACTERS, Allowance
from mileage.inputs.files.parquet_pages import Pages
from mileage.inputs.files.table import MAX_COLUMNS, Cells, Table
from mileage.inputs.words import Numbering, cause_of

with needing("parquet", Message("reading Parquet")):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

BATCH_ROWS = 4096
KEPT_TEXT_BYTES = 10_000
_EPOCH = datetime(1970, 1, 1)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def open_parquet(file: IO[bytes], columns: Sequence[str] | None, allowance: Allowance) -> Table:
    """Give the file as a table, with `columns` in place of its own names if they are given."""
    with _reading():
        source = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")
        if source.metadata.num_columns > MAX_COLUMNS:
            raise MileageError(Message("it has over {most:,} columns", most=MAX_COLUMNS))
        schema = _flat(source.schema_arrow.empty_table()).schema
        header = schema.names
    if columns and len(columns) != len(header):
        message = Message(
            "--columns names {named} columns, and the file has {count}",
            on_web='"Header" names {named} columns, and the file has {count}',
            named=len(columns),
            count=len(header),
        )
        raise MileageError(message)
    # Spark and Hive store instants as INT96, which has no way to say so.
    in_utc = any(column.physical_type == "INT96" for column in source.schema)
    rows = enumerate(chain.from_iterable(_batches(file, source, schema, allowance)), 1)
    return Table("Parquet", columns or header, rows, Numbering.ROW, {"tz": "UTC"} if in_utc else None)


def _batches(file: IO[bytes], source: Any, schema: Any, allowance: Allowance) -> Iterator[Iterator[Cells]]:
    """Lists and maps are never unpacked, since one cell of them can hold any amount."""
    with _reading():
        leaves = {index: column for index, column in enumerate(source.schema) if not column.max_repetition_level}
        pages = Pages(file)
        for group in range(source.num_row_groups):
            size = min(BATCH_ROWS, pages.rows_that_fit(group, leaves))
            for batch in source.reader.iter_batches(size, [group], column_indices=list(leaves), use_threads=False):
                allowance.spend(CHARACTERS, batch.get_total_buffer_size())
                yield _rows(batch, schema)


def _rows(batch: Any, schema: Any) -> Iterator[Cells]:
    """Give the batch's rows, with None in the columns of `schema` that were not unpacked."""
    unpacked = map(_values, _flat(pa.Table.from_batches([batch])).columns)
    nothing = [None] * len(batch)
    columns = [nothing if pa.types.is_nested(kind) else next(unpacked, nothing) for kind in schema.types]
    return zip(*columns, strict=True)


def _flat(table: Any) -> Any:
    """A struct's members become columns, such as `position.lat`."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _values(column: Any) -> list[object]:
    """Give a column's cells as Python's own values. A long text is cut, and NaN becomes None."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _values(column.cast(kind.value_type))
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):  # older writers mark no text as text
        cut = pc.binary_slice(column.cast(pa.large_binary()), 0, KEPT_TEXT_BYTES).to_pylist()
        return [None if value is None else value.decode(errors="surrogateescape") for value in cut]
    if pa.types.is_timestamp(kind):
        zone = _zone_of(kind)
        per_second = _PER_SECOND[kind.unit]
        return [_moment(ticks, per_second, zone) for ticks in column.cast(pa.int64()).to_pylist()]
    if pa.types.is_date(kind) or pa.types.is_time(kind):
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    if pa.types.is_floating(kind):
        return [value if value == value else None for value in values]  # only NaN differs from itself
    return values


def _zone_of(kind: Any) -> tzinfo | None:
    """The ticks of a column with a zone are in UTC, so a name that is not known changes no instant."""
    if not kind.tz:
        return None
    with suppress(ValueError):
        return datetime.strptime(kind.tz, "%z").tzinfo
    with suppress(MileageError):
        return zone_named(kind.tz)
    return UTC


def _moment(ticks: int | None, per_second: int, zone: tzinfo | None) -> datetime | str | None:
    """pyarrow's own conversion fails the whole batch for one impossible year."""
    if ticks is None:
        return None
    try:
        moment = _EPOCH + timedelta(microseconds=ticks * 1_000_000 // per_second)
        return moment if zone is None else moment.replace(tzinfo=UTC).astimezone(zone)
    except OverflowError:
        return "out of range"


@contextmanager
def _reading() -> Iterator[None]:
    """Turn the ways in which a damaged file fails into one refusal."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, ArithmeticError) as error:
        raise MileageError(Message("it is not a whole Parquet file ({error})", error=cause_of(error))) from None
