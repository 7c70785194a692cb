"""The codes of Regulation (EU) 2016/799, Annex IC, Appendix 1, and the words that systems write for them.

A value that decides whose km they are is understood or refused. `mileage.core.nations` has the nations.
"""

import math
import re
from typing import NamedTuple

from mileage.core.errors import BadPoint
from mileage.core.identity import letters
from mileage.core.messages import Message
from mileage.inputs.documents.packages import WORD, Family

DRIVE = "DRIVE"
CO_DRIVER = "CO_DRIVER"
UNKNOWN_ODOMETER = 0xFFFFFF
UNKNOWN_COORDINATE = 0x7FFFFF

_TYPES_BY_NUMBER: dict[str, dict[str, str]] = {
    Family.DRIVER_ACTIVITY: {"0": "BREAK_REST", "1": "AVAILABILITY", "2": "WORK", "3": DRIVE},  # section 2.1
    Family.LOAD_UNLOAD: {"1": "LOAD", "2": "UNLOAD", "3": "LOAD_UNLOAD"},  # 2.114a
    Family.SPECIFIC_CONDITION: {  # 2.154
        "1": "OUT_OF_SCOPE_BEGIN",
        "2": "OUT_OF_SCOPE_END",
        "3": "FERRY_TRAIN_BEGIN",
        "4": "FERRY_TRAIN_END",
    },
}
_ACTIVITIES = {
    "DRIVE": DRIVE,
    "DRIVING": DRIVE,
    "WORK": "WORK",
    "WORKING": "WORK",
    "OTHERWORK": "WORK",
    "AVAILABILITY": "AVAILABILITY",
    "AVAILABLE": "AVAILABILITY",
    "BREAKREST": "BREAK_REST",
    "BREAK": "BREAK",
    "REST": "REST",
    "UNKNOWN": "UNKNOWN",
}
"""By their letters. A card says `UNKNOWN` of the time in which it was in no vehicle."""
_FIRST_SLOT = ("", "0", "DRIVER", "DRIVERSLOT", "SLOT1")
_SECOND_SLOT = ("1", "CODRIVER", "CODRIVERSLOT", "SLOT2")
"""Section 2.33 counts them from 0, and the vehicle unit's front from 1."""
_WORD = re.compile(WORD)


class Degrees(NamedTuple):
    latitude: float | None
    longitude: float | None


def type_by_number(domain: str, text: str) -> str | None:
    """Give the word for the regulation's number of an activity, an operation or a condition."""
    return _TYPES_BY_NUMBER.get(domain, {}).get(text)


def event_type(domain: str, given: str | int) -> str:
    """Give an event's type as a word in upper case. Activities that mean the same get the same word."""
    text = str(given).strip()
    if numbered := type_by_number(domain, text):
        return numbered
    if domain == Family.DRIVER_ACTIVITY:
        if activity := _ACTIVITIES.get(text) or _ACTIVITIES.get(letters(text)):
            return activity
        message = Message(
            "{found!r} is no activity: give DRIVE, WORK, AVAILABILITY or BREAK_REST, or its number from 3 down to 0",
            found=text[:40],
        )
        raise BadPoint("bad_value", message)
    if not _WORD.match(text):
        message = Message("{found!r} is no type of event: give a word such as UNLOAD", found=text[:40])
        raise BadPoint("bad_value", message)
    return text.upper()


def is_co_drivers_slot(given: str | int | None) -> bool:
    text = "" if given is None else str(given).strip()
    if text[:1].isalpha():
        text = letters(text)
    if text not in _FIRST_SLOT + _SECOND_SLOT:
        message = Message("{found!r} is no slot: give DRIVER or 0, or CO_DRIVER or 1", found=str(given)[:40])
        raise BadPoint("bad_value", message)
    return text in _SECOND_SLOT


def is_filler(text: str) -> bool:
    """A vehicle unit writes question marks for a VIN or a plate that was never set, and zeros for no card."""
    return letters(text) in ("", "0" * 16, "0" * 17)


def in_degrees(latitude: float | None, longitude: float | None) -> Degrees:
    """Read a position in degrees, or in the form of section 2.76: 47480 is 47 degrees and 48.0 minutes.

    Smaller numbers might as well lack the factor of ten, so they are refused. No tachograph is used where they point.
    """
    if UNKNOWN_COORDINATE in (latitude, longitude) or (latitude is None and longitude is None):
        return Degrees(None, None)
    if latitude is None or longitude is None:
        raise ValueError(Message("a position needs both latitude and longitude"))
    if abs(latitude) <= 90 and abs(longitude) <= 180:
        return Degrees(latitude, longitude)

    has_factor_of_ten = abs(latitude) > 9000 or abs(longitude) > 18_000
    north = _of_degrees_and_minutes(latitude, 90)
    east = _of_degrees_and_minutes(longitude, 180)
    if north is None or east is None or not has_factor_of_ten:
        message = Message(
            "{latitude:.10g}, {longitude:.10g} is no position: give degrees, such as 47.8, "
            "or degrees and minutes times ten, such as 47480",
            latitude=latitude,
            longitude=longitude,
        )
        raise ValueError(message)
    return Degrees(north, east)


def _of_degrees_and_minutes(number: float, most_degrees: int) -> float | None:
    degrees, tenths_of_minutes = divmod(abs(number), 1000)
    angle = degrees + tenths_of_minutes / 600
    if not number.is_integer() or tenths_of_minutes >= 600 or angle > most_degrees:
        return None
    return math.copysign(round(angle, 6), number)
