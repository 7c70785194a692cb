"""Latitudes and longitudes as they are written: with a hemisphere, in minutes and seconds, or as scaled integers."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs import numbers
from mileage.inputs.mapping import POSITION_SCALES
from mileage.inputs.numbers import read_number
from mileage.inputs.words import field_word

AngleReader = Callable[[object, str, str | None], float | None]
"""Takes a value, "latitude" or "longitude", and the input's decimal mark."""

HEMISPHERES = {
    "latitude": {"n": 1, "north": 1, "北": 1, "北纬": 1, "s": -1, "south": -1, "南": -1, "南纬": -1},
    "longitude": {"e": 1, "east": 1, "东": 1, "东经": 1, "w": -1, "west": -1, "西": -1, "西经": -1},
}
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[a-z东南西北经纬]*) ?(?P<sign>[+-]?)(?P<degrees>{_NUMBER}) ?[°o度]?"
    rf"(?:(?<=[°o度 ]) ?(?P<minutes>{_NUMBER}) ?['′’分]?(?:(?<=['′’分 ]) ?(?P<seconds>{_NUMBER}) ?[\"”'′秒]*)?)?"
    r" ?(?P<after>[a-z东南西北经纬]*)"
)
"""An angle in lower case, such as `33.5s`, `n 33° 30.6'` or `北纬33度30分36秒`."""
_JUDGED_FIXES = 200


def angle_reader(unit: str | None) -> AngleReader:
    """Give the function that reads angles in this unit as degrees."""
    if unit in POSITION_SCALES:
        return partial(_read_scaled, POSITION_SCALES[unit])
    return _read_packed if unit == "ddmm" else read_angle


def read_angle(value: object, what: str, mark: str | None) -> float | None:
    """Give degrees, negative in the south and the west, or None if the value is missing."""
    if mark != "," and isinstance(value, str):
        try:
            return numbers.as_float(value)
        except ValueError:
            pass
    return _read_written(value, what, mark)


def _read_written(value: object, what: str, mark: str | None) -> float | None:
    try:
        return read_number(value, what, mark)
    except BadPoint:
        found = parts_of(value)
        if not found:
            raise
    written = [text.replace(",", ".") for text in found.group("degrees", "minutes", "seconds") if text]
    has_early_fraction = any("." in text for text in written[:-1])
    if has_early_fraction or any(float(text) > 60 for text in written[1:]):
        message = Message(
            "the {field} {text!r} is not degrees, minutes and seconds", field=field_word(what), text=found[0][:40]
        )
        raise BadPoint("bad_value", message)
    degrees = sum(float(text) / 60.0**place for place, text in enumerate(written))
    return _sign(found, what, value) * degrees


def parts_of(value: object) -> re.Match[str] | None:
    """Match a text as an angle, with a group for each of its parts."""
    if not isinstance(value, str) or len(value) > 60:
        return None
    return _ANGLE.fullmatch(" ".join(unicodedata.normalize("NFKC", value).lower().replace("−", "-").split()))


def unit_of(positions: Iterable[tuple[object, object]]) -> str | None:
    """Give "ddmm" if these latitudes and longitudes pack degrees and minutes, as in 4904.2N, and None for degrees.

    Other numbers that large could have any of several scales, and are refused.
    """
    fixes = _first_fixes(positions)
    if not fixes:
        return None
    if sum(_is_packed(lat, lon) for lat, lon in fixes) > len(fixes) / 2:
        return "ddmm"
    if all(int(_whole(lat)) > 180 for lat, _ in fixes):
        first_lat, _ = fixes[0]
        message = Message(
            "the latitude {text!r} is not in degrees: give --position-unit e5, e6 or e7 for a scaled integer, or "
            "ddmm for degrees and minutes",
            on_web=(
                'the latitude {text!r} is not in degrees: set "Position unit" to e5, e6 or e7 for a scaled '
                "integer, or ddmm for degrees and minutes"
            ),
            text=first_lat.group(),
        )
        raise MileageError(message)
    return None


def _first_fixes(positions: Iterable[tuple[object, object]]) -> list[tuple[re.Match[str], re.Match[str]]]:
    """Give the parts of the first positions that can be read, and whose latitude is not zero."""
    fixes = []
    for written_lat, written_lon in positions:
        lat = parts_of(str(written_lat))
        lon = parts_of(str(written_lon))
        if lat and lon and lat["degrees"].strip("0.,"):
            fixes.append((lat, lon))
            if len(fixes) == _JUDGED_FIXES:
                break
    return fixes


def _is_packed(lat: re.Match[str], lon: re.Match[str]) -> bool:
    north = _whole(lat)
    east = _whole(lon)
    is_too_long = len(north) == 4 or len(east) == 5 or int(north) > 90 or int(east) > 180
    has_hemisphere = bool(lat["before"] or lat["after"])
    return is_too_long and len(north) <= 4 and has_hemisphere


def _whole(angle: re.Match[str]) -> str:
    """Give the digits before the decimal mark."""
    return re.split("[.,]", angle["degrees"])[0]


def _sign(found: re.Match[str], what: str, value: object) -> int:
    """Some programs write both a minus and S, which is south. A minus with N is refused."""
    has_minus = found["sign"] == "-"
    hemisphere = found["before"] + found["after"]
    if not hemisphere:
        return -1 if has_minus else 1
    sign = HEMISPHERES[what].get(hemisphere)
    if sign is None or (has_minus and sign > 0):
        message = Message(
            "the {field} {text!r} is not a number, or has a wrong hemisphere",
            field=field_word(what),
            text=str(value)[:40],
        )
        raise BadPoint("bad_value", message)
    return sign


def _read_packed(value: object, what: str, mark: str | None) -> float | None:
    """4904.2 is 49 degrees and 4.2 minutes."""
    if (number := read_angle(value, what, mark)) is None:
        return None
    degrees, minutes = divmod(abs(number), 100)
    if minutes > 60:
        message = Message(
            "the {field} {text!r} has over 60 minutes: check --position-unit",
            on_web='the {field} {text!r} has over 60 minutes: check "Position unit"',
            field=field_word(what),
            text=str(value)[:40],
        )
        raise BadPoint("bad_value", message)
    angle = degrees + minutes / 60
    return -angle if number < 0 else angle


def _read_scaled(scale: float, value: object, what: str, mark: str | None) -> float | None:
    if (number := read_angle(value, what, mark)) is None:
        return None
    if number % 1 > 0 and abs(number) <= 180:
        message = Message(
            "the {field} {number} is not a scaled integer: check --position-unit",
            on_web='the {field} {number} is not a scaled integer: check "Position unit"',
            field=field_word(what),
            number=number,
        )
        raise BadPoint("bad_value", message)
    if number >= 2**31:  # some exports write a negative one unsigned
        number -= 2**32
    return number / scale
