"""From a row of the user's query to events, in the form in which a package brings them."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import json

from mileage.core.errors import Invalid
from mileage.events.tachograph.plan import TACHOGRAPH, Part
from mileage.inputs.documents.package_events import END, START, Record, read_event
from mileage.inputs.documents.packages import Family

Row = dict[str, Any]

NEEDED = {Family.DRIVER_ACTIVITY: ("ended_at", "activity"), Family.DRIVER_CARD: ("ended_at",)} | {
    Family.POSITION: ("latitude", "longitude"),
    Family.BORDER_CROSSING: ("country_left", "country_entered"),
}
"""Beside `id` and `occurred_at`."""
_MEASURES = "latitude", "longitude", "odometer_km", "speed_kmh"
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
_NAMES = {
    family: {name: name.split("_")[0] + "".join(map(str.title, name.split("_")[1:])) for name in (*_MEASURES, *own)}
    for family, own in _ATTRIBUTES.items()
}
_NAMES[Family.SPECIFIC_CONDITION]["condition_type"] = "condition"  # which SQL keeps for itself
_TYPES = {
    Family.DRIVER_ACTIVITY: "activity",
    Family.LOAD_UNLOAD: "operation",
    Family.SPECIFIC_CONDITION: "condition_type",
}
_INTERVALS = (Family.DRIVER_ACTIVITY, Family.DRIVER_CARD, Family.SPEEDING)

_encode = json.Encoder(decimal_format="number", enc_hook=str).encode


def records(part: Part, row: Row, zone: ZoneInfo, now_ms: int) -> Iterator[Record]:
    """An interval gives two. The same row may be an event of several families."""
    if part.family is Family.POSITION and row["latitude"] is None and row["longitude"] is None:
        return
    attributes = {name: row[column] for column, name in _NAMES[part.family].items() if row.get(column) is not None}
    is_interval = part.family in _INTERVALS or row.get("ended_at") is not None
    yield _record(
        part, row, START if is_interval else "SNAPSHOT", as_time(row, "occurred_at", zone), attributes, now_ms
    )
    if row.get("ended_at") is not None:
        at_end = {
            name: value for name, value in attributes.items() if name not in map(_NAMES[part.family].get, _MEASURES)
        }
        at_end |= {} if row.get("end_odometer_km") is None else {"odometerKm": row["end_odometer_km"]}
        yield _record(part, row, END, as_time(row, "ended_at", zone), at_end, now_ms)


def as_time(row: Row, column: str, zone: ZoneInfo) -> datetime:
    try:
        time: datetime = row[column] if isinstance(row[column], datetime) else datetime.fromisoformat(row[column])
    except (TypeError, ValueError):
        raise Invalid(
            f"{column} must be a time, or text such as 2026-06-02 08:00:00, and not {row[column]!r:.40}"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=zone)


def as_key(value: object) -> int | str | None:
    """An id in a form that JSON keeps and that the database compares as before."""
    if isinstance(value, Decimal | float) and value == int(value):
        return int(value)
    return value if value is None or isinstance(value, int) else str(value)


def as_text(value: object) -> str | None:
    return None if value is None else value.isoformat() if isinstance(value, date) else str(as_key(value)).strip()


def _record(part: Part, row: Row, lifecycle: str, time: datetime, attributes: Row, now_ms: int) -> Record:
    card = {"nation": as_text(row.get("card_nation")), "number": as_text(row.get("card_number"))}
    plate = {"nation": as_text(row.get("plate_nation")), "number": as_text(row.get("plate"))}
    vehicle = {"vin": as_text(row.get("vin")), "vehicleRegistration": plate if plate["number"] else None}
    kind = as_text(row.get(_TYPES.get(part.family, ""))) or (
        "" if part.family is Family.DRIVER_ACTIVITY else part.family
    )
    event = {
        "externalSourceEventId": f"{part.table}:{part.family}:{as_key(row['id'])}:{lifecycle}",
        "driverRef": {"driverCard": card} if card["number"] else None,
        "vehicleRef": vehicle if any(vehicle.values()) else None,
        "occurredAt": time,
        "eventDomain": part.family,
        "eventType": "_".join(kind.upper().replace("/", " ").split()),
        "lifecycle": lifecycle,
        "eventDetails": {"type": part.family, "attributes": attributes},
        "payload": {"raw": row},
    }
    return read_event(_encode(event), TACHOGRAPH, now_ms)
