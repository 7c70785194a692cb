"""The vehicle register as people keep it: a table of VIN, and perhaps name, group, plate, aliases and terminals."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core import terminal_identity
from mileage.core.calendar import zone_named
from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import MAX_KEY_LENGTH, PHONE_KEY_PREFIX, checked, folded, identify, letters
from mileage.core.wording import counted
from mileage.inputs.mapping import Mapping
from mileage.inputs.rows import as_name
from mileage.inputs.sheets.binding_file import NAMES
from mileage.inputs.sheets.sheet import Sheet
from mileage.inputs.times import TimeReader

OPTIONS = ("tz", "date_order", "encoding", "separator")
MAX_ROWS = 100_000
_SPREADSHEET_NUMBER = re.compile(r"\d+|\d{6,}[.,]00?|\d{1,3}([., ])\d{3}(\1\d{3}){2,}")
"""A long id in a cell that is formatted as a number."""

_TOTALS = ("TOTAL", "合计", "总计")
_SHEET = Sheet(
    {
        "vehicle": NAMES["vin"] + " 车辆",
        "name": "name vehiclename 名称 车辆名称",
        "group": "group vehiclegroup fleet depot 分组 车组 车队",
        "plate": NAMES["plate"],
        "alias": "alias key uniqueid traccarid busnumber fleetnumber 别名 自编号",
        "imei": "imei",
        "device_id": NAMES["device_id"],
        "phone": NAMES["phone"],
        "terminal": "terminal iccid 终端",
        "from": NAMES["from"],
    },
    ("vehicle",),
    MAX_ROWS,
)


class RegisterEntry(NamedTuple):
    """What is None stays as it is, and an empty text takes it away."""

    vehicle: str
    name: str | None = None
    group: str | None = None
    plate: str | None = None
    aliases: tuple[str, ...] = ()
    from_ms: int | None = None
    """For the plate and the aliases. None is always."""
    terminals: tuple[str, ...] = ()
    """Those to admit in advance, each by its ICCID, its device id, or its identity as it is listed."""

    def checked(self) -> "RegisterEntry":
        if not self.vehicle.strip():
            raise BadPoint("no_identity", "the vehicle is missing")
        limits = ("name", MAX_KEY_LENGTH), ("group", MAX_KEY_LENGTH), ("plate", 32)
        name, group, plate = ((text := getattr(self, what)) and checked(what, text, most) for what, most in limits)
        aliases = tuple(dict.fromkeys(identify(alias, "")[0] for alias in self.aliases))
        terminals = dict.fromkeys(checked("terminal", each, terminal_identity.MAX_LENGTH) for each in self.terminals)
        if "" in terminals:
            raise BadPoint("no_identity", "the terminal is missing: give its ICCID or its device id")
        return RegisterEntry(identify(self.vehicle, "")[0], name, group, plate, aliases, self.from_ms, tuple(terminals))


def read_register(path: Path, mapping: Mapping, zone: ZoneInfo, from_ms: int | None) -> list[tuple[str, RegisterEntry]]:
    """Each with its place. `from_ms` is for rows that do not say."""
    if unused := mapping.model_dump(exclude_none=True).keys() - OPTIONS:
        raise MileageError(f"a file of vehicles takes {', '.join(OPTIONS)}, and not {min(unused)}")
    found, problems, said = list[tuple[str, RegisterEntry]](), list[str](), dict[tuple[object, ...], str]()
    for rows in _SHEET.read(path, mapping, problems):
        times = TimeReader(zone_named(mapping.tz) if mapping.tz else zone, mapping.date_order, has_options=False)
        times.learn(row.get("from") for _, row in rows)
        for place, row in rows:
            if letters(str(row.get("vehicle"))) in _TOTALS:
                continue
            try:
                entry = _entry(row, times.read_moment(since) if (since := as_name(row.get("from"))) else from_ms)
                _refuse_contradiction(entry, said)
                found.append((place, entry))
            except MileageError as error:
                problems.append(f"{place}{error}")
    if problems:
        raise MileageError(
            "\n".join([f"no vehicle was stored, since {counted(len(problems), 'row')} cannot be:", *problems])
        )
    return found


def _entry(row: dict[str, object], from_ms: int | None) -> RegisterEntry:
    cells = {field: " ".join(as_name(row.get(field)).split()) or None for field in _SHEET.names}
    for field in ("imei", "phone", "terminal"):
        if _SPREADSHEET_NUMBER.fullmatch(digits := unicodedata.normalize("NFKC", cells[field] or "")):
            cells[field] = re.sub(r"[.,]0+$(?<![.,]000)|\D", "", digits)
    phone = cells["phone"] and PHONE_KEY_PREFIX + cells["phone"].removeprefix(PHONE_KEY_PREFIX)
    aliases = tuple(filter(None, (cells["alias"], cells["imei"], cells["device_id"], phone)))
    terminals = [cells["terminal"]] if cells["terminal"] else []
    if phone and cells["device_id"]:
        terminals.append(terminal_identity.DEVICE + cells["device_id"])
    labels = cells["name"], cells["group"], cells["plate"]
    return RegisterEntry(cells["vehicle"] or "", *labels, aliases, from_ms, tuple(terminals)).checked()


def _refuse_contradiction(entry: RegisterEntry, said: dict[tuple[object, ...], str]) -> None:
    vehicle = folded(entry.vehicle)
    facts: dict[tuple[object, ...], str | None] = {(what, vehicle): getattr(entry, what) for what in ("name", "group")}
    facts["plate", vehicle, entry.from_ms] = entry.plate
    facts |= {("vehicle", folded(alias), entry.from_ms): vehicle for alias in entry.aliases}
    for fact, value in facts.items():
        if value and said.setdefault(fact, value) != value:
            raise BadPoint("bad_identity", f"an earlier row gives {fact[1]} the {fact[0]} {said[fact]}")
