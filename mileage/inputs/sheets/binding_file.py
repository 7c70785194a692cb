"""Bindings as people keep them: a table of phone, VIN, and perhaps plate, device and date."""

from pathlib import Path
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import PHONE_KEY_PREFIX, bare_phone, checked, identify, is_phone_key
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import PLATE_NAMES
from mileage.inputs.rows import as_name
from mileage.inputs.sheets.sheet import Sheet
from mileage.inputs.times import TimeReader

Values = tuple[str, int, str, str, str]
"""The phone's key, the first instant, VIN, plate and device id."""

MAX_ROWS = 1_000_000

NAMES = {
    "phone": "phone phonenumber phoneno sim simno msisdn 手机号 终端手机号 sim卡号",
    "vin": "vin vehicle 车架号 vin码 车辆识别码",
    "plate": PLATE_NAMES,
    "device_id": "deviceid device terminalid 设备号 终端号 终端id",
    "from": "from validfrom fromdate since start startdate date 生效日期 开始日期 绑定日期 日期",
}
_SHEET = Sheet(NAMES, ("phone", "vin"), MAX_ROWS)


def checked_binding(phone: str, from_ms: int, vin: str, plate: str, device_id: str) -> Values:
    vin, phone = identify(vin, bare_phone(phone))
    if not phone or is_phone_key(vin):
        raise BadPoint("no_identity", "a binding needs both a phone and a VIN")
    return PHONE_KEY_PREFIX + phone, from_ms, vin, checked("plate", plate), checked("device id", device_id)


def read_bindings(
    path: Path, mapping: Mapping, zone: ZoneInfo, default_from_ms: int
) -> tuple[list[tuple[str, Values]], list[str]]:
    """Each good row with its place, and a message for each bad one."""
    found: dict[tuple[str, int], tuple[str, Values]] = {}
    problems: list[str] = []
    for rows in _SHEET.read(path, mapping, problems):
        times = TimeReader(zone, mapping.date_order, has_options=False)
        times.learn(row.get("from") for _, row in rows)
        for place, row in rows:
            try:
                phone, vin, plate, device_id, since = (as_name(row.get(field)) for field in NAMES)
                values = checked_binding(
                    phone, times.read_moment(since) if since else default_from_ms, vin, plate, device_id
                )
                if found.setdefault(values[:2], (place, values))[1] != values:
                    raise BadPoint("bad_identity", f"an earlier row binds {phone} otherwise from the same time")
            except MileageError as error:
                problems.append(f"{place}{error}")
    return list(found.values()), problems
