"""Points as terminals send them, for the simulator."""

import struct

from mileage.core.point import STATUS_FIXED, Point
from mileage.inputs.protocols import gb32960_units, jt808_bodies
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, time_parts

_JT808_ODOMETER_ITEM = 1
_JT808_STORED_WHILE_OFFLINE = 1

_GB32960_NO_SPEED = 0xFFFF
_GB32960_NO_ODOMETER = 0xFFFFFFFF
_GB32960_STARTED = 1
_GB32960_NOT_CHARGING = 3
_GB32960_ELECTRIC = 1
_GB32960_WGS84 = 1


def jt808_location(point: Point) -> bytes:
    """Return the body of a JT/T 808 location report. A missing position or speed is sent as zero."""
    lat_e6, lon_e6 = _in_millionths(point)
    status = STATUS_FIXED
    if lat_e6 < 0:
        status |= jt808_bodies.SOUTH
    if lon_e6 < 0:
        status |= jt808_bodies.WEST

    time_digits = "".join(f"{part:02}" for part in time_parts(point.time_ms, STANDARD_OFFSET_H))
    speed = round((point.speed_m_per_h or 0) / 100)  # in tenths of a km/h
    alarms = altitude = direction = 0
    body = jt808_bodies.LOCATION_FIELDS.pack(
        alarms, status, abs(lat_e6), abs(lon_e6), altitude, speed, direction, bytes.fromhex(time_digits)
    )
    if point.odometer_m:
        odometer = struct.pack(">I", round(point.odometer_m / 100))
        body += bytes([_JT808_ODOMETER_ITEM, len(odometer)]) + odometer
    return body


def jt808_batch(points: list[Point]) -> bytes:
    """Return the body of a JT/T 808 batch of locations."""
    parts = [struct.pack(">HB", len(points), _JT808_STORED_WHILE_OFFLINE)]
    for point in points:
        location = jt808_location(point)
        parts.append(len(location).to_bytes(2) + location)
    return b"".join(parts)


def gb32960_report(point: Point, version: str, soc_percent: int = 80) -> bytes:
    """Return the body of a GB/T 32960 report: its time, the unit about the vehicle, and the unit about its place."""
    speed = _GB32960_NO_SPEED if point.speed_m_per_h is None else round(point.speed_m_per_h / 100)
    odometer = _GB32960_NO_ODOMETER if point.odometer_m is None else round(point.odometer_m / 100)
    states = _GB32960_STARTED, _GB32960_NOT_CHARGING, _GB32960_ELECTRIC
    vehicle = struct.pack(">BBBBHI4xB4x", gb32960_units.VEHICLE, *states, speed, odometer, soc_percent)

    lat_e6, lon_e6 = _in_millionths(point)
    status = 0
    if lat_e6 < 0:
        status |= gb32960_units.SOUTH
    if lon_e6 < 0:
        status |= gb32960_units.WEST
    location = bytes([gb32960_units.LOCATION, status])

    if version == "2016":
        vehicle += bytes(2)  # the two pedals, which the later edition has dropped
    else:
        location += bytes([_GB32960_WGS84])
    location += struct.pack(">II", abs(lon_e6), abs(lat_e6))
    return time_parts(point.time_ms, STANDARD_OFFSET_H) + vehicle + location


def _in_millionths(point: Point) -> tuple[int, int]:
    """Return the latitude and the longitude in millionths of a degree, as both protocols send them."""
    return round((point.lat_e7 or 0) / 10), round((point.lon_e7 or 0) / 10)
