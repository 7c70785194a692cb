"""One day's distance, from its own points alone. `between_days` adds the stretches to its neighbours."""

from collections.abc import Iterable
from copy import copy

from msgspec import Struct, field

from mileage.distance import odometer_checks
from mileage.distance.gps import NO_FIX, STALE, Anchor, Gps, GpsTotals, Step, has_fix
from mileage.distance.odometer import MeasuredLeg, Odometer, Reading
from mileage.distance.parts import Flag, Parts
from mileage.point import Point
from mileage.rules import EstimateRules

JUMPY_SHARE, JUMPY_COUNT = 0.05, 3


class Edge(Struct, frozen=True, gc=False):
    """The start or the end of a day, as its neighbour needs to know it."""

    anchor: Anchor | None
    reading: Reading | None = None
    unit: float | None = None
    """The odometer's unit, if GPS has proved it."""
    beyond: GpsTotals = GpsTotals()
    """What GPS measured between `reading` and this end of the day."""


class Summary(Struct, frozen=True, gc=False):
    parts: Parts
    flags: int
    opening: Edge
    closing: Edge

    @property
    def has_odometer(self) -> bool:
        return self.opening.reading is not None

    @property
    def has_edges(self) -> bool:
        return self.opening.anchor is not None or self.opening.reading is not None


class Estimate(Struct, array_like=True, gc=False):
    """A fold over distinct points in time order. Resuming it gives exactly what starting again would."""

    gps: Gps = field(default_factory=Gps)
    odometer: Odometer | None = None
    points: int = 0
    measured_points: int = 0
    first_ms: int = 0
    last_ms: int = 0
    driving_ms: int = 0

    def add(self, points: Iterable[Point], rules: EstimateRules, log: list[MeasuredLeg] | None = None) -> Step:
        """Fold in points that are later than `last_ms`. Returns what GPS made of the last one."""
        gps, step, max_gap_ms = self.gps, NO_FIX, int(rules.max_gap_s * 1000)
        for point in points:
            self.points += 1
            fixed, seen_mm, time_ms = has_fix(point), gps.seen_mm, point.time_ms
            step = gps.add(point, rules) if fixed else NO_FIX
            moved = gps.seen_mm > seen_mm
            if point.odometer_m is not None:
                reading = Reading(point.odometer_m, time_ms, gps.totals(self.points))
                if self.odometer is None:
                    self.odometer = Odometer.starting_at(reading, log)
                else:
                    before_m = self.odometer.last.value_m
                    self.odometer.add(reading, gps.gap is None, rules)
                    if step is NO_FIX or step is STALE:
                        moved = self.odometer.last.value_m > before_m or _claims_speed(point, step, rules)
            if fixed or point.odometer_m is not None:
                self.measured_points += 1
            if moved and time_ms - self.last_ms <= max_gap_ms:
                self.driving_ms += time_ms - self.last_ms
            self.first_ms = self.first_ms or time_ms
            self.last_ms = time_ms
        return step

    def summarise(self, rules: EstimateRules) -> Summary:
        """The day as it stands. The fold is left open for more points."""
        whole, flags = self.gps.totals(self.points), 0
        opening, closing, parts = Edge(self.gps.first), Edge(self.gps.anchor()), _by_gps(whole)
        if self.odometer is not None:
            odometer = copy(self.odometer)
            first, last = odometer.first, odometer.close(rules)
            flags = odometer.flags | (Flag.ODOMETER_DISAGREES.value if _disagrees(odometer, rules) else 0)
            if last != first or not flags & Flag.ODOMETER_STALLED.value:  # else it was frozen all day
                tail = whole - last.gps
                opening = Edge(opening.anchor, first, odometer.first_unit, first.gps)
                closing = Edge(closing.anchor, last, odometer.first_unit and odometer.unit, tail)
                parts = _by_gps(first.gps) + odometer.paid + _by_gps(tail)
        if self.measured_points < 2:
            flags |= Flag.TOO_FEW_POINTS.value
        if parts.gps_mm > parts.odometer_mm and self.gps.jumps >= max(JUMPY_COUNT, self.gps.fixes * JUMPY_SHARE):
            flags |= Flag.POSITIONS_JUMPED.value
        return Summary(parts, flags, opening, closing)


def _by_gps(stretch: GpsTotals) -> Parts:
    return Parts(0, stretch.seen_mm, stretch.guessed_mm)


def _claims_speed(point: Point, step: Step, rules: EstimateRules) -> bool:
    """Without a position, a speed counts as driving. A stale fix only repeats its last speed."""
    return step is NO_FIX and point.lat_e7 is None and (point.speed_m_per_h or 0) >= rules.drift_speed_kmh * 1000


def _disagrees(odometer: Odometer, rules: EstimateRules) -> bool:
    difference_mm = abs(odometer.compared_odometer_mm - odometer.compared_gps_mm)
    return difference_mm > odometer.compared_gps_mm * rules.odometer_flag_above + odometer_checks.step_mm(rules)
