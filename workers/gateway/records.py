"""What a frame becomes: a raw record, which is the evidence, and an event for each of its points."""

import itertools
import secrets
from collections.abc import Sequence
from typing import Any

import msgspec

from mileage.core.errors import BadPoint
from mileage.core.identity import GB32960, JT808, PHONE_KEY_PREFIX, folded, identify
from mileage.core.point import Event, Terminal
from mileage.core.settings import Settings
from mileage.inputs.messages import envelope
from mileage.inputs.messages.envelope import status_from_gb32960
from mileage.inputs.protocols import gb32960, jt808_bodies
from mileage.inputs.protocols.frame import Fix, Frame, Status
from workers.gateway.directory import Directory
from workers.kafka.clients import Record


class Raw(msgspec.Struct, gc=False):
    """The JSON on a raw topic. Records outlive releases: add fields with defaults, and never rename one."""

    protocol: str
    terminal: str
    message_id: int | None
    version: str
    event_time_ms: int | None
    received_at_ms: int
    parse_status: str
    hex: str
    fields: dict[str, Any]
    points: list[Fix]
    vehicles: list[str] = []
    """The key that each point was published under. Older records have none."""
    sequence: int | None = None
    """Tells apart the frames that a gateway received in one millisecond. Older records have none."""
    held: list[Terminal | None] = []
    """Empty unless a held terminal sent the frame. Then that terminal, or for MQTT the one behind each point."""


_sequence = itertools.count(secrets.randbelow(1_000_000))


def raw_record(frame: Frame, events: list[Event], received_ms: int, held: Sequence[Terminal | None] = ()) -> bytes:
    """Return the JSON that keeps the frame on its raw topic."""
    raw = Raw(
        protocol=frame.protocol,
        terminal=frame.terminal,
        message_id=frame.message_id,
        version=frame.version,
        event_time_ms=max((fix.time_ms for fix in frame.fixes), default=None),
        received_at_ms=received_ms,
        parse_status=frame.status,
        hex=frame.data.hex(),
        fields=frame.fields,
        points=frame.fixes,
        vehicles=[vehicle for _, vehicle, _, _ in events],
        sequence=next(_sequence) % 1_000_000,
        held=list(held) if any(held) else [],
    )
    return msgspec.json.encode(raw)


def event_record(topic: str, event: Event, fix: Fix, frame: Frame, received_ms: int, held: Terminal | None) -> Record:
    """Return the record that carries one point to the bridge, keyed by its vehicle."""
    _, vehicle, _, _ = event
    extras = envelope.Extras(fix.direction_deg, fix.soc_percent, frame.fields.get("route_id", ""))
    return topic, folded(vehicle).encode(), envelope.encode(event, received_ms, extras, held)


def parse(frame: Frame, settings: Settings) -> Frame:
    """Decode the body of an unwrapped frame in place, by its terminal's clock offset."""
    offset_h = settings.gateway_clock_offsets.get(frame.terminal, settings.gateway_clock_offset)
    if frame.protocol == JT808:
        return jt808_bodies.parse(frame, offset_h)
    return gb32960.parse(frame, offset_h)


def key_of(frame: Frame) -> str | None:
    """The sender's vehicle key, before any binding."""
    try:
        return PHONE_KEY_PREFIX + frame.terminal if frame.protocol == JT808 else _vin(frame.terminal)
    except BadPoint:
        return None


def events(frame: Frame, directory: Directory) -> list[Event]:
    """Return an event for each point of a parsed frame. A refused frame has none."""
    if frame.status is Status.REFUSED or not frame.fixes:
        return []
    key = key_of(frame)
    if key is None:
        return []
    if frame.protocol == JT808:
        phone = frame.terminal
        return [(JT808, directory.key_on(key, fix.time_ms), phone, fix.point(fix.status)) for fix in frame.fixes]
    (fix,) = frame.fixes
    if fix.lat is None and fix.odometer_km is None:  # such as a frame that holds only more cell voltages
        return []
    status = None if fix.status is None else status_from_gb32960(fix.status, fix.datum)
    return [(GB32960, key, "", fix.point(status))]


def _vin(terminal: str) -> str | None:
    vehicle, phone = identify(terminal, "")
    return None if phone else vehicle
