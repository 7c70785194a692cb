"""A counter belongs to its device, so the readings of two trackers in one vehicle are never subtracted.

On a day with several devices, only one device's readings count at a time. Say one tracker reads 1,000 to 1,025 km in
the morning, and another 1,145 to 1,170 in the afternoon. Each counter measures its own 25 km, and GPS measures the way
between them. The choice needs all of the day's points, so such a day is folded afresh whenever it gets more.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, pairwise
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from mileage.core.identity import PHONE_KEY_PREFIX, bare_phone, is_phone_key, is_plate_key
from mileage.core.point import Point, in_time_order, measured

OWN = ""
"""The device of the points that name the vehicle itself, by its key or by its plate."""
STEP_M = 1000
"""Two counters that run together may differ by this much over any time, since each counts in steps."""
TOGETHER_MS = 300_000
"""Two devices that begin or end within this time of each other do so together."""

_time_ms = attrgetter("time_ms")


class DevicePoint(Point, frozen=True):
    """A point of a day that has several devices. It holds what was reported, and is never stored."""

    counter: str | None = None
    """The device whose reading this is, if that reading counts."""


class ForFold(NamedTuple):
    """Points as the rules take them."""

    points: list[Point]
    """Without the readings that do not count, and without those of `changes`."""
    changes: dict[int, Point]
    """By its instant, the first reading of each counter that follows another device's."""
    devices: tuple[str, str] | None = None
    """Those of the first reading that counts and of the last."""


def device_of(alias: str) -> str:
    """The device that reports under a key which is bound to the vehicle."""
    if is_plate_key(alias):
        return OWN
    return PHONE_KEY_PREFIX + bare_phone(alias) if is_phone_key(alias) else alias


def are_different(device: str, other: str) -> bool:
    """The gateway gives a bound phone's reports the VIN, so the vehicle's own points may be any phone's."""
    if OWN in (device, other) and (is_phone_key(device) or is_phone_key(other)):
        return False
    return device != other


def any_are_different(devices: Collection[str]) -> bool:
    return any(are_different(*pair) for pair in combinations(devices, 2))


def joined(vehicle: str, tracks: Mapping[str, list[Point]]) -> list[Point]:
    """The points of the tracks that count toward a vehicle's day, which are given by key. They are in no order.

    If the tracks are different devices', each point is a `DevicePoint`.
    """
    if len(tracks) == 1:
        (points,) = tracks.values()
        return points
    by_device: dict[str, list[Point]] = {}
    for key, points in tracks.items():
        if key != vehicle:
            by_device.setdefault(device_of(key), []).extend(points)
        elif points:
            by_device.setdefault(OWN, []).extend(points)
    every_point = [point for points in by_device.values() for point in points]
    if not any_are_different(by_device):
        return every_point
    counter_of = {measured(reading): reading.counter for reading in _counting(by_device)}
    return [_of_counter(point, counter_of.get(measured(point))) for point in in_time_order(every_point)]


def for_fold(points: list[Point]) -> ForFold:
    """Take some of a day's points, in time order. Those of a day with one device stay as they are."""
    if not (points and isinstance(points[0], DevicePoint)):
        return ForFold(points, {})
    plain = []
    changes = {}
    devices: list[str] = []
    for point in points:
        counter = point.counter if isinstance(point, DevicePoint) else None
        as_reported = Point(*structs.astuple(point)[: len(Point.__struct_fields__)])
        if counter is not None and devices[-1:] != [counter]:
            if devices and are_different(devices[-1], counter):
                changes[point.time_ms] = as_reported
            devices.append(counter)
        counts = counter is not None and point.time_ms not in changes
        plain.append(as_reported if counts else structs.replace(as_reported, odometer_m=None))
    return ForFold(plain, changes, (devices[0], devices[-1]) if devices else None)


def up_to_each_change(folded: ForFold) -> Iterator[tuple[list[Point], Point | None]]:
    """The points in parts, each with the change of counter at its last instant. The last part has none."""
    start = 0
    for time_ms, reading in folded.changes.items():
        end = bisect_right(folded.points, time_ms, key=_time_ms)
        yield folded.points[start:end], reading
        start = end
    yield folded.points[start:], None


def _of_counter(point: Point, counter: str | None) -> DevicePoint:
    return DevicePoint(**structs.asdict(point), counter=counter)


def _counting(by_device: Mapping[str, list[Point]]) -> list[DevicePoint]:
    """The readings that count, in order. One device leads, and each of the others adds what those before it missed.

    The leader is the first by name whose counter rose, so that it is the same from day to day.
    """
    readings = {
        device: [_of_counter(point, device) for point in in_time_order(points) if point.odometer_m is not None]
        for device, points in by_device.items()
    }
    counting: list[DevicePoint] = []
    for device in sorted(readings, key=lambda device: (_rise_m(readings[device]) <= 0, device)):
        counting = _with_what_it_missed(counting, readings[device])
    return counting


def _with_what_it_missed(leading: list[DevicePoint], other: list[DevicePoint]) -> list[DevicePoint]:
    """The leading readings, with the other device's before them, after them, and where it counted more in a gap."""
    if not leading:
        return other
    first, last = leading[0], leading[-1]
    before = other[: bisect_left(other, first.time_ms, key=_time_ms)]
    after = other[bisect_right(other, last.time_ms, key=_time_ms) :]

    found = before if _adds_to(before, first) else []
    found.append(first)
    for earlier, later in pairwise(leading):
        start = bisect_right(other, earlier.time_ms, key=_time_ms)
        inside = other[start : bisect_left(other, later.time_ms, key=_time_ms)]
        counted_m = _rise_m([earlier, later]) if earlier.counter == later.counter else 0
        if _rise_m(inside) > max(0, counted_m) + STEP_M:
            found += inside
        found.append(later)
    return found + after if _adds_to(after, last) else found


def _adds_to(beyond: list[DevicePoint], end: DevicePoint) -> bool:
    """Whether readings beyond the leader's end say more than that the two devices do not report in step."""
    return _rise_m(beyond) > 0 or any(abs(reading.time_ms - end.time_ms) > TOGETHER_MS for reading in beyond)


def _rise_m(readings: list[DevicePoint]) -> int:
    if not readings:
        return 0
    return (readings[-1].odometer_m or 0) - (readings[0].odometer_m or 0)
