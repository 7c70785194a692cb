"""Bindings as people keep them: a table of phone, VIN, and perhaps plate, device and date."""

import re
from collections.abc import Callable
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

from mileage.errors import BadPoint
from mileage.identity import bare_phone, checked, identify, is_phone_key
from mileage.sources.mapping import Mapping
from mileage.sources.rows import as_name
from mileage.sources.sheet import Row, Sheet
from mileage.sources.times import TimeReader, clock_in
from mileage.wording import counted

Values = tuple[str, date, str, str, str]
"""Phone, first day, VIN, plate and device id."""

ALWAYS = date(2000, 1, 1)
MAX_ROWS = 1_000_000

_NAMES = {
    "phone": "phone phonenumber phoneno sim simno msisdn 手机号 终端手机号 sim卡号",
    "vin": "vin vehicle 车架号 vin码 车辆识别码",
    "plate": "plate platenumber plateno licenseplate licenceplate 车牌 车牌号 车牌号码",
    "device_id": "deviceid device terminalid 设备号 终端号 终端id",
    "from": "from validfrom fromdate since start startdate date 生效日期 开始日期 绑定日期 日期",
}
_SHEET = Sheet(_NAMES, ("phone", "vin"), MAX_ROWS)


def checked_binding(phone: str, valid_from: date, vin: str, plate: str, device_id: str) -> Values:
    vin, phone = identify(vin, bare_phone(phone))
    if not phone or is_phone_key(vin):
        raise BadPoint("no_identity", "a binding needs both a phone and a VIN")
    return phone, valid_from, vin, checked("plate", plate), checked("device id", device_id)


def read_bindings(
    path: Path, mapping: Mapping, default_from: date, say: Callable[[str], None]
) -> tuple[list[tuple[str, Values]], list[str]]:
    """Each good row with its place, and a message for each bad one."""
    found: dict[tuple[str, date], tuple[str, Values]] = {}
    problems: list[str] = []
    for rows in _SHEET.read(path, mapping, problems):
        if timed := _read(rows, mapping, default_from, found, problems):
            more = f", here and in {counted(len(timed) - 1, 'more row')}" * (len(timed) > 1)
            say(f"{timed[0]}the time of day is ignored{more}: a binding holds from the start of its day.")
    return list(found.values()), problems


def _read(
    rows: list[Row],
    mapping: Mapping,
    default_from: date,
    found: dict[tuple[str, date], tuple[str, Values]],
    problems: list[str],
) -> list[str]:
    """Returns the places of the rows whose date has a time of day."""
    times = TimeReader(ZoneInfo("UTC"), mapping.date_order)
    times.learn(row.get("from") for _, row in rows)
    timed = []
    for place, row in rows:
        try:
            phone, vin, plate, device_id, day = (as_name(row.get(field)) for field in _NAMES)
            values = checked_binding(phone, times.read_date(day) if day else default_from, vin, plate, device_id)
            if found.setdefault(values[:2], (place, values))[1] != values:
                raise BadPoint("bad_identity", f"an earlier row binds {phone} otherwise from the same date")
            if re.search("[1-9]", clock_in(day)):  # a spreadsheet writes a date as its midnight
                timed.append(place)
        except BadPoint as error:
            problems.append(f"{place}{error}")
    return timed
