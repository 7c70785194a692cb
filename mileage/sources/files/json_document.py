"""Finding the list of records in a JSON document, and taking them one at a time."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

import ijson

from mileage.errors import MileageError
from mileage.sources.columns import field_of
from mileage.sources.mapping import Mapping
from mileage.sources.nested import MAX_DEPTH, MAX_FIELDS

MAX_LINE_VALUES = 5_000_000
"""A GeoJSON line is held whole, since its times come before or after all its positions."""
_PART_OF_A_LINE = re.compile(r"(coordinates|coordinateproperties\.\w+|properties\.\w+)\.item", re.IGNORECASE)
_NOT_A_NUMBER = re.compile(r"((?:^|[:,\[])\s*)-?(?:NaN|Infinity)(?=\s*(?:[,}\]]|$))")
"""Python writes these, though JSON has no such words."""


class _Utf8:
    """The text that was peeked at and the rest of it, as the bytes that ijson reads."""

    def __init__(self, top: str, rest: IO[str]) -> None:
        self._parts = io.StringIO(top), rest

    def read(self, size: int) -> bytes:
        text = self._take(size)
        while text and text[-1] in "-NaInfity" and len(text) < size + 10 and (more := self._take(1)):
            text += more
        return (_NOT_A_NUMBER.sub(r"\1null", text) if "NaN" in text or "Infinity" in text else text).encode()

    def _take(self, size: int) -> str:
        return self._parts[0].read(size) or self._parts[1].read(size)


def records_in(top: str, rest: IO[str], mapping: Mapping) -> Iterator[tuple[int, object, dict[str, Any]]]:
    """Each with its number, and the names that it inherits from the objects around it, such as the vehicle's."""
    path, number, inherited, builder = _list_path(top, mapping), 0, list[dict[str, Any]](), None
    try:
        for prefix, event, value in ijson.parse(_Utf8(top, rest), use_float=True, multiple_values=True):
            if builder is None and prefix == path and event not in ("map_key", "end_map", "end_array"):
                builder, size, in_lines = ijson.ObjectBuilder(), 0, 0
            if builder is not None:
                builder.event(event, value)
                if (size := size + 1) > 10 * MAX_FIELDS:
                    in_lines += bool(_PART_OF_A_LINE.search(prefix))
                    if size - in_lines > 20 * MAX_FIELDS:
                        raise MileageError(
                            f"record {number + 1} has over {MAX_FIELDS:,} fields: name its --column time"
                        )
                    if in_lines > MAX_LINE_VALUES:
                        raise MileageError(f"record {number + 1} has over {MAX_LINE_VALUES:,} values: split the line")
                if prefix == path and event not in ("start_map", "start_array", "map_key"):
                    names = {key: name for members in inherited for key, name in members.items()}
                    yield (number := number + 1), builder.value, names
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


def _list_path(top: str, mapping: Mapping) -> str:
    """The first list of objects that have a time and a place; or a time; or a place. Or else the document is one."""
    own = {"t": "time", "pos": "lat", "geometry": "lat"}  # Wialon's and GeoJSON's
    own |= {name.rpartition(".")[2].lower(): field for field in ("time", "lat") if (name := getattr(mapping, field))}
    kinds = {"time": "time", "date": "time", "lat": "place", "position": "place", "odometer": "place"}
    lists: dict[str, set[str]] = defaultdict(set)
    try:
        for prefix, event, value in ijson.parse(_Utf8(top, io.StringIO()), use_float=True, multiple_values=True):
            if prefix.count(".") > MAX_DEPTH:
                raise MileageError(f"it is nested over {MAX_DEPTH} levels deep")
            if event != "map_key" or not (inside := re.match(r"(.*\.)?item(?=\.|$)", prefix)):
                continue
            if kind := kinds.get(own.get(value.lower()) or field_of(value) or ""):
                lists[inside[0]].add(kind)
                if len(lists[inside[0]]) == 2:
                    return inside[0]
    except ijson.JSONError:
        pass  # `top` may end in mid-record; a real fault is met again when the document is read
    timed = [path for path, found in lists.items() if "time" in found]
    features = [path for path in lists if path.lower().endswith("features.item")]
    return next(iter(timed + features), "item" if top.lstrip().startswith("[") else "")
