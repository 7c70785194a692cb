"""Loading a small table that people keep by hand, whose every column must be one that we know."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from mileage.core.calendar import zone_named
from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import COMMA, NEW_LINE, Message, counted, joined
from mileage.inputs.files.opening import naming, open_tables, shown_name
from mileage.inputs.files.table import NoHeader, Table, as_names, is_blank
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import plain
from mileage.inputs.numbers import decimal_mark
from mileage.inputs.rows import as_name
from mileage.inputs.times import TimeReader

T = TypeVar("T")

REMARKS = ("remark", "remarks", "note", "notes", "comment", "comments", "备注")
"""Columns that are passed over."""


class Row(NamedTuple):
    """One row of a sheet, with what the whole table shows about how its times and numbers are written."""

    cells: dict[str, object]
    """By field. A field that has no column is absent."""
    times: TimeReader
    decimal_mark: str | None

    def name(self, field: str) -> str:
        """Give a cell as an id or a name. An empty cell gives an empty text."""
        return as_name(self.cells.get(field))

    def text(self, field: str) -> str | None:
        """Give a cell as words with single spaces between them. An empty cell gives None."""
        return " ".join(self.name(field).split()) or None


class _RawRow(NamedTuple):
    place: Message
    """Where it stands, as the start of a message, such as `fleet.csv, line 7: `."""
    cells: dict[str, object]


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """The description of one kind of list."""

    noun: Message
    """What one row is called in messages, such as "customer"."""
    names: dict[str, str]
    """For each field, the names that its column may have: in lower case, without punctuation, divided by spaces."""
    needed: tuple[str, ...]
    """The fields that a header must have."""
    options: tuple[str, ...]
    """The keys of a mapping that apply to this list. Any other is refused."""
    time_fields: tuple[str, ...] = ()
    """The fields whose cells may show whether the day or the month comes first."""
    number_fields: tuple[str, ...] = ()
    """The fields whose cells may show the decimal mark."""
    max_rows: int = 100_000
    max_listed: int | None = None
    """How many bad rows a refusal lists. None lists them all."""

    def load(
        self, path: Path, mapping: Mapping, zone: ZoneInfo, convert: Callable[[Row], T | None]
    ) -> list[tuple[Message, T]]:
        """Give the value of every row with its place, as `read` does, but refuse the whole file if any row is bad."""
        found, problems = self.read(path, mapping, zone, convert)
        if problems:
            raise refusal(self.noun, problems, self.max_listed)
        return found

    def read(
        self, path: Path, mapping: Mapping, zone: ZoneInfo, convert: Callable[[Row], T | None]
    ) -> tuple[list[tuple[Message, T]], list[Message]]:
        """Give the value of each good row with its place, and a message for each bad row.

        `convert` is called for each row in order. It gives the row's value, gives None to pass the row over, or raises
        a `MileageError` for a bad row. Times without an offset are in the mapping's zone, or else in `zone`.
        """
        self._refuse_other_options(mapping)
        found: list[tuple[Message, T]] = []
        problems: list[Message] = []
        for rows in self._tables(path, mapping, problems):
            times_zone = zone_named(mapping.tz) if mapping.tz else zone
            times = TimeReader(times_zone, mapping.date_order, has_options=False)
            times.learn(_cells_of(rows, self.time_fields))
            mark = mapping.decimal or decimal_mark(_cells_of(rows, self.number_fields))
            for place, cells in rows:
                try:
                    value = convert(Row(cells, times, mark))
                except MileageError as error:
                    problems.append(Message("{place}{fault}", place=place, fault=error.message))
                    continue
                if value is not None:
                    found.append((place, value))
        return found, problems

    def _refuse_other_options(self, mapping: Mapping) -> None:
        unused = mapping.model_dump(exclude_none=True).keys() - self.options
        if unused:
            message = Message(
                "a file of {noun}s takes {options}, and not {unused}",
                noun=self.noun,
                options=joined(self.options, COMMA),
                unused=min(unused),
            )
            raise MileageError(message)

    def _tables(self, path: Path, mapping: Mapping, problems: list[Message]) -> list[list[_RawRow]]:
        """Give the rows of each table in the file. Those that do not fit their header are added to `problems`."""
        name = shown_name(path)
        with naming(name), path.open("rb") as stream:
            tables = open_tables(path, stream, mapping, self._is_header)
            try:
                return [list(self._rows(table, name, problems)) for table in tables]
            except NoHeader:
                *others, last = self.needed
                if others:
                    message = Message(
                        "no header has the columns {others} and {last}", others=joined(others, COMMA), last=last
                    )
                    raise MileageError(message) from None
                raise MileageError(Message("no header has the column {column}", column=last)) from None

    def _is_header(self, cells: Sequence[str]) -> bool:
        return set(self.needed) <= set(self._fields(cells))

    def _rows(self, table: Table, name: str, problems: list[Message]) -> Iterator[_RawRow]:
        fields = self._fields(table.header)
        self._refuse_other_columns(table.header, fields)
        count = 0
        for number, cells in table.rows:
            if isinstance(cells, BadPoint) or not is_blank(cells[len(fields) :]):
                problems.append(Message("{place}the row does not fit the header", place=_place(name, table, number)))
                continue
            if is_blank(cells) or as_names(cells) == list(table.header):
                continue
            count += 1
            if count > self.max_rows:
                raise MileageError(Message("it has over {most:,} rows", most=self.max_rows))
            yield _RawRow(_place(name, table, number), dict(zip(fields, cells, strict=False)))

    def _refuse_other_columns(self, header: Sequence[str], fields: list[str]) -> None:
        """An unknown column is not passed over, since it may be a field under a name that we do not know."""
        for name, field in zip(header, fields, strict=True):
            is_remark = not field and plain(name) in REMARKS
            if is_remark or not name:
                continue
            if not field or fields.count(field) > 1:
                message = Message(
                    "the column {name!r} is repeated or not one of {names}: rename or remove it",
                    name=name,
                    names=joined(self.names, COMMA),
                )
                raise MileageError(message)

    def _fields(self, header: Sequence[str]) -> list[str]:
        """Give the field of each column, or an empty text for a column that is not known."""
        field_by_name = {name: field for field, names in self.names.items() for name in names.split()}
        return [field_by_name.get(plain(name), "") for name in header]


def refusal(noun: Message, problems: list[Message], max_listed: int | None = None) -> MileageError:
    """Make the error for a list of which nothing is stored. It has a line for each bad row, up to `max_listed`."""
    heading = Message("no {noun} was stored, since {rows} cannot be:", noun=noun, rows=counted(len(problems), "row"))
    lines: list[str] = [heading, *problems[:max_listed]]
    if max_listed is not None and len(problems) > max_listed:
        lines.append("…")
    return MileageError(joined(lines, NEW_LINE))


def _place(name: str, table: Table, number: int) -> Message:
    return Message("{name}, {row}: ", name=name, row=table.numbering.place(number))


def _cells_of(rows: list[_RawRow], fields: tuple[str, ...]) -> Iterator[object]:
    for row in rows:
        for field in fields:
            yield row.cells.get(field)
