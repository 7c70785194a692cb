"""Loading a small table that people keep by hand, whose every column must be one that we know."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from mileage.core.calendar import Calendar, zone_named
from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import letters
from mileage.core.messages import AND, COMMA, NEW_LINE, Message, counted, joined
from mileage.inputs.dates import AmbiguousDates
from mileage.inputs.files.no_header import NoHeader
from mileage.inputs.files.opening import naming, open_tables, shown_name
from mileage.inputs.files.table import Cells, Table, ZeroPadded, as_names, is_blank
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import plain
from mileage.inputs.numbers import decimal_mark
from mileage.inputs.rows import as_name
from mileage.inputs.times import TimeReader, is_date_alone

T = TypeVar("T")

REMARKS = ("remark", "remarks", "note", "notes", "comment", "comments", "备注")
"""Columns that are passed over."""
TOTALS = ("TOTAL", "合计", "总计")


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

    def as_shown(self, field: str) -> str | None:
        """Like `text`. A workbook may store the id 0042 as the number 42, with a format that shows the zeros."""
        cell = self.cells.get(field)
        return cell.shown if isinstance(cell, ZeroPadded) else self.text(field)

    def is_total(self) -> bool:
        """Say whether the row's first cell that has anything in it calls it the sum of the others."""
        first = next(filter(None, as_names(list(self.cells.values()))), "")
        return letters(first) in TOTALS

    def end_ms(self, field: str) -> int:
        """Read a time in which a date alone is the last day: 2026-06-30 ends at the midnight before 1 July."""
        text = self.text(field) or ""
        time_ms = self.times.read_moment(text)
        cell = self.cells[field]
        is_workbook_date = isinstance(cell, datetime) and cell.time() == time()  # it stores a date as its midnight
        if time_ms and (is_date_alone(text) or is_workbook_date):
            calendar = Calendar(self.times.zone)
            return calendar.end_ms(calendar.date_of(time_ms))
        return time_ms


class Tab(NamedTuple):
    """One table of a file: all of a CSV file, or one sheet of a workbook."""

    title: str
    """A workbook's name for it, or else the file's name."""
    place: str
    """Such as `fleet.xlsx, sheet 'Drivers'`. The only table of a file goes by the file's name."""
    header: Sequence[str]
    columns: dict[str, str]
    """For each field that it has, the name of its column."""
    rows: list[tuple[Message, Row]]
    """Each with where it stands, as the start of a message, such as `fleet.csv, line 7: `."""


class _RawRow(NamedTuple):
    number: int
    cells: Cells | None
    """None if they do not fit the header."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """The description of one kind of list."""

    noun: Message
    """What one row is called in messages, such as "customer"."""
    names: dict[str, str]
    """For each field, the names that its column may have: in lower case, without punctuation, divided by spaces."""
    needed: tuple[str, ...]
    """The fields that a header must have. With none, it must have any two."""
    options: tuple[str, ...]
    """The keys of a mapping that apply to this list. Any other is refused."""
    passed_over: str = ""
    """The names of columns that such lists often have, and that decide nothing. They are written as in `names`."""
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

        `convert` is as for `converted`. Times without an offset are in the mapping's zone, or else in `zone`.
        """
        found: list[tuple[Message, T]] = []
        problems: list[Message] = []
        for tab in self.tabs(path, mapping, zone, problems):
            found += converted(tab.rows, convert, problems)
        return found, problems

    def tabs(self, path: Path, mapping: Mapping, zone: ZoneInfo, problems: list[Message]) -> list[Tab]:
        """Give each table of the file that has this list's header. A row that does not fit it goes to `problems`."""
        self._refuse_other_options(mapping)
        name = shown_name(path)
        tables = self._tables(path, mapping)
        tabs = []
        for table, raw_rows in tables:
            tab_place = name if len(tables) == 1 else Message("{name}, {row}", name=name, row=table.kind)
            fields = self._fields(table.header)
            placed: list[tuple[Message, dict[str, object]]] = []
            for number, cells in raw_rows:
                place = Message("{name}, {row}: ", name=tab_place, row=table.numbering.place(number))
                if cells is None:
                    problems.append(Message("{place}the row does not fit the header", place=place))
                else:
                    placed.append((place, dict(zip(fields, cells, strict=False))))

            times = TimeReader(zone_named(mapping.tz) if mapping.tz else zone, mapping.date_order, has_options=False)
            times.learn(_cells_of(placed, self.time_fields))
            mark = mapping.decimal or decimal_mark(_cells_of(placed, self.number_fields))
            columns = {field: column for field, column in zip(fields, table.header, strict=True) if field}
            rows = [(place, Row(by_field, times, mark)) for place, by_field in placed]
            tabs.append(Tab(_title(table) or path.name, tab_place, table.header, columns, rows))
        return tabs

    def fits(self, header: Sequence[str]) -> bool:
        """Say whether the header has all that this list needs, and no column that it would refuse."""
        return self.is_header(header) and self._other_column(header) is None

    def unfit(self, header: Sequence[str], fault: Message) -> MileageError:
        """Make the error for a header that is refused. If it is another list's, the error says where that belongs."""
        from mileage.inputs.sheets.belonging import advice_for  # it imports every list

        advice = advice_for(header, but_not=self)
        return MileageError(Message("{fault}. {advice}", fault=fault, advice=advice) if advice else fault)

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

    def _tables(self, path: Path, mapping: Mapping) -> list[tuple[Table, list[_RawRow]]]:
        """Give each table in the file with its rows."""
        nearest: Sequence[str] = ()

        def is_header(cells: Sequence[str]) -> bool:
            nonlocal nearest
            nearest = max(nearest, cells, key=self._likeness)
            return self.is_header(cells)

        with naming(shown_name(path)), path.open("rb") as stream:
            try:
                return [(table, list(self._rows(table))) for table in open_tables(path, stream, mapping, is_header)]
            except NoHeader:
                raise self._no_header(nearest) from None

    def _likeness(self, cells: Sequence[str]) -> tuple[int, int]:
        """The more known names a row has, and then the more cells, the likelier it was meant as the header."""
        return len(set(self._fields(cells)) - {""}), sum(map(bool, cells))

    def is_header(self, cells: Sequence[str]) -> bool:
        """Say whether the cells name all that this list needs, whatever else they name."""
        fields = set(self._fields(cells)) - {""}
        return fields >= set(self.needed) if self.needed else len(fields) >= 2

    def _no_header(self, nearest: Sequence[str]) -> MileageError:
        """Make the error that says what the row that is most like a header lacks."""
        if not self.needed:
            names = joined(self.names, COMMA)
            return self.unfit(nearest, Message("no header has two of the columns {names}", names=names))
        fields = self._fields(nearest)
        *others, last = [field for field in self.needed if field not in fields]
        if others:
            fault = Message("no header has the columns {others} and {last}", others=joined(others, COMMA), last=last)
            return self.unfit(nearest, fault)
        fault = Message("no header has the column {column}", column=last)
        is_this_list = self._other_column(nearest) is None
        return MileageError(fault) if is_this_list else self.unfit(nearest, fault)

    def _rows(self, table: Table) -> Iterator[_RawRow]:
        self._refuse_other_columns(table.header)
        count = 0
        for number, cells in table.rows:
            if isinstance(cells, BadPoint) or not is_blank(cells[len(table.header) :]):
                yield _RawRow(number, None)
                continue
            if is_blank(cells) or as_names(cells) == list(table.header):
                continue
            count += 1
            if count > self.max_rows:
                raise MileageError(Message("it has over {most:,} rows", most=self.max_rows))
            yield _RawRow(number, cells)

    def _refuse_other_columns(self, header: Sequence[str]) -> None:
        """An unknown column is not passed over, since it may be a field under a name that we do not know."""
        if name := self._other_column(header):
            message = Message(
                "the column {name!r} is repeated or not one of {names}: rename or remove it",
                name=name,
                names=joined(self.names, COMMA),
            )
            raise self.unfit(header, message)

    def _other_column(self, header: Sequence[str]) -> str | None:
        """Give the name of the first column that is repeated, or is neither a field nor passed over."""
        fields = self._fields(header)
        passed_over = {"", *REMARKS, *self.passed_over.split()}  # a column of row numbers may be called #
        for name, field in zip(header, fields, strict=True):
            if field and fields.count(field) > 1:
                return name
            if not field and plain(name) not in passed_over:
                return name
        return None

    def _fields(self, header: Sequence[str]) -> list[str]:
        """Give the field of each column, or an empty text for a column that is not known."""
        return [self._field_by_name.get(plain(name), "") for name in header]

    @cached_property
    def _field_by_name(self) -> dict[str, str]:
        return {name: field for field, names in self.names.items() for name in names.split()}


def converted(
    rows: list[tuple[Message, Row]], convert: Callable[[Row], T | None], problems: list[Message]
) -> list[tuple[Message, T]]:
    """Give the value of each good row with its place, and add a message for each bad one to `problems`.

    `convert` is called for each row in order. It gives the row's value, gives None to pass the row over, or raises a
    `MileageError` for a bad row.
    """
    found = []
    for place, row in rows:
        try:
            value = convert(row)
        except MileageError as error:
            problems.append(problem_at(place, error))
            continue
        if value is not None:
            found.append((place, value))
    return found


def problem_at(place: Message, error: MileageError) -> Message:
    """Word a row's fault. Every list takes a date order, and so a date that could be two advises giving that."""
    fault = error.message
    if isinstance(error, AmbiguousDates):
        text = str(fault.values["text"])
        orders = Message("dmy or mdy") if text[-4:].isdecimal() else Message("dmy, mdy or ymd")
        advice = Message("give --date-order {orders}", on_web='set "Date order" to {orders}', orders=orders)
        fault = Message("the date {text!r} can be read in more than one way: {advice}", text=text, advice=advice)
    return Message("{place}{fault}", place=place, fault=fault)


def unread_tabs(path: Path, mapping: Mapping, read: list[Tab]) -> list[Message]:
    """Give a note if a workbook has sheets that are not empty, and are not among those that were `read`."""
    titles = []
    with suppress(NoHeader), path.open("rb") as stream:
        for table in open_tables(path, stream, mapping, any):
            title = _title(table)
            if title and all(title != tab.title for tab in read):
                titles.append(repr(title))
    if not titles:
        return []
    return [Message("Passed over for lack of a known header: the sheet {titles}.", titles=joined(titles, AND))]


def refusal(noun: Message, problems: list[Message], max_listed: int | None = None) -> MileageError:
    """Make the error for a list of which nothing is stored. It has a line for each bad row, up to `max_listed`."""
    heading = Message("no {noun} was stored, since {rows} cannot be:", noun=noun, rows=counted(len(problems), "row"))
    lines: list[str] = [heading, *problems[:max_listed]]
    if max_listed is not None and len(problems) > max_listed:
        lines.append("…")
    return MileageError(joined(lines, NEW_LINE))


def _title(table: Table) -> str:
    """Give the name of a workbook's sheet. Any other table has none."""
    return str(table.kind.values.get("title", "")) if isinstance(table.kind, Message) else ""


def _cells_of(rows: list[tuple[Message, dict[str, object]]], fields: tuple[str, ...]) -> Iterator[object]:
    for _, cells in rows:
        for field in fields:
            yield cells.get(field)
