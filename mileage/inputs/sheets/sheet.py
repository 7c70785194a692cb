"""Small tables that people keep by hand, whose every column must be one that we know."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mileage.core.errors import BadPoint, MileageError
from mileage.inputs.files.opening import naming, open_tables
from mileage.inputs.files.table import NoHeader, Table, as_names, is_blank
from mileage.inputs.mapping import Mapping

REMARKS = ("remark", "remarks", "note", "notes", "comment", "comments", "备注")
"""Columns that are passed over."""

Row = tuple[str, dict[str, object]]
"""Its place, as the start of a message, and its cells by field."""


@dataclass(frozen=True)
class Sheet:
    names: dict[str, str]
    """For each field, the names that its column may have, in lower case and without punctuation."""
    needed: tuple[str, ...]
    max_rows: int

    def read(self, path: Path, mapping: Mapping, problems: list[str]) -> list[list[Row]]:
        """The rows of each table in the file. Those that do not fit their header are added to `problems`."""
        with naming(path), path.open("rb") as stream:
            tables = open_tables(path, stream, mapping, lambda cells: set(self.needed) <= set(self._fields(cells)))
            try:
                return [list(self._rows(table, f"{path}, {table.place}", problems)) for table in tables]
            except NoHeader:
                columns = f"s {', '.join(self.needed[:-1])} and" * (len(self.needed) > 1)
                raise MileageError(f"no header has the column{columns} {self.needed[-1]}") from None

    def _rows(self, table: Table, where: str, problems: list[str]) -> Iterator[Row]:
        fields = self._fields(table.header)
        for name, field in zip(table.header, fields, strict=True):
            if not field and _bare(name) in REMARKS:
                continue
            if name and (not field or fields.count(field) > 1):  # it may be a field, under a name that we do not know
                raise MileageError(
                    f"the column {name!r} is repeated or not one of {', '.join(self.names)}: rename or remove it"
                )
        rows = 0
        for number, cells in table.rows:
            if isinstance(cells, BadPoint) or not is_blank(cells[len(fields) :]):
                problems.append(f"{where} {number}: the row does not fit the header")
            elif not is_blank(cells) and as_names(cells) != list(table.header):
                if (rows := rows + 1) > self.max_rows:
                    raise MileageError(f"it has over {self.max_rows:,} rows")
                yield f"{where} {number}: ", dict(zip(fields, cells, strict=False))

    def _fields(self, header: Sequence[str]) -> list[str]:
        known = {name: field for field, names in self.names.items() for name in names.split()}
        return [known.get(_bare(name), "") for name in header]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
