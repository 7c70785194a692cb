"""One GTFS-Realtime feed message, from a file or a poll."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedEntity, FeedHeader

from mileage.core.errors import BadPoint, MileageError
from mileage.inputs.files.table import Cells, Table

MAX_FEED_BYTES = 64 << 20
MAX_ENTITY_BYTES = 1 << 20
MAX_ENTITIES = 500_000
MAX_POSITIONS = 200_000

_HEADER = ("vehicle", "time", "lat", "lon", "speed", "odometer", "route_id")
_HEADER_FIELD, _ENTITY_FIELD = 1, 2
_NOT_A_FEED = "it is not a GTFS-Realtime feed in protobuf"
_NO_VEHICLE = "the position has no vehicle id, label or plate; the entity's id is not a vehicle's"


def open_feed(data: bytes) -> Table:
    if len(data) > MAX_FEED_BYTES:
        raise MileageError(f"the feed is over {MAX_FEED_BYTES >> 20} MB")
    try:
        rows = _rows(data)
    except DecodeError:
        raise MileageError(_NOT_A_FEED) from None
    return Table("GTFS-Realtime", _HEADER, iter(rows), "entity", {"speed_unit": "m/s", "odometer_unit": "m"})


def _rows(data: bytes) -> list[tuple[int, Cells | BadPoint]]:
    header = next((FeedHeader.FromString(body) for field, body in _fields(data) if field == _HEADER_FIELD), None)
    if header is None:
        raise MileageError(_NOT_A_FEED)
    rows, number, has_entities, has_vehicles = list[tuple[int, Cells | BadPoint]](), 0, False, False
    for field, body in _fields(data):
        if field == _HEADER_FIELD:  # snapshots that were joined each have their own time
            header = FeedHeader.FromString(body)
        elif field == _ENTITY_FIELD:
            number, entity = number + 1, FeedEntity.FromString(body)
            if entity.is_deleted:
                continue
            has_entities, has_vehicles = True, has_vehicles or entity.HasField("vehicle")
            if entity.vehicle.HasField("position"):
                rows.append((number, _cells(entity.vehicle, header.timestamp)))
            if len(rows) > MAX_POSITIONS:
                raise MileageError(f"the feed has over {MAX_POSITIONS:,} positions: keep each snapshot in its own file")
    if has_entities and not has_vehicles:
        raise MileageError("the feed has trip updates or alerts, but no vehicle positions")
    return rows


def _cells(report: Any, feed_time: int) -> Cells | BadPoint:
    names, position = report.vehicle, report.position
    if not (name := names.id.strip() or names.label.strip() or names.license_plate.strip()):
        return BadPoint("no_identity", _NO_VEHICLE)
    measured = (position.latitude, position.longitude, position.speed if position.HasField("speed") else None)
    return name[:1000], report.timestamp or feed_time or None, *measured, position.odometer, report.trip.route_id[:1000]


def _fields(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The outermost fields that hold messages. Parsed whole, a feed can take thirty times its size in memory."""
    at = count = 0
    while at < len(data):
        if (count := count + 1) > MAX_ENTITIES:
            raise MileageError(f"the feed has over {MAX_ENTITIES:,} entities")
        key, at = _varint(data, at)
        field, wire_type = divmod(key, 8)
        if not field or wire_type not in (0, 1, 2, 5):
            raise DecodeError
        value, at = _varint(data, at) if wire_type in (0, 2) else (0, at + (8 if wire_type == 1 else 4))
        if wire_type == 2:
            if (at := at + value) > len(data):
                raise DecodeError
            if value > MAX_ENTITY_BYTES:
                raise MileageError(f"the feed has an entity of over {MAX_ENTITY_BYTES >> 20} MB")
            yield field, data[at - value : at]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise DecodeError
