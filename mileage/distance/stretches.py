"""A day's own distance as a short list of stretches, found by replaying the estimate. They explain its figure."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from mileage.core.messages import Message
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.distance.figure import REASONS
from mileage.distance.gps_state import Step
from mileage.distance.odometer_state import MeasuredLeg
from mileage.distance.parts import Flag
from mileage.distance.summary import Summary
from mileage.distance.totals import GpsTotals

ODOMETER, GPS, GUESSED, CARRIED, ADJUSTED = "odometer", "gps", "guessed", "carried", "adjusted"
METHODS = (ODOMETER, GPS, GUESSED, CARRIED)
UNCONTRADICTED = Message("nothing contradicts the odometer")
_NO_READINGS = Message("no odometer readings")
_BEFORE_READINGS = Message("before the first odometer reading")
_AFTER_READINGS = Message("after the last good reading")


@dataclass
class Stretch:
    """A time that was measured by one of `METHODS`, for one reason."""

    start_ms: int
    end_ms: int
    length_mm: int
    method: str
    reason: Message


class Replayed(NamedTuple):
    """A day's estimate, with what it made of each point along the way."""

    estimate: Estimate
    summary: Summary
    steps: list[Step]
    totals: list[GpsTotals]
    """GPS's totals before the first point, and after each."""
    legs: list[MeasuredLeg]


def fold_stepwise(points: list[Point], rules: EstimateRules) -> Replayed:
    """Fold a day's points, given in time order, one at a time. The last totals are those of the closed day."""
    estimate = Estimate()
    steps = []
    totals = [GpsTotals()]
    legs: list[MeasuredLeg] = []
    for point in points:
        steps.append(estimate.add([point], rules, legs))
        totals.append(estimate.gps.totals(estimate.points))
    summary = estimate.summarise(rules)
    closed_gps, _ = estimate.closed(rules)
    totals[-1] = closed_gps.totals(estimate.points)
    return Replayed(estimate, summary, steps, totals, legs)


def replay(points: list[Point], rules: EstimateRules) -> tuple[list[Stretch], list[Step]]:
    """The stretches of a day's points, given in time order, and what GPS made of each point."""
    estimate, summary, steps, totals, legs = fold_stepwise(points, rules)

    def by_gps(start: int, end: int, reason: Message) -> list[Stretch]:
        return _by_gps(points, steps, totals[start : end + 1], reason)

    stalled = REASONS[Flag.ODOMETER_STALLED]
    first, last = summary.opening.reading, summary.closing.reading
    if first is None or last is None:
        reason = stalled if estimate.odometer else _NO_READINGS
        return _joined(by_gps(0, len(points), reason)), steps
    stretches = by_gps(0, first.gps.points, _BEFORE_READINGS)
    for start, end, odometer_mm, flag in legs:
        reason = REASONS[flag] if flag else UNCONTRADICTED
        if odometer_mm is None:
            stretches += by_gps(start.gps.points, end.gps.points, reason)
        else:
            stretches.append(Stretch(start.time_ms, end.time_ms, odometer_mm, ODOMETER, reason))
    ended_stalled = estimate.odometer is not None and estimate.odometer.last != last
    stretches += by_gps(last.gps.points, len(points), stalled if ended_stalled else _AFTER_READINGS)
    return _joined(stretches), steps


def _by_gps(points: list[Point], steps: list[Step], totals: list[GpsTotals], reason: Message) -> list[Stretch]:
    """One stretch for each step between these totals. A gap's takes in the corrections made in the minutes after it."""
    stretches: list[Stretch] = []
    gap = None
    fixed_ms = points[max(0, totals[0].points - 1)].time_ms if points else 0
    for before, after in pairwise(totals):
        step = steps[before.points]
        time_ms = points[before.points].time_ms
        change = after - before
        if step is Step.GAP or (change.guessed_mm and gap is None):
            gap = Stretch(fixed_ms, time_ms, 0, GUESSED, Message("a gap in the positions; {reason}", reason=reason))
            stretches.append(gap)
        if gap:
            gap.length_mm += change.guessed_mm
        if change.seen_mm:
            stretches.append(Stretch(fixed_ms, time_ms, change.seen_mm, GPS, reason))
        if step not in (Step.NO_FIX, Step.STALE):
            fixed_ms = time_ms
    return stretches


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Join neighbours that were measured alike and for the same reason, and drop stretches of no length."""
    joined: list[Stretch] = []
    for stretch in stretches:
        if stretch.length_mm < 0:
            _take_back(stretch, joined)
        if not stretch.length_mm:
            continue
        if joined and joined[-1].method == stretch.method and joined[-1].reason == stretch.reason:
            joined[-1].end_ms = stretch.end_ms
            joined[-1].length_mm += stretch.length_mm
        else:
            joined.append(stretch)
    return [stretch for stretch in joined if stretch.length_mm]


def _take_back(negative: Stretch, earlier_ones: list[Stretch]) -> None:
    """GPS may take distance back, which comes off the latest stretches that were measured alike."""
    for earlier in reversed(earlier_ones):
        taken_mm = min(earlier.length_mm, -negative.length_mm)
        if earlier.method == negative.method and taken_mm > 0:
            earlier.length_mm -= taken_mm
            negative.length_mm += taken_mm
