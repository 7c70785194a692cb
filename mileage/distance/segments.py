"""The segment rules behind the JT808 table. They take points in the order of first arrival."""

import math
from collections.abc import Iterable

from msgspec import Struct

from mileage.core import geo
from mileage.core.point import Point
from mileage.core.rules import SegmentRules

ODOMETER_SLACK_M = 1000


class Segments(Struct, array_like=True, gc=False):
    """One key's day so far. Sums are in micrometres, so rounding never reaches the table's last digit."""

    first_ms: int | None = None
    last: Point | None = None
    gps_um: int = 0
    speed_integral_um: int = 0
    odometer_m: int | None = None
    reading_m: int | None = None
    reading_ms: int = 0
    """The last odometer reading and its time. `odometer_m` is the sum of the rises that were believed."""
    accepted: int = 0
    bad_jumps: int = 0
    long_gaps: int = 0
    out_of_order: int = 0
    odometer_anomalies: int = 0
    adopted_until_ms: int = 0
    """Another service's row already counts the points up to this time."""

    def add(self, points: Iterable[Point], rules: SegmentRules) -> None:
        """Fold in points that have not been received before."""
        _add(self, points, rules)

    def is_good(self, has_vin: bool, rules: SegmentRules) -> bool:
        """Whether the day's row is marked good: it has a VIN, two points, and few enough jumps and gaps."""
        clean = self.bad_jumps <= rules.max_bad_jumps and self.long_gaps <= rules.max_long_gaps
        return has_vin and self.accepted >= 2 and clean


def _add(day: Segments, points: Iterable[Point], rules: SegmentRules) -> None:
    for point in points:
        if point.lat_e7 is None:
            continue
        last = day.last
        if point.time_ms <= day.adopted_until_ms:
            _resume_from(day, point)
        elif last is not None and point.time_ms <= last.time_ms:
            day.out_of_order += 1
        else:
            if last is not None:
                _measure(day, last, point, rules)
            elif day.first_ms is None:
                day.first_ms = point.time_ms
            if point.odometer_m is not None:
                _read_odometer(day, point.odometer_m, point.time_ms, rules)
            day.last = point
            day.accepted += 1


def _measure(day: Segments, last: Point, point: Point, rules: SegmentRules) -> None:
    """Add a segment's chord, and what its two speeds say of it, unless it is a long gap or a bad jump."""
    gap_ms = point.time_ms - last.time_ms
    if gap_ms > rules.max_gap_ms:
        day.long_gaps += 1
        return
    distance_m = geo.chord_m(last, point)
    too_fast = distance_m * 3600.0 > rules.max_speed_kmh * gap_ms
    too_sudden = gap_ms <= rules.short_gap_ms and distance_m > rules.short_gap_jump_m
    if too_fast or too_sudden:
        day.bad_jumps += 1
        return
    day.gps_um += math.floor(distance_m * 1e6 + 0.5)
    if last.speed_m_per_h is not None and point.speed_m_per_h is not None:
        both_m_per_h = last.speed_m_per_h + point.speed_m_per_h
        day.speed_integral_um += math.floor(both_m_per_h * gap_ms / 7.2 + 0.5)


def _read_odometer(day: Segments, reading_m: int, time_ms: int, rules: SegmentRules) -> None:
    """Add the rise since the last reading, unless it fell or is impossible. The next is measured from it anyway."""
    day.odometer_m = day.odometer_m or 0
    if day.reading_m is not None:
        rise_m = reading_m - day.reading_m
        excess_m = rise_m - ODOMETER_SLACK_M
        if rise_m < 0 or (excess_m > 0 and excess_m * 3600 > rules.max_speed_kmh * (time_ms - day.reading_ms)):
            day.odometer_anomalies += 1
        else:
            day.odometer_m += rise_m
    day.reading_m = reading_m
    day.reading_ms = time_ms


def _resume_from(day: Segments, point: Point) -> None:
    """An adopted row does not say where its last point was, but a replay of that point does."""
    if day.last is None and point.time_ms == day.adopted_until_ms:
        day.last = point
        day.reading_m = point.odometer_m
        day.reading_ms = point.time_ms
