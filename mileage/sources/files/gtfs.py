"""One GTFS-Realtime feed message, from a file or a poll."""

from typing import Any

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedMessage

from mileage.errors import MileageError
from mileage.sources.files.table import Cells, Table

MAX_FEED_BYTES = 64 << 20


def open_feed(data: bytes) -> Table:
    if len(data) > MAX_FEED_BYTES:
        raise MileageError(f"the feed is over {MAX_FEED_BYTES >> 20} MB")
    try:
        feed = FeedMessage.FromString(data)
    except DecodeError:
        feed = FeedMessage()
    if not feed.HasField("header"):
        raise MileageError("it is not a GTFS-Realtime feed in protobuf")
    entities = [(number, entity) for number, entity in enumerate(feed.entity, 1) if not entity.is_deleted]
    rows = [(n, _cells(entity, feed.header.timestamp)) for n, entity in entities if entity.vehicle.HasField("position")]
    if entities and not any(entity.HasField("vehicle") for _, entity in entities):
        raise MileageError("the feed has trip updates or alerts, but no vehicle positions")
    header = ("vehicle", "time", "lat", "lon", "speed", "odometer")
    return Table("GTFS-Realtime", header, iter(rows), "entity", {"speed_unit": "m/s", "odometer_unit": "m"})


def _cells(entity: Any, feed_time: int) -> Cells:
    names, position = entity.vehicle.vehicle, entity.vehicle.position
    measured = (position.latitude, position.longitude, position.speed if position.HasField("speed") else None)
    name = names.id or names.label or names.license_plate or entity.id
    return name, entity.vehicle.timestamp or feed_time or None, *measured, position.odometer
