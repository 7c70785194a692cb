"""From a row of the user's query to events, in the form in which a package brings them."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import json

from mileage.core.errors import Invalid
from mileage.core.messages import Message
from mileage.events.tachograph.plan import TACHOGRAPH, Part
from mileage.inputs.documents.package_events import END, SNAPSHOT, START, Record, read_event
from mileage.inputs.documents.packages import Family
from mileage.inputs.documents.tachograph_codes import type_by_number

Row = dict[str, Any]

NEEDED = {
    Family.DRIVER_ACTIVITY: ("ended_at", "activity"),
    Family.DRIVER_CARD: ("ended_at",),
    Family.POSITION: ("latitude", "longitude"),
    Family.BORDER_CROSSING: ("country_left", "country_entered"),
}
"""The columns that a family's query must give, beside `id` and `occurred_at`."""
_MEASURES = "latitude", "longitude", "odometer_km", "speed_kmh"
"""The columns that any family may have. They describe only the start of an interval."""
_ATTRIBUTES = {
    Family.DRIVER_ACTIVITY: ("card_slot", "card_status", "driving_status"),
    Family.DRIVER_CARD: ("card_slot",),
    Family.POSITION: ("accuracy_m",),
    Family.BORDER_CROSSING: ("country_left", "country_entered"),
    Family.LOAD_UNLOAD: ("operation",),
    Family.SPECIFIC_CONDITION: ("condition_type",),
    Family.PLACE: ("country", "region"),
    Family.SPEEDING: ("max_speed_kmh", "average_speed_kmh", "limit_kmh"),
}
"""The further columns of each family that become attributes of its events."""
_TYPE_COLUMNS = {
    Family.DRIVER_ACTIVITY: "activity",
    Family.LOAD_UNLOAD: "operation",
    Family.SPECIFIC_CONDITION: "condition_type",
}
_CODES = "card_slot", "country", "country_left", "country_entered", "operation", "condition_type"
_INTERVALS = (Family.DRIVER_ACTIVITY, Family.DRIVER_CARD, Family.SPEEDING)

_encode = json.Encoder(decimal_format="number", enc_hook=str).encode


def records(part: Part, row: Row, zone: ZoneInfo, now_ms: int) -> Iterator[Record]:
    """Give the row's events of the part's family: two for an interval that has ended, and else one.

    A row with neither a position nor an odometer gives none as a POSITION. It may still be an event of another family.
    A wrong row raises `Invalid`.
    """
    has_measures = any(row.get(column) is not None for column in ("latitude", "longitude", "odometer_km"))
    if part.family is Family.POSITION and not has_measures:
        return
    has_ended = row.get("ended_at") is not None
    lifecycle = START if has_ended or part.family in _INTERVALS else SNAPSHOT
    own_attributes = _attributes(row, _ATTRIBUTES[part.family])
    at_start = _attributes(row, _MEASURES) | own_attributes
    yield _record(part, row, lifecycle, as_time(row, "occurred_at", zone), at_start, now_ms)

    if has_ended:
        at_end = dict(own_attributes)
        if row.get("end_odometer_km") is not None:
            at_end["odometerKm"] = row["end_odometer_km"]
        yield _record(part, row, END, as_time(row, "ended_at", zone), at_end, now_ms)


def as_time(row: Row, column: str, zone: ZoneInfo) -> datetime:
    """Read a column that holds a time or its text. One with no offset is taken to be in `zone`."""
    value = row[column]
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        message = Message(
            "{column} must be a time, or text such as 2026-06-02 08:00:00, and not {found}",
            column=column,
            found=repr(value)[:40],
        )
        raise Invalid(message) from None
    return time if time.tzinfo else time.replace(tzinfo=zone)


def as_key(value: object) -> int | str | None:
    """Give an id in a form that JSON keeps, and that the database compares as before."""
    if isinstance(value, Decimal | float) and value == int(value):
        return int(value)
    if value is None or isinstance(value, int):
        return value
    return str(value)


def as_text(value: object) -> str | None:
    """Give any value as text, with a date in ISO form and a whole number without decimals. None stays None."""
    if value is None:
        return None
    if isinstance(value, date):
        return value.isoformat()
    return str(as_key(value)).strip()


def _attributes(row: Row, columns: tuple[str, ...]) -> Row:
    return {_attribute_name(column): _value(row, column) for column in columns if row.get(column) is not None}


def _value(row: Row, column: str) -> object:
    """A code may come from a column of decimals, as 1.0."""
    return as_key(row[column]) if column in _CODES and not isinstance(row[column], bool) else row[column]


@cache
def _attribute_name(column: str) -> str:
    """The column max_speed_kmh gives the attribute maxSpeedKmh."""
    if column == "condition_type":
        return "condition"  # no column can have this name, which SQL keeps for itself
    first, *others = column.split("_")
    return first + "".join(word.title() for word in others)


def _record(part: Part, row: Row, lifecycle: str, time: datetime, attributes: Row, now_ms: int) -> Record:
    event = {
        "externalSourceEventId": f"{part.table}:{part.family}:{as_key(row['id'])}:{lifecycle}",
        "driverRef": _driver_ref(row),
        "vehicleRef": _vehicle_ref(row),
        "occurredAt": time,
        "eventDomain": part.family,
        "eventType": _event_type(part.family, row),
        "lifecycle": lifecycle,
        "eventDetails": {"type": part.family, "attributes": attributes},
        "payload": {"raw": row},
    }
    return read_event(_encode(event), TACHOGRAPH, now_ms)


def _driver_ref(row: Row) -> Row | None:
    number = as_text(row.get("card_number"))
    if not number:
        return None
    return {"driverCard": {"nation": as_text(row.get("card_nation")), "number": number}}


def _vehicle_ref(row: Row) -> Row | None:
    vin = as_text(row.get("vin"))
    plate = as_text(row.get("plate"))
    if not vin and not plate:
        return None
    registration = {"nation": as_text(row.get("plate_nation")), "number": plate} if plate else None
    return {"vin": vin, "vehicleRegistration": registration}


def _event_type(family: Family, row: Row) -> str:
    """Both "break/rest" and 0 give BREAK_REST. A row with none takes its family's name, unless it is an activity."""
    text = as_text(row.get(_TYPE_COLUMNS.get(family, "")))
    if not text:
        text = "" if family is Family.DRIVER_ACTIVITY else family
    if numbered := type_by_number(family, text):
        return numbered
    return "_".join(text.upper().replace("/", " ").split())
