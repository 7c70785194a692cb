"""Recognising the usual column names, and any unit written in them."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from mileage.inputs.mapping import ODOMETER_UNITS, POSITION_SCALES, SPEED_UNITS, UNIT_SPELLINGS

PLATE_NAMES = (
    "plate platenumber plateno licenseplate licenceplate vehicleplate vehicleplatenumber registration"
    " 车牌 车牌号 车牌号码"
)
# For each field, groups of names from the most to the least telling. Two columns in one group are ambiguous.
_USUAL = {
    "vehicle": (
        "vehicle vehiclekey",
        "vin 车架号 vin码 车辆识别码 车辆识别代号",
        "vehicleid vehicleno vehiclenumber vehiclename 车辆 车辆编号 车辆id",
        PLATE_NAMES,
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
    "lat": ("lat latitude 纬度", "gpslat gpslatitude", "coordinates1"),
    "lon": ("lon lng long longitude 经度", "gpslon gpslng gpslongitude", "coordinates0"),
    "speed": ("speed 速度", "gpsspeed gps速度 groundspeed", "vehiclespeed velocity 车速"),
    "odometer": ("odometer odo 里程表 里程表读数", "totalmileage 总里程 累计里程", "mileage 里程"),
    "status": ("locationstatusraw",),
    "valid": ("valid gpsvalid fixvalid",),
}
_RARE = {
    "vehicle": (
        "entityname unitname assetname objectname object объект 设备名称 车辆名称",
        "devicetag",
        "ident",
        "trackerid trackerno trackernumber",
        "trackername",
        "trackname",
    ),
    "date": ("дата",),
    "time": (
        "loctime gpsdatetime fixdatetime gpstimestamp locationtimestamp locationtimestampsince1970 debugdatetime",
        "tst utc utcdatetime dateandtime время датаивремя",
        "timesensor sensortime sensortimestamp",
        "epoch epochtime timeepoch epochms epochseconds unixtime unixtimestamp",
    ),
    "lat": ("latitudens latdeg debuglatitude locationlatitude широта",),
    "lon": ("longitudeew londeg longtitude debuglongitude locationlongitude долгота",),
    "speed": ("debugspeed locationspeed скорость",),
    # J1939's parameters 245 and 917, which are in km. The second has finer steps.
    "odometer": (
        "highresolutiontotalvehicledistance spn917 917odometer 917highresolutiontotalvehicledistance",
        "totalvehicledistance spn245 245odometer 245totalvehicledistance spn245totalvehicledistance",
    ),
    "accuracy": ("horizontalaccuracy locationhorizontalaccuracy gpsaccuracy", "accuracy accuracym 定位精度"),
    "approximate": ("approximate",),
    "position": (
        "coordinates coordinate coords latlon latlng latlong lonlat lnglat longlat 经纬度 坐标 координаты",
        "position gpsposition point geometry geom wkt gps",
        "location",
    ),
}
_FIRST_RARE_GROUP = 100


def _by_name(names: Mapping[str, tuple[str, ...]], first_group: int) -> dict[str, tuple[str, int]]:
    """Give the field of each name, and the number of its group."""
    found = {}
    for field, groups in names.items():
        for number, group in enumerate(groups, first_group):
            for name in group.split():
                found[name] = field, number
    return found


_KNOWN = _by_name(_USUAL, 0) | _by_name(_RARE, _FIRST_RARE_GROUP)
_UNKNOWN = ("", 0)
UNITS: dict[str, Collection[str]] = {"speed": SPEED_UNITS, "odometer": ODOMETER_UNITS}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")


class Rank(NamedTuple):
    """How well a name fits its field. Lower is better."""

    group: int
    """The place of the name's group in the lists above."""
    dropped: int
    """How much of a dotted path had to be dropped: 0 for nothing, and 2 for all but its last step."""


class Guess(NamedTuple):
    """What a column's name says about it."""

    field: str
    """One of `FIELDS`, or "position" for both coordinates in one cell."""
    rank: Rank
    notes: tuple[str, ...]
    """What followed the name. The last may be a unit or a zone."""

    @property
    def is_usual(self) -> bool:
        return self.rank.group < _FIRST_RARE_GROUP


def plain(name: str) -> str:
    """Give a name in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def bare(name: str) -> str:
    """Give a name as `plain` does, and without its notes in brackets."""
    return plain(_BRACKETS.sub("", unicodedata.normalize("NFKC", name[:200])))


@lru_cache(maxsize=4096)
def guess(cell: str) -> Guess | None:
    """Give what a column of this name holds, or None if the name is not known. A usual name goes before a rare one."""
    text = unicodedata.normalize("NFKC", cell[:200]).lower()
    in_brackets = [written.replace(" ", "") for written in _BRACKETS.findall(text)]
    notes = tuple(note for note in in_brackets if note)
    # In a nested record the last one or two steps of the path name the field: position.lat, vehicle.id.
    steps = _BRACKETS.sub("", text).split(".")
    rare = None
    for dropped, kept in enumerate((steps, steps[-2:], steps[-1:])):
        found = _match(plain(".".join(kept)), dropped, notes)
        if found and found.is_usual:
            return found
        rare = rare or found
    return rare


def _match(name: str, dropped: int, notes: tuple[str, ...]) -> Guess | None:
    """Look a plain name up as it is, then without a unit as in `speedmph`, then without a scale as in `late7`."""
    if name in _KNOWN:
        field, group = _KNOWN[name]
        return Guess(field, Rank(group, dropped), notes)
    for spelling, unit in UNIT_SPELLINGS.items():
        field, group = _KNOWN.get(name.removesuffix(plain(spelling)), _UNKNOWN)
        if unit in UNITS.get(field, ()):
            return Guess(field, Rank(group, dropped), (spelling,))
    field, _ = _KNOWN.get(name[:-2], _UNKNOWN)
    scale = name[-2:]
    if field in ("lat", "lon") and scale in POSITION_SCALES:
        return Guess(field, Rank(_FIRST_RARE_GROUP, dropped), (scale,))
    return None
