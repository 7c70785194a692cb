"""Logs of one drive, as car apps write them: a time of day with no date, and perhaps a row for each sensor reading."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.columns import field_of, first_column_of, index_of
from mileage.inputs.files.table import Cells, Table, as_names
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import bare
from mileage.inputs.numbers import read_number
from mileage.inputs.shapes.widening import widened
from mileage.inputs.times import TimeReader

DAY_S = 86_400
STANDING_EVERY_S = 10
"""While the position stays the same, one row is kept in so many seconds."""
MAX_LOG_S = 366 * DAY_S
_START_TIME = re.compile(r"#\s*start ?time\s*=\s*(?P<time>.+)", re.IGNORECASE)
_IN_SECONDS = re.compile(r"\((s|sec|seconds)\)", re.IGNORECASE)
_SPEED_SENSORS = ("speed", "vehiclespeed")
_CLOCK = re.compile(r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d(?:\.\d+)?)")


def with_start_date(table: Table, mapping: Mapping, start: date) -> tuple[Table, Mapping]:
    """Add a column of whole times, for a log that has only times of day and begins on `start`.

    The clock is HH:MM:SS or seconds since midnight. When it falls back by over twelve hours, a new day has begun.
    """
    index = _clock_column(table, mapping)
    midnight = datetime.combine(start, time())
    latest_s = 0.0

    def moment(cells: Cells) -> Cells:
        nonlocal midnight, latest_s
        seconds = _seconds(cells[index])
        if midnight.year > 2099:
            message = Message("the date {date} is not in the years 2000 to 2099", date=midnight.date())
            raise BadPoint("bad_time", message)
        if seconds < latest_s - DAY_S / 2:
            midnight += timedelta(days=1)
        latest_s = seconds
        return (midnight + timedelta(seconds=seconds),)

    added = Message("{column} from {date}", column=table.header[index], date=start)
    return widened(table, [added], moment), mapping.merged(time=added, date="")


def with_start_time(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """Add a column of whole times, for a log that counts seconds from a `# StartTime = …` above its header.

    OBD Fusion and OBDLink write such logs, with the month first in every language. Any other table is left as it is.
    """
    titles = [text for cells in table.above for text in as_names(cells)]
    stated = next(filter(None, map(_START_TIME.fullmatch, titles)), None)
    index = index_of(table.header, mapping.time) if mapping.time else first_column_of(table.header, "time")
    if stated is None or index is None or not _IN_SECONDS.search(table.header[index]):
        return table, mapping
    # Read as UTC, it stays a time on the wall, whose zone is settled with the rest of the mapping.
    start_ms = TimeReader(ZoneInfo("UTC"), mapping.date_order or "mdy").read(stated["time"])
    start = datetime(1970, 1, 1) + timedelta(milliseconds=start_ms)

    def moment(cells: Cells) -> Cells:
        text = str(cells[index]).strip()
        seconds = read_number(text.replace(",", "."), "time", ".")
        if seconds is None or not 0 <= seconds < MAX_LOG_S:
            raise BadPoint("bad_time", Message("{cell!r} is not a count of seconds since the start", cell=text[:40]))
        return (start + timedelta(seconds=seconds),)

    added = Message("{column} from {date}", column=table.header[index], date=f"{start:%Y-%m-%d %H:%M:%S}")
    return widened(table, [added], moment), mapping.merged(time=added, date="")


def by_position(table: Table) -> Table:
    """Keep a row for each new position, and add a column with the latest speed.

    Car Scanner writes a row for each reading of any sensor, all with the latest position.
    """
    names = [bare(name) for name in table.header]
    clock_at = names.index("seconds")
    sensor_at = names.index("pid")
    value_at = names.index("value")
    unit_at = names.index("units")
    coordinates_at = [index for index, name in enumerate(table.header) if field_of(name) in ("lat", "lon")]
    kept_position: list[str] = []
    kept_s = 0.0
    speed = ""

    def speed_at_new_position(cells: Cells) -> Cells | None:
        nonlocal kept_position, kept_s, speed
        texts = as_names(cells)
        seconds = _seconds(cells[clock_at])
        if bare(texts[sensor_at]) in _SPEED_SENSORS:
            speed = f"{texts[value_at]} {texts[unit_at]}"
        position = [texts[index] for index in coordinates_at]
        if position == kept_position and abs(seconds - kept_s) < STANDING_EVERY_S:
            return None
        kept_position = position
        kept_s = seconds
        return (speed,)

    return widened(table, ["Speed"], speed_at_new_position)


def _clock_column(table: Table, mapping: Mapping) -> int:
    if mapping.time:
        index = index_of(table.header, mapping.time)
    else:
        index = first_column_of(table.header, "time")
        if index is None:
            index = index_of(table.header, "seconds")
    if index is None:
        message = Message(
            "--start-date needs a column with the time of day: name it with --column time=NAME",
            on_web=(
                '"Date of the first row" needs a column with the time of day: name it with time=NAME under '
                '"Column names"'
            ),
        )
        raise MileageError(message)
    return index


def _seconds(cell: object) -> float:
    """Give a time of day as seconds since midnight."""
    text = str(cell).strip().replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        return int(clock["hour"]) * 3600 + int(clock["minute"]) * 60 + float(clock["second"])
    seconds = read_number(text, "time of day", ".")
    if seconds is None or not 0 <= seconds < 2 * DAY_S:
        message = Message(
            "{cell!r} is not a time of day, which --start-date needs",
            on_web='{cell!r} is not a time of day, which "Date of the first row" needs',
            cell=str(cell).strip()[:40],
        )
        raise BadPoint("bad_time", message)
    return seconds
