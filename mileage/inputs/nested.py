"""Flattening a nested record, so that a dotted path names each value."""

from typing import Any

from mileage.core.errors import BadPoint
from mileage.core.messages import Message

MAX_DEPTH = 20
MAX_FIELDS = 2000
MAX_PATH_CHARS = 1000
_KEYS = ("key", "name")


def flatten(record: object) -> dict[str, Any]:
    """Give each value by its path in lower case: {"Pos": {"Lat": 30}} gives {"pos.lat": 30}.

    A list of key-value entries reads as a map, and another list is numbered from 0.
    """
    if not isinstance(record, dict):
        raise BadPoint("corrupt", Message("the record is not an object"))
    flat: dict[str, Any] = {}
    _add(flat, "", record, 0)
    return flat


def taken_out(record: object, path: str) -> tuple[object, list[Any] | None]:
    """Give the record without the list at a dotted path, and that list if any. An empty path is the record itself."""
    if not path:
        return ({}, record) if isinstance(record, list) else (record, None)
    if not isinstance(record, dict):
        return record, None
    first, _, rest = path.lower().partition(".")
    for name, value in record.items():
        if str(name).strip().lower() == first:
            inner, items = taken_out(value, rest)
            return record | {name: inner}, items
    return record, None


def _add(flat: dict[str, Any], prefix: str, members: dict[Any, Any], depth: int) -> None:
    if depth > MAX_DEPTH or len(flat) + len(members) > MAX_FIELDS:
        message = Message(
            "the record has over {max_depth} levels or over {max_fields:,} fields",
            max_depth=MAX_DEPTH,
            max_fields=MAX_FIELDS,
        )
        raise BadPoint("oversized", message)
    if len(prefix) > MAX_PATH_CHARS:  # each of its fields would hold a copy
        raise BadPoint("oversized", Message("the record has a name of over {most:,} characters", most=MAX_PATH_CHARS))
    for name, value in members.items():
        path = prefix + str(name).strip().lower()
        if isinstance(value, list):
            value = dict(_entry(index, item) for index, item in enumerate(value))
        if not isinstance(value, dict):
            flat[path] = value
        elif len(value) == 1 and _names_a_value(next(iter(value))):  # a wrapper, such as {"double_value": 1.5}
            (wrapped,) = value.values()
            _add(flat, prefix, {name: wrapped}, depth + 1)
        else:
            _add(flat, path + ".", value, depth + 1)


def _entry(index: int, item: object) -> tuple[object, object]:
    """Give the name and the value of a list's item: "speed" and 5 for {"key": "speed", "value": 5}, else its index."""
    if not (isinstance(item, dict) and any(map(_names_a_value, item))):
        return index, item
    for key in _KEYS:
        if isinstance(item.get(key), str):
            if "value" in item:
                return item[key], item["value"]
            return item[key], {name: value for name, value in item.items() if name != key}
    return index, item


def _names_a_value(name: object) -> bool:
    return str(name).lower().endswith("value")
