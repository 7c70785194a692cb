"""One event of a package: its typed details, what it is filed under, and the point that it brings."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError, field, json, structs

from mileage.core.errors import BadPoint, BadRows, Invalid
from mileage.core.identity import checked, identify, letters, plate_key
from mileage.core.messages import Message
from mileage.core.nations import nation_code
from mileage.core.point import MAX_ODOMETER_KM, MAX_SPEED_KMH, Point, check_clock, check_time, make_point
from mileage.inputs.documents import tachograph_codes as codes
from mileage.inputs.documents.packages import Family, Fields, Id, Instant, Text, Word, as_ms, by_field, digest
from mileage.inputs.words import located

MAX_EVENT_BYTES = 64 << 10
MAX_DEPTH = 32
START = "START"
END = "END"
SNAPSHOT = "SNAPSHOT"
_PLATE = Message("plate")
_VEHICLE = Message("vehicle")
_DRIVER = Message("driver")

Nation = Annotated[str, Meta(max_length=64)] | int
Number = Annotated[str, Meta(max_length=32)]
Speed = Annotated[float, Meta(ge=0, le=MAX_SPEED_KMH)]


class Measures(Fields, omit_defaults=True):
    """Once it is decoded, a position is in degrees, and what a tachograph marks as unknown is None."""

    latitude: float | None = None
    longitude: float | None = None
    odometer_km: Annotated[float, Meta(ge=0, le=MAX_ODOMETER_KM)] | None = None
    speed_kmh: Speed | None = None

    def __post_init__(self) -> None:
        self.latitude, self.longitude = codes.in_degrees(self.latitude, self.longitude)
        if self.odometer_km == codes.UNKNOWN_ODOMETER:
            self.odometer_km = None

    def detail(self) -> str:
        """Give what queries need of it without reading the event, such as `AT>DE` for a border, or raise `BadPoint`."""
        return ""


class CardUse(Measures):
    card_slot: Id | None = None

    def detail(self) -> str:
        return codes.CO_DRIVER if codes.is_co_drivers_slot(self.card_slot) else ""


class Activity(CardUse):
    card_status: Id | bool | None = None
    driving_status: Id | bool | None = None


class Position(Measures):
    accuracy_m: Annotated[float, Meta(ge=0)] | None = None


class BorderCrossing(Measures):
    country_left: Nation | None = None
    country_entered: Nation | None = None

    def detail(self) -> str:
        return f"{nation_code(self.country_left)}>{nation_code(self.country_entered)}"


class LoadUnload(Measures):
    operation: Id | None = None


class SpecificCondition(Measures):
    condition: Id | None = None


class Place(Measures):
    country: Nation | None = None
    region: Id | None = None

    def detail(self) -> str:
        country = nation_code(self.country)
        return f"{country}>{country}" if country else ""


class Speeding(Measures):
    max_speed_kmh: Speed | None = None
    average_speed_kmh: Speed | None = None
    limit_kmh: Speed | None = None


DETAILS: dict[str, type[Measures]] = {
    Family.DRIVER_ACTIVITY: Activity,
    Family.DRIVER_CARD: CardUse,
    Family.POSITION: Position,
    Family.BORDER_CROSSING: BorderCrossing,
    Family.LOAD_UNLOAD: LoadUnload,
    Family.SPECIFIC_CONDITION: SpecificCondition,
    Family.PLACE: Place,
    Family.SPEEDING: Speeding,
}
"""The model of an event's attributes, by its domain. Any other domain has only `Measures`."""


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
    event_type: Id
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


class _NamedVehicle(NamedTuple):
    """The vehicle that an event names. What it does not name is empty."""

    key: str = ""
    plate_key: str = ""
    plate: str = ""


_decode = json.Decoder(Event).decode
_decoders = {domain: json.Decoder(kind | None).decode for domain, kind in DETAILS.items()}
_decode_measures = json.Decoder(Measures | None).decode
_decode_names = json.Decoder(dict[str, Raw] | None).decode
_SPELLED = {name for kind in DETAILS.values() for name in kind.__struct_encode_fields__}
_BY_LETTERS = {name.lower(): name for name in _SPELLED}


def read_events(events: Sequence[Raw], provider: str, now_ms: int) -> list[Record]:
    """Read all the events of a package, or raise `BadRows` with the fault of each one that cannot be used."""
    records: list[Record] = []
    problems: list[tuple[int, Message]] = []
    for index, raw in enumerate(events):
        try:
            records.append(read_event(bytes(raw), provider, now_ms))
        except Invalid as error:
            problems.append((index, error.message))
    if problems:
        raise BadRows(problems, Message("event"))
    return records


def read_event(data: bytes, provider: str, now_ms: int | None = None) -> Record:
    """Read one event, or raise `Invalid` with the field that is wrong. With `now_ms`, a time to come is wrong too."""
    data = json.format(data, indent=-1)
    event, measures = _parsed(data)
    domain = event.event_domain.upper()
    lifecycle = event.lifecycle.upper()
    time_ms = as_ms(event.occurred_at)
    has_measures = bool(measures.latitude or measures.longitude or measures.odometer_km)
    field_in_hand = "occurredAt"
    try:
        check_time(time_ms)
        check_clock(time_ms, now_ms or time_ms)
        field_in_hand = "eventType"
        event_type = codes.event_type(domain, event.event_type)
        field_in_hand = "eventDetails.attributes"
        detail = measures.detail()
        field_in_hand = "vehicleRef"
        vehicle = _vehicle(event.vehicle_ref, provider, has_measures) if event.vehicle_ref else _NamedVehicle()
        field_in_hand = "driverRef"
        driver_key = _driver(event.driver_ref, provider) if event.driver_ref else ""
    except BadPoint as error:
        raise Invalid(located(field_in_hand, error.message)) from None
    own_id = str(event.external_source_event_id).strip()
    if not own_id:
        raise Invalid(Message("externalSourceEventId: it is empty"))
    if not (vehicle.key or driver_key):
        raise Invalid(Message("vehicleRef: an event needs a vehicleRef or a driverRef that names somebody"))
    if domain == Family.DRIVER_ACTIVITY and lifecycle not in (START, END):
        raise Invalid(Message("lifecycle: an activity's must be START or END"))
    if domain == Family.DRIVER_CARD and lifecycle not in (START, END, SNAPSHOT):
        raise Invalid(Message("lifecycle: {found!r} is none of START, END and SNAPSHOT", found=event.lifecycle))
    point = None
    if vehicle.key and has_measures:
        point = make_point(time_ms, measures.latitude, measures.longitude, measures.speed_kmh, measures.odometer_km)
    offset = event.occurred_at.utcoffset()
    return Record(
        id=own_id,
        time_ms=time_ms,
        vehicle_key=vehicle.key,
        plate_key=vehicle.plate_key,
        driver_key=driver_key,
        domain=domain,
        type=event_type,
        lifecycle=lifecycle,
        detail=detail,
        data=data,
        plate=vehicle.plate,
        point=point,
        offset_ms=round(offset.total_seconds() * 1000) if offset else 0,
    )


@lru_cache(50_000)
def card_key(nation: str | int | None, number: str) -> str:
    """Give the key of a driver card, such as `AT:1234`. It is the same however its nation and number are written."""
    return f"{nation_code(nation)}:{letters(number)[:48]}"


def card_as_written(data: bytes) -> str:
    """Give the key of an event's card, but with its nation as the event writes it. It is empty if there is no card."""
    driver = _decode(data).driver_ref
    card = driver and driver.driver_card
    if not card:
        return ""
    return f"{letters(str(card.nation or ''))[:8]}:{letters(card.number or '')[:48]}"


def measures_of(data: bytes) -> Measures:
    """Give what a stored event has measured."""
    _, measures = _parsed(data)
    return measures


def say_the_same(one: bytes, other: bytes) -> bool:
    """Say whether two events agree in all that we read. Their raw payloads may differ, as by when they were fetched."""
    return one == other or _meaning(one) == _meaning(other)


def without_driver(data: bytes) -> bytes:
    """Give the event with only what we know to name nobody. The id may hold a card's number, so it becomes a digest."""
    event, measures = _parsed(data)
    event.external_source_event_id = "erased:" + digest(str(event.external_source_event_id).strip())[:32]
    event.driver_ref = None
    event.event_details.attributes = Raw(json.encode(measures))
    return json.encode(event)


def _parsed(data: bytes) -> tuple[Event, Measures]:
    """Decode an event, and then its attributes by the model of its domain."""
    if len(data) > MAX_EVENT_BYTES:
        raise Invalid(Message("payload: an event may be {most} KB at most", most=MAX_EVENT_BYTES >> 10))
    within = ""
    try:
        may_be_too_deep = data.count(b"{") + data.count(b"[") > MAX_DEPTH
        if may_be_too_deep and (member := _too_deep_member(json.decode(data))):
            message = Message(
                "{member}: an event may be nested {most} deep at most", member=member[:40], most=MAX_DEPTH
            )
            raise Invalid(message)
        event = _decode(data)
        within = "eventDetails.attributes"
        decode_measures = _decoders.get(event.event_domain.upper(), _decode_measures)
        measures = decode_measures(_respelled(event.event_details.attributes))
    except ValidationError as error:
        raise Invalid(by_field(error, within)) from None
    except (DecodeError, RecursionError) as error:
        raise Invalid(Message("it cannot be read: {error}", error=error)) from None
    return event, measures or Measures()


def _respelled(attributes: Raw) -> Raw | bytes:
    """An attribute that we know counts in any letter case, and with underscores."""
    given = _decode_names(attributes) or {}
    if given.keys() <= _SPELLED:
        return attributes
    respelled = {}
    for name, value in given.items():
        our_name = _BY_LETTERS.get(name.lower().replace("_", ""), name)
        respelled[our_name] = value
    return json.encode(respelled | given)  # where it comes in two spellings, ours wins


def _too_deep_member(event: object) -> str | None:
    """Give the name of the first member that makes the event more than `MAX_DEPTH` deep."""
    if not isinstance(event, dict):
        return None
    for name, value in event.items():
        level = [value]
        for _ in range(MAX_DEPTH - 1):
            level = _next_level(level)
        if any(isinstance(each, dict | list) for each in level):
            return str(name)
    return None


def _next_level(values: list[Any]) -> list[Any]:
    inner: list[Any] = []
    for value in values:
        if isinstance(value, dict):
            inner.extend(value.values())
        elif isinstance(value, list):
            inner.extend(value)
    return inner


def _meaning(data: bytes) -> tuple[Event, Measures]:
    event, measures = _parsed(data)
    return structs.replace(event, external_source_event_id="", event_details=None), measures


def _vehicle(ref: VehicleRef, provider: str, has_measures: bool) -> _NamedVehicle:
    """A vehicle's key comes from its VIN, or else from its plate, or else from the provider's own id."""
    registration = ref.vehicle_registration or Numbered()
    plate = checked(_PLATE, registration.number or "")
    key_of_plate = plate_key(nation_code(registration.nation), plate) if plate else ""
    vin = (ref.vin or "").strip()
    if not codes.is_filler(vin) and vin.lower() != "unknown":
        key, _ = identify(vin, "")
    else:
        key = key_of_plate or _key_by_id(_VEHICLE, ref.source_entity_id, provider)
    if not key and has_measures and (vin or plate):
        message = Message("{found!r} names no vehicle, so its km would be lost", found=(plate or vin)[:40])
        raise BadPoint("no_identity", message)
    return _NamedVehicle(key, key_of_plate, plate)


def _driver(ref: DriverRef, provider: str) -> str:
    """A driver's key comes from the card, or else from the provider's own id."""
    card = ref.driver_card
    if card and card.number and not codes.is_filler(card.number):
        return card_key(card.nation, card.number)
    return _key_by_id(_DRIVER, ref.source_entity_id, provider)


def _key_by_id(what: Message, own_id: str | int | None, provider: str) -> str:
    text = "" if own_id is None else str(own_id).strip()
    if not text:
        return ""
    return checked(what, f"{provider.lower()}:{text}", 64)
