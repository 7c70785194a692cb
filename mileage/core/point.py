"""One report from a vehicle, quantised to integers so that every path sums to the same digit."""

import math
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Raw, Struct, msgpack

from mileage.core.errors import BadPoint
from mileage.core.messages import Message

EARLIEST_MS = 946_684_800_000  # 2000-01-01
LATEST_MS = 4_102_444_800_000  # 2100-01-01
MAX_CLOCK_LEAD_MS = 3_600_000
MAX_SPEED_KMH = 1e4  # above JT/T 808's largest value; the rules decide what is believable
MAX_ODOMETER_KM = 1e10


STATUS_FIXED = 1 << 1
STATUS_OFFSET_DATUM = 1 << 5
STATUS_OTHER_DATUM = 1 << 31
"""A reserved bit. Beside the offset bit, it tells a third coordinate system from GCJ-02."""

_encode_into = msgpack.Encoder().encode_into


class Point(Struct, frozen=True, array_like=True, gc=False):
    """What was not measured is None, never 0. `status` is the JT/T 808 status word, whatever the source."""

    time_ms: int
    lat_e7: int | None = None
    lon_e7: int | None = None
    speed_m_per_h: int | None = None
    odometer_m: int | None = None
    status: int | None = None

    def measurements(self) -> dict[str, float | None]:
        """Its position, speed and odometer reading, in degrees, km/h and km."""
        scaled = {"lat": (self.lat_e7, 1e7), "lon": (self.lon_e7, 1e7)}
        scaled |= {"speed_kmh": (self.speed_m_per_h, 1e3), "odometer_km": (self.odometer_m, 1e3)}
        return {name: None if value is None else value / unit for name, (value, unit) in scaled.items()}


Event = tuple[str, str, str, Point]
"""A point with its source, vehicle key and phone."""


class Terminal(Struct, frozen=True, order=True, array_like=True, gc=False):
    """A device that connects to the gateway."""

    protocol: str
    sender: str
    """The key that it speaks for, before any binding: a phone's or a VIN."""
    identity: str
    """See `terminal_identity`."""
    is_undecided: bool = False
    """On a held event: the gateway could not ask the database, so the terminal may well be one to admit."""


class HeldEvent(Struct, frozen=True, gc=False):
    """An event that counts toward no distance unless its terminal is admitted."""

    event: Event
    terminal: Terminal


class Arrival(Struct, array_like=True, gc=False):
    """Points of one vehicle from one source, in the order they arrived."""

    source: str
    vehicle: str
    phone: str
    points: list[Point]
    held: Terminal | None = None
    """The terminal that sent them, unless the gateway knew it as admitted."""


class PackedArrival(Struct, gc=False):
    """An `Arrival` that is being gathered. As objects, its packed points would take eight times the memory."""

    source: str
    vehicle: str
    phone: str
    packed: bytearray
    points: int = 0
    held: Terminal | None = None

    def as_arrival(self) -> tuple[str, str, str, Raw, Terminal | None]:
        """MessagePack writes this as it would an `Arrival`."""
        array_header = b"\xdd" + self.points.to_bytes(4)
        return self.source, self.vehicle, self.phone, Raw(array_header + self.packed), self.held


def pack_into(arrival: PackedArrival, phone: str, point: Point) -> None:
    """Add a point to an arrival, which keeps the latest phone that came with any."""
    _encode_into(point, arrival.packed, -1)
    arrival.points += 1
    if phone:
        arrival.phone = phone


class MaybeSwapped(BadPoint):
    """A position that is no place on Earth, but would be one with its latitude and longitude exchanged."""


def make_point(
    time_ms: int,
    lat: float | None,
    lon: float | None,
    speed_kmh: float | None = None,
    odometer_km: float | None = None,
    status: int | None = None,
) -> Point:
    """Validate and quantise a report. An impossible time or place raises `BadPoint`.

    0,0 is no position, and an odometer of 0 is no reading. Devices say "unknown" with NaN, -1 or a field's largest
    value. That leaves the rest of the point standing.
    """
    if not EARLIEST_MS <= time_ms < LATEST_MS:
        check_time(time_ms)
    return point_of(time_ms, _number(lat), _number(lon), _number(speed_kmh), _number(odometer_km), status)


def point_of(time_ms: int, lat: float, lon: float, speed_kmh: float, odometer_km: float, status: int | None) -> Point:
    """Like `make_point`, for a time that has been checked, and with NaN for what is absent."""
    lat_e7 = lon_e7 = speed = odometer = None
    if (lat != 0 or lon != 0) and lat == lat and lon == lon:  # NaN is unequal to itself
        if not (_is_within(lat, -90, 90) and _is_within(lon, -180, 180)):
            raise _no_place(lat, lon)
        lat_e7 = _scaled(lat, 1e7)
        lon_e7 = _scaled(lon, 1e7)
    if _is_within(speed_kmh, 0, MAX_SPEED_KMH):
        speed = _scaled(speed_kmh, 1e3)
    if _is_within(odometer_km, 0, MAX_ODOMETER_KM):
        odometer = _scaled(odometer_km, 1e3) or None
    return Point(time_ms, lat_e7, lon_e7, speed, odometer, status)


def _number(value: float | None) -> float:
    if value is None:
        return math.nan
    return float(value)


def _is_within(value: float, least: float, most: float) -> bool:
    return least <= value <= most


def _scaled(value: float, per_unit: float) -> int:
    return math.floor(value * per_unit + 0.5)


def _no_place(lat: float, lon: float) -> BadPoint:
    fault = Message("latitude {lat}, longitude {lon} is no place on Earth", lat=lat, lon=lon)
    if -90 <= lon <= 90 and -180 <= lat <= 180:
        return MaybeSwapped("bad_value", Message("{fault}: the two may be swapped", fault=fault))
    return BadPoint("bad_value", fault)


def check_time(time_ms: int) -> None:
    """Raise `BadPoint` for a time outside the years 2000 to 2099."""
    if not EARLIEST_MS <= time_ms < LATEST_MS:
        raise BadPoint(
            "bad_time", Message("the time ({time_ms} ms since 1970) is not in the years 2000 to 2099", time_ms=time_ms)
        )


def check_clock(time_ms: int, received_ms: int) -> None:
    """Raise `BadPoint` for a point from the future, which would make every real one after it late."""
    if time_ms - received_ms > MAX_CLOCK_LEAD_MS:
        hours = (time_ms - received_ms) / 3_600_000
        raise BadPoint(
            "clock_ahead",
            Message("the time is {hours:,.1f} h in the future: check the clock and the time zone", hours=hours),
        )


def is_ascending(points: list[Point]) -> bool:
    """Whether each point is later than the one before it."""
    before_ms = -1
    for point in points:
        if point.time_ms <= before_ms:
            return False
        before_ms = point.time_ms
    return True


def span_ms(points: list[Point]) -> tuple[int, int]:
    """The earliest and the latest time."""
    first_ms, last_ms = LATEST_MS, 0
    for point in points:
        first_ms = min(first_ms, point.time_ms)
        last_ms = max(last_ms, point.time_ms)
    return first_ms, last_ms


def measured(point: Point) -> tuple[int | None, ...]:
    """Points that agree in these are one report. Its status word is not a measurement, and some routes drop it."""
    return point.time_ms, point.lat_e7, point.lon_e7, point.speed_m_per_h, point.odometer_m


def says_no_fix(point: Point) -> bool:
    """Whether the point has a status word, and that says that the receiver had no fix."""
    return point.status is not None and not point.status & STATUS_FIXED


def in_time_order(points: Iterable[Point]) -> list[Point]:
    """Each report once, by time and then by content, so that the order of arrival leaves no trace.

    Of a report's copies, one that says it had no fix stands, and otherwise one that has a status.
    """
    ordered = list(points)
    if is_ascending(ordered):
        return ordered
    ordered.sort(key=attrgetter("time_ms"))
    if is_ascending(ordered):
        return ordered
    ordered.sort(key=_precedence)
    reports = {measured(point): point for point in ordered}  # of equal ones, the last stays
    return [reports[values] for values in sorted(reports, key=_missing_last)]


def _precedence(point: Point) -> tuple[bool, bool, int | None]:
    """Of a report's copies, the one that is highest by this stands."""
    return says_no_fix(point), point.status is not None, point.status


def _missing_last(values: tuple[int | None, ...]) -> list[tuple[bool, int | None]]:
    """A sorting key by which None comes after every number."""
    return [(value is None, value) for value in values]
