"""Dashboard readings as people keep them: a table of vehicle, time and km."""

import re
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.calendar import zone_named
from mileage.core.errors import BadPoint, MileageError
from mileage.core.wording import counted
from mileage.inputs.mapping import Mapping
from mileage.inputs.numbers import decimal_mark, read_number
from mileage.inputs.rows import as_name
from mileage.inputs.sheets.sheet import Sheet
from mileage.inputs.times import TimeReader

OPTIONS = ("tz", "date_order", "decimal", "encoding", "separator")
_SHEET = Sheet(
    {
        "vehicle": "vehicle vin plate 车架号 vin码 车辆 车牌 车牌号",
        "date": "date day 日期",
        "time": "time at datetime timestamp readat 时间 抄表时间",
        "km": "km odometer odometerkm reading readingkm mileagekm 里程 里程表 读数 公里数",
        "settle": "settle 结算",
        "new": "new newodometer 换表",
        "reason": "reason note notes comment 备注 原因",
    },
    ("vehicle", "km"),
    100_000,
)
_YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "x", "是"), True),
    **dict.fromkeys(("no", "n", "false", "0", "否"), False),
}


class Reading(NamedTuple):
    vehicle: str
    time_ms: int
    km: float
    settles: bool = False
    restarts: bool = False
    """It is the first reading of a new odometer."""
    reason: str = ""


def read_readings(path: Path, mapping: Mapping, zone: ZoneInfo, settles: bool) -> list[tuple[str, Reading]]:
    """Each with its place. `settles` is for rows that do not say."""
    if unused := mapping.model_dump(exclude_none=True).keys() - OPTIONS:
        raise MileageError(f"a file of readings takes {', '.join(OPTIONS)}, and not {min(unused)}")
    found, problems = list[tuple[str, Reading]](), list[str]()
    for rows in _SHEET.read(path, mapping, problems):
        times = TimeReader(zone_named(mapping.tz) if mapping.tz else zone, mapping.date_order, has_options=False)
        times.learn(row.get(field) for _, row in rows for field in ("date", "time"))
        mark = mapping.decimal or decimal_mark(row.get("km") for _, row in rows)
        for place, row in rows:
            try:
                found.append((place, _reading(row, times, mark, settles)))
            except MileageError as error:
                problems.append(f"{place}{error}")
    if problems:
        raise refusal(problems)
    return found


def refusal(problems: list[str]) -> MileageError:
    return MileageError(
        "\n".join([f"no reading was stored, since {counted(len(problems), 'row')} cannot be:", *problems])
    )


def _reading(row: dict[str, object], times: TimeReader, mark: str | None, settles: bool) -> Reading:
    if (km := read_number(row.get("km"), "reading", mark)) is None:
        raise BadPoint("bad_value", "the reading is missing")
    if mark is None and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text := as_name(row["km"])) and isinstance(row["km"], str):
        raise BadPoint("bad_value", f"the reading {text!r} can be read in two ways: give --decimal . or --decimal ,")
    clock, day = row.get("time"), row.get("date")
    time_ms = times.read(clock, day) if as_name(clock) and as_name(day) else times.read_moment(clock or day)
    restarts = _yes(row.get("new"), False)
    return Reading(
        as_name(row.get("vehicle")),
        time_ms,
        km,
        _yes(row.get("settle"), settles and not restarts),
        restarts,
        str(row.get("reason") or ""),
    )


def _yes(value: object, default: bool) -> bool:
    if (text := as_name(value).lower()) and text not in _YES_OR_NO:
        raise BadPoint("bad_value", f"{text[:40]!r} is neither yes nor no")
    return _YES_OR_NO.get(text, default)
