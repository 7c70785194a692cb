"""Reading times as people and programs write them, and refusing those that could mean two things."""

import re
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.inputs.dates import parse_date
from mileage.inputs.time_spellings import has_packed_clocks, respelled, unpacked

KNOWN_TIMES, KNOWN_CHARS = 100_000, 40
"""A fleet's rows share their times, so a day's worth are remembered."""

_CLOCK = re.compile(
    r"(?P<before>上午|下午)?\s*(?<!\d)(?P<hour>\d{1,2})[:时](?P<minute>\d{1,2})分?(?::?(?P<second>\d{1,2}(?:[.,]\d+)?)秒?)?"
    r"\s*(?P<after>[ap]\.?m\.?)?\s*(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d{1,2}):?(?P<minutes>\d\d)?)?$"
)
_ABBREVIATION = re.compile(r"(.*(?:\d|[ap]m)) ([a-z]{1,4}t|msk|wib)")
_AS_TYPED = "write it like 2026-06-01T08:00+08:00, and in a URL with %2B for the plus"
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH, _SPREADSHEET_DAYS = datetime(1899, 12, 30), (36_526, 73_051)
_MS = timedelta(milliseconds=1)
_HALF_MS_BEFORE_EPOCH = _EPOCH - _MS / 2


class ComesTwice(BadPoint):
    """A wall time in the hour that is repeated when summer time ends. The caller may know which pass it is in."""

    def __init__(self, first: datetime, has_options: bool = True) -> None:
        advice = "where the clocks change: write the time with its offset" + ", or check --tz" * has_options
        super().__init__("bad_time", f"the hour of {first:%Y-%m-%d %H:%M} comes twice in {first.tzinfo}, {advice}")
        self.first, self.second = first.astimezone(UTC), first.replace(fold=1).astimezone(UTC)


def clock_in(text: str) -> str:
    """The time of day that `TimeReader.read_date` drops, if there is one."""
    return found[0] if (found := _CLOCK.search(text[:80].lower())) else ""


def is_date_alone(text: str) -> bool:
    return not (clock_in(text) or ":" in text or re.fullmatch(r"\d{10,}|\d{5}\.\d+", text))


class TimeReader:
    def __init__(
        self, zone: ZoneInfo, date_order: str | None = None, time_format: str | None = None, has_options: bool = True
    ) -> None:
        """Without `has_options`, a message names no option for reading times, since the command has none."""
        self._has_options = has_options
        self.zone, self.date_order, self._format = zone, date_order, time_format
        self.met_local_time = self._packed_clocks = False
        self.offsets_ms: set[int] = set()
        """From UTC, of the times that it has read: their own, or else the zone's."""
        self._known: dict[str, int] = {}
        self._last_offset: timedelta | None = None
        self._date = lru_cache(4096)(lambda text: parse_date(text, self.date_order, has_options))
        self._offset_ms = lru_cache(4096)(self._find_offset_ms)

    def learn(self, values: Iterable[object]) -> None:
        """Take the order of day and month from any of these that can only be read one way."""
        for value in values:
            if self.date_order is None and (found := re.match(r"\s*(\d\d?)[/-](\d\d?)[/-]\d{4}", str(value))):
                first, second = int(found[1]), int(found[2])
                self.date_order = "dmy" if first > 12 >= second else "mdy" if second > 12 >= first else None

    def learn_clocks(self, days_and_times: Iterable[tuple[object, object]]) -> None:
        self._packed_clocks = has_packed_clocks(days_and_times)

    def read(self, value: object, day: object = None) -> int:
        """Milliseconds since 1970. `day` is the value of a separate date column, if there is one."""
        if day is not None or not isinstance(value, str) or len(value) > KNOWN_CHARS:
            return self._read(value, day)
        if (time_ms := self._known.get(value)) is None:
            if len(self._known) >= KNOWN_TIMES:
                self._known.clear()
            time_ms = self._known[value] = self._read(value, None)
        return time_ms

    def _read(self, value: object, day: object) -> int:
        if value is None or value == "":
            raise BadPoint("bad_time", "the time is missing")
        try:
            moment = self._moment(value, day)
        except (ValueError, OverflowError) as error:
            if isinstance(error, BadPoint):
                raise
            shown = f"{day} {value}" if day else str(value)
            fault = f"is not a date with a time: {'see --time-format' if self._has_options else _AS_TYPED}"
            if (found := _ABBREVIATION.fullmatch(respelled(shown[:80].lower()))) and found[2] != "gmt":
                advice = "give its zone with --tz" if self._has_options else _AS_TYPED
                fault = f"has an abbreviation that several zones share, and not {self.zone.key}: {advice}"
            raise BadPoint("bad_time", f"{shown[:60]!r} {fault}") from None
        if not MINYEAR < moment.year < MAXYEAR:  # rounding it, or applying a zone, would overflow
            raise BadPoint("bad_time", f"{str(value)[:60]!r} is not in the years 2000 to 2099")
        if (offset := moment.utcoffset()) is not None:
            if offset != self._last_offset:
                self._last_offset = offset
                self.offsets_ms.add(offset // _MS)
            return round(moment.timestamp() * 1000)
        self.met_local_time = True
        wall_ms = (moment - _HALF_MS_BEFORE_EPOCH) // _MS
        if (offset_ms := self._offset_ms(wall_ms // 900_000)) is None:
            raise ComesTwice(moment.replace(tzinfo=self.zone), self._has_options)
        return wall_ms - offset_ms

    def read_moment(self, value: object) -> int:
        """Like `read`, but a date alone is its midnight. That may be a spreadsheet's number for it."""
        if isinstance(value, date) and not isinstance(value, datetime):
            value = value.isoformat()
        if not (isinstance(value, str) and value and is_date_alone(value)):
            return self.read(value)
        return round(datetime.combine(self.read_date(value), time(), self.zone).timestamp() * 1000)

    def read_date(self, text: str) -> date:
        """A date alone; a time after it is dropped."""
        try:
            if re.fullmatch(r"\d{5}", text):
                return self._from_number(float(text)).date()
            return self._date(_CLOCK.sub("", text[:80].lower()).strip().rstrip(" t"))
        except (ValueError, OverflowError):
            raise BadPoint("bad_time", f"{text[:60]!r} is not a date") from None

    def _moment(self, value: object, day: object) -> datetime:
        if self._format and not isinstance(value, datetime):
            return datetime.strptime(f"{day} {value}".strip() if day else str(value).strip(), self._format)
        if self._packed_clocks and (clock := unpacked(value)):
            return self._from_text(clock, str(day).strip().removesuffix(".0"))
        if isinstance(value, str):
            if len(value) >= 16 and value[4] == "-" and value[13] == ":":
                try:
                    return datetime.fromisoformat(value)
                except ValueError:
                    return self._from_text(value.strip(), day)
            if value.isdecimal():
                return self._from_number(float(value))
            return self._from_text(value.strip(), day)
        if isinstance(value, datetime):
            return value
        if isinstance(value, time | timedelta):
            return self._from_text(str(value), day)
        return self._from_number(float(str(value)))

    def _from_text(self, text: str, day: object) -> datetime:
        if re.fullmatch(r"\d{8}T\d{6}.*", text):
            return datetime.fromisoformat(text)
        clock = _CLOCK.search(text[:80].lower())
        if clock is None:
            return self._from_other_text(text[:120].lower(), day)
        hour, half = int(clock["hour"]), clock["before"] or clock["after"]
        if half and hour <= 12:
            hour = hour % 12 + (12 if half[0] in "p下" else 0)
        zone = UTC if clock["utc"] else None
        if clock["sign"]:
            offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
            zone = timezone(offset if clock["sign"] == "+" else -offset)
        seconds = float((clock["second"] or "0").replace(",", "."))
        if seconds >= 61:
            raise ValueError(text)
        written = text[: clock.start()].rstrip(" Tt,_") or _CLOCK.sub("", str(day or "")).strip().rstrip(" Tt")
        start = datetime.combine(self._date(written.lower()), time(hour, int(clock["minute"])), zone)
        return start + timedelta(seconds=seconds)

    def _from_other_text(self, text: str, day: object) -> datetime:
        if (usual := respelled(text)) != text:
            return self._from_text(usual, day)
        if not (found := _ABBREVIATION.fullmatch(text)):
            return self._from_number(float(text.replace(",", ".")))
        wall, self.met_local_time = self._from_text(found[1], day), True
        for fold in (0, 1):  # an abbreviation cannot name a zone, but it can confirm ours
            if ((moment := wall.replace(tzinfo=self.zone, fold=fold)).tzname() or "").lower() == found[2]:
                return moment
        raise ValueError(text)

    def _from_number(self, number: float) -> datetime:
        """For the years 2000 to 2099, no two of these forms overlap."""
        if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        if 2e13 <= number < 2.1e13:
            return datetime.strptime(str(int(number)), "%Y%m%d%H%M%S")
        if 1e11 <= number < 4e11 and self.date_order == "ymd":
            return datetime.strptime(str(int(number)), "%y%m%d%H%M%S")
        for per_ms in (0.001, 1, 1000, 1_000_000):
            if EARLIEST_MS <= number / per_ms < LATEST_MS:
                return datetime.fromtimestamp(round(number / per_ms) / 1000, UTC)
        raise ValueError(number)

    def _find_offset_ms(self, quarter_hour: int) -> int | None:
        """None if it comes twice."""
        wall = _EPOCH + quarter_hour * timedelta(minutes=15)
        earlier, later = (self.zone.utcoffset(wall.replace(fold=fold)) or timedelta() for fold in (0, 1))
        self.offsets_ms.add(earlier // _MS)
        if earlier > later:
            return None
        if earlier < later:
            raise BadPoint(
                "bad_time",
                f"the hour of {wall:%Y-%m-%d %H:%M} does not exist in {self.zone.key}, where the clocks change: "
                f"write the time with its offset{', or check --tz' * self._has_options}",
            )
        return earlier // _MS


def typed_time(value: object, zone: ZoneInfo) -> int:
    """One that was given to a command, a route or a function."""
    return TimeReader(zone, has_options=False).read_moment(value)
