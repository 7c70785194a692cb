"""JSON and JSON Lines: a list of records, an object that holds such a list, or one record on each line."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice, starmap
from typing import IO, Any

from mileage.core.errors import BadPoint, MileageError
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

Records = Iterator[tuple[int, dict[str, Any] | BadPoint]]

_STAMP = re.compile(r"\s*\d{4}-\d\d-\d\d[^{\n]*(?=\{)")
"""What a recorder writes before each line's JSON."""


def open_json(stream: IO[bytes], mapping: Mapping, allowance: Allowance) -> Table:
    text = io.TextIOWrapper(stream, encoding=mapping.encoding or "utf-8-sig")
    top = text.read(MAX_LINE_CHARS)
    if _STAMP.match(top) or (re.match(r"\s*\{.*\n\s*\{", top) and not re.match(r"\s*\{.*[\[,:]\s*\n", top)):
        pieces = chain(
            io.StringIO(top + text.readline(MAX_LINE_CHARS + 1)), iter(lambda: text.readline(MAX_LINE_CHARS + 1), "")
        )
        kind, place, records = "JSON Lines", "line", _from_lines(pieces, allowance)
    else:
        found = records_in(top, text, mapping, allowance)
        kind, place, records = "JSON", "record", chain.from_iterable(starmap(_flat, found))
    sample = take_sample(records, allowance)
    paths = dict.fromkeys(path for _, record in sample if isinstance(record, dict) for path in record)
    if not paths:
        raise MileageError(f"{place} 1: {sample[0][1]}" if sample and sample[0][1] else "it holds no records")
    check_names(paths)
    if following := list(islice(records, 1)):  # a named field may first appear later
        sample += following
        paths |= dict.fromkeys(name.lower() for name in [*mapping.named(), *_still_expected(list(paths), mapping)])
    header = [path for number, path in enumerate(paths) if number < MAX_FIELDS or field_of(path)]
    return Table(kind, header, _rows(chain(sample, records), header, mapping), place)


def _still_expected(paths: list[str], mapping: Mapping) -> list[str]:
    preset, present = preset_for(paths, mapping.preset), set(map(field_of, paths))
    columns = preset.columns(mapping) if preset else {}
    return [name for field, name in columns.items() if name and field not in present | {"vehicle"}]


def _from_lines(pieces: Iterator[str], allowance: Allowance) -> Records:
    """A line that is too long comes in several pieces."""
    number, is_start = 0, True
    for line in pieces:
        allowance.spend(CHARACTERS, len(line))
        begins, is_start = is_start, line.endswith("\n")
        if not begins:
            continue
        number += 1
        if len(line) > MAX_LINE_CHARS:
            yield number, BadPoint("oversized", f"the line is longer than {MAX_LINE_CHARS:,} characters")
        elif not line.strip():
            allowance.spend(ROWS, 1)
        else:
            allowance.spend(VALUES, line.count(",") + line.count("[") + line.count("{"))
            try:
                record = json.loads(line[stamp.end() :] if (stamp := _STAMP.match(line)) else line)
            except (ValueError, RecursionError) as error:
                yield number, BadPoint("corrupt", f"the line is not JSON: {str(error).partition(':')[0]}")
            else:
                yield from _flat(number, record, {})


def _flat(number: int, record: object, inherited: dict[str, Any]) -> Records:
    try:
        for flat in geojson.points_of(record) if geojson.is_line(record) else [flatten(record)]:
            yield number, flat if isinstance(flat, BadPoint) else inherited | flat
    except BadPoint as error:
        yield number, error


def _rows(records: Records, header: list[str], mapping: Mapping) -> Rows:
    seen, present = set(header), set(map(field_of, header))
    for number, record in records:
        if isinstance(record, BadPoint):
            yield number, record
            continue
        for path in record.keys() - seen:
            seen.add(path)
            check_names(seen)
            found = guess(path)
            if found and found.is_usual and found.field not in present and getattr(mapping, found.field) is None:
                raise MileageError(f"{path!r} first appears in record {number}: give --column {found.field}={path}")
        yield number, [record.get(path) for path in header]
