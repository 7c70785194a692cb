"""Instants in ISO 8601, as `Calendar.show` writes them. The fleet call has some ten a vehicle, in few minutes."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

_TWO_DIGITS = [f"{second:02}" for second in range(60)]


def to_the_second(zone: ZoneInfo, time_ms: float) -> str:
    """The nearest whole second, such as `2026-06-02T12:00:05+08:00`."""
    time_s = round(time_ms / 1000)
    up_to_the_minute, offset = _minute_texts(zone, time_s // 60)
    return f"{up_to_the_minute}{_TWO_DIGITS[time_s % 60]}{offset}"


def exactly(zone: ZoneInfo, time_ms: int | None) -> str | None:
    """With its milliseconds, if there are any. None stays None."""
    if time_ms is None:
        return None
    if time_ms % 1000 == 0:
        return to_the_second(zone, time_ms)
    time_s = time_ms // 1000
    up_to_the_minute, offset = _minute_texts(zone, time_s // 60)
    return f"{up_to_the_minute}{_TWO_DIGITS[time_s % 60]}.{time_ms % 1000:03}{offset}"


@lru_cache(4096)
def _minute_texts(zone: ZoneInfo, minute: int) -> tuple[str, str]:
    """What stands before the seconds in this minute since 1970, and what after them."""
    text = datetime.fromtimestamp(minute * 60, zone).isoformat()
    seconds_at = len("2026-06-02T12:00:")
    return text[:seconds_at], text[seconds_at + 2 :]
