"""Days in one time zone. An instant is always in milliseconds since 1970."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import LATEST_MS, Point, span_ms

QUARTER_HOUR_MS = 900_000  # every zone's midnight falls on one


def zone_named(name: str) -> ZoneInfo:
    """The time zone of this name. Anything else raises `MileageError`."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise MileageError(
            Message("{name!r} is not a time zone: use a name such as Asia/Shanghai or UTC", name=name)
        ) from None


class Calendar:
    """Turns instants into the dates and wall times of one zone, and back. It caches them, since every point asks."""

    def __init__(self, zone: ZoneInfo) -> None:
        self.zone = zone
        self._quarter = lru_cache(4096)(lambda quarter: self.wall_time(quarter * QUARTER_HOUR_MS))
        self._midnight_ms = lru_cache(4096)(lambda day: round(datetime.combine(day, time(), zone).timestamp() * 1000))
        self._second_text = lru_cache(4096)(lambda second: self.wall_time(second * 1000).isoformat(" ")[:19])

    def date_of(self, time_ms: int) -> date:
        return self._quarter(time_ms // QUARTER_HOUR_MS).date()

    def hour_of(self, time_ms: int) -> int:
        return self._quarter(time_ms // QUARTER_HOUR_MS).hour

    def midnight_ms(self, day: date) -> int:
        """The instant at which a day begins."""
        return self._midnight_ms(day)

    def end_ms(self, day: date) -> int:
        """The instant at which the next day begins."""
        return self.midnight_ms(day + timedelta(days=1))

    def wall_time(self, time_ms: int) -> datetime:
        return datetime.fromtimestamp(time_ms / 1000, self.zone)

    def wall_text(self, time_ms: int) -> str:
        """The wall time as a DATETIME(3) column takes it, such as `2026-06-02 12:00:00.250`."""
        return f"{self._second_text(time_ms // 1000)}.{time_ms % 1000:03}"

    def show(self, time_ms: int) -> str:
        """The wall time in ISO 8601 with its offset. Milliseconds are shown only if there are any."""
        return self.wall_time(time_ms).isoformat(timespec="milliseconds" if time_ms % 1000 else "seconds")

    def brief(self, time_ms: int) -> str:
        """Like `show`, but a midnight is given as its date."""
        day = self.date_of(time_ms)
        return str(day) if time_ms == self.midnight_ms(day) else self.show(time_ms)

    def period(self, from_ms: int, until_ms: int) -> Message:
        """A period in words. One that never ends has no "until"."""
        if until_ms > LATEST_MS:
            return Message("from {start}", start=self.brief(from_ms))
        return Message("from {start} until {end}", start=self.brief(from_ms), end=self.brief(until_ms))

    def split(self, points: list[Point]) -> dict[date, list[Point]]:
        """Group points by day, keeping their order. If all are of one day, it gets this very list and not a copy."""
        first_ms, last_ms = span_ms(points)
        if points and (day := self.date_of(first_ms)) == self.date_of(last_ms):
            return {day: points}
        days: dict[date, list[Point]] = {}
        for point in points:
            days.setdefault(self.date_of(point.time_ms), []).append(point)
        return days
