"""JSON and JSON Lines: a list of records, an object that holds such a list, or one record on each line."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import ijson

from mileage.errors import BadPoint, MileageError
from mileage.sources.columns import field_of
from mileage.sources.files.delimited import MAX_LINE_CHARS
from mileage.sources.files.table import SAMPLE_ROWS, Rows, Table
from mileage.sources.mapping import Mapping
from mileage.sources.nested import MAX_DEPTH, MAX_FIELDS, flatten

Records = Iterator[tuple[int, dict[str, Any] | BadPoint]]


class _Utf8:
    """The text that was peeked at and the rest of it, as the bytes that ijson reads."""

    def __init__(self, top: str, rest: IO[str]) -> None:
        self._parts = io.StringIO(top), rest

    def read(self, size: int) -> bytes:
        return (self._parts[0].read(size) or self._parts[1].read(size)).encode()


def open_json(stream: IO[bytes], mapping: Mapping) -> Table:
    text = io.TextIOWrapper(stream, encoding=mapping.encoding or "utf-8-sig")
    top = text.read(MAX_LINE_CHARS)
    if re.match(r"\s*\{.*\n\s*\{", top) and not re.match(r"\s*\{.*[\[,:]\s*\n", top):
        lines = chain(io.StringIO(top + text.readline(MAX_LINE_CHARS)), iter(lambda: text.readline(MAX_LINE_CHARS), ""))
        kind, place, records = "JSON Lines", "line", _from_lines(lines)
    else:
        kind, place, records = "JSON", "record", _from_document(_Utf8(top, text), _list_path(top))
    sample = list(islice(records, SAMPLE_ROWS))
    paths = dict.fromkeys(path for _, record in sample if isinstance(record, dict) for path in record)
    if not paths:
        raise MileageError(f"{place} 1: {sample[0][1]}" if sample and sample[0][1] else "it holds no records")
    if len(sample) == SAMPLE_ROWS:  # a named field may first appear later
        paths |= dict.fromkeys(name.lower() for name in mapping.named())
    header = [path for number, path in enumerate(paths) if number < MAX_FIELDS or field_of(path)]
    return Table(kind, header, _rows(chain(sample, records), header, mapping), place)


def _list_path(top: str) -> str:
    """Where the records are: in the first list of objects that have a time, or else the document is one."""
    try:
        for prefix, event, value in ijson.parse(io.BytesIO(top.encode()), use_float=True, multiple_values=True):
            if prefix.count(".") > MAX_DEPTH:
                raise MileageError(f"it is nested over {MAX_DEPTH} levels deep")
            if event == "map_key" and "item" in prefix.split(".") and field_of(value) in ("time", "date"):
                return str(prefix[: prefix.rindex("item") + len("item")])
    except ijson.JSONError:
        pass  # `top` may end in mid-record; a real fault is met again when the document is read
    return "item" if top.lstrip().startswith("[") else ""


def _from_document(source: _Utf8, path: str) -> Records:
    """Records inherit the plain members of the objects around them, such as the vehicle's name."""
    number, inherited, builder, size = 0, list[dict[str, Any]](), None, 0
    try:
        for prefix, event, value in ijson.parse(source, use_float=True, multiple_values=True):
            if builder is None and prefix == path and event not in ("map_key", "end_map", "end_array"):
                builder, size = ijson.ObjectBuilder(), 0
            if builder is not None:
                builder.event(event, value)
                if (size := size + 1) > 10 * MAX_FIELDS:
                    raise MileageError(f"record {number + 1} has over {MAX_FIELDS:,} fields: name its --column time")
                if prefix == path and event not in ("start_map", "start_array", "map_key"):
                    yield (number := number + 1), _flat(builder.value, inherited)
                    builder = None
            elif event == "start_map":
                inherited.append({})
            elif event == "end_map":
                inherited.pop()
            elif inherited and event in ("string", "number") and field_of(prefix) in ("vehicle", "phone"):
                inherited[-1][prefix.rpartition("item.")[2].lower()] = value
    except ijson.JSONError as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise MileageError(f"the JSON is broken after record {number}: {cause.splitlines()[0]}") from None


def _from_lines(lines: Iterator[str]) -> Records:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, _flat(json.loads(line), [])
            except (ValueError, RecursionError) as error:
                yield number, BadPoint("corrupt", f"the line is not JSON: {str(error).partition(':')[0]}")


def _flat(record: object, inherited: list[dict[str, Any]]) -> dict[str, Any] | BadPoint:
    try:
        flat = flatten(record)
    except BadPoint as error:
        return error
    for members in reversed(inherited):
        flat = members | flat
    return flat


def _rows(records: Records, header: list[str], mapping: Mapping) -> Rows:
    seen, present = set(header), set(map(field_of, header))
    for number, record in records:
        if isinstance(record, BadPoint):
            yield number, record
            continue
        for path in record.keys() - seen:
            if (field := field_of(path)) and field not in present and getattr(mapping, field) is None:
                raise MileageError(f"{path!r} first appears in record {number}: give --column {field}={path}")
        yield number, [record.get(path) for path in header]
