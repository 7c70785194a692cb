"""Jobs as dispatchers keep them: a table with a row for each stop.

A job's own cells, such as its vehicle, may stand on each of its rows or only on the first. A time of day alone is on
the row's date, or else on that of the job's row before.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import folded_name
from mileage.core.messages import Message
from mileage.inputs.angles import read_angle
from mileage.inputs.mapping import Mapping
from mileage.inputs.numbers import read_number
from mileage.inputs.sheets import sheet
from mileage.inputs.sheets.sheet import Row, Sheet, Tab
from mileage.inputs.times import clock_in
from mileage.inputs.words import located

OPTIONS = ("tz", "date_order", "decimal", "encoding", "separator")
MAX_LISTED = 100
SHEET = Sheet(
    noun=Message("job"),
    names={
        "id": (
            "id job jobid jobno jobnr jobnumber tour tourid tourno tournumber route routeid routeno trip tripid"
            " 任务 任务号 任务编号 任务id 运单号 调度单号 编号"
        ),
        "vehicle": "vehicle vehicleno vin plate plateno platenumber truck registration 车辆 车架号 车牌 车牌号",
        "customer": "customer customername client 客户 客户名称",
        "date": "date day stopdate deliverydate 日期 送达日期",
        "start_date": "startdate jobdate 开始日期 出发日期 发车日期",
        "started_at": "startedat start starttime departure departuretime 开始 开始时间 出发时间 发车时间",
        "ended_at": "endedat 结束时间",
        "stop": "stop 站点 停靠点",
        "stop_number": "stopnumber stopno stopnr stoporder sequence seq stopsequence 站序 顺序 站点序号 停靠顺序",
        "name": "name stopname place location 名称 站名 站点名称 地点",
        "address": "address 地址",
        "lat": "lat latitude 纬度",
        "lon": "lon lng long longitude 经度",
        "radius_m": "radiusm radius 半径 半径米",
        "from": "from earliest windowfrom windowstart 最早 最早到达",
        "until": "until 截至",
        "to": "to latest deadline windowto windowend 最晚 最晚到达 截止时间",
        "stay_minutes": "stayminutes staymin stay serviceminutes 停留 停留分钟 停留时间分钟",
    },
    needed=("id", "vehicle", "lat", "lon"),
    options=OPTIONS,
    passed_over="no nr 序号 driver contact phone 司机 驾驶员 联系人 电话 联系电话",
    time_fields=("date", "start_date", "started_at", "ended_at", "from", "until", "to"),
    number_fields=("lat", "lon", "radius_m", "stay_minutes"),
)

_COMPARED_STOPS = 100
"""A job that has more is refused anyway."""
_OF_A_STOP = ("stop", "stop_number", "name", "address", "lat", "lon", "radius_m", "from", "until", "to", "stay_minutes")
_TIME_OF_DAY = re.compile(r"(上午|下午)? ?\d\d?[:时]\d\d?\D?(\d\d\D?)? ?([ap]\.?m\.?)?", re.IGNORECASE)
"""With no date, such as 8:05, 08:05:00, 8:05 PM or 下午8时05分."""
_OWN_IS_CALLED = {
    "vehicle": Message("vehicle"),
    "customer": Message("customer"),
    "started_at": Message("start"),
    "ended_at": Message("end"),
}


class ListedStop(NamedTuple):
    place: Message
    number: float | None
    document: dict[str, object]
    """As JSON would give the stop."""


@dataclass
class ListedJob:
    place: Message
    """That of its first row."""
    document: dict[str, str]
    """As JSON would give the job, but for its stops."""
    stops: list[ListedStop] = field(default_factory=list)
    day: date | None = None
    """The date of its latest row."""
    start_day: date | None = None
    is_whole: bool = True
    """Whether all of its rows could be read."""


class JobFile(NamedTuple):
    jobs: list[ListedJob]
    """Those whose rows could all be read, each with its stops in order."""
    problems: list[Message]
    """One for each row that cannot be read."""
    notes: list[Message]


def read_job_file(path: Path, mapping: Mapping, zone: ZoneInfo) -> JobFile:
    """Gather the rows of each job. A row with no id belongs to the job of the row above it."""
    problems = list[Message]()
    tabs = SHEET.tabs(path, mapping, zone, problems)
    jobs = dict[str, ListedJob]()
    for tab in tabs:
        _refuse_header(tab)
        stop_is_a_number = _stop_is_a_number(tab)
        job = None
        for place, row in tab.rows:
            if row.is_total() and not row.cells.get("vehicle"):
                continue
            try:
                if job_id := row.as_shown("id"):
                    job = jobs.setdefault(job_id, ListedJob(place, {"id": job_id}))
                elif job is None:
                    raise BadPoint("no_identity", Message("the job's id is missing"))
                _add_row(job, place, row, stop_is_a_number)
            except MileageError as error:
                problems.append(sheet.problem_at(place, error))
                if job:
                    job.is_whole = False

    whole = [job for job in jobs.values() if job.is_whole]
    for job in whole:
        job.stops.sort(key=lambda stop: stop.number or 0)
    return JobFile(whole, problems, sheet.unread_tabs(path, mapping, tabs))


def refusal(problems: list[Message]) -> MileageError:
    """Make the error for a file of which nothing is stored."""
    return sheet.refusal(SHEET.noun, problems, MAX_LISTED)


def _refuse_header(tab: Tab) -> None:
    if not tab.columns.keys() & {"started_at", "start_date", "date"}:
        raise MileageError(located(tab.place, Message("no header has the column {column}", column="started_at")))


def _stop_is_a_number(tab: Tab) -> bool:
    """A column that is called `stop` may hold the stops' numbers or their names."""
    if "stop" not in tab.columns or "stop_number" in tab.columns:
        return False
    cells = [str(row.cells.get("stop") or 0).strip() for _, row in tab.rows]
    return "name" in tab.columns or all(re.fullmatch(r"[\d.,]*", cell) for cell in cells)


def _add_row(job: ListedJob, place: Message, row: Row, stop_is_a_number: bool) -> None:
    start_day = _date(row, "start_date")
    job.start_day = start_day or job.start_day
    job.day = _date(row, "date") or job.day or job.start_day

    own = {
        "vehicle": row.as_shown("vehicle"),
        "customer": row.text("customer"),
        "started_at": _start(job, row),
        "ended_at": _as_iso(_time_ms(row, "ended_at", job.day)),
    }
    for name, value in own.items():
        if value and folded_name(job.document.setdefault(name, value)) != folded_name(value):
            message = Message(
                "an earlier row gives the job {id!r} another {what}: give each job an id of its own",
                id=job.document["id"],
                what=_OWN_IS_CALLED[name],
            )
            raise BadPoint("bad_value", message)

    if any(row.name(each) for each in _OF_A_STOP):
        number = _stop_number(job, row, "stop" if stop_is_a_number else "stop_number")
        under_stop = None if stop_is_a_number else row.text("stop")
        stop_name = row.text("name") or under_stop or row.text("address")
        job.stops.append(ListedStop(place, number, _stop(job, row) | {"name": stop_name}))


def _start(job: ListedJob, row: Row) -> str | None:
    """In a table with no time of day for it, a job starts at the midnight that begins its first date."""
    day = job.start_day or job.day
    if "started_at" in row.cells:
        return _as_iso(_time_ms(row, "started_at", day))
    if day and (job.start_day or "started_at" not in job.document):
        return _as_iso(row.times.read_moment(day))
    return None


def _stop_number(job: ListedJob, row: Row, column: str) -> float | None:
    number = read_number(row.cells.get(column), Message("stop number"), row.decimal_mark)
    if job.stops and (number is None) != (job.stops[0].number is None):
        raise BadPoint("bad_value", Message("only some stops of the job {id!r} have a number", id=job.document["id"]))
    if number is not None and any(stop.number == number for stop in job.stops[:_COMPARED_STOPS]):
        message = Message("the job {id!r} has a stop {number:g} already", id=job.document["id"], number=number)
        raise BadPoint("bad_value", message)
    return number


def _stop(job: ListedJob, row: Row) -> dict[str, object]:
    given = {
        "lat": _angle(row, "lat", "latitude"),
        "lon": _angle(row, "lon", "longitude"),
        "radius_m": read_number(row.cells.get("radius_m"), "radius_m", row.decimal_mark),
        "from": _as_iso(_time_ms(row, "from", job.day)),
        "until": _deadline(job, row),
        "stay_minutes": read_number(row.cells.get("stay_minutes"), "stay_minutes", row.decimal_mark),
    }
    return {name: value for name, value in given.items() if value is not None}


def _deadline(job: ListedJob, row: Row) -> str | None:
    """Under `to`, a date alone is the last day. A time of day before the job's start may well mean the next day."""
    if row.text("until") and row.text("to"):
        raise BadPoint("bad_time", Message("it has two ends: keep either `until` or `to`"))
    column = "to" if row.text("to") else "until"
    text = row.text(column)
    if not text:
        return None
    if not _TIME_OF_DAY.fullmatch(text):
        return _as_iso(row.end_ms("to") if column == "to" else row.times.read_moment(text))
    deadline = _as_iso(_time_ms(row, column, job.day))
    if deadline and deadline < job.document.get("started_at", ""):
        raise BadPoint("bad_time", Message("{text!r} is before the job's start: give its date too", text=text))
    return deadline


def _angle(row: Row, column: str, what: str) -> float | None:
    """No angle has thousands, so a comma can only be its decimal mark."""
    cell = row.cells.get(column)
    return read_angle(cell, what, "," if "," in str(cell) else ".")


def _date(row: Row, column: str) -> date | None:
    text = row.text(column)
    if text and clock_in(text) and not text.endswith(("00:00", " 0:00")):
        message = Message("{text!r} is more than a date: put the time of day in a column of its own", text=text[:60])
        raise BadPoint("bad_time", message)
    return row.times.read_date(text) if text else None


def _time_ms(row: Row, column: str, day: date | None) -> int | None:
    text = row.text(column)
    if not text:
        return None
    if not _TIME_OF_DAY.fullmatch(text):
        return row.times.read_moment(text)
    if day is None:
        raise BadPoint("bad_time", Message("{text!r} has no date: give it there, or in a column `date`", text=text))
    return row.times.read(text, day)


def _as_iso(time_ms: int | None) -> str | None:
    """In UTC and of one length, so that two compare as their instants do."""
    if time_ms is None:
        return None
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")
