"""Refusing a table in which no header was found, with the options that its first rows seem to need."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs import trip_lists
from mileage.inputs.columns import listed, or_record_positions
from mileage.inputs.files.table import HEADER_WITHIN, Cells, as_names
from mileage.inputs.mapping import SPEED_UNITS, UNIT_SPELLINGS

MAX_SUGGESTED_COLUMNS = 40
_UNUSED = "-"
_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d.*|1\d{9}(\d{3})?")
"""A date with a time of day, or the seconds or milliseconds since 1970."""
_DEGREES = re.compile(r"-?\d{1,3}[.,]\d{3,}")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


class NoHeader(MileageError):
    """No row names the columns. `top` are the first rows, from which the advice is made."""

    def __init__(self, top: Sequence[Cells]) -> None:
        rows = [_texts(cells) for cells in top]
        names = _row_of_names(rows)
        if trip_lists.lists_trips(names):
            super().__init__(trip_lists.ADVICE)
            return
        advice = or_record_positions(_how_to_pick(names)) if names else _how_to_name(rows)
        message = Message(
            "no header with known column names is in the first {rows} rows: {advice}", rows=HEADER_WITHIN, advice=advice
        )
        super().__init__(message)


def _texts(cells: Cells) -> list[str]:
    return as_names([cell.isoformat() if isinstance(cell, datetime) else cell for cell in cells])


def _row_of_names(rows: list[list[str]]) -> list[str]:
    """Give the widest row without numbers and times, if it is about as wide as any. It is a header in other words."""
    worded = [row for row in rows if not any(_NUMBER.fullmatch(text) or _TIME.fullmatch(text) for text in row)]
    names = max(worded, key=_filled, default=[])
    widest = max(map(_filled, rows), default=0)
    return names if _filled(names) >= max(2, widest * 2 / 3) else []


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _how_to_pick(names: list[str]) -> Message:
    return Message(
        "among {columns}, pick --column time=NAME, and either --column lat=NAME --column lon=NAME or --column "
        "odometer=NAME. Add --column vehicle=NAME, or give the one vehicle's name with --vehicle",
        on_web=(
            'among {columns}, pick time=NAME under "Column names", and either lat=NAME; lon=NAME or odometer=NAME. '
            'Add vehicle=NAME, or give the name of the one vehicle under "Vehicle"'
        ),
        columns=listed(names),
    )


def _how_to_name(rows: list[list[str]]) -> Message:
    columns = next(filter(None, map(_likely_columns, rows)), None)
    if columns is None:
        return Message(
            "name the columns in order with --columns vehicle,time,lat,lon. If none is the vehicle, give its name with "
            "--vehicle",
            on_web=(
                'name the columns in order under "Header", as in vehicle,time,lat,lon. If none is the vehicle, give '
                'its name under "Vehicle"'
            ),
        )
    return Message(
        "by their cells, the columns may be --columns {columns}. Check that lat and lon are in this order. Write "
        "vehicle for the column that names it, or give the one vehicle's name with --vehicle",
        on_web=(
            'by their cells, "Header" may be {columns}. Check that lat and lon are in this order. Write vehicle for '
            'the column that names it, or give the name of the one vehicle under "Vehicle"'
        ),
        columns=",".join(columns),
    )


def _likely_columns(row: list[str]) -> list[str] | None:
    """Name the first time, the first two neighbours that look like degrees, and a speed that has its unit."""
    times = [index for index, text in enumerate(row) if _TIME.fullmatch(text)]
    pairs = [index for index, pair in enumerate(pairwise(row)) if all(map(_DEGREES.fullmatch, pair))]
    if not (times and pairs) or len(row) > MAX_SUGGESTED_COLUMNS:
        return None
    columns = [_UNUSED] * len(row)
    columns[times[0]] = "time"
    first = pairs[0]
    is_longitude_first = abs(float(row[first].replace(",", "."))) > 90
    columns[first : first + 2] = ("lon", "lat") if is_longitude_first else ("lat", "lon")
    speeds = [index for index, text in enumerate(row) if _is_a_speed(text)]
    if speeds:
        columns[speeds[0]] = "speed"
    return columns


def _is_a_speed(text: str) -> bool:
    number, _, unit = text.lower().partition(" ")
    return bool(_NUMBER.fullmatch(number)) and UNIT_SPELLINGS.get(unit) in SPEED_UNITS
