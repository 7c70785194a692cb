"""Logs of one drive, as car apps write them: a time of day with no date, and perhaps a row for each sensor reading."""

import re
from datetime import date, datetime, time, timedelta

from mileage.core.errors import BadPoint, MileageError
from mileage.inputs.columns import field_of, index_of
from mileage.inputs.files.table import Cells, Table, as_names
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import bare
from mileage.inputs.numbers import read_number
from mileage.inputs.shapes.widening import widened

DAY_S = 86_400
STANDING_EVERY_S = 10
_SPEED_SENSORS = ("speed", "vehiclespeed")
_CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")


def with_start_date(table: Table, mapping: Mapping, start: date) -> tuple[Table, Mapping]:
    """The clock is HH:MM:SS or seconds since midnight. When it falls back by hours, a new day has begun."""
    name = mapping.time or next((name for name in table.header if field_of(name) == "time"), "seconds")
    if (index := index_of(table.header, name)) is None:
        raise MileageError("--start-date needs a column with the time of day: name it with --column time=NAME")
    midnight, latest_s = datetime.combine(start, time()), 0.0

    def moment(cells: Cells) -> Cells:
        nonlocal midnight, latest_s
        seconds = _seconds(cells[index])
        if midnight.year > 2099:
            raise BadPoint("bad_time", f"the date {midnight.date()} is not in the years 2000 to 2099")
        midnight += timedelta(days=seconds < latest_s - DAY_S / 2)
        latest_s = seconds
        return (midnight + timedelta(seconds=seconds),)

    added = f"{table.header[index]} from {start}"
    return widened(table, [added], moment), mapping.merged(time=added, date="")


def by_position(table: Table) -> Table:
    """From Car Scanner's row for each reading, all with the latest position, to a row for each new position."""
    names = [bare(name) for name in table.header]
    clock, sensor, value, unit = map(names.index, ("seconds", "pid", "value", "units"))
    axes = [index for index, name in enumerate(table.header) if field_of(name) in ("lat", "lon")]
    place, kept_s, speed = list[str](), 0.0, ""

    def speed_at_new_position(cells: Cells) -> Cells | None:
        nonlocal place, kept_s, speed
        texts, seconds = as_names(cells), _seconds(cells[clock])
        if bare(texts[sensor]) in _SPEED_SENSORS:
            speed = f"{texts[value]} {texts[unit]}"
        if [texts[index] for index in axes] == place and abs(seconds - kept_s) < STANDING_EVERY_S:
            return None
        place, kept_s = [texts[index] for index in axes], seconds
        return (speed,)

    return widened(table, ["Speed"], speed_at_new_position)


def _seconds(cell: object) -> float:
    text = str(cell).strip()
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    seconds = read_number(text.replace(",", "."), "time of day", ".")
    if seconds is None or not 0 <= seconds < 2 * DAY_S:
        raise BadPoint("bad_time", f"{text[:40]!r} is not a time of day, which --start-date needs")
    return seconds
