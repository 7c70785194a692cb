"""Programs' own spellings of a time, rewritten as a date followed by a clock."""

import re
from collections.abc import Iterable

_JAVA = re.compile(r"(?P<day>\w{3} \w{3} \d\d?) (?P<clock>\d\d:\d\d:\d\d)(?P<zone> \S+)? (?P<year>\d{4})")
"""As in `tue jun 02 12:00:00 cst 2026`."""
_JAVASCRIPT = re.compile(r"(?P<time>.* gmt[+-]\d{4}) \(.*\)")
"""As in `tue jun 02 2026 12:00:00 gmt+0800 (china standard time)`."""
_PACKED = re.compile(r"(?P<day>\d{6}|\d{8})[ _t-](?P<clock>\d{6}(?:[.,]\d+)?)(?P<zone>z?)")
"""As in `20260602_120000`."""
_PACKED_CLOCK = re.compile(r"([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:[.,]\d+)?)")
_SHORT_NUMBER = re.compile(r"(?P<whole>\d{1,6})([.,]\d+)?")


def respelled(text: str) -> str:
    """Rewrite a spelling that we know, and give any other text back as it is. Both are in lower case."""
    if java := _JAVA.fullmatch(" ".join(text.split())):
        return f"{java['day']} {java['year']} {java['clock']}{java['zone'] or ''}"
    if javascript := _JAVASCRIPT.fullmatch(text):
        return javascript["time"]
    if packed := _PACKED.fullmatch(text):
        clock = unpacked(packed["clock"])
        if clock:
            return f"{packed['day']} {clock}{packed['zone']}"
    return text


def unpacked(value: object) -> str | None:
    """Give HH:MM:SS for HHMMSS, or None. A spreadsheet may have stripped leading zeros, so 80530 is 08:05:30."""
    whole, mark, fraction = str(value).strip().replace(",", ".").partition(".")
    if not whole:
        return None
    found = _PACKED_CLOCK.fullmatch(whole.zfill(6) + mark + fraction)
    return ":".join(found.groups()) if found else None


def has_packed_clocks(days_and_times: Iterable[tuple[object, object]]) -> bool:
    """Say whether the numbers beside these dates are HHMMSS. Over nine in ten must read as such.

    Short numbers could also be HHMM, seconds or a spreadsheet's days. So one must have six digits, or five beside a
    date that is packed too.
    """
    fitting = 0
    others = 0
    has_long_number = False
    for day, value in days_and_times:
        if not day:
            continue
        number = _SHORT_NUMBER.fullmatch(str(value).strip())
        if not number:
            continue
        if unpacked(value) is None:
            others += 1
        else:
            fitting += 1
        digits = len(number["whole"])
        if digits == 6 or (digits == 5 and re.fullmatch(r"\d{6}", str(day).strip())):
            has_long_number = True
    return has_long_number and fitting > 9 * others
