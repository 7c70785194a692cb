"""Folding a day again, a point at a time, to see who measured each part of it. `stretches` and `placing` read this."""

from typing import NamedTuple

from msgspec import structs

from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import counters, end_readings, gps_state, same_instant, verdicts
from mileage.distance import estimate as estimates
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.estimate import Estimate
from mileage.distance.gps_state import JUMP, NO_FIX, STALE, Step
from mileage.distance.odometer_state import BLIND, NO_TESTIMONY, Leg, LegKind, OdometerState, Reading, Testimony
from mileage.distance.parts import Flag
from mileage.distance.summary import Summary, summarise
from mileage.distance.totals import GpsTotals


class MeasuredLeg(NamedTuple):
    """Who measured the points after `start`, up to `end`. With no `odometer_mm` it was GPS. `flag` says why."""

    start: Reading
    end: Reading
    odometer_mm: int | None
    flag: Flag | None
    doubt: Doubt
    is_timely: bool = True
    """The counter's rises say when the vehicle drove."""

    @property
    def indexes(self) -> slice:
        return slice(self.start.gps.points, self.end.gps.points)


class Replayed(NamedTuple):
    """A day's estimate, with what it made of each point along the way."""

    estimate: Estimate
    summary: Summary
    points: list[Point]
    """As the rules took them. Those of one instant may be in another order, and be spread over the time before it."""
    steps: list[Step]
    totals: list[GpsTotals]
    """GPS's totals before the first point, and after each. The last are those of the closed day."""
    moved_mm: list[int]
    """What GPS measured at each point, even if it has not counted that yet."""
    is_settled: list[bool]
    """Whether GPS had counted all of the way to each point."""
    legs: list[MeasuredLeg]
    """From the first reading that was billed to the last."""


def fold_stepwise(points: list[Point], rules: EstimateRules) -> Replayed:
    """Fold a day's points, given in time order, one at a time."""
    estimate = Estimate()
    gps = estimate.gps
    taken = []
    steps = []
    totals = [GpsTotals()]
    moved_mm = []
    is_settled = []
    log: list[Leg] = []
    folded = counters.for_fold(points)
    estimate.devices = folded.devices
    points = folded.points
    changes = folded.changes
    start = 0
    while start < len(points):
        instant = _instant_from(points, start)
        start += len(instant)
        time_ms = instant[0].time_ms
        if len(instant) > 1:
            instant = same_instant.ordered(instant, gps, estimate.last_ms, rules)
        for point in instant:
            step = estimates.add_points(estimate, [point], rules, log)
            has_position = step is not NO_FIX and step is not STALE
            taken.append(point)
            steps.append(step)
            totals.append(gps_state.totals_of(gps, estimate.points))
            moved_mm.append(gps.moved_mm if has_position else 0)
            is_settled.append(has_position and step is not JUMP and not (gps.excursion or gps.held_mm))
        if changes and (change := changes.get(time_ms)):
            estimate.change_counter(change, rules)
            taken[-1] = structs.replace(taken[-1], odometer_m=change.odometer_m)
    closed_gps, odometer = estimate.closed(rules)
    summary = summarise(closed_gps, odometer, estimate.points, estimate.measured_points, rules)
    totals[-1] = closed_gps.totals(estimate.points)
    legs = _measured(log, odometer, summary, rules) if odometer and summary.has_odometer else []
    return Replayed(estimate, summary, taken, steps, totals, moved_mm, is_settled, legs)


def _instant_from(points: list[Point], start: int) -> list[Point]:
    """The point with this index, and those after it that have the same time."""
    first = points[start]
    end = start + 1
    while end < len(points):
        later = points[end]
        if later.time_ms != first.time_ms:
            break
        end += 1
    return points[start:end]


def _measured(log: list[Leg], odometer: OdometerState, summary: Summary, rules: EstimateRules) -> list[MeasuredLeg]:
    """Apply the day's verdicts to each leg. Each gets what it adds to the sum of its kind, so no rounding is lost."""
    judged = verdicts.judge(odometer.runs, odometer.resolution_m, rules)
    legs = []
    first = summary.opening.reading
    if first is not None and first != odometer.first:
        read_mm = end_readings.read_mm(first, odometer.first, rules)
        scale = judged[0].scale
        legs.append(MeasuredLeg(first, odometer.first, scale.length_mm(read_mm), None, scale.doubt(read_mm)))
    sums: dict[tuple[int, LegKind], Testimony] = {}
    for leg in log:
        verdict = judged[leg.run]
        so_far = sums.get((leg.run, leg.kind), NO_TESTIMONY)
        sums[leg.run, leg.kind] = so_far + leg.testimony
        before = verdicts.measure(leg.kind, so_far, verdict)
        after = verdicts.measure(leg.kind, so_far + leg.testimony, verdict)
        odometer_mm = None if leg.kind in verdict.by_gps else after.parts.odometer_mm - before.parts.odometer_mm
        flag = after.flag
        if odometer_mm is not None and leg.testimony.doubt != NO_DOUBT and after.doubt != before.doubt:
            flag = Flag.ODOMETER_SHORT if leg.testimony.doubt.above_mm else Flag.ODOMETER_UNCONFIRMED
        is_timely = leg.kind is BLIND or not verdict.is_late
        legs.append(MeasuredLeg(leg.start, leg.end, odometer_mm, flag, after.doubt - before.doubt, is_timely))
    return legs
