"""Points as terminals send them, for the simulator."""

import struct

from mileage.core.point import STATUS_FIXED, Point
from mileage.inputs.protocols import gb32960_units, jt808_bodies
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, time_parts


def jt808_location(point: Point) -> bytes:
    lat, lon = round((point.lat_e7 or 0) / 10), round((point.lon_e7 or 0) / 10)
    status = STATUS_FIXED | jt808_bodies.SOUTH * (lat < 0) | jt808_bodies.WEST * (lon < 0)
    clock = bytes.fromhex("".join(f"{part:02}" for part in time_parts(point.time_ms, STANDARD_OFFSET_H)))
    speed = round((point.speed_m_per_h or 0) / 100)
    body = jt808_bodies.LOCATION_FIELDS.pack(0, status, abs(lat), abs(lon), 0, speed, 0, clock)
    return body + (struct.pack(">BBI", 1, 4, round(point.odometer_m / 100)) if point.odometer_m else b"")


def jt808_batch(points: list[Point]) -> bytes:
    items = [len(item).to_bytes(2) + item for item in map(jt808_location, points)]
    return struct.pack(">HB", len(items), 1) + b"".join(items)


def gb32960_report(point: Point, version: str, soc_percent: int = 80) -> bytes:
    lat, lon = round((point.lat_e7 or 0) / 10), round((point.lon_e7 or 0) / 10)
    speed = 0xFFFF if point.speed_m_per_h is None else round(point.speed_m_per_h / 100)
    odometer = 0xFFFFFFFF if point.odometer_m is None else round(point.odometer_m / 100)
    vehicle = struct.pack(">BBBBHI4xB4x", gb32960_units.VEHICLE, 1, 3, 1, speed, odometer, soc_percent)
    status = bytes([gb32960_units.LOCATION, gb32960_units.SOUTH * (lat < 0) | gb32960_units.WEST * (lon < 0)])
    between = bytes(2) + status if version == "2016" else status + b"\x01"
    return time_parts(point.time_ms, STANDARD_OFFSET_H) + vehicle + between + struct.pack(">II", abs(lon), abs(lat))
