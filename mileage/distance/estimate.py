"""One day's distance, from its own points alone. `between_days` adds the stretches to its neighbours."""

from copy import copy

from msgspec import Struct, field, structs

from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import counters, day_end, end_readings, gps_state, rivals, same_instant, steps
from mileage.distance import gps as gps_rules
from mileage.distance import odometer as odometer_rules
from mileage.distance.gps import Gps
from mileage.distance.gps_state import DRIVEN, JUMP, NO_FIX, STALE, STILL, GpsState, Step
from mileage.distance.odometer_state import Leg, OdometerState, Reading, Sight
from mileage.distance.summary import Summary, summarise

QUIET_MS, QUIET_M = 60_000, 1000
"""A reading is *quiet* if it comes within this time of the one before, and is less than this much higher."""
STANDING_MS = 5000
"""A counter that has stood for longer than this may have stalled, so the rules must know when it last rose."""

_NO_POSITION, _UNSURE, _THAWED, _WATCHING = Sight  # the fold reads a module's name faster than a member


class Estimate(Struct, array_like=True, gc=False):
    """A fold over distinct points in time order. Resuming it gives exactly what starting again would."""

    gps: Gps = field(default_factory=Gps)
    odometer: OdometerState | None = None
    points: int = 0
    measured_points: int = 0
    """Those that had a fix or an odometer reading."""
    first_ms: int = 0
    last_ms: int = 0
    driving_ms: int = 0
    driven_until_ms: int = 0
    """`driving_ms` has counted the time up to this, so that none is counted twice."""
    unplaced_mm: int = 0
    """What the speeds say of the way since the last usable fix."""
    waiting: Point | None = None
    """The latest point, if the odometer rules have not been given its reading. See `_can_wait`."""
    risen_ms: int = 0
    """When the counter last rose among the readings that the rules have not been given, or 0."""
    devices: tuple[str, str] | None = None
    """On a day with several devices: those whose counters it begins and ends with."""

    def add(self, points: list[Point], rules: EstimateRules, log: list[Leg] | None = None) -> Step:
        """Fold in points that are later than `last_ms`, and return what GPS made of the last one.

        The points of one instant must come in one call. If every call is given the same list as `log`, each leg is
        added to it when it ends. The points of a day with several devices must all come in one call.
        """
        if not points or type(points[0]) is Point:
            return add_points(self, points, rules, log)
        folded = counters.for_fold(points)
        self.devices = folded.devices
        step = NO_FIX
        for part, change in counters.up_to_each_change(folded):
            if part:
                step = add_points(self, part, rules, log)
            if change is not None:
                self.change_counter(change, rules)
        return step

    def change_counter(self, point: Point, rules: EstimateRules) -> None:
        """Go on with another device's counter, from this point. It has just been folded in without its reading."""
        odometer = self.odometer
        if odometer is None or point.odometer_m is None:
            return
        has_fix = gps_rules.has_fix(point)
        if not has_fix:
            self.measured_points += 1
        end_readings.choose_last(odometer, rules)
        reading = Reading(point.odometer_m, point.time_ms, gps_state.totals_of(self.gps, self.points))
        rivals.change_device(odometer, reading, _UNSURE if has_fix else _NO_POSITION, rules)

    def summarise(self, rules: EstimateRules) -> Summary:
        """The day as it stands. The fold is left open for more points."""
        gps, odometer = self.closed(rules)
        return summarise(gps, odometer, self.points, self.measured_points, rules)

    def closed(self, rules: EstimateRules) -> tuple[Gps, OdometerState | None]:
        """Copies of the two states, as they would be if the day ended here."""
        closed = structs.replace(self, gps=copy(self.gps), odometer=copy(self.odometer))
        if self.waiting is not None:
            _read(closed, self.waiting, STILL, rules, None)
        day_end.end_day(closed.gps, closed.odometer, self.points, self.unplaced_mm, rules)
        return closed.gps, closed.odometer


def add_points(estimate: Estimate, points: list[Point], rules: EstimateRules, log: list[Leg] | None) -> Step:
    """`Estimate.add`, for the points of one device.

    Each point goes to the GPS rules, then to the odometer's, and then counts toward the driving time.
    """
    if not points:
        return NO_FIX
    gps = estimate.gps
    max_gap_ms = int(rules.max_gap_s * 1000)
    instant: list[Point] = []
    instant_end = 0
    count = len(points)
    # These change with nearly every point, and a compiled local is several times as quick as a field.
    last_ms = estimate.last_ms
    driving_ms = estimate.driving_ms
    driven_until_ms = estimate.driven_until_ms
    measured_points = estimate.measured_points
    for index in range(count):
        point = points[index]
        time_ms = point.time_ms
        if index >= instant_end and index + 1 < count and _time_ms(points[index + 1]) == time_ms:
            instant_end = same_instant.end_of(points, index)
            instant = same_instant.ordered(points[index:instant_end], gps, last_ms, rules)
        if index < instant_end:
            point = instant[index - instant_end]
            time_ms = point.time_ms
        waiting = estimate.waiting
        is_quiet = waiting is not None and _is_quiet(last_ms, waiting.odometer_m, point)
        if waiting is not None and (not is_quiet or _has_stopped_rising(estimate, waiting, point)):
            _read(estimate, waiting, STILL, rules, log)  # now, while GPS still stands as it did at that point

        estimate.points += 1
        fixed = gps_rules.has_fix(point)
        has_reading = point.odometer_m is not None
        if fixed or has_reading:
            measured_points += 1
        step = gps_rules.add_fix(gps, point, rules) if fixed else NO_FIX
        rose = False
        if has_reading and _can_wait(estimate, point, step, is_quiet, rules):
            _wait(estimate, point)
        elif has_reading or step is JUMP:
            rose = _read(estimate, point, step, rules, log)

        moving_ms = 0
        if step is not NO_FIX and step is not STALE:
            estimate.unplaced_mm = 0
            if gps.moved_mm:
                moving_ms = gps.moving_ms
        elif time_ms - last_ms <= max_gap_ms:  # the position says nothing, so the odometer and the speed must
            estimate.unplaced_mm += _unplaced_mm(point, gps.last, time_ms - last_ms)
            if rose or (has_reading and _claims_speed(point, step, rules)):
                moving_ms = time_ms - last_ms
        if moving_ms:
            uncounted_ms = time_ms - driven_until_ms
            driving_ms += moving_ms if moving_ms < uncounted_ms else uncounted_ms
            driven_until_ms = time_ms
        last_ms = time_ms
    estimate.first_ms = estimate.first_ms or _time_ms(points[0])
    estimate.last_ms = last_ms
    estimate.driving_ms = driving_ms
    estimate.driven_until_ms = driven_until_ms
    estimate.measured_points = measured_points
    return step


def _time_ms(point: Point) -> int:
    """Compiled, this gives a point from a list its C type."""
    return point.time_ms


def _is_quiet(before_ms: int, before_m: int | None, point: Point) -> bool:
    """Whether the point has a reading that comes soon after another, and is the same or a little higher."""
    value_m = point.odometer_m
    if value_m is None or before_m is None or point.time_ms - before_ms > QUIET_MS:
        return False
    return _has_risen_little(before_m, value_m)


def _has_risen_little(before_m: int, value_m: int) -> bool:
    return 0 <= value_m - before_m < QUIET_M


def _has_stopped_rising(estimate: Estimate, waiting: Point, point: Point) -> bool:
    if not estimate.risen_ms or point.time_ms - estimate.risen_ms <= STANDING_MS:
        return False
    return point.odometer_m == waiting.odometer_m


def _wait(estimate: Estimate, point: Point) -> None:
    """Keep the point's reading back, in the place of any other."""
    waiting = estimate.waiting
    odometer = estimate.odometer
    if waiting is not None:
        has_risen = point.odometer_m != waiting.odometer_m
    else:
        has_risen = odometer is not None and point.odometer_m != odometer.newest_m
    if has_risen:
        estimate.risen_ms = point.time_ms
    estimate.waiting = point


def _can_wait(estimate: Estimate, point: Point, step: Step, follows_quietly: bool, rules: EstimateRules) -> bool:
    """Whether the odometer rules can do without this reading, if the next one is quiet too.

    Most readings say nothing that the next will not, and comparing each with GPS would take a third of the fold's time.
    So while all is plain, the rules get one for each kilometre, and the last before anything that is not.
    """
    gps = estimate.gps
    odometer = estimate.odometer
    if odometer is None or odometer.rival is not None or odometer.pending is not None:
        return False
    if not (step is DRIVEN or step is STILL):
        return False
    if gps.gap is not None or gps.excursion is not None or gps.masts is not None:
        return False
    if odometer.scale != 1.0 or odometer.ratio != 1.0 or rules.odometer_factors:
        return False
    if gps.seen_mm - odometer.last.gps.seen_mm >= 1000 * QUIET_M:
        return False
    if not (follows_quietly or _is_quiet(odometer.last.time_ms, odometer.newest_m, point)):
        return False
    return _has_risen_little(odometer.newest_m, point.odometer_m or 0)


def _read(estimate: Estimate, point: Point, step: Step, rules: EstimateRules, log: list[Leg] | None) -> bool:
    """Give the point's reading to the odometer rules, and return whether the counter rose.

    Where GPS has taken distance back at a point with no reading, the last reading is repeated with the new totals.
    """
    gps = estimate.gps
    odometer = estimate.odometer
    estimate.waiting = None
    estimate.risen_ms = 0
    value_m = point.odometer_m
    if value_m is None:
        if odometer is None or odometer.last.gps.total_mm <= gps.seen_mm + gps.guessed_mm:
            return False
        odometer.last = Reading(odometer.last.value_m, point.time_ms, gps_state.totals_of(gps, estimate.points))
        return False
    reading = Reading(value_m, point.time_ms, gps_state.totals_of(gps, estimate.points))
    if odometer is None:
        estimate.odometer = odometer_rules.starting_at(reading, rules, log)
        gps.masts = None
        return False
    before_m = odometer.newest_m
    odometer.newest_m = value_m
    held_mm = gps.held_mm
    if gps.excursion is not None:
        held_mm = gps.excursion.held.seen_mm + gps.excursion.held.guessed_mm
    is_final = gps.gap is None and gps.excursion is None
    odometer_rules.add_reading(odometer, reading, _sight(gps, point, step), is_final, held_mm, rules)
    is_believed = odometer.rival is None or odometer.rival.is_leap
    if value_m <= before_m or not is_believed:
        return False
    gps.masts = None  # a vehicle whose counter moves is not parked among cell towers
    return True


def _sight(gps: GpsState, point: Point, step: Step) -> Sight:
    if step is NO_FIX:
        return _NO_POSITION
    if gps.thawed_ms == point.time_ms:
        return _THAWED
    is_fresh = (step is DRIVEN or step is STILL) and not gps.frozen_ms
    return _WATCHING if is_fresh and gps.excursion is None else _UNSURE


def _unplaced_mm(point: Point, last_fix: Point | None, step_ms: int) -> int:
    """What the speed says of a step that has no usable fix. A stale fix that repeats its speed says nothing new."""
    speed = point.speed_m_per_h or 0
    is_new = last_fix is None or speed != last_fix.speed_m_per_h or point.lat_e7 is None
    return speed * step_ms // 3600 if is_new and speed >= steps.SLOW_KMH * 1000 else 0


def _claims_speed(point: Point, step: Step, rules: EstimateRules) -> bool:
    """Without a position, a speed counts as driving. A stale fix only repeats its last speed."""
    return step is NO_FIX and point.lat_e7 is None and (point.speed_m_per_h or 0) >= rules.drift_speed_kmh * 1000
