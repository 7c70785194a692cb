"""Dates as people write them."""

import re
from datetime import date

from mileage.core.errors import MileageError

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|星期.|周.")


class AmbiguousDates(MileageError):
    """Stops the whole input, since every row has the same doubt."""


def parse_date(text: str, date_order: str | None, has_options: bool = True) -> date:
    """`text` is in lower case. Raises ValueError if it is no date."""
    if re.fullmatch(r"\d{8}", text):
        if date_order in ("dmy", "mdy") and not re.fullmatch(r"20\d\d(0[1-9]|1[0-2])\d\d", text):
            return parse_date(f"{text[:2]} {text[2:4]} {text[4:]}", date_order)
        return date.fromisoformat(text)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bat\b", "", _WEEKDAY.sub("", text))
    is_packed = re.fullmatch(r"\d{6}", text)
    parts = re.findall(r"\d\d" if is_packed else r"\d+|[a-z]+", text)
    order = _order(text, parts, date_order, has_options)
    year, month, day = (parts[order.index(part)] for part in "ymd")
    number = next((n for n, name in enumerate(_MONTHS, 1) if len(month) >= 3 and name.startswith(month)), month)
    return date(int(year) + (2000 if len(year) <= 2 else 0), int(number), int(day))


def _order(text: str, parts: list[str], date_order: str | None, has_options: bool) -> str:
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return "ymd"
    if first.isalpha():
        return "mdy"
    if second.isalpha():
        return "ymd" if date_order == "ymd" and len(third) == 2 else "dmy"
    if date_order and not (date_order == "ymd" and len(third) == 4):
        return date_order
    if len(third) == 4 and ("." in text or int(first) > 12 or int(first) == int(second)):
        return "dmy"
    if len(third) == 4 and int(second) > 12:
        return "mdy"
    choices = "dmy or mdy" if len(third) == 4 else "dmy, mdy or ymd"
    advice = f"give --date-order {choices}" if has_options else "write it like 2026-06-01"
    raise AmbiguousDates(f"the date {text.strip()!r} can be read in more than one way: {advice}")
