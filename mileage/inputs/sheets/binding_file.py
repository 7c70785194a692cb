"""Bindings as people keep them: a table of phone, VIN, and perhaps plate, device and date."""

from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint
from mileage.core.identity import PHONE_KEY_PREFIX, bare_phone, checked, identify, is_phone_key
from mileage.core.messages import Message
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import PLATE_NAMES
from mileage.inputs.sheets.sheet import Row, Sheet

OPTIONS = ("date_order", "encoding", "separator")
NAMES = {
    "phone": "phone phonenumber phoneno sim simno msisdn 手机号 终端手机号 sim卡号",
    "vin": "vin vehicle 车架号 vin码 车辆识别码",
    "plate": PLATE_NAMES,
    "device_id": "deviceid device terminalid 设备号 终端号 终端id",
    "from": "from validfrom fromdate since start startdate date 生效日期 开始日期 绑定日期 日期",
}
_PLATE = Message("plate")
_DEVICE_ID = Message("device id")
_SHEET = Sheet(
    noun=Message("binding"),
    names=NAMES,
    needed=("phone", "vin"),
    options=OPTIONS,
    time_fields=("from",),
    max_rows=1_000_000,
)


class BindingRequest(NamedTuple):
    """A binding as it was typed, with its ids checked."""

    key: str
    """The phone's vehicle key."""
    from_ms: int
    vin: str
    plate: str
    device_id: str


def checked_binding(phone: str, from_ms: int, vin: str, plate: str, device_id: str) -> BindingRequest:
    """Bring the ids to the form in which they are stored. Raises `BadPoint` for one that is missing or unfit."""
    vin, phone = identify(vin, bare_phone(phone))
    if not phone or is_phone_key(vin):
        raise BadPoint("no_identity", Message("a binding needs both a phone and a VIN"))
    return BindingRequest(
        key=PHONE_KEY_PREFIX + phone,
        from_ms=from_ms,
        vin=vin,
        plate=checked(_PLATE, plate),
        device_id=checked(_DEVICE_ID, device_id),
    )


def read_bindings(
    path: Path, mapping: Mapping, zone: ZoneInfo, default_from_ms: int
) -> tuple[list[tuple[Message, BindingRequest]], list[Message]]:
    """Give each good row with its place, and a message for each bad one. A row that comes twice is given once."""
    earlier: dict[tuple[str, int], BindingRequest] = {}

    def convert(row: Row) -> BindingRequest | None:
        binding = _binding(row, default_from_ms)
        phone_and_start = binding.key, binding.from_ms
        if phone_and_start not in earlier:
            earlier[phone_and_start] = binding
            return binding
        if earlier[phone_and_start] != binding:
            phone = row.name("phone")
            message = Message("an earlier row binds {phone} otherwise from the same time", phone=phone)
            raise BadPoint("bad_identity", message)
        return None

    return _SHEET.read(path, mapping, zone, convert)


def _binding(row: Row, default_from_ms: int) -> BindingRequest:
    cells = {field: row.name(field) for field in NAMES}
    from_ms = row.times.read_moment(cells["from"]) if cells["from"] else default_from_ms
    return checked_binding(cells["phone"], from_ms, cells["vin"], cells["plate"], cells["device_id"])
