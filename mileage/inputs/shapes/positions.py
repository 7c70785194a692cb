"""Both coordinates in one cell, and hemispheres in columns of their own."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice

from mileage.core.errors import BadPoint, MileageError
from mileage.inputs.angles import HEMISPHERES, parts_of, read_angle
from mileage.inputs.columns import Layout, field_of, index_of
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import guess, plain
from mileage.inputs.numbers import is_missing
from mileage.inputs.shapes.widening import sampled, widened

AXES = {"lat": "latitude", "lon": "longitude"}
_PARTS = ("first", "second")
_WRAPPING = re.compile(r"(?:srid=\d+;)?(?:point ?z? ?|geo:)?[(\[]?(.*?)[)\]]?(?: ?\(\d+\))?")  # (9) counts satellites
_DIVIDERS = (r"\s*[;/|]\s*", r",\s+", r"(?<=[nsew]),? ?(?=\d)", r",? ?(?=[nsew] ?\d)", r"\s+", ",")
_LONGITUDE_FIRST, _LATITUDE_FIRST = r"(lon|lng|long|longitude)lat|经纬度|经度纬度", r"lat(itude)?(lon|lng)|纬度经度"
_HEMISPHERE_COLUMN = r"{}|(lat|lon|lng|latitude|longitude)(dir|direction|hem|hemi|hemisphere|ref|ns|ew)"


def with_coordinates(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """Split a cell of both coordinates into the columns NAME.first and NAME.second."""
    if not (candidates := _candidates(table.header, mapping)):
        return table, mapping
    table, rows = sampled(table)
    for index in candidates:
        cells = [row[index] for row in rows if index < len(row) and _pair(row[index])]
        if cells:
            names = [f"{table.header[index]}.{part}" for part in _PARTS]
            if not (mapping.lat or "").lower().endswith(_PARTS):
                lat, lon = names[:: -1 if _is_longitude_first(table.header[index], cells) else 1]
                mapping = mapping.merged(lat=lat, lon=lon)
            return widened(table, names, partial(_split, index)), mapping
    return table, mapping


def hemisphere_columns(layout: Layout, rows: Sequence[Cells]) -> dict[str, int]:
    """By field. Unless its name says what it is, each must follow its coordinate: a heading can read N too."""
    named, following = dict[str, int](), dict[str, int]()
    for (field, axis), words in zip(AXES.items(), ("ns(indicator)?|南北纬", "ew(indicator)?|东西经"), strict=True):
        for index, name in enumerate(layout.header if field in layout.indexes else ()):
            is_named = re.fullmatch(_HEMISPHERE_COLUMN.format(words), plain(name.rpartition(".")[2]))
            if (is_named or index == layout.indexes[field] + 1) and index not in layout.indexes.values():
                cells = islice((row[index] for row in rows if index < len(row) and row[index]), 200)
                texts = [str(cell).strip().lower() for cell in cells]
                if sum(text in HEMISPHERES[axis] for text in texts) > len(texts) / 2:
                    (named if is_named else following)[field] = index
    return following | named if len(following | named) == len(AXES) else named


def with_hemisphere(angle: object, hemisphere: object) -> object:
    if angle is None or is_missing(text := str(angle)) or not text.strip("0., "):
        return angle
    word = "" if hemisphere is None else str(hemisphere).strip()
    if re.fullmatch(r"-?\d(\.\d+)?[eE][+-]\d\d", text):
        text = f"{float(text):.9f}"
    return f"{text} {word or 'without a hemisphere'}"


def _candidates(header: Sequence[str], mapping: Mapping) -> list[int]:
    if mapping.lat and mapping.lon:
        column, _, part = mapping.lat.lower().rpartition(".")
        is_part = part in _PARTS and index_of(header, mapping.lat) is None
        index = index_of(header, column if is_part else mapping.lat)
        return [index] if index is not None and (is_part or index == index_of(header, mapping.lon)) else []
    if mapping.lat is not None or mapping.lon is not None or {"lat", "lon"} & set(map(field_of, header)):
        return []
    guesses = ((guess(name), index) for index, name in enumerate(header))
    return [
        index for _, index in sorted((found.rank, i) for found, i in guesses if found and found.field == "position")
    ]


def _pair(cell: object) -> list[str] | None:
    if not (found := _WRAPPING.fullmatch(str(cell)[:120].strip().lower())):
        return None
    for divider in _DIVIDERS:
        parts = [part for part in re.split(divider, found[1]) if part]
        if len(parts) == 3 and all("." in part for part in parts[:2]):
            parts.pop()  # the height
        is_one_number = divider == "," and all(part.lstrip("-").isdigit() for part in parts)
        if len(parts) == 2 and all(map(parts_of, parts)) and not is_one_number:
            return parts
    return None


def _split(index: int, cells: Cells) -> Cells:
    if (cell := cells[index]) is None or is_missing(str(cell)):
        return None, None
    if not (pair := _pair(cell)):
        raise BadPoint("bad_value", f"{str(cell)[:40]!r} is not a latitude and a longitude")
    return pair


def _is_longitude_first(name: str, cells: Sequence[object]) -> bool:
    """The values tell, or else the notation or the name. Bare pairs follow ISO 6709, with the latitude first."""
    votes = [0, 0]
    for cell in cells[:1000]:
        for place, part in enumerate(_pair(cell) or ()):
            try:
                votes[place] += abs(read_angle(part, "latitude", None) or 0) > 90
            except BadPoint:
                votes[place] += 1
    if abs(votes[0] - votes[1]) > len(cells[:1000]) / 2:
        return votes[0] > votes[1]
    text = str(cells[0]).strip().lower()
    if "point" in text or re.search(_LONGITUDE_FIRST, plain(name)):
        return True
    if text.startswith("[") and not re.search(_LATITUDE_FIRST, plain(name)):
        raise MileageError(
            f"{text[:40]!r} in the column {name!r} could start with either coordinate: give "
            f"--column lat={name}.second --column lon={name}.first, or the reverse"
        )
    return False
