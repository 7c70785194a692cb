"""One GTFS-Realtime feed message, from a file or a poll."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedEntity, FeedHeader

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.table import Cells, Table
from mileage.inputs.words import Numbering

MAX_FEED_BYTES = 64 << 20
MAX_ENTITY_BYTES = 1 << 20
MAX_ENTITIES = 500_000
MAX_POSITIONS = 200_000

_HEADER = ("vehicle", "time", "lat", "lon", "speed", "odometer", "route_id")
_HEADER_FIELD = 1
_ENTITY_FIELD = 2
# Protobuf's wire types
_VARINT = 0
_WITH_LENGTH = 2
_FIXED_BYTES = {1: 8, 5: 4}

_NOT_A_FEED = Message("it is not a GTFS-Realtime feed in protobuf")
_NO_VEHICLE = Message("the position has no vehicle id, label or plate; the entity's id is not a vehicle's")


def open_feed(data: bytes) -> Table:
    """Give a table with a row for each vehicle position in the feed."""
    if len(data) > MAX_FEED_BYTES:
        raise MileageError(Message("the feed is over {most} MB", most=MAX_FEED_BYTES >> 20))
    try:
        rows = _rows(data)
    except DecodeError:
        raise MileageError(_NOT_A_FEED) from None
    return Table("GTFS-Realtime", _HEADER, iter(rows), Numbering.ENTITY, {"speed_unit": "m/s", "odometer_unit": "m"})


def _rows(data: bytes) -> list[tuple[int, Cells | BadPoint]]:
    header = next((FeedHeader.FromString(body) for field, body in _fields(data) if field == _HEADER_FIELD), None)
    if header is None:
        raise MileageError(_NOT_A_FEED)
    rows: list[tuple[int, Cells | BadPoint]] = []
    number = 0
    has_entities = False
    has_vehicles = False
    for field, body in _fields(data):
        if field == _HEADER_FIELD:  # snapshots that were joined each have their own time
            header = FeedHeader.FromString(body)
        elif field == _ENTITY_FIELD:
            number += 1
            entity = FeedEntity.FromString(body)
            if entity.is_deleted:
                continue
            has_entities = True
            has_vehicles = has_vehicles or entity.HasField("vehicle")
            if entity.vehicle.HasField("position"):
                rows.append((number, _cells(entity.vehicle, header.timestamp)))
            if len(rows) > MAX_POSITIONS:
                message = Message(
                    "the feed has over {most:,} positions: keep each snapshot in its own file", most=MAX_POSITIONS
                )
                raise MileageError(message)
    if has_entities and not has_vehicles:
        raise MileageError(Message("the feed has trip updates or alerts, but no vehicle positions"))
    return rows


def _cells(report: Any, feed_time: int) -> Cells | BadPoint:
    """Give one position's row. If it has no time of its own, it has the feed's."""
    names = report.vehicle
    name = names.id.strip() or names.label.strip() or names.license_plate.strip()
    if not name:
        return BadPoint("no_identity", _NO_VEHICLE)
    position = report.position
    time = report.timestamp or feed_time or None
    speed = position.speed if position.HasField("speed") else None
    route = report.trip.route_id[:1000]
    return name[:1000], time, position.latitude, position.longitude, speed, position.odometer, route


def _fields(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Give the number and the bytes of each outermost field that holds a message.

    Parsed whole, a feed can take thirty times its size in memory.
    """
    at = 0
    count = 0
    while at < len(data):
        count += 1
        if count > MAX_ENTITIES:
            raise MileageError(Message("the feed has over {most:,} entities", most=MAX_ENTITIES))
        key, at = _varint(data, at)
        field, wire_type = divmod(key, 8)
        if not field:
            raise DecodeError
        if wire_type == _WITH_LENGTH:
            size, start = _varint(data, at)
            at = start + size
            if at > len(data):
                raise DecodeError
            if size > MAX_ENTITY_BYTES:
                raise MileageError(Message("the feed has an entity of over {most} MB", most=MAX_ENTITY_BYTES >> 20))
            yield field, data[start:at]
        elif wire_type == _VARINT:
            _, at = _varint(data, at)
        elif wire_type in _FIXED_BYTES:
            at += _FIXED_BYTES[wire_type]
        else:
            raise DecodeError


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Give the number at `at`, and where it ends."""
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise DecodeError
