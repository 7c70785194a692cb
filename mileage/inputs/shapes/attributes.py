"""Cells that hold several named values, as `odometer=48200 motion=true` or as JSON."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from mileage.inputs.columns import index_of
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.nested import flatten
from mileage.inputs.shapes.widening import widened

_PAIR = re.compile(r"(?<![^\s,;|])([\w.]+)=([^\s;|]*)")
_COMMA_BEFORE_KEY = re.compile(r",(?=[^\W\d][\w.]*=)")


def place_of(header: Sequence[str], name: str) -> tuple[int, str] | None:
    """The column and the key, for a name such as `Attributes.odometer` that is no column itself."""
    column, _, key = name.partition(".")
    if not (column and key) or index_of(header, name) is not None or (index := index_of(header, column)) is None:
        return None
    return index, key.lower()


def with_attributes(table: Table, names: Iterable[str]) -> Table:
    """Give a column to each of these names that points into a cell."""
    places = {name: place for name in names if (place := place_of(table.header, name))}
    indexes = {index for index, _ in places.values()}

    def values(cells: Cells) -> Cells:
        found = {index: _members(cells[index]) for index in indexes}
        return [found[index].get(key) for index, key in places.values()]

    return widened(table, list(places), values) if places else table


def _members(cell: object) -> dict[str, Any]:
    text = str(cell).strip()
    try:
        return flatten(cell if isinstance(cell, dict) else json.loads(text))
    except (ValueError, RecursionError):
        return {key.lower(): value.rstrip(",") for key, value in _PAIR.findall(_COMMA_BEFORE_KEY.sub(" ", text))}
