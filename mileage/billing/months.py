"""Calendar months, and runs of dates."""

import re
import unicodedata
from calendar import monthrange
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple, Self

from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.messages import Message

DAY_MS = 86_400_000
_TYPED_MONTH = re.compile(r"(?P<year>20\d\d)[-/.年]?(?P<number>0?[1-9]|1[0-2])月?")


class Dates(NamedTuple):
    """A run of dates. Both ends are included."""

    first: date
    last: date

    def overlaps(self, other: "Dates") -> bool:
        return self.first <= other.last and other.first <= self.last


class Month(NamedTuple):
    """Months compare in order of time, and so do their texts."""

    year: int
    number: int

    @classmethod
    def of(cls, day: date) -> Self:
        return cls(day.year, day.month)

    @classmethod
    def read(cls, text: str) -> Self:
        """Read a month as a person types it, such as 2026-06, 2026/6 or 2026年6月."""
        found = _TYPED_MONTH.fullmatch(unicodedata.normalize("NFKC", text).strip())
        if not found:
            raise MileageError(Message("{text!r} is not a month such as 2026-06", text=text[:40]))
        return cls(int(found["year"]), int(found["number"]))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    @property
    def first(self) -> date:
        return date(self.year, self.number, 1)

    @property
    def last(self) -> date:
        _weekday, days = monthrange(self.year, self.number)
        return date(self.year, self.number, days)

    def plus(self, months: int) -> "Month":
        """Give the month that many later, or with a negative number earlier."""
        years, index = divmod(self.number - 1 + months, 12)
        return Month(self.year + years, index + 1)

    def through(self, last: "Month") -> Iterator["Month"]:
        """Give the months from this one to `last`, both included. There are none if `last` is earlier."""
        month = self
        while month <= last:
            yield month
            month = month.plus(1)

    def instants_ms(self, calendar: Calendar) -> tuple[int, int]:
        """Give its first instant, and the first instant of the next month."""
        return calendar.midnight_ms(self.first), calendar.end_ms(self.last)
