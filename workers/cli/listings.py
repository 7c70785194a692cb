"""Listings that may go to the terminal or to a file, in any of our formats."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.reports import export
from workers.cli.output import Format, say, show


class FileFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    XLSX = "xlsx"
    PARQUET = "parquet"


AnyForm = Annotated[FileFormat | None, typer.Option("--format", case_sensitive=False)]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A .csv, .json, .xlsx or .parquet file.")]

_BINARY_WRITERS = {FileFormat.XLSX: export.write_xlsx, FileFormat.PARQUET: export.write_parquet}


class Listing:
    """Making one refuses what cannot be written, before any work is done or an existing file is emptied."""

    def __init__(self, columns: Sequence[str], form: FileFormat | None, output: Path | None) -> None:
        self.columns = columns
        self.output = output
        self.form = form or (_format_of(output) if output else FileFormat.TABLE)
        if self.form in _BINARY_WRITERS and not output and sys.stdout.isatty():
            raise MileageError(Message("{form} needs a file: give --output FILE.{form}", form=self.form))
        if self.form is FileFormat.PARQUET:
            export.parquet_schema(columns)

    @property
    def is_a_table(self) -> bool:
        """Whether it goes to the terminal, for a person to read."""
        return self.form is FileFormat.TABLE and not self.output

    def write(self, rows: Iterable[dict[str, Any]], in_a_table: Sequence[str] | None = None) -> None:
        """Write the rows. A table on the terminal shows only the columns `in_a_table`, if those are given."""
        if self.output:
            self._to_file(self.output, rows)
            say(f"Wrote {self.output}.")
        elif self.form in _BINARY_WRITERS:
            _BINARY_WRITERS[self.form](sys.stdout.buffer, self.columns, rows)
        elif self.is_a_table:
            show(in_a_table or self.columns, rows)
        else:
            show(self.columns, rows, Format(self.form))

    def _to_file(self, output: Path, rows: Iterable[dict[str, Any]]) -> None:
        try:
            if self.form in _BINARY_WRITERS:
                with output.open("wb") as binary:
                    _BINARY_WRITERS[self.form](binary, self.columns, rows)
            elif self.form is FileFormat.JSON:
                with output.open("w", encoding="utf-8", newline="") as text:
                    export.write_json(text, self.columns, rows)
            else:
                # Excel reads a CSV as UTF-8 only if it begins with a byte order mark.
                with output.open("w", encoding="utf-8-sig", newline="") as text:
                    export.write_csv(text, self.columns, rows)
        except OSError as error:
            raise MileageError(
                Message("{output} cannot be written: {strerror}", output=output, strerror=error.strerror)
            ) from None


def _format_of(output: Path) -> FileFormat:
    try:
        return FileFormat(output.suffix.lower().removeprefix("."))
    except ValueError:
        raise MileageError(
            Message("{output} does not end in .csv, .json, .xlsx or .parquet: give --format", output=output)
        ) from None
