"""pandas DataFrames to and from plain values. pandas is imported only by those who use it."""

import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from mileage.core.errors import BadPoint, MileageError
from mileage.core.extras import needing
from mileage.inputs.columns import field_of

if TYPE_CHECKING:
    from pandas import DataFrame

NUMBERS = ("lat", "lon", "speed_kmh", "odometer_km")
COLUMNS = ("vehicle", "time", *NUMBERS)
_DAY_TYPES = {
    "vehicle": "string",
    "date": "object",
    **dict.fromkeys(("distance_km", "odometer_km", "gps_km", "guessed_km", "carried_km"), "float64"),
    "driving_time": "timedelta64[s]",
    "points": "int64",
    "quality": "string",
    "reasons": "object",
}


def is_frame(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def read_frame(frame: "DataFrame") -> Iterator[dict[str, Any]]:
    """Each row as the fields of a `Report`."""
    columns = _columns(frame)
    cells = (column.astype(object).where(column.notna(), None) for column in columns.values())
    for number, row in enumerate(zip(*cells, strict=True)):
        try:
            yield {name: _value(name, value) for name, value in zip(columns, row, strict=True)}
        except BadPoint as error:
            raise BadPoint(error.reason, f"report {number}: {error}") from None


def frame_of_days(days: Sequence[object]) -> "DataFrame":
    with needing("pandas", "a DataFrame"):
        import pandas as pd

    return pd.DataFrame(
        {name: pd.Series([getattr(day, name) for day in days], dtype=kind) for name, kind in _DAY_TYPES.items()}
    )


def _columns(frame: "DataFrame") -> dict[str, Any]:
    """A named level of the index counts as a column."""
    found: dict[str, Any] = {}
    for place, label in enumerate(frame.columns):
        if (name := str(label).strip().lower()) in found:
            raise MileageError(f"the DataFrame has two columns named {name!r}")
        if name in COLUMNS:
            found[name] = frame.iloc[:, place]
    for place, level in enumerate(frame.index.names):
        if (name := str(level).strip().lower()) in COLUMNS:
            found.setdefault(name, frame.index.get_level_values(place).to_series())
    odometer_alone = "odometer_km" in found and not {"lat", "lon"} & {
        field_of(str(name)) for name in [*frame.columns, *found]
    }
    if missing := [name for name in COLUMNS[: 2 if odometer_alone else 4] if name not in found]:
        raise MileageError(
            f"the DataFrame has no column {', '.join(map(repr, missing))}, among {list(frame.columns[:30])}: "
            "rename its columns to vehicle, time, lat, lon, and optionally speed_kmh and odometer_km"
        )
    return found


def _value(name: str, value: Any) -> object:
    if name == "time":
        return _time(value)
    if name == "vehicle":
        if value is None:
            raise BadPoint("no_identity", "the vehicle is missing")
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise BadPoint("bad_value", f"the {name} {str(value)[:40]!r} is not a number") from None


def _time(value: object) -> datetime:
    if value is None:
        raise BadPoint("bad_time", "the time is missing")
    try:
        moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        moment = None
    if not isinstance(moment, datetime):
        raise BadPoint("bad_time", f"{str(value)[:40]!r} is not a time: convert the column with pandas.to_datetime")
    if moment.utcoffset() is None:
        advice = "say which it is in, as in pandas.to_datetime(frame['time']).dt.tz_localize('UTC')"
        raise BadPoint("bad_time", f"the time {moment} has no zone: {advice}")
    return moment
