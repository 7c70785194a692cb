"""The logs that Freematics devices write to their card: a line for each reading, under a number in hexadecimal."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.table import Cells, Rows, Table

_HEADER = ("time", "lat", "lon", "speed")
_LATITUDE = "A"
_LONGITUDE = "B"
_SPEED_KMH = "D"
_TIME = "10"
_DATE = "11"
_OF_A_FIX = {_LATITUDE, _LONGITUDE, _SPEED_KMH, _TIME, _DATE}
_TELLING = {_LATITUDE, "10C", "10D"}
"""A latitude, or the engine's or the car's speed. A table of plain numbers has none of these."""
_READING = re.compile(r"(\d+,)?[0-9A-F]{1,3}(,-?[\d.;-]+)+")


def is_freematics(top: Sequence[str]) -> bool:
    """Say whether these first lines of a text are such a log's."""
    lines = [line.strip() for line in top if line.strip()]
    if not all(map(_READING.fullmatch, lines)):
        return False
    return any(_TELLING.intersection(line.split(",")[:2]) for line in lines)


def open_freematics(top: Sequence[str], lines: Iterable[str]) -> Table:
    """Give a table with a row for each fix. `top` is the first of `lines`."""
    # Older firmware begins every line with the milliseconds since it started.
    has_uptime = all(line.count(",") >= 2 for line in top if line.strip())
    return Table("Freematics", _HEADER, _rows(lines, has_uptime), defaults={"speed_unit": "km/h"})


def _rows(lines: Iterable[str], has_uptime: bool) -> Rows:
    """A fix's readings follow each other, so it is over when one of them comes again."""
    fix: dict[str, str] = {}
    first_line = 0
    has_a_fix = False
    for number, line in enumerate(lines, 1):
        reading = line
        if has_uptime:
            _uptime, _, reading = line.partition(",")
        key, _, value = reading.strip().partition(",")
        if key not in _OF_A_FIX or not line.endswith(("\n", "\r")):  # the last line is cut when the power goes
            continue
        if key in fix:
            if row := _row(fix):
                has_a_fix = True
                yield first_line, row
            fix = {}
        if not fix:
            first_line = number
        fix[key] = value
    if row := _row(fix):
        yield first_line, row
    elif not has_a_fix:
        raise MileageError(Message("it is a Freematics log, and has no position with a date"))


def _row(fix: dict[str, str]) -> Cells | BadPoint | None:
    """Give None until the receiver has a date and a position. It writes zeros till then."""
    if not all(fix.get(key, "").strip("0.") for key in (_DATE, _LATITUDE, _LONGITUDE)):
        return None
    written = f"{fix[_DATE]:0>6} {fix.get(_TIME, '-'):0>8}"  # DDMMYY, and HHMMSS with hundredths
    try:
        moment = datetime.strptime(written, "%d%m%y %H%M%S%f").replace(tzinfo=UTC)
    except ValueError:
        return BadPoint("bad_time", Message("{text!r} is not a date", text=written[:60]))
    return moment, fix[_LATITUDE], fix[_LONGITUDE], fix.get(_SPEED_KMH)
