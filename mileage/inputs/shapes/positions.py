"""Both coordinates in one cell, and hemispheres in columns of their own."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.angles import HEMISPHERES, parts_of, read_angle
from mileage.inputs.columns import Layout, field_of, index_of
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import guess, plain
from mileage.inputs.numbers import is_missing
from mileage.inputs.shapes.widening import sampled, widened

AXES = {"lat": "latitude", "lon": "longitude"}
_PARTS = ("first", "second")
_WRAPPING = re.compile(r"(?:srid=\d+;)?(?:point ?z? ?|geo:)?[(\[]?(?P<inside>.*?)[)\]]?(?: ?\(\d+\))?")
"""What may stand around two coordinates, as in `point(120.1 30.2)`. A `(9)` at the end counts satellites."""
_DIVIDERS = (r"\s*[;/|]\s*", r",\s+", r"(?<=[nsew]),? ?(?=\d)", r",? ?(?=[nsew] ?\d)", r"\s+", ",")
"""What may stand between them, in the order in which it is tried. A bare comma is last: it may be a decimal mark."""
_LONGITUDE_FIRST = r"(lon|lng|long|longitude)lat|经纬度|经度纬度"
_LATITUDE_FIRST = r"lat(itude)?(lon|lng)|纬度经度"
_ANY_HEMISPHERE = r"(lat|lon|lng|latitude|longitude)(dir|direction|hem|hemi|hemisphere|ref|ns|ew)"
_HEMISPHERE_COLUMNS = {
    "lat": re.compile(rf"ns(indicator)?|南北纬|{_ANY_HEMISPHERE}"),
    "lon": re.compile(rf"ew(indicator)?|东西经|{_ANY_HEMISPHERE}"),
}
_JUDGED_HEMISPHERES = 200
_JUDGED_PAIRS = 1000


def with_coordinates(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """Split a cell of both coordinates into the columns NAME.first and NAME.second, and map the position to them."""
    candidates = _candidates(table.header, mapping)
    if not candidates:
        return table, mapping
    table, rows = sampled(table)
    for index in candidates:
        cells = [row[index] for row in rows if index < len(row) and _pair(row[index])]
        if not cells:
            continue
        first, second = (f"{table.header[index]}.{part}" for part in _PARTS)
        is_order_given = (mapping.lat or "").lower().endswith(_PARTS)
        if not is_order_given:
            if _is_longitude_first(table.header[index], cells):
                mapping = mapping.merged(lat=second, lon=first)
            else:
                mapping = mapping.merged(lat=first, lon=second)
        return widened(table, [first, second], partial(_split, index)), mapping
    return table, mapping


def hemisphere_columns(layout: Layout, rows: Sequence[Cells]) -> dict[str, int]:
    """Give the index of the column with the hemisphere of "lat", and of "lon", where there is one.

    A heading can read N too. So unless its name says what it is, a column counts only if it follows its coordinate, and
    the other coordinate has a hemisphere as well.
    """
    named: dict[str, int] = {}
    following: dict[str, int] = {}
    for field, axis in AXES.items():
        if field not in layout.indexes:
            continue
        for index, name in enumerate(layout.header):
            if index in layout.indexes.values():
                continue
            _, _, last_step = name.rpartition(".")
            if _HEMISPHERE_COLUMNS[field].fullmatch(plain(last_step)):
                if _holds_hemispheres(rows, index, axis):
                    named[field] = index
            elif index == layout.indexes[field] + 1 and _holds_hemispheres(rows, index, axis):
                following[field] = index
    together = following | named
    return together if len(together) == len(AXES) else named


def with_hemisphere(angle: object, hemisphere: object) -> object:
    """Join the two cells as in `33.5 S`. A missing or zero angle stays as it is.

    Any other angle without its hemisphere becomes a text that cannot be read, so that its row is refused.
    """
    if angle is None:
        return angle
    text = str(angle)
    if is_missing(text) or not text.strip("0., "):
        return angle
    word = "" if hemisphere is None else str(hemisphere).strip()
    if re.fullmatch(r"-?\d(\.\d+)?[eE][+-]\d\d", text):
        text = f"{float(text):.9f}"  # an angle with a hemisphere cannot have an exponent
    return f"{text} {word}" if word else Message("{angle} without a hemisphere", angle=text)


def _holds_hemispheres(rows: Sequence[Cells], index: int, axis: str) -> bool:
    filled = (row[index] for row in rows if index < len(row) and row[index])
    texts = [str(cell).strip().lower() for cell in islice(filled, _JUDGED_HEMISPHERES)]
    return sum(text in HEMISPHERES[axis] for text in texts) > len(texts) / 2


def _candidates(header: Sequence[str], mapping: Mapping) -> list[int]:
    """Give the indexes of the columns that may hold both coordinates, the likeliest first."""
    if mapping.lat and mapping.lon:
        index = _column_named_for_both(header, mapping.lat, mapping.lon)
        return [] if index is None else [index]
    is_mapped = mapping.lat is not None or mapping.lon is not None
    if is_mapped or any(field_of(name) in AXES for name in header):
        return []
    ranks = {}
    for index, name in enumerate(header):
        found = guess(name)
        if found and found.field == "position":
            ranks[index] = found.rank
    return sorted(ranks, key=ranks.__getitem__)


def _column_named_for_both(header: Sequence[str], lat: str, lon: str) -> int | None:
    """A mapping may give one column for both coordinates, or name its parts as NAME.first and NAME.second."""
    index = index_of(header, lat)
    column, _, part = lat.lower().rpartition(".")
    if index is None and part in _PARTS:
        return index_of(header, column)
    return index if index == index_of(header, lon) else None


def _pair(cell: object) -> list[str] | None:
    """Give the two coordinates in a cell as they are written, or None if it does not hold two."""
    found = _WRAPPING.fullmatch(str(cell)[:120].strip().lower())
    if not found:
        return None
    for divider in _DIVIDERS:
        parts = [part for part in re.split(divider, found["inside"]) if part]
        ends_with_height = len(parts) == 3 and all("." in part for part in parts[:2])
        if ends_with_height:
            parts.pop()
        is_one_number = divider == "," and all(part.lstrip("-").isdigit() for part in parts)
        if len(parts) == 2 and all(map(parts_of, parts)) and not is_one_number:
            return parts
    return None


def _split(index: int, cells: Cells) -> Cells:
    cell = cells[index]
    if cell is None or is_missing(str(cell)):
        return None, None
    if not (pair := _pair(cell)):
        raise BadPoint("bad_value", Message("{cell!r} is not a latitude and a longitude", cell=str(cell)[:40]))
    return pair


def _is_longitude_first(name: str, cells: Sequence[object]) -> bool:
    """The values tell, or else the notation or the name. Bare pairs follow ISO 6709, with the latitude first."""
    judged = cells[:_JUDGED_PAIRS]
    lead_of_first = 0
    for first, second in filter(None, map(_pair, judged)):
        if _is_no_latitude(first):
            lead_of_first += 1
        if _is_no_latitude(second):
            lead_of_first -= 1
    if abs(lead_of_first) > len(judged) / 2:
        return lead_of_first > 0
    text = str(cells[0]).strip().lower()
    if "point" in text or re.search(_LONGITUDE_FIRST, plain(name)):
        return True
    if text.startswith("[") and not re.search(_LATITUDE_FIRST, plain(name)):
        message = Message(
            "{text!r} in the column {name!r} could start with either coordinate: give --column lat={name}.second "
            "--column lon={name}.first, or the reverse",
            on_web=(
                "{text!r} in the column {name!r} could start with either coordinate: give lat={name}.second; "
                'lon={name}.first under "Column names", or the reverse'
            ),
            text=text[:40],
            name=name,
        )
        raise MileageError(message)
    return False


def _is_no_latitude(text: str) -> bool:
    try:
        return abs(read_angle(text, "latitude", None) or 0) > 90
    except BadPoint:
        return True
