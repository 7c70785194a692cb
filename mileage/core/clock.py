"""The one place that asks what time it is.

The rules take the time as an argument, and whoever calls them asks here. A test or a simulation can put in a clock of
its own. Waits and deadlines do not belong here: they use `time.monotonic`.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from zoneinfo import ZoneInfo

Clock = Callable[[], float]
"""Gives the seconds since 1970."""

_in_use: list[Clock] = [time.time]


def now_ms() -> int:
    return int(_in_use[-1]() * 1000)


def now_s() -> int:
    return int(_in_use[-1]())


def wall_time(zone: ZoneInfo) -> datetime:
    """With no offset, as a DATETIME column holds it."""
    return datetime.fromtimestamp(_in_use[-1](), zone).replace(tzinfo=None)


def today(zone: ZoneInfo) -> date:
    return wall_time(zone).date()


@contextmanager
def using(clock: Clock) -> Iterator[None]:
    """Until the block ends, every thread of this process reads that clock."""
    _in_use.append(clock)
    try:
        yield
    finally:
        _in_use.pop()
