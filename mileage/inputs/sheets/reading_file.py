"""Dashboard readings as people keep them: a table of vehicle, time and km."""

import re
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.calendar import Calendar
from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.mapping import Mapping
from mileage.inputs.numbers import read_number, two_ways
from mileage.inputs.sheets import sheet
from mileage.inputs.sheets.sheet import Row, Sheet
from mileage.inputs.times import has_only_a_date

OPTIONS = ("tz", "date_order", "decimal", "encoding", "separator")
SHEET = Sheet(
    noun=Message("reading"),
    names={
        "vehicle": "vehicle vin plate 车架号 vin码 车辆 车牌 车牌号",
        "date": "date day 日期",
        "time": "time at datetime timestamp readat 时间 抄表时间",
        "km": "km odometer odometerkm reading readingkm mileagekm 里程 里程表 读数 公里数",
        "settle": "settle 结算",
        "new": "new newodometer 换表",
        "reason": "reason note notes comment 备注 原因",
    },
    needed=("vehicle", "km"),
    options=OPTIONS,
    time_fields=("date", "time"),
    number_fields=("km",),
)
_YES = ("yes", "y", "true", "1", "x", "是")
_NO = ("no", "n", "false", "0", "否")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
"""48.200 is 48.2 km in English, and 48,200 km in German."""


class Reading(NamedTuple):
    """What a vehicle's dashboard showed at an instant, as it was typed."""

    vehicle: str
    time_ms: int
    km: float
    settles: bool = False
    restarts: bool = False
    """It is the first reading of a new odometer."""
    reason: str = ""
    has_only_a_date: bool = False
    """It was taken at some time on the day that begins at `time_ms`."""


def read_readings(path: Path, mapping: Mapping, zone: ZoneInfo, settles: bool) -> list[tuple[Message, Reading]]:
    """Give each reading with its place in the file, or refuse the whole file. `settles` is for rows that do not say.

    A date alone is a day in `zone`, whichever zone the mapping has for times.
    """
    calendar = Calendar(zone)
    return SHEET.load(path, mapping, zone, lambda row: _reading(row, calendar, settles))


def refusal(problems: list[Message]) -> MileageError:
    """Make the error for rows that were read, and then turn out not to fit what is stored."""
    return sheet.refusal(SHEET.noun, problems)


def _reading(row: Row, calendar: Calendar, settles: bool) -> Reading:
    km = _km(row)
    day = _date_alone(row)
    time_ms = calendar.midnight_ms(day) if day else _time_ms(row)
    restarts = _is_yes(row, "new", default=False)
    return Reading(
        vehicle=row.name("vehicle"),
        time_ms=time_ms,
        km=km,
        settles=_is_yes(row, "settle", default=settles and not restarts),
        restarts=restarts,
        reason=str(row.cells.get("reason") or ""),
        has_only_a_date=day is not None,
    )


def _km(row: Row) -> float:
    cell = row.cells.get("km")
    km = read_number(cell, "reading", row.decimal_mark)
    if km is None:
        raise BadPoint("bad_value", Message("the reading is missing"))
    if row.decimal_mark is None:
        text = row.name("km")
        if isinstance(cell, str) and _THOUSANDS_OR_DECIMALS.fullmatch(text):
            raise BadPoint(
                "bad_value",
                two_ways(text, "reading"),
            )
    return km


def _date_alone(row: Row) -> date | None:
    """The row's date, if it has no time of day. A spreadsheet stores such a date as its midnight."""
    if row.name("time") and row.name("date"):
        return None
    cell = row.cells.get("time") or row.cells.get("date")
    if isinstance(cell, datetime):
        return cell.date() if cell.time() == time() and cell.tzinfo is None else None
    return row.times.read_date(str(cell)) if has_only_a_date(cell) else None


def _time_ms(row: Row) -> int:
    """A row may have a date and a time of day, or the whole time in either column."""
    clock = row.cells.get("time")
    day = row.cells.get("date")
    if row.name("time") and row.name("date"):
        return row.times.read(clock, day)
    return row.times.read_moment(clock or day)


def _is_yes(row: Row, field: str, default: bool) -> bool:
    text = row.name(field).lower()
    if not text:
        return default
    if text not in _YES + _NO:
        raise BadPoint("bad_value", Message("{text!r} is neither yes nor no", text=text[:40]))
    return text in _YES
