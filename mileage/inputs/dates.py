"""Dates as people write them."""

import re
from datetime import date

from mileage.core.errors import MileageError
from mileage.core.messages import Message

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|星期.|周.")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\bat\b")
"""The `nd` and the `at` in `june 2nd 2026 at`."""
_YEAR_MONTH_DAY = re.compile(r"20\d\d(0[1-9]|1[0-2])\d\d")


class AmbiguousDates(MileageError):
    """Stops the whole input, since every row has the same doubt."""


def parse_date(text: str, date_order: str | None, has_options: bool = True) -> date:
    """Read a date in lower case. `date_order`, such as "dmy", is for one that does not show its own order.

    Raises ValueError if it is no date, and `AmbiguousDates` if it could be two. That advises giving a date order
    if the input `has_options`, and else how to write the date.
    """
    if re.fullmatch(r"\d{8}", text):
        ends_with_year = date_order in ("dmy", "mdy") and not _YEAR_MONTH_DAY.fullmatch(text)
        if ends_with_year:
            return parse_date(f"{text[:2]} {text[2:4]} {text[4:]}", date_order)
        return date.fromisoformat(text)
    text = _FILLER.sub("", _WEEKDAY.sub("", text))
    is_packed = re.fullmatch(r"\d{6}", text)
    parts = re.findall(r"\d\d" if is_packed else r"\d+|[a-z]+", text)
    order = _order(text, parts, date_order, has_options)
    written = dict(zip(order, parts, strict=True))
    return date(_year(written["y"]), _month(written["m"]), int(written["d"]))


def _year(text: str) -> int:
    return 2000 + int(text) if len(text) <= 2 else int(text)


def _month(text: str) -> int:
    """A month is its number, or at least three letters of its English name."""
    if len(text) >= 3:
        for number, name in enumerate(_MONTHS, 1):
            if name.startswith(text):
                return number
    return int(text)


def _order(text: str, parts: list[str], date_order: str | None, has_options: bool) -> str:
    """Give the order of the three parts. A year of four digits or a month's name goes before `date_order`."""
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return "ymd"
    if first.isalpha():
        return "mdy"
    if second.isalpha():
        return "ymd" if date_order == "ymd" and len(third) == 2 else "dmy"
    ends_with_year = len(third) == 4
    if date_order and not (date_order == "ymd" and ends_with_year):
        return date_order
    if ends_with_year:
        # Those who write a date with points put the day first. In 06/06/2026 the order does not matter.
        if "." in text or int(first) > 12 or int(first) == int(second):
            return "dmy"
        if int(second) > 12:
            return "mdy"
    if has_options:
        orders = Message("dmy or mdy") if ends_with_year else Message("dmy, mdy or ymd")
        advice = Message("give --date-order {orders}", on_web='set "Date order" to {orders}', orders=orders)
    else:
        advice = Message("write it like 2026-06-01")
    message = Message("the date {text!r} can be read in more than one way: {advice}", text=text.strip(), advice=advice)
    raise AmbiguousDates(message)
