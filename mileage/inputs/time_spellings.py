"""Programs' own spellings of a time, rewritten as a date followed by a clock."""

import re
from collections.abc import Iterable
from operator import itemgetter

_JAVA = re.compile(r"(\w{3} \w{3} \d\d?) (\d\d:\d\d:\d\d)( \S+)? (\d{4})")
_JAVASCRIPT = re.compile(r"(.* gmt[+-]\d{4}) \(.*\)")
_PACKED = re.compile(r"(\d{6}|\d{8})[ _t-](\d{6}(?:[.,]\d+)?)(z?)")
_PACKED_CLOCK = re.compile(r"([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:[.,]\d+)?)")


def respelled(text: str) -> str:
    """Takes and gives lower case."""
    if java := _JAVA.fullmatch(" ".join(text.split())):
        return f"{java[1]} {java[4]} {java[2]}{java[3] or ''}"
    if javascript := _JAVASCRIPT.fullmatch(text):
        return javascript[1]
    if (packed := _PACKED.fullmatch(text)) and (clock := unpacked(packed[2])):
        return f"{packed[1]} {clock}{packed[3]}"
    return text


def unpacked(value: object) -> str | None:
    """HH:MM:SS from HHMMSS, which a spreadsheet may have stripped of its leading zeros."""
    whole, mark, fraction = str(value).strip().replace(",", ".").partition(".")
    found = _PACKED_CLOCK.fullmatch(whole.zfill(6) + mark + fraction) if whole else None
    return ":".join(found.groups()) if found else None


def has_packed_clocks(days_and_times: Iterable[tuple[object, object]]) -> bool:
    """Short numbers beside a date could also be HHMM, seconds or a spreadsheet's days, so it takes longer ones."""
    fitting = others = 0
    is_long = False
    for day, value in filter(itemgetter(0), days_and_times):
        if not (digits := re.fullmatch(r"(\d{1,6})([.,]\d+)?", str(value).strip())):
            continue
        fits = unpacked(value) is not None
        fitting, others = fitting + fits, others + (not fits)
        is_long |= len(digits[1]) == 6 or (len(digits[1]) == 5 and re.fullmatch(r"\d{6}", str(day).strip()) is not None)
    return is_long and fitting > 9 * others
