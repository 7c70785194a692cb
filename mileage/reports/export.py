"""Writing rows as CSV, JSON, xlsx or Parquet, one at a time. Users' text stays text in a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import islice
from typing import IO, Any

from mileage.core.errors import MileageError
from mileage.core.extras import needing
from mileage.core.wording import Language

Rows = Iterable[dict[str, Any]]
Sheet = tuple[str, Sequence[str], Rows]

MAX_NAME_BYTES = 200
MAX_SHEET_ROWS = 1_048_575
PARQUET_GROUP_ROWS = 50_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TIMES = ("start", "end", "from", "until", "last_report", "eta", "started_at", "finished_at")
_OUR_WORDS = ("quality", "reasons", "kind", "cause", "purpose", "detail", "attention", "activity")
_WIDTHS = {
    "vehicle": 24,
    "customer": 24,
    "charges": 30,
    "cause": 24,
    "reasons": 50,
    "sources": 30,
    "note": 30,
} | dict.fromkeys(_TIMES, 20)


def file_name(*parts: object) -> str:
    """One that every file system takes."""
    name = re.sub(r"[^\w.&()+ -]+", "_", " ".join(filter(None, map(str, parts))))
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(" .-")


def write_csv(out: IO[str], columns: Sequence[str], rows: Rows, language: Language = Language.ENGLISH) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(language.t, columns))
    writer.writerows([_csv_cell(name, row[name]) for name in columns] for row in _translated(rows, language))


def write_json(out: IO[str], columns: Sequence[str], rows: Rows) -> None:
    out.write("[")
    for number, row in enumerate(rows):
        out.write(
            ("," if number else "") + "\n" + json.dumps({name: row[name] for name in columns}, ensure_ascii=False)
        )
    out.write("\n]\n")


def write_xlsx(out: IO[bytes], columns: Sequence[str], rows: Rows, language: Language = Language.ENGLISH) -> None:
    write_sheets(out, [("mileage", columns, rows)], language)


def write_sheets(out: IO[bytes], sheets: Iterable[Sheet], language: Language) -> None:
    from openpyxl import Workbook  # slow to import

    book = Workbook(write_only=True)
    for title, columns, rows in sheets:
        _fill(book.create_sheet(language.t(title)), columns, _translated(rows, language), language)
    book.save(out)


def _fill(sheet: Any, columns: Sequence[str], rows: Rows, language: Language) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "A2"
    for number, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(number)].width = _WIDTHS.get(name, max(14, len(name) + 1))

    def cell(name: str, value: Any) -> Any:
        if name == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", value or ""):
            return date.fromisoformat(value)
        if name in _TIMES and re.fullmatch(r"[\d-]{10}T[\d:.]+[+-][\d:]+", value or ""):
            return datetime.fromisoformat(value).replace(tzinfo=None)  # a sheet has no zones
        if not isinstance(value := flat(value), str):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # else a leading "=" makes it a formula
        return text

    sheet.append(list(map(language.t, columns)))
    for number, row in enumerate(rows):
        if number == MAX_SHEET_ROWS:
            raise MileageError(f"a sheet holds {MAX_SHEET_ROWS:,} rows: choose a shorter period, or CSV")
        sheet.append([cell(name, row[name]) for name in columns])


def parquet_schema(columns: Sequence[str]) -> Any:
    """`date` is a date in a report by day, and text such as `2026-06` in one that totals `days`."""
    with needing("parquet", "writing Parquet"):
        import pyarrow as pa

    types = {
        name: pa.float64() for name in columns if name.endswith(("_km", "_hours", "_minutes", "_kmh", "_lat", "_lon"))
    }
    types |= {
        **dict.fromkeys(("id", "points", "days", "vehicles"), pa.int64()),
        **dict.fromkeys(("then_open", "open"), pa.bool_()),
        "date": pa.string() if {"days", "estimated_km"} & {*columns} else pa.date32(),
    }
    return pa.schema([(name, types.get(name, pa.string())) for name in columns])


def write_parquet(out: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    schema, remaining = parquet_schema(columns), iter(rows)
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetWriter(out, schema) as writer:
        while group := list(islice(remaining, PARQUET_GROUP_ROWS)):
            writer.write_table(pa.table({name: [flat(row[name]) for row in group] for name in columns}).cast(schema))


def flat(value: Any) -> Any:
    """Km by source, or prices by zone, are one cell."""
    if not isinstance(value, dict):
        return value
    return "; ".join(
        f"{name} {each}" if isinstance(each, str) else f"{name} {each:.3f}" for name, each in value.items()
    )


def _translated(rows: Rows, language: Language) -> Rows:
    if language is Language.ENGLISH:
        return rows
    return (row | _in_words(row, language) for row in rows)


def _in_words(row: dict[str, Any], language: Language) -> dict[str, str]:
    said = {name: language.t(row[name]) for name in _OUR_WORDS if row.get(name)}
    said |= {name: language.t("yes" if value else "no") for name, value in row.items() if isinstance(value, bool)}
    return said | {
        name: language.t(word) for name, word in (("source", "merged"), ("vehicle", "total")) if row.get(name) == word
    }


def _csv_cell(name: str, value: Any) -> Any:
    if isinstance(value := flat(value), str) and value.startswith(_FORMULA_STARTS):
        return "'" + value
    return f"{value:.3f}" if name.endswith("km") and isinstance(value, float) else value
