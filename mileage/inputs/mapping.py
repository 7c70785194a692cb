"""A mapping: which field of a record is which, in what unit, and in what zone."""

import datetime
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from mileage.core.errors import MileageError
from mileage.core.messages import Message, verbatim
from mileage.inputs.words import located, own_message

SPEED_UNITS = {"km/h": 1.0, "mph": 1.609344, "knots": 1.852, "m/s": 3.6}
ODOMETER_UNITS = {"km": 1.0, "m": 0.001, "miles": 1.609344}
POSITION_SCALES = {"e5": 1e5, "e6": 1e6, "e7": 1e7}
UNIT_SPELLINGS = {
    **dict.fromkeys(("km/h", "kmh", "kph", "kmph", "km/hr", "км/ч", "公里/小时", "千米/小时", "公里/时"), "km/h"),
    **dict.fromkeys(("mph", "mi/h", "miles/hour"), "mph"),
    **dict.fromkeys(("knots", "knot", "kn", "kt", "kts", "节"), "knots"),
    **dict.fromkeys(("m/s", "mps", "ms", "meters/second", "metres/second", "米/秒"), "m/s"),
    **dict.fromkeys(("km", "kilometres", "kilometers", "км", "公里", "千米"), "km"),
    **dict.fromkeys(("m", "metres", "meters", "米"), "m"),
    **dict.fromkeys(("miles", "mile", "mi", "英里"), "miles"),
}

FIELDS = (
    *("vehicle", "phone", "date", "time", "lat", "lon", "speed", "odometer"),
    *("status", "valid", "accuracy", "approximate"),
)
"""The order in which a reader hands a record's values to `rows.RowReader`."""

_AnySpelling = BeforeValidator(lambda unit: UNIT_SPELLINGS.get(str(unit).strip().lower(), unit))
_LowerCase = BeforeValidator(lambda text: str(text).lower())


class UnknownKey(MileageError):
    """A mapping was given a key that it does not have."""


class Mapping(BaseModel):
    """A field is named by its column, by its number from 1, or by a dotted path in a nested record."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    vehicle: str | None = None
    phone: str | None = None
    date: str | None = None
    time: str | None = None
    lat: str | None = None
    lon: str | None = None
    speed: str | None = None
    odometer: str | None = None
    status: str | None = None
    """The JT/T 808 status word."""
    valid: str | None = None
    """A flag that is false when the receiver had no fix."""
    accuracy: str | None = None
    """In metres."""
    approximate: str | None = None
    """A flag that is true when the position is a cell tower's."""

    preset: Annotated[str, _LowerCase] | None = None
    source: str | None = None
    vehicle_name: str | None = None
    """For input that is all from one vehicle and does not name it."""
    speed_unit: Annotated[Literal["km/h", "mph", "knots", "m/s"], _AnySpelling] | None = None
    odometer_unit: Annotated[Literal["km", "m", "miles"], _AnySpelling] | None = None
    position_unit: Annotated[Literal["degrees", "ddmm", "e5", "e6", "e7"], _LowerCase] | None = None
    tz: str | None = None
    start_date: datetime.date | None = None
    """The date of the first row, for a log that has only times of day."""
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], _LowerCase] | None = None
    time_format: str | None = None
    keep_times: bool | None = None
    """Take every time as it is written, even where the rows show that a clock was wrong."""
    decimal: Literal[".", ","] | None = None

    format: (
        Annotated[Literal["csv", "xlsx", "json", "gpx", "gtfs", "kml", "kmz", "tcx", "nmea", "parquet"], _LowerCase]
        | None
    ) = None
    encoding: str | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    columns: tuple[str, ...] | None = None
    """Names for the columns of a file that has no header."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            message = Message("{encoding!r} is not one; try gb18030, utf-16 or cp1252", encoding=encoding)
            raise ValueError(message) from None
        return encoding

    def named(self) -> list[str]:
        """Give the names of the columns that this mapping picks."""
        return [name for field in FIELDS if (name := getattr(self, field))]

    def leaves_open(self, field: str) -> bool:
        """Say whether a column is still to be found for the field. An empty name says that it has none."""
        if field == "vehicle" and self.vehicle_name:
            return False
        return getattr(self, field) is None

    def with_defaults(self, **defaults: Any) -> Self:
        """Give this mapping with these values for the keys that it does not set."""
        return self.merged(**defaults | self.model_dump(exclude_none=True))

    def merged(self, /, **changes: Any) -> Self:
        """Give this mapping with the changes that are not None. A wrong key or value raises `MileageError`."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return type(self)(**self.model_dump(exclude_none=True) | given)
        except ValidationError as error:
            problem = error.errors()[0]
            key = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise UnknownKey(located(key, Message("there is no such key"))) from None
            fault = own_message(problem.get("ctx", {}).get("error")) or verbatim(problem["msg"])
            raise MileageError(located(key, fault)) from None


def read_toml(path: Path) -> dict[str, Any]:
    """Give the content of a mapping file or a topics file, or raise an error that names it."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise MileageError(Message("{name} cannot be read: {cause}", name=path, cause=error.strerror)) from None
    except ValueError as error:
        raise MileageError(Message("{path} is not TOML in UTF-8: {error}", path=path, error=error)) from None
