"""Customers and assignments as people keep them, in tables."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from mileage.core.calendar import Calendar, zone_named
from mileage.core.errors import BadPoint, MileageError
from mileage.core.wording import counted
from mileage.inputs.mapping import Mapping
from mileage.inputs.rows import as_name
from mileage.inputs.sheets.sheet import Sheet
from mileage.inputs.times import TimeReader, is_date_alone

T = TypeVar("T")

OPTIONS = ("tz", "date_order", "encoding", "separator")
MAX_ROWS = 100_000

_CUSTOMER = "customer client lessee renter 客户 承租人 承租方"
_CUSTOMERS = Sheet(
    {
        "customer": _CUSTOMER,
        "name": "name fullname company legalname 名称 全称 客户名称 公司名称",
        "reference": "reference ref account accountnumber customernumber 编号 客户编号",
        "address": "address 地址",
        "language": "language lang 语言",
    },
    ("customer",),
    MAX_ROWS,
)
_ASSIGNMENTS = Sheet(
    {
        "vehicle": "vehicle vin plate 车辆 车架号 车牌 车牌号",
        "customer": _CUSTOMER + " customername 客户名称",
        "from": "from start startdate starttime since 开始 开始日期 开始时间 起租日期",
        "until": "until 截至",
        "to": "to end enddate endtime lastday 结束 结束日期 结束时间 还车日期",
        "plan": "plan tariff 套餐 方案 计费方案",
    },
    ("vehicle", "customer", "from"),
    MAX_ROWS,
)


class AssignmentRequest(NamedTuple):
    """An assignment as it was typed."""

    vehicle: str
    customer: str
    from_ms: int
    until_ms: int | None = None
    plan: str | None = None


def read_customers(path: Path, mapping: Mapping, make: Callable[[dict[str, str | None]], T]) -> list[T]:
    """`make` is given each row's cells, of which an empty one is None."""

    def convert(row: dict[str, object], _: TimeReader) -> T:
        return make({name: _text(row, name) for name in _CUSTOMERS.names})

    return [each for _, each in _read(_CUSTOMERS, "customer", path, mapping, ZoneInfo("UTC"), convert)]


def read_assignments(path: Path, mapping: Mapping, zone: ZoneInfo) -> list[tuple[str, AssignmentRequest]]:
    """Each with its place."""
    return _read(_ASSIGNMENTS, "assignment", path, mapping, zone, _wanted)


def refusal(what: str, problems: list[str]) -> MileageError:
    head = f"no {what} was stored, since {counted(len(problems), 'row')} cannot be:"
    return MileageError("\n".join([head, *problems[:100], *["…"] * (len(problems) > 100)]))


def _read(
    sheet: Sheet,
    what: str,
    path: Path,
    mapping: Mapping,
    zone: ZoneInfo,
    convert: Callable[[dict[str, object], TimeReader], T],
) -> list[tuple[str, T]]:
    if unused := mapping.model_dump(exclude_none=True).keys() - OPTIONS:
        raise MileageError(f"a file of {what}s takes {', '.join(OPTIONS)}, and not {min(unused)}")
    found, problems = list[tuple[str, T]](), list[str]()
    for rows in sheet.read(path, mapping, problems):
        times = TimeReader(zone_named(mapping.tz) if mapping.tz else zone, mapping.date_order, has_options=False)
        times.learn(row.get(field) for _, row in rows for field in ("from", "until", "to"))
        for place, row in rows:
            try:
                found.append((place, convert(row, times)))
            except MileageError as error:
                problems.append(f"{place}{error}")
    if problems:
        raise refusal(what, problems)
    return found


def _wanted(row: dict[str, object], times: TimeReader) -> AssignmentRequest:
    """Under `to`, a date alone is the last day, as in a report. A workbook's date is a time at midnight."""
    since, until, last = (_text(row, name) for name in ("from", "until", "to"))
    if until and last:
        raise BadPoint("bad_time", "it has two ends: keep either `until` or `to`")
    if not since:
        raise BadPoint("bad_time", "its start is missing")
    until_ms = times.read_moment(end) if (end := until or last) else None
    if last and until_ms and (is_date_alone(last) or (not isinstance(row["to"], str) and last.endswith("00:00:00"))):
        calendar = Calendar(times.zone)
        until_ms = calendar.end_ms(calendar.date_of(until_ms))
    return AssignmentRequest(
        _text(row, "vehicle") or "",
        _text(row, "customer") or "",
        times.read_moment(since),
        until_ms,
        _text(row, "plan"),
    )


def _text(row: dict[str, object], field: str) -> str | None:
    return " ".join(as_name(row.get(field)).split()) or None
