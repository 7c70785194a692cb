"""One event of a package: its typed details, what it is filed under, and the point that it brings."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError, field, json, structs

from mileage.errors import BadPoint, BadRows, Invalid
from mileage.identity import checked, identify, letters, plate_key
from mileage.point import MAX_ODOMETER_KM, MAX_SPEED_KMH, Point, check_clock, check_time, make_point
from mileage.sources.packages import Family, Fields, Id, Instant, Text, Word, as_ms, by_field, digest

MAX_EVENT_BYTES, MAX_DEPTH = 64 << 10, 32
START, END, DRIVE, CO_DRIVER = "START", "END", "DRIVE", "CO_DRIVER"
_SECOND_SLOT = ("CODRIVER", "SLOT2", "2")

Nation = Annotated[str, Meta(max_length=8)]
Number = Annotated[str, Meta(max_length=32)]
Speed = Annotated[float, Meta(ge=0, le=MAX_SPEED_KMH)]


class Measures(Fields, omit_defaults=True):
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None
    odometer_km: Annotated[float, Meta(ge=0, le=MAX_ODOMETER_KM)] | None = None
    speed_kmh: Speed | None = None

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("a position needs both latitude and longitude")

    def detail(self) -> str:
        """What queries need of it without reading the event."""
        return ""


class CardUse(Measures):
    card_slot: Id | None = None

    def detail(self) -> str:
        return (
            CO_DRIVER if self.card_slot not in (None, "DRIVER") and letters(str(self.card_slot)) in _SECOND_SLOT else ""
        )


class Activity(CardUse):
    card_status: Id | bool | None = None
    driving_status: Id | bool | None = None


class Position(Measures):
    accuracy_m: Annotated[float, Meta(ge=0)] | None = None


class BorderCrossing(Measures):
    country_left: Nation | None = None
    country_entered: Nation | None = None

    def detail(self) -> str:
        return f"{letters(self.country_left or '')[:8]}>{letters(self.country_entered or '')[:8]}"


class LoadUnload(Measures):
    operation: Id | None = None


class SpecificCondition(Measures):
    condition: Id | None = None


class Place(Measures):
    country: Nation | None = None
    region: Id | None = None

    def detail(self) -> str:
        return "{0}>{0}".format(letters(self.country)[:8]) if self.country else ""


class Speeding(Measures):
    max_speed_kmh: Speed | None = None
    average_speed_kmh: Speed | None = None
    limit_kmh: Speed | None = None


DETAILS: dict[str, type[Measures]] = dict(
    zip(
        Family,
        (Activity, CardUse, Position, BorderCrossing, LoadUnload, SpecificCondition, Place, Speeding),
        strict=True,
    )
)


class Numbered(Fields):
    """A plate or a driver card."""

    nation: Nation | None = None
    number: Number | None = None


class DriverRef(Fields):
    source_entity_id: Id | None = None
    driver_card: Numbered | None = None


class VehicleRef(Fields):
    source_entity_id: Id | None = None
    vin: Text | None = None
    vehicle_registration: Numbered | None = None


class Details(Fields):
    type: Word
    attributes: Raw = field(default_factory=partial(Raw, b"null"))


class Event(Fields, kw_only=True):
    external_source_event_id: Id
    driver_ref: DriverRef | None = None
    vehicle_ref: VehicleRef | None = None
    occurred_at: Instant
    event_domain: Word
    event_type: Word
    lifecycle: Word
    event_details: Details


class Record(Struct, gc=False):
    """`data` is the event as it came. A key is empty if the event names no such thing."""

    id: str
    time_ms: int
    vehicle_key: str
    plate_key: str
    driver_key: str
    domain: str
    type: str
    lifecycle: str
    detail: str
    data: bytes
    plate: str
    point: Point | None
    offset_ms: int
    """From UTC, as its time was written."""

    def signature(self) -> str:
        """A driver card knows the plate and not the VIN, so the plate comes first."""
        what = self.domain, self.type, self.lifecycle
        return digest(*what, self.driver_key, self.plate_key or self.vehicle_key.upper(), self.time_ms)


_decode = json.Decoder(Event).decode
_decoders = {domain: json.Decoder(kind | None).decode for domain, kind in DETAILS.items()}
_decode_measures = json.Decoder(Measures | None).decode
_decode_names = json.Decoder(dict[str, Raw] | None).decode
_SPELLED = {name for kind in DETAILS.values() for name in kind.__struct_encode_fields__}
_BY_LETTERS = {name.lower(): name for name in _SPELLED}


def read_events(events: Sequence[Raw], provider: str, now_ms: int) -> list[Record]:
    records, problems = list[Record](), list[tuple[int, str]]()
    for index, raw in enumerate(events):
        try:
            records.append(read_event(bytes(raw), provider, now_ms))
        except Invalid as error:
            problems.append((index, str(error)))
    if problems:
        raise BadRows(problems, "event")
    return records


def read_event(data: bytes, provider: str, now_ms: int | None = None) -> Record:
    event, measures = _parsed(data := json.format(data, indent=-1))
    domain, lifecycle, at = event.event_domain.upper(), event.lifecycle.upper(), "occurredAt"
    try:
        check_time(time_ms := as_ms(event.occurred_at))
        check_clock(time_ms, now_ms or time_ms)
        at = "vehicleRef"
        vehicle, plate, number = _vehicle(event.vehicle_ref, provider) if event.vehicle_ref else ("", "", "")
        at = "driverRef"
        driver = _driver(event.driver_ref, provider) if event.driver_ref else ""
    except BadPoint as error:
        raise Invalid(f"{at}: {error}") from None
    if not (own_id := str(event.external_source_event_id).strip()):
        raise Invalid("externalSourceEventId: it is empty")
    if not (vehicle or driver):
        raise Invalid("vehicleRef: an event needs a vehicleRef or a driverRef that names somebody")
    if domain == Family.DRIVER_ACTIVITY and lifecycle not in (START, END):
        raise Invalid("lifecycle: an activity's must be START or END")
    point = None
    if vehicle and (measures.latitude or measures.longitude or measures.odometer_km):
        point = make_point(time_ms, measures.latitude, measures.longitude, measures.speed_kmh, measures.odometer_km)
    what = domain, event.event_type.upper(), lifecycle, measures.detail()
    offset = event.occurred_at.utcoffset()
    offset_ms = round(offset.total_seconds() * 1000) if offset else 0
    return Record(own_id, time_ms, vehicle, plate, driver, *what, data, number, point, offset_ms)


@lru_cache(50_000)
def card_key(nation: str | None, number: str) -> str:
    return f"{letters(nation or '')[:8]}:{letters(number)[:48]}"


def say_the_same(one: bytes, other: bytes) -> bool:
    """Their raw payloads may differ, as by when they were fetched."""
    return one == other or _meaning(one) == _meaning(other)


def without_driver(data: bytes) -> bytes:
    """Only what we know to name nobody is kept. The id may hold a card's number, so a digest takes its place."""
    event, measures = _parsed(data)
    event.external_source_event_id = "erased:" + digest(str(event.external_source_event_id).strip())[:32]
    event.driver_ref, event.event_details.attributes = None, Raw(json.encode(measures))
    return json.encode(event)


def _parsed(data: bytes) -> tuple[Event, Measures]:
    if len(data) > MAX_EVENT_BYTES:
        raise Invalid(f"payload: an event may be {MAX_EVENT_BYTES >> 10} KB at most")
    within = ""
    try:
        if data.count(b"{") + data.count(b"[") > MAX_DEPTH and (deep := _too_deep(json.decode(data))):
            raise Invalid(f"{deep[:40]}: an event may be nested {MAX_DEPTH} deep at most")
        event, within = _decode(data), "eventDetails.attributes"
        measures = _decoders.get(event.event_domain.upper(), _decode_measures)(
            _respelled(event.event_details.attributes)
        )
    except ValidationError as error:
        raise Invalid(by_field(error, within)) from None
    except (DecodeError, RecursionError) as error:
        raise Invalid(f"it cannot be read: {error}") from None
    return event, measures or Measures()


def _respelled(attributes: Raw) -> Raw | bytes:
    """An attribute that we know counts in any letter case, and with underscores."""
    given = _decode_names(attributes) or {}
    if given.keys() <= _SPELLED:
        return attributes
    return json.encode({_BY_LETTERS.get(name.lower().replace("_", ""), name): given[name] for name in given} | given)


def _too_deep(event: object) -> str | None:
    for name, value in event.items() if isinstance(event, dict) else ():
        level: list[Any] = [value]
        for _ in range(MAX_DEPTH - 1):
            nested = (
                each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
            )
            level = [inner for values in nested for inner in values]
        if any(isinstance(each, dict | list) for each in level):
            return str(name)
    return None


def _meaning(data: bytes) -> tuple[Event, Measures]:
    event, measures = _parsed(data)
    return structs.replace(event, external_source_event_id="", event_details=None), measures


def _vehicle(ref: VehicleRef, provider: str) -> tuple[str, str, str]:
    """Its key, its plate's key, and the plate."""
    plate = ref.vehicle_registration or Numbered()
    key = plate_key(plate.nation or "", number := checked("plate", plate.number or ""))
    if ref.vin and ref.vin.strip().lower() not in ("", "unknown"):
        return identify(ref.vin, "")[0], key, number
    return key or _by_id("vehicle", ref.source_entity_id, provider), key, number


def _driver(ref: DriverRef, provider: str) -> str:
    if (card := ref.driver_card) and card.number and not (key := card_key(card.nation, card.number)).endswith(":"):
        return key
    return _by_id("driver", ref.source_entity_id, provider)


def _by_id(what: str, own_id: str | int | None, provider: str) -> str:
    text = "" if own_id is None else str(own_id).strip()
    return text and checked(what, f"{provider.lower()}:{text}", 64)
