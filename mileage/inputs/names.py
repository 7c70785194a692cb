"""Recognising the usual column names, and any unit written in them."""

import re
import unicodedata
from collections.abc import Collection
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
    "lat": ("lat latitude gpslat gpslatitude 纬度", "coordinates1"),
    "lon": ("lon lng long longitude gpslon gpslng gpslongitude 经度", "coordinates0"),
    "speed": ("speed 速度", "gpsspeed gps速度 groundspeed", "vehiclespeed velocity 车速"),
    "odometer": ("odometer odo 里程表 里程表读数", "totalmileage 总里程 累计里程", "mileage 里程"),
    "status": ("locationstatusraw",),
    "valid": ("valid gpsvalid fixvalid",),
}
_RARE = {
    "vehicle": ("entityname unitname assetname objectname object объект 设备名称 车辆名称", "devicetag", "trackname"),
    "date": ("дата",),
    "time": (
        "loctime gpsdatetime fixdatetime gpstimestamp locationtimestamp locationtimestampsince1970 debugdatetime",
        "tst utc utcdatetime dateandtime время датаивремя",
    ),
    "lat": ("latitudens latdeg debuglatitude locationlatitude широта",),
    "lon": ("longitudeew londeg longtitude debuglongitude locationlongitude долгота",),
    "speed": ("debugspeed locationspeed скорость",),
    "accuracy": ("horizontalaccuracy locationhorizontalaccuracy gpsaccuracy", "accuracy accuracym 定位精度"),
    "approximate": ("approximate",),
    "position": (
        "coordinates coordinate coords latlon latlng latlong lonlat lnglat longlat 经纬度 坐标 координаты",
        "position gpsposition point geometry geom wkt gps",
        "location",
    ),
}
_FIRST_RARE_RANK = 100
_RANKS = {
    name: (field, rank)
    for first, names in ((0, _USUAL), (_FIRST_RARE_RANK, _RARE))
    for field, groups in names.items()
    for rank, group in enumerate(groups, first)
    for name in group.split()
}
UNITS: dict[str, Collection[str]] = {"speed": SPEED_UNITS, "odometer": ODOMETER_UNITS}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")


class Guess(NamedTuple):
    field: str
    """One of `FIELDS`, or "position" for both coordinates in one cell."""
    rank: tuple[int, int]
    """Lower is better: the name's group, then how much of a path had to be dropped."""
    notes: tuple[str, ...]
    """What followed the name. The last may be a unit or a zone."""

    @property
    def is_usual(self) -> bool:
        return self.rank[0] < _FIRST_RARE_RANK


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def bare(name: str) -> str:
    """Without its notes in brackets."""
    return plain(_BRACKETS.sub("", unicodedata.normalize("NFKC", name[:200])))


@lru_cache(maxsize=4096)
def guess(cell: str) -> Guess | None:
    text = unicodedata.normalize("NFKC", cell[:200]).lower()
    notes = tuple(note for written in _BRACKETS.findall(text) if (note := written.replace(" ", "")))
    text = _BRACKETS.sub("", text)
    # In a nested record the last one or two steps of the path name the field: position.lat, vehicle.id.
    names = [plain(name) for name in (text, *("".join(text.split(".")[-steps:]) for steps in (2, 1)))]
    found = [each for depth, name in enumerate(names) if (each := _match(name, depth, notes))]
    return min(found, key=lambda each: not each.is_usual, default=None)


def _match(name: str, depth: int, notes: tuple[str, ...]) -> Guess | None:
    if name in _RANKS:
        return Guess(_RANKS[name][0], (_RANKS[name][1], depth), notes)
    for spelling, unit in UNIT_SPELLINGS.items():
        field, rank = _RANKS.get(name.removesuffix(plain(spelling)), ("", 0))
        if unit in UNITS.get(field, ()):
            return Guess(field, (rank, depth), (spelling,))
    field, _ = _RANKS.get(name[:-2], ("", 0))
    if field in ("lat", "lon") and name[-2:] in POSITION_SCALES:
        return Guess(field, (_FIRST_RARE_RANK, depth), (name[-2:],))
    return None
