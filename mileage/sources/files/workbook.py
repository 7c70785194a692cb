"""xlsx workbooks."""

import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from openpyxl import load_workbook

from mileage.errors import MileageError
from mileage.sources.files.table import IsHeader, NoHeader, Rows, Table, take_header

MAX_UNPACKED_BYTES = 2 << 30
MAX_SHARED_TEXT_BYTES = 256 << 20
"""A workbook's texts are held in memory."""


def open_workbook(stream: IO[bytes], is_header: IsHeader, columns: Sequence[str] | None) -> Iterator[Table]:
    """Every visible sheet that has a header; with `columns`, those without one too."""
    with tempfile.TemporaryFile() as copy:  # a zip is read from its end, which a pipe does not allow
        shutil.copyfileobj(stream, copy)
        with _reading():
            _check_size(zipfile.ZipFile(copy))
            book = load_workbook(copy, read_only=True, data_only=True)
        found = False
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            header, above = take_header(rows := _rows(sheet), is_header) or ([], [])
            if header or columns:
                found = True
                kind = f"sheet {sheet.title!r}"
                yield Table(kind, columns or header, rows if header else _rows(sheet), "row", above=above)
        if not found:
            raise NoHeader


def _rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    with _reading():
        yield from enumerate(sheet.iter_rows(values_only=True), 1)


def _check_size(archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    texts = sum(
        part.file_size for part in parts if "worksheets/" not in part.filename and "media/" not in part.filename
    )
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES or texts > MAX_SHARED_TEXT_BYTES:
        raise MileageError("the workbook unpacks to over 2 GB, or over 256 MB of text: save it as CSV")


@contextmanager
def _reading() -> Iterator[None]:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that we do not read
    try:
        yield
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError) as error:
        raise MileageError(f"it is not a whole xlsx workbook, or it has a password ({error})") from None
