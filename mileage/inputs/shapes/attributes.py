"""Cells that hold several named values, as `odometer=48200 motion=true` or as JSON."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mileage.inputs.columns import index_of
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.nested import flatten
from mileage.inputs.shapes.widening import widened

_PAIR = re.compile(r"(?<![^\s,;|])([\w.]+)=([^\s;|]*)")
_COMMA_BEFORE_KEY = re.compile(r",(?=[^\W\d][\w.]*=)")


class Place(NamedTuple):
    """Where a value is: under a key, in the cells of one column."""

    column: int
    key: str


def place_of(header: Sequence[str], name: str) -> Place | None:
    """Give the place of a name such as `Attributes.odometer`, unless it is a column itself or its column is missing."""
    column, _, key = name.partition(".")
    if not (column and key) or index_of(header, name) is not None:
        return None
    index = index_of(header, column)
    return None if index is None else Place(index, key.lower())


def with_attributes(table: Table, names: Iterable[str]) -> Table:
    """Give a column to each of these names that points into a cell."""
    places = {name: place for name in names if (place := place_of(table.header, name))}
    if not places:
        return table
    columns = {place.column for place in places.values()}

    def values(cells: Cells) -> Cells:
        members = {column: _members(cells[column]) for column in columns}
        return [members[place.column].get(place.key) for place in places.values()]

    return widened(table, list(places), values)


def _members(cell: object) -> dict[str, Any]:
    """Give a cell's values by their keys in lower case."""
    text = str(cell).strip()
    try:
        return flatten(cell if isinstance(cell, dict) else json.loads(text))
    except (ValueError, RecursionError):
        return {key.lower(): value.rstrip(",") for key, value in _PAIR.findall(_COMMA_BEFORE_KEY.sub(" ", text))}
