"""Finding the list of records in a JSON document, and taking them one at a time."""

import io
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import IO, Any

import ijson

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.columns import field_of
from mileage.inputs.files.allowance import Allowance
from mileage.inputs.files.json_events import check_names, events
from mileage.inputs.mapping import Mapping
from mileage.inputs.nested import MAX_DEPTH, MAX_FIELDS

MAX_LINE_VALUES = 5_000_000
"""A GeoJSON line is held whole, since its times come before or after all its positions."""
_PART_OF_A_LINE = re.compile(r"(coordinates|coordinateproperties\.\w+|properties\.\w+)\.item", re.IGNORECASE)
MAX_RECORD_TEXT_BYTES = 100 << 20
MAX_INHERITED = 50
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_INNERMOST_ITEM = re.compile(r"(.*\.)?item(?=\.|$)")
_TIME = "time"
_PLACE = "place"
_TELLS = {"time": _TIME, "date": _TIME, "lat": _PLACE, "position": _PLACE, "odometer": _PLACE}
"""What each field tells of a point."""

_Events = Iterator[tuple[str, str, Any]]


def records_in(
    top: str, rest: IO[str], mapping: Mapping, allowance: Allowance
) -> Iterator[tuple[int, object, dict[str, Any]]]:
    """Give each record with its number, and the names that it inherits from the objects around it.

    `top` is the start of the document, which shows where the records are, and `rest` is what follows.
    """
    record_path = _list_path(top, mapping)
    surroundings = _Surroundings()
    number = 0
    stream = events(top, rest, allowance)
    try:
        for path, event, value in stream:
            if path == record_path and event not in ("map_key", "end_map", "end_array"):
                record = _record(chain([(path, event, value)], stream), number + 1)
                number += 1
                yield number, record, surroundings.names()
            else:
                surroundings.take(path, event, value)
    except ijson.JSONError as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        message = Message(
            "the JSON is broken after record {number}: {cause}", number=number, cause=cause.splitlines()[0]
        )
        raise MileageError(message) from None


class _Surroundings:
    """The vehicle or the phone that the objects around a record name, as in {"vin": "A1", "points": [...]}."""

    def __init__(self) -> None:
        self._open_objects: list[dict[str, Any]] = []
        self._names_a_vehicle: dict[str, bool] = {}

    def take(self, path: str, event: str, value: Any) -> None:
        """Take an event that is in no record."""
        if event == "start_map":
            self._open_objects.append({})
        elif event == "end_map":
            self._open_objects.pop()
        elif self._open_objects and event in ("string", "number"):
            if path not in self._names_a_vehicle:
                self._names_a_vehicle[path] = field_of(path) in ("vehicle", "phone")
                check_names(self._names_a_vehicle)
            if self._names_a_vehicle[path] and sum(map(len, self._open_objects)) < MAX_INHERITED:
                _, _, name = path.rpartition("item.")
                self._open_objects[-1][name.lower()] = value

    def names(self) -> dict[str, Any]:
        """Give what the next record inherits. An inner object's value goes before an outer one's."""
        names: dict[str, Any] = {}
        for members in self._open_objects:
            names |= members
        return names


def _record(stream: _Events, number: int) -> object:
    """Build the value that begins with the next event, and take no event beyond its end."""
    builder = ijson.ObjectBuilder()
    depth = 0  # the path cannot tell where a record ends, since an empty key gives a member its object's path
    text_bytes = 0
    line_values = 0
    for event_count, (path, event, value) in enumerate(stream, 1):
        builder.event(event, value)
        if isinstance(value, str):
            text_bytes += sys.getsizeof(value)
            if text_bytes > MAX_RECORD_TEXT_BYTES:
                message = Message(
                    "record {number} has over {most} MB of text", number=number, most=MAX_RECORD_TEXT_BYTES >> 20
                )
                raise MileageError(message)
        if event_count > 10 * MAX_FIELDS:  # only a GeoJSON line has reason to be much longer
            if _is_in_a_line(path) and event != "start_map":
                line_values += 1
            if event_count - line_values > 20 * MAX_FIELDS:
                message = Message(
                    "record {number} has over {most:,} fields: name its --column time",
                    on_web='record {number} has over {most:,} fields: name its time under "Column names"',
                    number=number,
                    most=MAX_FIELDS,
                )
                raise MileageError(message)
            if line_values > MAX_LINE_VALUES:
                message = Message(
                    "record {number} has over {most:,} values: split the line", number=number, most=MAX_LINE_VALUES
                )
                raise MileageError(message)
        depth += _NESTING.get(event, 0)
        if not depth:
            break
    return builder.value


@lru_cache(256)
def _is_in_a_line(path: str) -> bool:
    return bool(_PART_OF_A_LINE.search(path))


def _list_path(top: str, mapping: Mapping) -> str:
    """Give the path of the records, such as `data.points.item`.

    They are the first list of objects that have a time and a place; or else a time; or else GeoJSON's features. Failing
    those, the document is itself the list, or is one record.
    """
    field_by_key = {"t": "time", "pos": "lat", "geometry": "lat"}  # Wialon's and GeoJSON's
    for field in ("time", "lat"):
        if name := getattr(mapping, field):
            _, _, last_step = name.rpartition(".")
            field_by_key[last_step.lower()] = field
    told_by_list: dict[str, set[str]] = defaultdict(set)
    try:
        for path, event, key in events(top, io.StringIO(), Allowance()):
            if path.count(".") > MAX_DEPTH:
                raise MileageError(Message("it is nested over {most} levels deep", most=MAX_DEPTH))
            item = _INNERMOST_ITEM.match(path) if event == "map_key" else None
            if not item:
                continue
            told = told_by_list[item.group()]
            field = field_by_key.get(key.lower()) or field_of(key) or ""
            if field in _TELLS:
                told.add(_TELLS[field])
            if told == {_TIME, _PLACE}:
                return item.group()
    except ijson.JSONError:
        pass  # `top` may end in mid-record; a real fault is met again when the document is read
    for path, told in told_by_list.items():
        if _TIME in told:
            return path
    for path in told_by_list:
        if path.lower().endswith("features.item"):
            return path
    return "item" if top.lstrip().startswith("[") else ""
