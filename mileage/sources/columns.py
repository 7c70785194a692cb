"""Recognising the usual column names, in English and Chinese, and any unit written in them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from mileage.errors import MileageError
from mileage.sources.mapping import FIELDS, ODOMETER_UNITS, SPEED_UNITS, UNIT_SPELLINGS, Mapping

# For each field, groups of names from the most to the least telling. Two columns in one group are ambiguous.
_NAMES = {
    "vehicle": (
        "vehicle vehiclekey",
        "vin 车架号 vin码 车辆识别码 车辆识别代号",
        "vehicleid vehicleno vehiclenumber vehiclename 车辆 车辆编号 车辆id",
        "plate platenumber plateno licenseplate licenceplate vehicleplate vehicleplatenumber registration"
        " 车牌 车牌号 车牌号码",
        "uniqueid imei",
        "device deviceid devicenum devicename unit unitid asset assetid tracker terminalid taxiid truckid busid carid"
        " 设备号 设备编号 设备id 终端号 终端编号 终端id",
    ),
    "phone": ("phone phonenumber phoneno sim simno msisdn 手机号 终端手机号 sim卡号",),
    "date": ("date day gpsdate 日期 定位日期",),
    "time": (
        "time",
        "fixtime gpstime eventtime eventtimems locationtime positiontime 定位时间 gps时间 采集时间",
        "timestamp datetime ts timestampms timems recordedat devicetime 时间 时间戳 日期时间 数据时间",
        "timeutc utctime timestamputc datetimeutc localtime timelocal 上报时间",
    ),
    "lat": ("lat latitude gpslat gpslatitude 纬度", "coordinates1"),
    "lon": ("lon lng long longitude gpslon gpslng gpslongitude 经度", "coordinates0"),
    "speed": ("speed 速度", "gpsspeed gps速度 groundspeed", "vehiclespeed velocity 车速"),
    "odometer": ("odometer odo 里程表 里程表读数", "totalmileage 总里程 累计里程", "mileage 里程"),
    "status": ("locationstatusraw",),
    "valid": ("valid gpsvalid fixvalid",),
}
_RANKS = {
    name: (field, rank)
    for field, groups in _NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}
_UNITS = {"speed": SPEED_UNITS, "odometer": ODOMETER_UNITS}
_ZONE_COLUMNS = {"timezone", "tz", "utcoffset", "时区"}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")


class Layout(NamedTuple):
    """Where each field is, with the mapping completed by what the header says."""

    header: Sequence[str]
    indexes: dict[str, int]
    mapping: Mapping


class _Guess(NamedTuple):
    field: str
    rank: int
    note: str
    """What followed the name: a unit or a zone."""


def looks_like_header(cells: Sequence[str], mapping: Mapping) -> bool:
    named = {_plain(name) for name in mapping.named() if not name.isdigit()}
    return sum(_plain(cell) in named or _guess(cell) is not None for cell in cells) >= 2


def field_of(name: str) -> str | None:
    """The field that a column of this name would be taken for."""
    return guess.field if (guess := _guess(name)) else None


def zone_hint(layout: Layout) -> str | None:
    """A column that says the times are in some zone, which we have not been told."""
    name = layout.header[layout.indexes["time"]]
    if re.search(r"[(\[]([a-z]{2,4}t|[a-z]{4,}/\w{3,})[)\]]", name.lower()):  # such as (EST) or (Europe/Paris)
        return name
    return next((cell for cell in layout.header if _plain(cell) in _ZONE_COLUMNS), None)


def lay_out(header: Sequence[str], mapping: Mapping) -> Layout:
    indexes = {field: _find(header, field, name) for field in FIELDS if (name := getattr(mapping, field))}
    guesses = [None if index in indexes.values() else _guess(cell) for index, cell in enumerate(header)]
    for field in FIELDS:
        found = sorted((guess.rank, index) for index, guess in enumerate(guesses) if guess and guess.field == field)
        if not found or getattr(mapping, field) is not None or (field == "vehicle" and mapping.vehicle_name):
            continue
        if len(found) > 1 and found[0][0] == found[1][0]:
            one, other = (f"{header[index]!r} (column {index + 1})" for _, index in found[:2])
            raise MileageError(f"both {one} and {other} could be the {field}: choose with --column {field}=NAME")
        indexes[field] = found[0][1]
    if "time" not in indexes and "date" in indexes:
        indexes["time"] = indexes.pop("date")
    _require(header, indexes, mapping)
    return Layout(header, indexes, _with_notes(header, indexes, mapping))


def _find(header: Sequence[str], field: str, name: str) -> int:
    if name in header:
        return header.index(name)
    if name.isdigit() and 1 <= int(name) <= len(header):
        return int(name) - 1
    for index, cell in enumerate(header):
        if _plain(cell) == _plain(name):
            return index
    raise MileageError(f"there is no column {name!r} for the {field}; the columns are {_listed(header)}")


def _require(header: Sequence[str], indexes: dict[str, int], mapping: Mapping) -> None:
    needed = ["time"] + (["lat", "lon"] if "odometer" not in indexes or {"lat", "lon"} & indexes.keys() else [])
    for field in needed:
        if field not in indexes:
            raise MileageError(f"no column is the {field}, among {_listed(header)}: name it with --column {field}=NAME")
    if not ({"vehicle", "phone"} & indexes.keys() or mapping.vehicle_name):
        raise MileageError(
            f"no column is the vehicle, among {_listed(header)}: name it with --column vehicle=NAME, "
            "or give the one vehicle's name with --vehicle"
        )


def _with_notes(header: Sequence[str], indexes: dict[str, int], mapping: Mapping) -> Mapping:
    for field, units in _UNITS.items():
        guess = _guess(header[indexes[field]]) if field in indexes else None
        if guess and guess.note and getattr(mapping, f"{field}_unit") is None:
            if UNIT_SPELLINGS.get(guess.note) not in units:
                raise MileageError(f"the unit of {header[indexes[field]]!r} is not known: give --{field}-unit")
            mapping = mapping.merged(**{f"{field}_unit": guess.note})
    if mapping.tz is None and (zone := re.search(r"(?:utc|gmt)([+-]\d+)?(:?\d+)?", header[indexes["time"]].lower())):
        if zone[2] and int(zone[2].lstrip(":")):
            raise MileageError(f"the column {header[indexes['time']]!r} names an offset: give its zone with --tz")
        mapping = mapping.merged(tz=f"Etc/GMT{-int(zone[1]):+}" if zone[1] else "UTC")
    return mapping


def _guess(cell: str) -> _Guess | None:
    text = unicodedata.normalize("NFKC", cell[:200]).lower()
    note = "".join(_BRACKETS.findall(text)).replace(" ", "")
    text = _BRACKETS.sub("", text)
    # In a nested record the last one or two steps of the path name the field: position.lat, vehicle.id.
    for depth, name in enumerate([text, *("".join(text.split(".")[-steps:]) for steps in (2, 1))]):
        name = _plain(name)
        if name in _RANKS:
            return _Guess(_RANKS[name][0], _RANKS[name][1] * 3 + depth, note)
        for spelling, unit in UNIT_SPELLINGS.items():
            field, rank = _RANKS.get(name.removesuffix(_plain(spelling)), ("", 0))
            if unit in _UNITS.get(field, ()):
                return _Guess(field, rank * 3 + depth, spelling)
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _listed(header: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in header[:30])
