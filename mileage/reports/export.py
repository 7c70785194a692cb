"""Writing rows as CSV, JSON, xlsx or Parquet, one at a time. Users' text stays text in a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from mileage.core.errors import MileageError
from mileage.core.extras import needing
from mileage.core.messages import Message
from mileage.core.wording import Language, Reader

Rows = Iterable[dict[str, Any]]
Sheet = tuple[str, Sequence[str], Rows]
"""A title, the columns and the rows."""

MAX_NAME_BYTES = 200
MAX_SHEET_ROWS = 1_048_575
PARQUET_GROUP_ROWS = 50_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TIMES = ("start", "end", "from", "until", "last_report", "eta", "started_at", "finished_at")
_COLUMNS_OF_NAMES = ("quality", "kind", "purpose", "activity", "status", "adjusts")
"""Each cell of these is one of our own names."""
_OUR_NAME_IN = {"source": "merged", "vehicle": "total"}
"""The one name of ours in each of these columns, which otherwise hold the user's names."""
_WIDTHS = {
    "vehicle": 24,
    "customer": 24,
    "charges": 30,
    "cause": 24,
    "differences": 50,
    "reasons": 50,
    "sources": 30,
    "note": 30,
    "detail": 60,
    "step": 60,
} | dict.fromkeys(_TIMES, 20)
_LEAST_WIDTH = 14
_UNITS_OF_DOUBLES = ("_km", "_hours", "_minutes", "_kmh", "_lat", "_lon")


def file_name(*parts: object) -> str:
    """Join the parts into a name that every file system takes."""
    joined = " ".join(filter(None, map(str, parts)))
    safe = re.sub(r"[^\w.&()+ -]+", "_", joined)
    shortened = safe.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    return shortened.strip(" .-")


def flat(value: Any) -> Any:
    """Make one cell of some names, or of km by source, such as "app 1.500; box 12.000". Leave any other value."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "; ".join(value)
    if not isinstance(value, dict):
        return value
    pairs = []
    for name, amount in value.items():
        pairs.append(f"{name} {amount}" if isinstance(amount, str) else f"{name} {amount:.3f}")
    return "; ".join(pairs)


def write_csv(out: IO[str], columns: Sequence[str], rows: Rows, language: Language = Language.ENGLISH) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(language.word_for, columns))
    for row in _translated(rows, language):
        writer.writerow([_csv_cell(name, row[name]) for name in columns])


def _csv_cell(name: str, value: Any) -> Any:
    value = flat(value)
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return "'" + value
    if isinstance(value, float) and name.endswith("km"):
        return f"{value:.3f}"
    return value


def write_json(out: IO[str], columns: Sequence[str], rows: Rows) -> None:
    """Write a list with one row on each line."""
    out.write("[")
    separator = "\n"
    for row in rows:
        out.write(separator + json.dumps({name: row[name] for name in columns}, ensure_ascii=False))
        separator = ",\n"
    out.write("\n]\n")


def write_xlsx(out: IO[bytes], columns: Sequence[str], rows: Rows, language: Language = Language.ENGLISH) -> None:
    write_sheets(out, [("mileage", columns, rows)], language)


def write_sheets(out: IO[bytes], sheets: Iterable[Sheet], language: Language) -> None:
    from openpyxl import Workbook  # slow to import

    book = Workbook(write_only=True)
    for title, columns, rows in sheets:
        _fill_sheet(book.create_sheet(language.word_for(title)), columns, _translated(rows, language), language)
    book.save(out)


def _fill_sheet(sheet: Any, columns: Sequence[str], rows: Rows, language: Language) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # else a leading "=" makes it a formula
        return text

    sheet.freeze_panes = "A2"
    for number, name in enumerate(columns, 1):
        width = _WIDTHS.get(name, max(_LEAST_WIDTH, len(name) + 1))
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.append([language.word_for(name) for name in columns])
    for number, row in enumerate(rows):
        if number == MAX_SHEET_ROWS:
            message = Message("a sheet holds {rows:,} rows: choose a shorter period, or CSV", rows=MAX_SHEET_ROWS)
            raise MileageError(message)
        sheet.append([cell(_sheet_value(name, row[name])) for name in columns])


def _sheet_value(name: str, value: Any) -> Any:
    """Dates, times and amounts become the sheet's own, so that they can be sorted and calculated with."""
    if name in ("date", "last_date") and re.fullmatch(r"\d{4}-\d\d-\d\d", value or ""):
        return date.fromisoformat(value)
    if name in _TIMES and re.fullmatch(r"[\d-]{10}T[\d:.]+[+-][\d:]+", value or ""):
        return datetime.fromisoformat(value).replace(tzinfo=None)  # a sheet has no zones
    if name == "amount" and isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", value):
        return Decimal(value)
    return flat(value)


def parquet_schema(columns: Sequence[str]) -> Any:
    """Give each column its type by its name. Without the extra `parquet`, raise the error that says so.

    `date` is a date in a report by day, and text such as `2026-06` in one whose rows are of several days.
    """
    with needing("parquet", Message("writing Parquet")):
        import pyarrow as pa

    has_rows_of_several_days = "days" in columns or "estimated_km" in columns

    def type_of(name: str) -> Any:
        if name == "km" or name.endswith(_UNITS_OF_DOUBLES):
            return pa.float64()
        if name in ("id", "points", "days", "vehicles"):
            return pa.int64()
        if name in ("then_open", "open", "holds_close"):
            return pa.bool_()
        if name in ("date", "last_date") and not has_rows_of_several_days:
            return pa.date32()
        return pa.string()

    return pa.schema([(name, type_of(name)) for name in columns])


def write_parquet(out: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    schema = parquet_schema(columns)  # before the imports, since it names the extra that they need
    import pyarrow as pa
    import pyarrow.parquet as pq

    remaining = iter(rows)
    with pq.ParquetWriter(out, schema) as writer:
        while group := list(islice(remaining, PARQUET_GROUP_ROWS)):
            by_column = {}
            for name in columns:
                by_column[name] = [flat(row[name]) for row in group]
            writer.write_table(pa.table(by_column).cast(schema))


def _translated(rows: Rows, language: Language) -> Rows:
    if language is Language.ENGLISH:
        return rows
    reader = Reader(language)
    return (row | _translated_cells(row, reader) for row in rows)


def _translated_cells(row: dict[str, Any], reader: Reader) -> dict[str, str]:
    """Give the cells whose words are ours. What a user wrote stays as it is."""
    word_for = reader.language.word_for
    cells = {}
    for column, value in row.items():
        if isinstance(value, bool):
            cells[column] = word_for("yes" if value else "no")
        elif isinstance(value, Message):
            cells[column] = reader.worded(value)
        elif not value:
            continue
        elif column in _COLUMNS_OF_NAMES or value == _OUR_NAME_IN.get(column):
            cells[column] = word_for(value)
    return cells
