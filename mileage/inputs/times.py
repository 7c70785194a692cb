"""Reading times as people and programs write them, and refusing those that could mean two things.

`TimeReader` reads the times of one input. `typed_time` reads a single time that a person gave.
"""

import re
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.inputs.dates import parse_date
from mileage.inputs.time_spellings import has_packed_clocks, respelled, unpacked

KNOWN_TIMES = 100_000
"""A fleet's rows share their times, so a day's worth are remembered."""
KNOWN_CHARS = 40
"""A longer text is not remembered."""
EPOCH_UNITS_PER_MS = (0.001, 1, 1000, 1_000_000)
"""A time since 1970 may count seconds, milliseconds, microseconds or nanoseconds."""

_CLOCK = re.compile(
    r"""(?P<before>上午|下午)? \s*
    (?<!\d) (?P<hour>\d{1,2}) [:时] (?P<minute>\d{1,2}) 分? (?: :? (?P<second>\d{1,2}(?:[.,]\d+)?) 秒? )? \s*
    (?P<after>[ap]\.?m\.?)? \s*
    (?P<utc>z|utc|gmt)? \s*
    (?: (?P<sign>[+-]) (?P<hours>\d{1,2}) :? (?P<minutes>\d\d)? )? $""",
    re.VERBOSE,
)
"""A time of day at the end of a text in lower case, such as `8:05 pm`, `08:05:30+02:00` or `下午8时05分`."""
_ABBREVIATION = re.compile(r"(?P<time>.*(?:\d|[ap]m)) (?P<zone>[a-z]{1,4}t|msk|wib)")
"""A time that ends in a zone's abbreviation, such as `cest`."""
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-]\d{4}")
_NUMBER_WITH_TIME_OF_DAY = re.compile(r"\d{10,}|\d{5}\.\d+")
"""A time since 1970, a packed date and time, or a spreadsheet's days with a fraction."""
_HOW_TO_TYPE = Message(
    "write it like 2026-06-01T08:00+08:00",
    on_web="write it like 2026-06-01T08:00+08:00, and in a URL with %2B for the plus",
)
_GIVE_ZONE = Message("give its zone with --tz", on_web='give its zone under "Time zone"')
_GIVE_FORMAT = Message("see --time-format", on_web='see "Time format"')
_GIVE_OFFSET = Message("write the time with its offset")
_GIVE_OFFSET_OR_ZONE = Message(
    "write the time with its offset, or check --tz", on_web='write the time with its offset, or check "Time zone"'
)

_ISO_DASH_AT = 4
_ISO_COLON_AT = 13
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_2000 = 36_526
_SPREADSHEET_2100 = 73_051
_MS = timedelta(milliseconds=1)
_HALF_MS_BEFORE_EPOCH = _EPOCH - _MS / 2
"""Counting whole milliseconds from here rounds a time to the nearest one."""
_QUARTER_HOUR_MS = 900_000
"""Clocks change only at a quarter of an hour, so a zone's offset is looked up once for each."""


class ComesTwice(BadPoint):
    """A wall time in the hour that is repeated when summer time ends. The caller may know which pass it is in.

    `first` and `second` are the two instants that it can mean, in UTC.
    """

    def __init__(self, first: datetime, has_options: bool = True) -> None:
        message = Message(
            "the hour of {time} comes twice in {zone}, where the clocks change: {advice}",
            time=f"{first:%Y-%m-%d %H:%M}",
            zone=first.tzinfo,
            advice=_GIVE_OFFSET_OR_ZONE if has_options else _GIVE_OFFSET,
        )
        super().__init__("bad_time", message)
        self.first = first.astimezone(UTC)
        self.second = first.replace(fold=1).astimezone(UTC)


def typed_time(value: object, zone: ZoneInfo, flag: str | None = None) -> int:
    """Read a time that was given to a command, a route or a function, as milliseconds since 1970.

    A time without an offset is in `zone`, and a date alone is its midnight. A refusal advises how to type a time, and
    names no option for reading files. With a command's `flag`, such as "--from", it names that and gives examples.
    """
    try:
        return TimeReader(zone, has_options=False).read_moment(value)
    except MileageError:
        if flag is None:
            raise
        message = Message(
            "{flag} {typed!r} is not a date or time such as 2026-01-31 or 2026-01-31T08:00", flag=flag, typed=value
        )
        raise MileageError(message) from None


def typed_time_on(day: date, value: object, zone: ZoneInfo) -> int:
    """Read a time as `typed_time` does, but take a time of day alone, such as 09:30, to be on this day."""
    if isinstance(value, str) and re.fullmatch(r"\d\d?(:\d\d){1,2}", value.strip()):
        value = f"{day} {value.strip()}"
    return typed_time(value, zone)


def has_only_a_date(value: object) -> bool:
    """Say whether `TimeReader.read_moment` takes this for a date with no time of day."""
    if isinstance(value, date):
        return not isinstance(value, datetime)
    return isinstance(value, str) and bool(value) and is_date_alone(value)


def clock_in(text: str) -> str:
    """Give the time of day that `TimeReader.read_date` would drop, or an empty text if there is none."""
    found = _CLOCK.search(text[:80].lower())
    return found[0] if found else ""


def is_date_alone(text: str) -> bool:
    """Say whether the text has no time of day. It need not be a real date."""
    return not (clock_in(text) or ":" in text or _NUMBER_WITH_TIME_OF_DAY.fullmatch(text))


class TimeReader:
    """Reads the times of one input. A time without an offset is in `zone`.

    `has_options` says that the user can give this input a zone, a date order and a time format, as for a file of
    points. A refusal then advises those. Otherwise it says how to write the time.
    """

    def __init__(
        self, zone: ZoneInfo, date_order: str | None = None, time_format: str | None = None, has_options: bool = True
    ) -> None:
        self.zone = zone
        self.date_order = date_order
        self.met_local_time = False
        """Whether a time has been read that depends on `zone`."""
        self.offsets_ms: set[int] = set()
        """The offsets from UTC of the times that have been read: their own, or else the zone's."""
        self._format = time_format
        self._has_options = has_options
        self._has_packed_clocks = False
        self._last_offset: timedelta | None = None
        self._known: dict[str, int] = {}
        self._date = lru_cache(4096)(lambda text: parse_date(text, self.date_order, has_options))
        self._offset_ms = lru_cache(4096)(self._find_offset_ms)

    def learn(self, values: Iterable[object]) -> None:
        """Take the order of day and month from the first of these that can only be read one way, such as 13/06/2026."""
        for value in values:
            if self.date_order is not None:
                return
            found = _DAY_AND_MONTH.match(str(value))
            if not found:
                continue
            first, second = map(int, found.groups())
            if first > 12 >= second:
                self.date_order = "dmy"
            elif second > 12 >= first:
                self.date_order = "mdy"

    def learn_clocks(self, days_and_times: Iterable[tuple[object, object]]) -> None:
        """Find out from a sample whether the times beside a date column are written as HHMMSS."""
        self._has_packed_clocks = has_packed_clocks(days_and_times)

    def read(self, value: object, day: object = None) -> int:
        """Give milliseconds since 1970. `day` is the value of a separate date column, if there is one.

        Raises `BadPoint` for what is no time, `ComesTwice` in a repeated hour, and `AmbiguousDates` for a date such as
        01/02/2026 whose order is not known.
        """
        if day is not None or not isinstance(value, str) or len(value) > KNOWN_CHARS:
            return self._read(value, day)
        time_ms = self._known.get(value)
        if time_ms is None:
            if len(self._known) >= KNOWN_TIMES:
                self._known.clear()
            time_ms = self._read(value, None)
            self._known[value] = time_ms
        return time_ms

    def read_moment(self, value: object) -> int:
        """Read a time as `read` does, but take a date alone for its midnight. It may be a spreadsheet's number."""
        if isinstance(value, date) and not isinstance(value, datetime):
            value = value.isoformat()
        if isinstance(value, str) and value and is_date_alone(value):
            midnight = datetime.combine(self.read_date(value), time(), self.zone)
            return round(midnight.timestamp() * 1000)
        return self.read(value)

    def read_date(self, text: str) -> date:
        """Read a date, and drop any time of day after it. Five digits are a spreadsheet's number for a day."""
        try:
            if re.fullmatch(r"\d{5}", text):
                return self._from_number(float(text)).date()
            without_clock = _CLOCK.sub("", text[:80].lower())
            return self._date(without_clock.strip().rstrip(" t"))
        except (ValueError, OverflowError):
            raise BadPoint("bad_time", Message("{text!r} is not a date", text=text[:60])) from None

    def _read(self, value: object, day: object) -> int:
        if value is None or value == "":
            raise BadPoint("bad_time", Message("the time is missing"))
        try:
            moment = self._moment(value, day)
        except BadPoint:
            raise
        except (ValueError, OverflowError):
            raise self._refusal(value, day) from None
        if not MINYEAR < moment.year < MAXYEAR:  # rounding it, or applying a zone, would overflow
            raise BadPoint("bad_time", Message("{text!r} is not in the years 2000 to 2099", text=str(value)[:60]))

        offset = moment.utcoffset()
        if offset is not None:
            if offset != self._last_offset:
                self._last_offset = offset
                self.offsets_ms.add(offset // _MS)
            return round(moment.timestamp() * 1000)

        self.met_local_time = True
        wall_ms = (moment - _HALF_MS_BEFORE_EPOCH) // _MS
        offset_ms = self._offset_ms(wall_ms // _QUARTER_HOUR_MS)
        if offset_ms is None:
            raise ComesTwice(moment.replace(tzinfo=self.zone), self._has_options)
        return wall_ms - offset_ms

    def _refusal(self, value: object, day: object) -> BadPoint:
        """Make the error for a value that is in no form that we know."""
        shown = f"{day} {value}" if day else str(value)
        abbreviated = _ABBREVIATION.fullmatch(respelled(shown[:80].lower()))
        if abbreviated and abbreviated["zone"] != "gmt":
            message = Message(
                "{text!r} has an abbreviation that several zones share, and not {zone}: {advice}",
                text=shown[:60],
                zone=self.zone.key,
                advice=_GIVE_ZONE if self._has_options else _HOW_TO_TYPE,
            )
        else:
            advice = _GIVE_FORMAT if self._has_options else _HOW_TO_TYPE
            message = Message("{text!r} is not a date with a time: {advice}", text=shown[:60], advice=advice)
        return BadPoint("bad_time", message)

    def _moment(self, value: object, day: object) -> datetime:
        """Give the time as it is written, with no zone if it has none. Raises ValueError for what is no time."""
        if self._format and not isinstance(value, datetime):
            written = f"{day} {value}" if day else str(value)
            return datetime.strptime(written.strip(), self._format)
        if self._has_packed_clocks:
            clock = unpacked(value)
            if clock:
                return self._from_text(clock, str(day).strip().removesuffix(".0"))
        if isinstance(value, str):
            # Most times begin like 2026-06-01T08:00, and have a quicker way to be read.
            looks_like_iso = len(value) >= 16 and value[_ISO_DASH_AT] == "-" and value[_ISO_COLON_AT] == ":"
            if looks_like_iso:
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
        """Read a text that ends in a time of day. Its date stands before that, or else in `day`."""
        if re.fullmatch(r"\d{8}T\d{6}.*", text):
            return datetime.fromisoformat(text)
        clock = _CLOCK.search(text[:80].lower())
        if clock is None:
            return self._from_other_text(text[:120].lower(), day)
        zone = _zone_of(clock)
        seconds = float((clock["second"] or "0").replace(",", "."))
        if seconds >= 61:  # the 61st is a leap second
            raise ValueError(text)
        written_date = text[: clock.start()].rstrip(" Tt,_")
        if not written_date:
            written_date = _CLOCK.sub("", str(day or "")).strip().rstrip(" Tt")
        its_date = self._date(written_date.lower())
        its_minute = time(_hour_of(clock), int(clock["minute"]))
        return datetime.combine(its_date, its_minute, zone) + timedelta(seconds=seconds)

    def _from_other_text(self, text: str, day: object) -> datetime:
        """Read a program's own spelling, a number, or a time that ends in a zone's abbreviation."""
        usual = respelled(text)
        if usual != text:
            return self._from_text(usual, day)
        abbreviated = _ABBREVIATION.fullmatch(text)
        if not abbreviated:
            return self._from_number(float(text.replace(",", ".")))
        wall = self._from_text(abbreviated["time"], day)
        self.met_local_time = True
        for fold in (0, 1):  # an abbreviation cannot name a zone, but it can confirm ours
            moment = wall.replace(tzinfo=self.zone, fold=fold)
            if (moment.tzname() or "").lower() == abbreviated["zone"]:
                return moment
        raise ValueError(text)

    def _from_number(self, number: float) -> datetime:
        """Read a spreadsheet's days, a packed date and time, or a time since 1970.

        For the years 2000 to 2099, no two of these forms overlap.
        """
        if _SPREADSHEET_2000 <= number < _SPREADSHEET_2100:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        if 2e13 <= number < 2.1e13:
            return datetime.strptime(str(int(number)), "%Y%m%d%H%M%S")
        if 1e11 <= number < 4e11 and self.date_order == "ymd":
            return datetime.strptime(str(int(number)), "%y%m%d%H%M%S")
        for per_ms in EPOCH_UNITS_PER_MS:
            if EARLIEST_MS <= number / per_ms < LATEST_MS:
                return datetime.fromtimestamp(round(number / per_ms) / 1000, UTC)
        raise ValueError(number)

    def _find_offset_ms(self, quarter_hour: int) -> int | None:
        """Give the zone's offset in a quarter of an hour of wall time, counted from 1970.

        Gives None if that time comes twice, and raises `BadPoint` if the clocks skip it.
        """
        wall = _EPOCH + quarter_hour * timedelta(minutes=15)
        before_change = self.zone.utcoffset(wall) or timedelta()
        after_change = self.zone.utcoffset(wall.replace(fold=1)) or timedelta()
        self.offsets_ms.add(before_change // _MS)
        if before_change > after_change:
            return None
        if before_change < after_change:
            message = Message(
                "the hour of {time} does not exist in {zone}, where the clocks change: {advice}",
                time=f"{wall:%Y-%m-%d %H:%M}",
                zone=self.zone.key,
                advice=_GIVE_OFFSET_OR_ZONE if self._has_options else _GIVE_OFFSET,
            )
            raise BadPoint("bad_time", message)
        return before_change // _MS


def _hour_of(clock: re.Match[str]) -> int:
    """Give the hour from 0 to 23: 12 am is 0, and 8 pm is 20."""
    hour = int(clock["hour"])
    half_of_day = clock["before"] or clock["after"]
    if not half_of_day or hour > 12:
        return hour
    is_afternoon = half_of_day.startswith(("p", "下"))
    return hour % 12 + 12 if is_afternoon else hour % 12


def _zone_of(clock: re.Match[str]) -> timezone | None:
    """Give the offset that is written after a time of day, if there is one."""
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        return timezone(offset if clock["sign"] == "+" else -offset)
    return UTC if clock["utc"] else None
