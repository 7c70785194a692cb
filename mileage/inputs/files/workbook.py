"""xlsx workbooks. openpyxl's own reader builds every text, row and column that a file claims, whatever their size."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO

from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.allowance import CELLS, CHARACTERS, Allowance
from mileage.inputs.files.delimited import MAX_LINE_CHARS
from mileage.inputs.files.no_header import NoHeader
from mileage.inputs.files.table import HEADER_WITHIN, MAX_COLUMNS, Cells, IsHeader, Rows, Table, ZeroPadded, take_header
from mileage.inputs.files.workbook_parts import Book
from mileage.inputs.files.xml_walk import KEPT_TEXT_CHARS
from mileage.inputs.words import Numbering, cause_of


def open_workbook(
    file: IO[bytes], is_header: IsHeader, columns: Sequence[str] | None, allowance: Allowance
) -> Iterator[Table]:
    """Give a table for every visible sheet that has a header; with `columns`, for those without one too."""
    with tempfile.SpooledTemporaryFile(32 << 20) as texts:
        with _reading():
            book = Book(zipfile.ZipFile(file), texts, allowance)
            if not book.sheets:
                raise ValueError(Message("it has no visible sheet"))
        found = False
        for title, part in book.sheets:
            rows = _rows(book, part)
            header, above = take_header(rows, is_header) or ([], [])
            if not header:
                if not columns:
                    continue
                rows = _rows(book, part)  # the search for a header has used up the first rows
            found = True
            yield Table(Message("sheet {title!r}", title=title), columns or header, rows, Numbering.ROW, above=above)
        if not found:
            raise NoHeader(_first_rows(book))


def _first_rows(book: Book) -> list[Cells]:
    """Give the top of the first sheet."""
    _, part = book.sheets[0]
    return [cells for _, cells in islice(_rows(book, part), HEADER_WITHIN) if not isinstance(cells, BadPoint)]


def _rows(book: Book, part: str) -> Rows:
    """Give only the rows that the file has, so that a high row number costs nothing.

    An element comes when it ends: first a cell's value `v` or its inline texts `t`, then the cell `c`, then the row.
    """
    number = 0
    cells: list[object] = []
    chars = 0
    text = ""
    with _reading():
        for tag, parent, attributes, content in book.elements(part, {"row", "c", "v", "t"}):
            if tag == "c":
                value = _value(book, attributes, text) if text else None
                letters = attributes.get("r", "").rstrip("0123456789").replace("$", "")
                column = _column(letters) if letters else len(cells) + 1
                text = ""
                if isinstance(value, str):
                    chars += len(value)
                if column > MAX_COLUMNS or chars > MAX_LINE_CHARS:
                    message = Message(
                        "a row after row {number} has over {max_columns:,} columns or {max_line_chars:,} characters",
                        number=number,
                        max_columns=MAX_COLUMNS,
                        max_line_chars=MAX_LINE_CHARS,
                    )
                    raise MileageError(message)
                cells += [None] * (column - len(cells))
                cells[column - 1] = value
            elif tag == "row":
                number = int(float(attributes.get("r", number + 1)))
                if not 0 <= number < 1 << 53:
                    raise ValueError(Message("a row's number is out of range"))
                book.allowance.spend(CHARACTERS, chars)  # one shared text can fill every cell
                book.allowance.spend(CELLS, len(cells) // 10)  # also in sheets that turn out to have no header
                yield number, cells
                cells = []
                chars = 0
            elif tag == "v":
                text = text or content
            elif parent.endswith(("/is", "/is/r")):
                text = (text + content)[:KEPT_TEXT_CHARS]


def _column(letters: str) -> int:
    """Give 1 for A, and 27 for AA."""
    return column_index_from_string(letters) if len(letters) <= 3 else MAX_COLUMNS + 1


def _value(book: Book, attributes: dict[str, str], text: str) -> object:
    """Read a cell by its type: a number, a shared text, a boolean or a date. A number's style may make it a time."""
    match attributes.get("t", "n"):
        case "n":
            number = float(text) if "." in text or "e" in text.lower() else int(text)
            style = int(attributes.get("s") or 0)
            is_duration = book.date_styles.get(style)
            if is_duration is None:
                return _padded(number, book.least_digits[style]) if style in book.least_digits else number
            try:
                return from_excel(number, book.epoch, timedelta=is_duration)
            except (OverflowError, ValueError):
                return "#VALUE!"
        case "s":
            return book.text(int(text))
        case "b":
            return bool(int(text))
        case "d":
            return from_ISO8601(text)
        case _:
            return text


def _padded(number: float, digits: int) -> float:
    if not isinstance(number, int):
        return number
    padded = ZeroPadded(number)
    padded.shown = f"{number:0{digits}}"
    return padded


@contextmanager
def _reading() -> Iterator[None]:
    """Turn the ways in which a damaged workbook fails into one refusal."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        message = Message("it is not a whole xlsx workbook, or it has a password ({error})", error=cause_of(error))
        raise MileageError(message) from None
