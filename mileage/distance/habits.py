"""What a vehicle may have driven on days that nobody saw, by what it drives on its other days."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from math import sqrt
from statistics import fmean, pstdev
from typing import NamedTuple

IDLE_SHARE = 0.1
"""A day with less than this share of the mean day is no working day."""
SPREADS = 2
"""The most that it may have driven lies so many standard deviations above the usual."""


class Missed(NamedTuple):
    usual_m: int = 0
    most_m: int = 0


def missed(known_m: Mapping[date, int], dates: Iterable[date]) -> Missed:
    """What it drives on such dates. `known_m` has the other days, with 0 for those on which it stood.

    It is taken to work on each day of the week, unless it has stood on most of those.
    """
    mean_m = fmean(known_m.values()) if known_m else 0
    working = {day: metres for day, metres in known_m.items() if metres > IDLE_SHARE * mean_m}
    if not working:
        return Missed()
    count = 0
    for day in dates:
        alike = [other for other in known_m if other.weekday() == day.weekday()]
        if 2 * sum(other in working for other in alike) >= len(alike):
            count += 1
    usual_m = count * fmean(working.values())
    return Missed(round(usual_m), round(usual_m + SPREADS * sqrt(count) * pstdev(working.values())))


def dates_from(first: date, last: date) -> list[date]:
    """Both are included."""
    return [first + timedelta(days=days) for days in range((last - first).days + 1)]
