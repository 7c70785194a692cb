"""The protobuf `VehicleEnvelope`, to and from points."""

import math
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, Protocol

from google.protobuf.message import DecodeError

from mileage.core import point as points
from mileage.core import terminal_identity
from mileage.core.errors import BadPoint
from mileage.core.identity import GB32960, MAX_NAME_LENGTH, identify, is_phone_key, source_name
from mileage.core.messages import Message
from mileage.core.point import (
    EARLIEST_MS,
    LATEST_MS,
    STATUS_FIXED,
    STATUS_OFFSET_DATUM,
    STATUS_OTHER_DATUM,
    Event,
    HeldEvent,
    Terminal,
    check_clock,
    check_time,
)
from mileage.inputs.clocks import rollover
from mileage.inputs.messages import envelope_scan
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope

LOCATION = "LOCATION"
MAX_RECORD_BYTES = 65_536
MAX_CACHED_BYTES = 200
"""A sender is remembered by the bytes of an envelope's texts, unless they are longer."""
CACHED_SENDERS = 150_000

_A_DECADE_MS = 3650 * rollover.DAY_MS
_texts = attrgetter("event_type", "source", "vin", "phone")
_SOUTH_AND_WEST = 0b1100  # in the JT/T 808 status word; GB/T 32960 has them one bit lower
_OFFSET_DATUM = 2
_OTHER_DATUM = 3
_DATUM_BITS = {_OFFSET_DATUM: STATUS_OFFSET_DATUM, _OTHER_DATUM: STATUS_OFFSET_DATUM | STATUS_OTHER_DATUM}
"""Our status bits, by the number of a coordinate system in GB/T 32960-2025."""


Sender = tuple[str, str, str]
"""A source, a vehicle key and a phone."""


class Extras(NamedTuple):
    """What a report may say beside its point."""

    direction_deg: int | None = None
    soc_percent: int | None = None
    route_id: str = ""

    @classmethod
    def of(cls, direction: float | None = None, soc: float | None = None, route: object = None) -> "Extras":
        """Make them from a report's values. What is out of range stands for unknown."""
        direction_deg = None
        if direction is not None and 0 <= direction <= 360:
            direction_deg = round(direction) % 360
        soc_percent = None
        if soc is not None and 0 <= soc <= 100:
            soc_percent = round(soc)
        return cls(direction_deg, soc_percent, _route_id(route))


class Record(Protocol):
    """What is asked of a Kafka record."""

    def timestamp(self) -> tuple[int, int]:
        """Its kind of time, and that time in ms."""


def decode(value: bytes, record: Record | None = None) -> Event | HeldEvent | None:
    """Give a record's event, or None for an event that is no location. A bad record raises `BadPoint`.

    The clock is judged against the received time, else the record's, and never the wall clock, so that a replay agrees.
    """
    check_size(value)
    texts_end = envelope_scan.end_of_texts(value)
    if texts_end > MAX_CACHED_BYTES:
        return _decode_by_the_library(value, record)
    try:
        numbers = envelope_scan.numbers(value, texts_end)
    except envelope_scan.UNUSUAL:
        return _decode_by_the_library(value, record)
    return _event(_sender_in(value[:texts_end]), numbers, record)


def _decode_by_the_library(value: bytes, record: Record | None) -> Event | HeldEvent | None:
    envelope = _parse(value)
    sender = _cached_sender(*_texts(envelope))
    terminal = _held_terminal(envelope)
    event = _event(sender, _numbers(envelope), record)
    return HeldEvent(event, terminal) if event and terminal else event


def _event(sender: Sender | None, numbers: envelope_scan.Numbers, record: Record | None) -> Event | None:
    if sender is None:
        return None
    source, vehicle, phone = sender
    time_ms, received_ms, lat, lon, speed, odometer, raw_status, datum = numbers
    status = None
    if raw_status >= 0:
        status = status_from_gb32960(raw_status, datum) if source == GB32960 else raw_status
    if not received_ms and record is not None:
        _, received_ms = record.timestamp()
    if received_ms > _A_DECADE_MS and received_ms - _A_DECADE_MS > time_ms:
        time_ms = rollover.by_receipt(time_ms, received_ms)
    if not EARLIEST_MS <= time_ms < LATEST_MS:
        check_time(time_ms)
    point = points.point_of(time_ms, lat, lon, speed, odometer, status)
    if 0 < received_ms < time_ms:
        check_clock(time_ms, received_ms)
    return source, vehicle, phone, point


def encode(event: Event, received_ms: int, extras: Extras | None = None, held: Terminal | None = None) -> bytes:
    """Write an event as a record. `held` is the terminal that sent it, if that is not admitted yet."""
    source, vehicle, phone, point = event
    envelope = VehicleEnvelope(
        source=source.upper(),
        event_type=LOCATION,
        vin="" if is_phone_key(vehicle) else vehicle,
        phone=phone,
        event_time_ms=point.time_ms,
        received_at_ms=received_ms,
    )
    snapshot = envelope.telemetry_snapshot
    if point.lat_e7 is not None and point.lon_e7 is not None:
        snapshot.latitude = point.lat_e7 / 1e7
        snapshot.longitude = point.lon_e7 / 1e7
    if point.speed_m_per_h is not None:
        snapshot.speed_kmh = point.speed_m_per_h / 1000
    if point.odometer_m is not None:
        snapshot.total_mileage_km = point.odometer_m / 1000
    if point.status is not None:
        snapshot.location_status_raw = _status_to_gb32960(point.status) if source == GB32960 else point.status
        if source == GB32960 and point.status & STATUS_OFFSET_DATUM:
            snapshot.coordinate_system = _OTHER_DATUM if point.status & STATUS_OTHER_DATUM else _OFFSET_DATUM
    if extras is not None:
        if extras.direction_deg is not None:
            snapshot.direction_deg = extras.direction_deg
        if extras.soc_percent is not None:
            snapshot.soc_percent = extras.soc_percent
        if extras.route_id:
            snapshot.route_id = extras.route_id
    if held is not None:
        envelope.held_terminal.protocol = held.protocol
        envelope.held_terminal.sender = held.sender
        envelope.held_terminal.identity = held.identity
        envelope.held_terminal.is_undecided = held.is_undecided
    return envelope.SerializeToString()


def beside_the_point(value: bytes) -> tuple[int, Extras]:
    """Give when a record was received, and its extras. A record with Schema Registry framing gives neither."""
    try:
        envelope = VehicleEnvelope.FromString(value)
    except DecodeError:
        return 0, Extras()
    snapshot = envelope.telemetry_snapshot
    direction = snapshot.direction_deg if snapshot.HasField("direction_deg") else None
    soc = snapshot.soc_percent if snapshot.HasField("soc_percent") else None
    return envelope.received_at_ms, Extras.of(direction, soc, snapshot.route_id)


def check_size(value: bytes) -> None:
    if len(value) > MAX_RECORD_BYTES:
        message = Message(
            "the record has {count:,} bytes, and the limit is {most:,}", count=len(value), most=MAX_RECORD_BYTES
        )
        raise BadPoint("oversized", message)


def status_from_gb32960(status: int, datum: int | None = None) -> int:
    """Give our status word, which is JT/T 808's. In GB/T 32960, bit 0 set means that there is no fix."""
    fixed = 0 if status & 1 else STATUS_FIXED
    hemispheres = (status << 1) & _SOUTH_AND_WEST
    return fixed | hemispheres | _DATUM_BITS.get(datum or 0, 0)


def _status_to_gb32960(status: int) -> int:
    no_fix = 0 if status & STATUS_FIXED else 1
    hemispheres = (status & _SOUTH_AND_WEST) >> 1
    return no_fix | hemispheres


def _route_id(route: object) -> str:
    """The number 12.0 is the route "12". One that is too long or cannot be printed is none."""
    if route is None:
        return ""
    text = str(int(route)) if isinstance(route, float) and route.is_integer() else str(route)
    return text.strip() if len(text) <= MAX_NAME_LENGTH and text.isprintable() else ""


def _parse(value: bytes) -> VehicleEnvelope:
    try:
        return VehicleEnvelope.FromString(value)
    except DecodeError:
        raise BadPoint("corrupt", Message("the record is not a protobuf VehicleEnvelope")) from None


def _held_terminal(envelope: VehicleEnvelope) -> Terminal | None:
    if not envelope.HasField("held_terminal"):
        return None
    given = envelope.held_terminal
    sender, _ = identify(given.sender, "")
    if len(given.identity) > terminal_identity.MAX_LENGTH:
        message = Message("the terminal's identity is over {most} characters", most=terminal_identity.MAX_LENGTH)
        raise BadPoint("bad_identity", message)
    return Terminal(source_name(given.protocol), sender, given.identity, given.is_undecided)


def _numbers(envelope: VehicleEnvelope) -> envelope_scan.Numbers:
    """An absent number reads as 0, so only a 0 needs asking about."""
    snapshot = envelope.telemetry_snapshot
    return (
        envelope.event_time_ms,
        envelope.received_at_ms,
        snapshot.latitude or (0 if snapshot.HasField("latitude") else math.nan),
        snapshot.longitude or (0 if snapshot.HasField("longitude") else math.nan),
        snapshot.speed_kmh or (0 if snapshot.HasField("speed_kmh") else math.nan),
        snapshot.total_mileage_km,
        snapshot.location_status_raw or (0 if snapshot.HasField("location_status_raw") else -1),
        snapshot.coordinate_system,
    )


@lru_cache(CACHED_SENDERS)
def _sender_in(texts: bytes) -> Sender | None:
    return _sender(*_texts(_parse(texts)))


def _sender(event_type: str, source: str, vin: str, phone: str) -> Sender | None:
    """Give the source, vehicle key and phone of a location, or None for an event of another type."""
    if len(event_type) + len(source) + len(vin) + len(phone) > 500:  # errors are not cached
        message = Message("the event type, source, VIN and phone are over 500 characters together")
        raise BadPoint("bad_identity", message)
    if not event_type.strip():  # foreign bytes often parse as an envelope with nothing in it
        raise BadPoint("corrupt", Message("the record has no event_type, so it is not a VehicleEnvelope"))
    if event_type.strip().upper() != LOCATION:
        return None
    return source_name(source), *identify(vin, phone)


_cached_sender = lru_cache(CACHED_SENDERS)(_sender)
