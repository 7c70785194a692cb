"""Finding the list of records in a JSON document, and taking them one at a time."""

import io
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

import ijson

from mileage.core.errors import MileageError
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


def records_in(
    top: str, rest: IO[str], mapping: Mapping, allowance: Allowance
) -> Iterator[tuple[int, object, dict[str, Any]]]:
    """Each with its number, and the names that it inherits from the objects around it, such as the vehicle's."""
    path, number, inherited, builder = _list_path(top, mapping), 0, list[dict[str, Any]](), None
    names_a_vehicle: dict[str, bool] = {}
    try:
        for prefix, event, value in events(top, rest, allowance):
            if builder is None and prefix == path and event not in ("map_key", "end_map", "end_array"):
                builder, depth, size, in_lines, held = ijson.ObjectBuilder(), 0, 0, 0, 0
            if builder is not None:
                builder.event(event, value)
                if isinstance(value, str) and (held := held + sys.getsizeof(value)) > MAX_RECORD_TEXT_BYTES:
                    raise MileageError(f"record {number + 1} has over {MAX_RECORD_TEXT_BYTES >> 20} MB of text")
                if (size := size + 1) > 10 * MAX_FIELDS:
                    in_lines += _is_in_a_line(prefix) and event != "start_map"
                    if size - in_lines > 20 * MAX_FIELDS:
                        raise MileageError(
                            f"record {number + 1} has over {MAX_FIELDS:,} fields: name its --column time"
                        )
                    if in_lines > MAX_LINE_VALUES:
                        raise MileageError(f"record {number + 1} has over {MAX_LINE_VALUES:,} values: split the line")
                if not (depth := depth + _NESTING.get(event, 0)):  # an empty key gives a member its object's path
                    names = {key: name for members in inherited for key, name in members.items()}
                    yield (number := number + 1), builder.value, names
                    builder = None
            elif event == "start_map":
                inherited.append({})
            elif event == "end_map":
                inherited.pop()
            elif inherited and event in ("string", "number"):
                if prefix not in names_a_vehicle:
                    names_a_vehicle[prefix] = field_of(prefix) in ("vehicle", "phone")
                    check_names(names_a_vehicle)
                if names_a_vehicle[prefix] and sum(map(len, inherited)) < MAX_INHERITED:
                    inherited[-1][prefix.rpartition("item.")[2].lower()] = value
    except ijson.JSONError as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise MileageError(f"the JSON is broken after record {number}: {cause.splitlines()[0]}") from None


@lru_cache(256)
def _is_in_a_line(prefix: str) -> bool:
    return bool(_PART_OF_A_LINE.search(prefix))


def _list_path(top: str, mapping: Mapping) -> str:
    """The first list of objects that have a time and a place; or a time; or a place. Or else the document is one."""
    own = {"t": "time", "pos": "lat", "geometry": "lat"}  # Wialon's and GeoJSON's
    own |= {name.rpartition(".")[2].lower(): field for field in ("time", "lat") if (name := getattr(mapping, field))}
    kinds = {"time": "time", "date": "time", "lat": "place", "position": "place", "odometer": "place"}
    lists: dict[str, set[str]] = defaultdict(set)
    try:
        for prefix, event, value in events(top, io.StringIO(), Allowance()):
            if prefix.count(".") > MAX_DEPTH:
                raise MileageError(f"it is nested over {MAX_DEPTH} levels deep")
            if event != "map_key" or not (inside := re.match(r"(.*\.)?item(?=\.|$)", prefix)):
                continue
            found = lists[inside[0]]
            if kind := kinds.get(own.get(value.lower()) or field_of(value) or ""):
                found.add(kind)
                if len(found) == 2:
                    return inside[0]
    except ijson.JSONError:
        pass  # `top` may end in mid-record; a real fault is met again when the document is read
    timed = [path for path, found in lists.items() if "time" in found]
    features = [path for path in lists if path.lower().endswith("features.item")]
    return next(iter(timed + features), "item" if top.lstrip().startswith("[") else "")
