"""A mapping: which field of a record is which, in what unit, and in what zone."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mileage.errors import MileageError

SPEED_UNITS = {"km/h": 1.0, "mph": 1.609344, "knots": 1.852, "m/s": 3.6}
ODOMETER_UNITS = {"km": 1.0, "m": 0.001, "miles": 1.609344}
UNIT_SPELLINGS = {
    **dict.fromkeys(("km/h", "kmh", "kph", "kmph", "公里/小时", "千米/小时", "公里/时"), "km/h"),
    **dict.fromkeys(("mph", "mi/h"), "mph"),
    **dict.fromkeys(("knots", "knot", "kn", "kt", "kts", "节"), "knots"),
    **dict.fromkeys(("m/s", "mps", "ms", "米/秒"), "m/s"),
    **dict.fromkeys(("km", "kilometres", "kilometers", "公里", "千米"), "km"),
    **dict.fromkeys(("m", "metres", "meters", "米"), "m"),
    **dict.fromkeys(("miles", "mile", "mi", "英里"), "miles"),
}

FIELDS = ("vehicle", "phone", "date", "time", "lat", "lon", "speed", "odometer", "status", "valid")
"""The order in which a reader hands a record's values to `rows.RowReader`."""

_AnySpelling = BeforeValidator(lambda unit: UNIT_SPELLINGS.get(str(unit).strip().lower(), unit))
_LowerCase = BeforeValidator(lambda text: str(text).lower())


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

    source: str | None = None
    vehicle_name: str | None = None
    """For input that is all from one vehicle and does not name it."""
    speed_unit: Annotated[Literal["km/h", "mph", "knots", "m/s"], _AnySpelling] | None = None
    odometer_unit: Annotated[Literal["km", "m", "miles"], _AnySpelling] | None = None
    tz: str | None = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], _LowerCase] | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None

    encoding: str | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    columns: tuple[str, ...] | None = None
    """Names for the columns of a file that has no header."""

    def merged(self, **changes: Any) -> "Mapping":
        """This mapping with the changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return Mapping(**self.model_dump(exclude_none=True) | given)
        except ValidationError as error:
            problem = error.errors()[0]
            message = "there is no such key" if problem["type"] == "extra_forbidden" else problem["msg"]
            raise MileageError(f"{problem['loc'][0]}: {message}") from None
