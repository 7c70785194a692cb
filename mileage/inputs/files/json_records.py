"""JSON and JSON Lines: a list of records, an object that holds such a list, or one record on each line."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice, starmap
from typing import IO, Any

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.columns import field_of
from mileage.inputs.files import geojson
from mileage.inputs.files.allowance import CHARACTERS, ROWS, VALUES, Allowance
from mileage.inputs.files.delimited import MAX_LINE_CHARS
from mileage.inputs.files.json_document import records_in
from mileage.inputs.files.json_events import check_names
from mileage.inputs.files.table import Rows, Table, take_sample
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import guess
from mileage.inputs.nested import MAX_FIELDS, flatten
from mileage.inputs.presets import preset_for
from mileage.inputs.words import Numbering, located

Records = Iterator[tuple[int, dict[str, Any] | BadPoint]]
"""Each flat record with its number, or the fault of one that could not be read."""

_STAMP = re.compile(r"\s*\d{4}-\d\d-\d\d[^{\n]*(?=\{)")
"""What a recorder writes before each line's JSON."""


def open_json(stream: IO[bytes], mapping: Mapping, allowance: Allowance) -> Table:
    """Give a table whose columns are the dotted paths in the first records."""
    text = io.TextIOWrapper(stream, encoding=mapping.encoding or "utf-8-sig")
    top = text.read(MAX_LINE_CHARS)
    if _is_json_lines(top):
        kind = "JSON Lines"
        numbering = Numbering.LINE
        records = _from_lines(_pieces(top, text), allowance)
    else:
        kind = "JSON"
        numbering = Numbering.RECORD
        records = chain.from_iterable(starmap(_flat, records_in(top, text, mapping, allowance)))
    sample = take_sample(records, allowance)
    paths = _paths_in(sample, numbering)
    if following := list(islice(records, 1)):  # a named field may first appear later
        sample += following
        expected = [*mapping.named(), *_still_expected(list(paths), mapping)]
        paths |= dict.fromkeys(name.lower() for name in expected)
    header = [path for number, path in enumerate(paths) if number < MAX_FIELDS or field_of(path)]
    return Table(kind, header, _rows(chain(sample, records), header, mapping), numbering)


def _is_json_lines(top: str) -> bool:
    if _STAMP.match(top):
        return True
    two_lines_begin_objects = re.match(r"\s*\{.*\n\s*\{", top)
    first_line_goes_on = re.match(r"\s*\{.*[\[,:]\s*\n", top)
    return bool(two_lines_begin_objects and not first_line_goes_on)


def _paths_in(sample: list[tuple[int, dict[str, Any] | BadPoint]], numbering: Numbering) -> dict[str, None]:
    """Give the paths in the order in which they first come. A sample that has none is refused."""
    paths = dict.fromkeys(path for _, record in sample if isinstance(record, dict) for path in record)
    if not paths:
        _, first_record = sample[0] if sample else (0, None)
        if isinstance(first_record, BadPoint):
            raise MileageError(located(numbering.place(1), first_record.message))
        raise MileageError(Message("it holds no records"))
    check_names(paths)
    return paths


def _still_expected(paths: list[str], mapping: Mapping) -> list[str]:
    """Give a preset's paths for the fields that no record has had so far, other than the vehicle."""
    preset = preset_for(paths, mapping.preset)
    if not preset:
        return []
    settled = {"vehicle", *map(field_of, paths)}
    return [name for field, name in preset.columns(mapping).items() if name and field not in settled]


def _pieces(top: str, rest: IO[str]) -> Iterator[str]:
    """Give the lines of `top` and then of `rest`. A line that is too long comes in several pieces."""
    yield from io.StringIO(top + rest.readline(MAX_LINE_CHARS + 1))
    while piece := rest.readline(MAX_LINE_CHARS + 1):
        yield piece


def _from_lines(pieces: Iterator[str], allowance: Allowance) -> Records:
    number = 0
    next_begins_line = True
    for line in pieces:
        allowance.spend(CHARACTERS, len(line))
        begins_line = next_begins_line
        next_begins_line = line.endswith("\n")
        if not begins_line:
            continue
        number += 1
        if len(line) > MAX_LINE_CHARS:
            message = Message("the line is longer than {most:,} characters", most=MAX_LINE_CHARS)
            yield number, BadPoint("oversized", message)
        elif not line.strip():
            allowance.spend(ROWS, 1)
        else:
            allowance.spend(VALUES, line.count(",") + line.count("[") + line.count("{"))
            if stamp := _STAMP.match(line):
                line = line[stamp.end() :]
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                cause, _, _ = str(error).partition(":")
                yield number, BadPoint("corrupt", Message("the line is not JSON: {cause}", cause=cause))
            else:
                yield from _flat(number, record, {})


def _flat(number: int, record: object, inherited: dict[str, Any]) -> Records:
    """Give the record as one flat one, or a GeoJSON line as one for each of its points."""
    try:
        if geojson.is_line(record):
            for point in geojson.points_of(record):
                yield number, point if isinstance(point, BadPoint) else inherited | point
        else:
            yield number, inherited | flatten(record)
    except BadPoint as error:
        yield number, error


def _rows(records: Records, header: list[str], mapping: Mapping) -> Rows:
    """A path that is not in the header is passed over, unless it is a field that the points would then lack."""
    seen = set(header)
    present = set(map(field_of, header))
    for number, record in records:
        if isinstance(record, BadPoint):
            yield number, record
            continue
        for path in record.keys() - seen:
            seen.add(path)
            check_names(seen)
            found = guess(path)
            if found and found.is_usual and found.field not in present and getattr(mapping, found.field) is None:
                message = Message(
                    "{path!r} first appears in record {number}: give --column {field}={path}",
                    on_web='{path!r} first appears in record {number}: give {field}={path} under "Column names"',
                    path=path,
                    number=number,
                    field=found.field,
                )
                raise MileageError(message)
        yield number, [record.get(path) for path in header]
