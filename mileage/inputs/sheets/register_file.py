"""The vehicle register as people keep it: a table of VIN, and perhaps name, group, plate, aliases and terminals."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core import terminal_identity
from mileage.core.errors import BadPoint
from mileage.core.identity import MAX_KEY_LENGTH, PHONE_KEY_PREFIX, checked, folded, identify, letters
from mileage.core.messages import Message
from mileage.core.rules import checked_factor
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets.binding_file import NAMES
from mileage.inputs.sheets.sheet import TOTALS, Row, Sheet

OPTIONS = ("tz", "date_order", "encoding", "separator")
MAX_PLATE_LENGTH = 32

_SPREADSHEET_NUMBER = re.compile(r"\d+|\d{6,}[.,]00?|\d{1,3}([., ])\d{3}(\1\d{3}){2,}")
"""A long id in a cell that is formatted as a number, such as 13800138000.00 or 13,800,138,000."""
_NUMBER_FORMATTING = re.compile(r"[.,]0+$(?<![.,]000)|\D")
"""The zeros after its decimal mark, unless they are a group of thousands, and all that is no digit."""
_NAME = Message("name")
_GROUP = Message("group")
_PLATE = Message("plate")
_TERMINAL = Message("terminal")
_ODOMETER_FACTOR = Message("odometer factor")
_VEHICLE = Message("vehicle")
SHEET = Sheet(
    noun=Message("vehicle"),
    names={
        "vehicle": NAMES["vin"] + " 车辆",
        "name": "name vehiclename 名称 车辆名称",
        "group": "group vehiclegroup fleet depot 分组 车组 车队",
        "plate": NAMES["plate"],
        "alias": "alias key uniqueid traccarid busnumber fleetnumber 别名 自编号",
        "imei": "imei",
        "device_id": NAMES["device_id"],
        "phone": NAMES["phone"],
        "terminal": "terminal iccid 终端",
        "odometer_factor": "odometerfactor 里程表系数",
        "from": NAMES["from"],
    },
    needed=("vehicle",),
    options=OPTIONS,
    time_fields=("from",),
)


class RegisterEntry(NamedTuple):
    """What to record about one vehicle. What is None stays as it is, and an empty text takes it away."""

    vehicle: str
    name: str | None = None
    group: str | None = None
    plate: str | None = None
    aliases: tuple[str, ...] = ()
    from_ms: int | None = None
    """For the plate, the aliases and the odometer factor. None is always."""
    terminals: tuple[str, ...] = ()
    """Those to admit in advance, each by its ICCID, its device id, or its identity as it is listed."""
    odometer_factor: float | None = None

    def checked(self) -> "RegisterEntry":
        """Give the entry in the form in which it is stored, with no repeats. An unfit value is a `MileageError`."""
        if not self.vehicle.strip():
            raise BadPoint("no_identity", Message("the vehicle is missing"))
        name = self.name and checked(_NAME, self.name, MAX_KEY_LENGTH)
        group = self.group and checked(_GROUP, self.group, MAX_KEY_LENGTH)
        plate = self.plate and checked(_PLATE, self.plate, MAX_PLATE_LENGTH)
        aliases = [_key_of(alias) for alias in self.aliases]
        terminals = [checked(_TERMINAL, terminal, terminal_identity.MAX_LENGTH) for terminal in self.terminals]
        if "" in terminals:
            raise BadPoint("no_identity", Message("the terminal is missing: give its ICCID or its device id"))
        return RegisterEntry(
            vehicle=_key_of(self.vehicle),
            name=name,
            group=group,
            plate=plate,
            aliases=_without_repeats(aliases),
            from_ms=self.from_ms,
            terminals=_without_repeats(terminals),
            odometer_factor=None if self.odometer_factor is None else checked_factor(self.odometer_factor),
        )


class _Fact(NamedTuple):
    """Something that a file may state only one way, such as the plate of a vehicle from an instant."""

    what: Message
    subject: str
    from_ms: int | None = None


def read_register(
    path: Path, mapping: Mapping, zone: ZoneInfo, from_ms: int | None
) -> list[tuple[Message, RegisterEntry]]:
    """Give each entry with its place in the file, or refuse the whole file. `from_ms` is for rows that do not say."""
    stated: dict[_Fact, str] = {}

    def convert(row: Row) -> RegisterEntry | None:
        if letters(str(row.cells.get("vehicle"))) in TOTALS:
            return None
        since = row.name("from")
        entry = _entry(row, row.times.read_moment(since) if since else from_ms)
        _refuse_contradiction(entry, stated)
        return entry

    return SHEET.load(path, mapping, zone, convert)


def _entry(row: Row, from_ms: int | None) -> RegisterEntry:
    cells = {field: row.text(field) for field in SHEET.names}
    imei = _without_number_format(cells["imei"])
    phone = _without_number_format(cells["phone"])
    terminal = _without_number_format(cells["terminal"])
    device_id = cells["device_id"]

    aliases = [alias for alias in (cells["alias"], imei, device_id) if alias]
    if phone:
        aliases.append(PHONE_KEY_PREFIX + phone.removeprefix(PHONE_KEY_PREFIX))
    terminals = []
    if terminal:
        terminals.append(terminal)
    if phone and device_id:
        terminals.append(terminal_identity.DEVICE + device_id)
    entry = RegisterEntry(
        vehicle=cells["vehicle"] or "",
        name=cells["name"],
        group=cells["group"],
        plate=cells["plate"],
        aliases=tuple(aliases),
        from_ms=from_ms,
        terminals=tuple(terminals),
        odometer_factor=_factor(cells["odometer_factor"]),
    )
    return entry.checked()


def _factor(text: str | None) -> float | None:
    """No factor has thousands, so a comma can only be its decimal mark."""
    if text is None:
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return checked_factor(text)  # which refuses it


def _without_number_format(text: str | None) -> str | None:
    """Give the digits of an id that a spreadsheet has formatted as a number. Any other text stays as it is."""
    number = unicodedata.normalize("NFKC", text or "")
    if _SPREADSHEET_NUMBER.fullmatch(number):
        return _NUMBER_FORMATTING.sub("", number)
    return text


def _refuse_contradiction(entry: RegisterEntry, stated: dict[_Fact, str]) -> None:
    """Add the entry's facts to what earlier rows have `stated`, and raise `BadPoint` at one that differs."""
    vehicle = folded(entry.vehicle)
    facts = {
        _Fact(_NAME, vehicle): entry.name,
        _Fact(_GROUP, vehicle): entry.group,
        _Fact(_PLATE, vehicle, entry.from_ms): entry.plate,
    }
    if entry.odometer_factor is not None:
        facts[_Fact(_ODOMETER_FACTOR, vehicle, entry.from_ms)] = str(entry.odometer_factor)
    for alias in entry.aliases:
        facts[_Fact(_VEHICLE, folded(alias), entry.from_ms)] = vehicle
    for fact, value in facts.items():
        if not value:
            continue
        earlier = stated.setdefault(fact, value)
        if earlier != value:
            message = Message(
                "an earlier row gives {subject} the {what} {earlier}",
                subject=fact.subject,
                what=fact.what,
                earlier=earlier,
            )
            raise BadPoint("bad_identity", message)


def _key_of(name: str) -> str:
    key, _ = identify(name, "")
    return key


def _without_repeats(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
