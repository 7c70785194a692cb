"""One day's distance, from its own points alone. `between_days` adds the stretches to its neighbours."""

from collections.abc import Iterable
from copy import copy

from msgspec import Struct, field

from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import day_end, gps_state, steps, strays
from mileage.distance import gps as gps_rules
from mileage.distance import odometer as odometer_rules
from mileage.distance.gps import Gps
from mileage.distance.gps_state import JUMP, NO_FIX, STALE, Step
from mileage.distance.odometer_state import MeasuredLeg, OdometerState, Reading
from mileage.distance.summary import Summary, summarise


class Estimate(Struct, array_like=True, gc=False):
    """A fold over distinct points in time order. Resuming it gives exactly what starting again would."""

    gps: Gps = field(default_factory=Gps)
    odometer: OdometerState | None = None
    points: int = 0
    measured_points: int = 0
    first_ms: int = 0
    last_ms: int = 0
    driving_ms: int = 0
    driven_until_ms: int = 0
    unplaced_mm: int = 0
    """What the speeds say of the way since the last usable fix."""

    def add(self, points: Iterable[Point], rules: EstimateRules, log: list[MeasuredLeg] | None = None) -> Step:
        """Fold in points that are later than `last_ms`. Returns what GPS made of the last one."""
        return _add(self, points, rules, log)

    def summarise(self, rules: EstimateRules) -> Summary:
        """The day as it stands. The fold is left open for more points."""
        return summarise(*self.closed(rules), self.points, self.measured_points, self.unplaced_mm, rules)

    def closed(self, rules: EstimateRules) -> tuple[Gps, OdometerState | None]:
        """Copies, as if the day ended here."""
        gps, odometer = copy(self.gps), copy(self.odometer)
        day_end.end_day(gps, odometer, self.points, rules)
        return gps, odometer


def _add(estimate: Estimate, points: Iterable[Point], rules: EstimateRules, log: list[MeasuredLeg] | None) -> Step:
    gps, step, max_gap_ms = estimate.gps, NO_FIX, int(rules.max_gap_s * 1000)
    for point in points:
        estimate.points += 1
        fixed, time_ms = gps_rules.has_fix(point), point.time_ms
        step = gps_rules.add_fix(gps, point, rules) if fixed else NO_FIX
        placed = step is not NO_FIX and step is not STALE
        rose = (point.odometer_m is not None or step is JUMP) and _read(estimate, point, fixed, rules, log)
        if fixed or point.odometer_m is not None:
            estimate.measured_points += 1
        if placed:
            moving_ms, estimate.unplaced_mm = gps.moved_mm and gps.moving_ms, 0
        elif (moving_ms := time_ms - estimate.last_ms) <= max_gap_ms:
            estimate.unplaced_mm += _unplaced_mm(point, gps.last, moving_ms)
            moving_ms *= rose or (point.odometer_m is not None and _claims_speed(point, step, rules))
        else:
            moving_ms = 0
        if moving_ms:
            uncounted_ms = time_ms - estimate.driven_until_ms
            estimate.driving_ms += moving_ms if moving_ms < uncounted_ms else uncounted_ms
            estimate.driven_until_ms = time_ms
        estimate.first_ms = estimate.first_ms or time_ms
        estimate.last_ms = time_ms
    return step


def _read(estimate: Estimate, point: Point, fixed: bool, rules: EstimateRules, log: list[MeasuredLeg] | None) -> bool:
    """Returns whether the counter rose. Where GPS has taken distance back, the last reading is told so."""
    gps, odometer, value_m = estimate.gps, estimate.odometer, point.odometer_m
    if value_m is None:
        if odometer is None or odometer.last.gps.total_mm <= gps.seen_mm + gps.guessed_mm:
            return False
        value_m = odometer.last.value_m
    if odometer and odometer.suspect and gps.excursion and gps.excursion.confirmed and not gps.excursion.frozen_ms:
        strays.end_excursion(gps)  # GPS may have to measure in its place
    reading = Reading(value_m, point.time_ms, gps_state.totals_of(gps, estimate.points))
    if odometer is None:
        estimate.odometer, gps.masts = odometer_rules.starting_at(reading, log), None
        return False
    before_m = odometer.last.value_m
    odometer_rules.add_reading(
        odometer, reading, fixed, gps.gap is None, rules, gps.excursion.held if gps.excursion else None
    )
    if odometer.last.value_m != before_m:
        gps.masts = None
    return odometer.last.value_m > before_m


def _unplaced_mm(point: Point, last_fix: Point | None, step_ms: int) -> int:
    """A stale fix that also repeats its speed says nothing new."""
    speed = point.speed_m_per_h or 0
    is_new = last_fix is None or speed != last_fix.speed_m_per_h or point.lat_e7 is None
    return speed * step_ms // 3600 if is_new and speed >= steps.SLOW_KMH * 1000 else 0


def _claims_speed(point: Point, step: Step, rules: EstimateRules) -> bool:
    """Without a position, a speed counts as driving. A stale fix only repeats its last speed."""
    return step is NO_FIX and point.lat_e7 is None and (point.speed_m_per_h or 0) >= rules.drift_speed_kmh * 1000
