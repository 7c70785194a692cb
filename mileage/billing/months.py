"""Calendar months."""

import re
import unicodedata
from calendar import monthrange
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple, Self

from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError


class Month(NamedTuple):
    year: int
    number: int

    @classmethod
    def of(cls, day: date) -> Self:
        return cls(day.year, day.month)

    @classmethod
    def read(cls, text: str) -> Self:
        found = re.fullmatch(r"(20\d\d)[-/.年]?(0?[1-9]|1[0-2])月?", unicodedata.normalize("NFKC", text).strip())
        if not found:
            raise MileageError(f"{text[:40]!r} is not a month such as 2026-06")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    @property
    def first(self) -> date:
        return date(*self, 1)

    @property
    def last(self) -> date:
        return date(*self, monthrange(*self)[1])

    def plus(self, months: int) -> "Month":
        year, index = divmod(self.year * 12 + self.number - 1 + months, 12)
        return Month(year, index + 1)

    def through(self, last: "Month") -> Iterator["Month"]:
        return map(self.plus, range((last.year - self.year) * 12 + last.number - self.number + 1))

    def instants_ms(self, calendar: Calendar) -> tuple[int, int]:
        return calendar.midnight_ms(self.first), calendar.end_ms(self.last)
