"""pandas DataFrames to and from plain values. pandas is imported only by those who use it."""

import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from mileage.core.errors import BadPoint, MileageError
from mileage.core.extras import needing
from mileage.core.messages import COMMA, Message, joined
from mileage.inputs.columns import field_of

if TYPE_CHECKING:
    from pandas import DataFrame

NUMBERS = ("lat", "lon", "speed_kmh", "odometer_km")
COLUMNS = ("vehicle", "time", *NUMBERS)
_DAY_TYPES = {
    "vehicle": "string",
    "date": "object",
    **dict.fromkeys(("distance_km", "low_km", "high_km"), "float64"),
    **dict.fromkeys(("odometer_km", "gps_km", "guessed_km", "carried_km"), "float64"),
    "driving_time": "timedelta64[s]",
    "points": "int64",
    "quality": "string",
    "reasons": "object",
}


def is_frame(value: object) -> bool:
    """Whether it is a DataFrame. That needs no import: if pandas has not been imported, nothing can be one."""
    frame_class = getattr(sys.modules.get("pandas"), "DataFrame", None)
    return frame_class is not None and isinstance(value, frame_class)


def read_frame(frame: "DataFrame") -> Iterator[dict[str, Any]]:
    """Yield each row as the fields of a `Report`, with None for a missing value."""
    columns = _columns(frame)
    cells = (column.astype(object).where(column.notna(), None) for column in columns.values())
    for number, row in enumerate(zip(*cells, strict=True)):
        try:
            yield {name: _value(name, value) for name, value in zip(columns, row, strict=True)}
        except BadPoint as error:
            raise BadPoint(error.reason, Message("report {number}: {error}", number=number, error=error)) from None


def frame_of_days(days: Sequence[object]) -> "DataFrame":
    """Return a DataFrame with a row for each `Day`. Its columns have their types even if there are no days."""
    with needing("pandas", Message("a DataFrame")):
        import pandas as pd

    columns = {}
    for name, dtype in _DAY_TYPES.items():
        columns[name] = pd.Series([getattr(day, name) for day in days], dtype=dtype)
    return pd.DataFrame(columns)


def _columns(frame: "DataFrame") -> dict[str, Any]:
    """Return the frame's column for each field of `Report` that it has. A named level of the index counts as one."""
    found: dict[str, Any] = {}
    for place, label in enumerate(frame.columns):
        name = str(label).strip().lower()
        if name in found:
            raise MileageError(Message("the DataFrame has two columns named {name!r}", name=name))
        if name in COLUMNS:
            found[name] = frame.iloc[:, place]
    for place, level in enumerate(frame.index.names):
        name = str(level).strip().lower()
        if name in COLUMNS:
            found.setdefault(name, frame.index.get_level_values(place).to_series())
    _check_required(frame, found)
    return found


def _check_required(frame: "DataFrame", found: dict[str, Any]) -> None:
    """A frame needs a position, unless it has an odometer and no column that looks like a position by another name."""
    likely_fields = {field_of(str(name)) for name in [*frame.columns, *found]}
    has_odometer_alone = "odometer_km" in found and likely_fields.isdisjoint({"lat", "lon"})
    required = ["vehicle", "time"]
    if not has_odometer_alone:
        required += ["lat", "lon"]

    missing = [name for name in required if name not in found]
    if missing:
        message = Message(
            "the DataFrame has no column {missing}, among {columns}: rename its columns to vehicle, time, lat, "
            "lon, and optionally speed_kmh and odometer_km",
            missing=joined(map(repr, missing), COMMA),
            columns=list(frame.columns[:30]),
        )
        raise MileageError(message)


def _value(name: str, value: Any) -> object:
    """Return a cell as the field of `Report` with that name takes it."""
    if name == "time":
        return _time(value)
    if name == "vehicle":
        return _vehicle(value)
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise BadPoint(
            "bad_value", Message("the {column} {text!r} is not a number", column=name, text=str(value)[:40])
        ) from None


def _vehicle(value: object) -> str:
    if value is None:
        raise BadPoint("no_identity", Message("the vehicle is missing"))
    if isinstance(value, float) and value.is_integer():  # pandas turns the number 7 into 7.0 beside a missing value
        return str(int(value))
    return str(value)


def _time(value: object) -> datetime:
    if value is None:
        raise BadPoint("bad_time", Message("the time is missing"))
    try:
        moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        moment = None
    if not isinstance(moment, datetime):
        raise BadPoint(
            "bad_time",
            Message("{text!r} is not a time: convert the column with pandas.to_datetime", text=str(value)[:40]),
        )
    if moment.utcoffset() is None:
        message = Message(
            "the time {time} has no zone: say which it is in, as in "
            "pandas.to_datetime(frame['time']).dt.tz_localize('UTC')",
            time=moment,
        )
        raise BadPoint("bad_time", message)
    return moment
