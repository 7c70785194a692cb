"""A day's own distance as a short list of stretches, found by replaying the estimate. They explain its figure."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from mileage.core.messages import Message
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.figure import REASONS
from mileage.distance.gps_state import NAMED_M, Step
from mileage.distance.parts import Flag
from mileage.distance.replay import Replayed, fold_stepwise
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
    doubt: Doubt = NO_DOUBT


def replay(points: list[Point], rules: EstimateRules) -> tuple[list[Stretch], Replayed]:
    """The stretches of a day's points, given in time order. Their lengths and their doubts add up to the day's own."""
    replayed = fold_stepwise(points, rules)
    stretches = _joined(_of_every_leg(replayed))
    _share_out(replayed.summary.doubt - sum((stretch.doubt for stretch in stretches), NO_DOUBT), stretches)
    for stretch in stretches:
        _slow_down(stretch, replayed.points, rules)
    return stretches, replayed


def _slow_down(stretch: Stretch, points: list[Point], rules: EstimateRules) -> None:
    """A stretch that is beyond the highest speed was seen late. Let it start earlier, or else end later, in its day."""
    if stretch.length_mm * 3.6 <= rules.max_speed_kmh * (stretch.end_ms - stretch.start_ms):
        return
    needed_ms = ceil(stretch.length_mm * 3.6 / min(rules.max_speed_kmh, rules.max_sustained_kmh))
    stretch.start_ms = max(points[0].time_ms, stretch.end_ms - needed_ms)
    stretch.end_ms = min(points[-1].time_ms, stretch.start_ms + needed_ms)


def _of_every_leg(replayed: Replayed) -> list[Stretch]:
    day_start, day_end = replayed.totals[0], replayed.totals[-1]
    first, last = replayed.summary.opening.reading, replayed.summary.closing.reading
    if first is None or last is None:
        reason = REASONS[Flag.ODOMETER_STALLED] if replayed.estimate.odometer else _NO_READINGS
        return _by_gps(replayed, day_start, day_end, reason)
    stretches = _by_gps(replayed, day_start, first.gps, _BEFORE_READINGS)
    for leg in replayed.legs:
        reason = REASONS[leg.flag] if leg.flag else UNCONTRADICTED
        if leg.odometer_mm is None:
            of_leg = _by_gps(replayed, leg.start.gps, leg.end.gps, reason)
            _share_out(leg.doubt - sum((stretch.doubt for stretch in of_leg), NO_DOUBT), of_leg)
            stretches += of_leg
        else:
            stretches.append(Stretch(leg.start.time_ms, leg.end.time_ms, leg.odometer_mm, ODOMETER, reason, leg.doubt))
    return stretches + _by_gps(replayed, last.gps, day_end, _AFTER_READINGS)


def _by_gps(replayed: Replayed, start: GpsTotals, end: GpsTotals, reason: Message) -> list[Stretch]:
    """One stretch for each step between these totals. A gap's takes in the corrections made in the minutes after it."""
    points = replayed.points
    if start == end or not points:
        return []
    in_a_gap = Message("a gap in the positions; {reason}", reason=reason)
    in_doubt = Message("the positions leave it in doubt; {reason}", reason=reason)
    stretches: list[Stretch] = []
    gap = None
    fixed_ms = points[max(0, start.points - 1)].time_ms
    for before, after in pairwise([start, *replayed.totals[start.points + 1 : end.points], end]):
        index = max(0, after.points - 1)
        step = replayed.steps[index]
        time_ms = points[index].time_ms
        change = after - before
        doubt = after.whole_doubt - before.whole_doubt
        if step is Step.GAP or (change.guessed_mm and gap is None):
            gap = Stretch(fixed_ms, time_ms, 0, GUESSED, in_a_gap)
            stretches.append(gap)
        if gap and (step is Step.GAP or change.guessed_mm):
            gap.length_mm += change.guessed_mm
            gap.doubt += doubt
            doubt = NO_DOUBT
        if change.seen_mm or doubt != NO_DOUBT:
            stretches.append(
                Stretch(
                    fixed_ms,
                    time_ms,
                    change.seen_mm,
                    GPS,
                    in_doubt if _stands_out(doubt, change.seen_mm) else reason,
                    doubt,
                )
            )
        if replayed.is_settled[index]:
            fixed_ms = time_ms
    return stretches


def _stands_out(doubt: Doubt, length_mm: int) -> bool:
    """Whether one step's doubt is worth a stretch of its own."""
    reach_m = max(doubt.below_m, doubt.above_m)
    return reach_m >= NAMED_M and 2000 * reach_m >= length_mm


def _share_out(doubt: Doubt, stretches: list[Stretch]) -> None:
    """Add a doubt that belongs to no one stretch to all of them, by their lengths."""
    whole_mm = sum(max(0, stretch.length_mm) for stretch in stretches)
    running_mm = 0
    given = NO_DOUBT
    for stretch in stretches:
        running_mm += max(0, stretch.length_mm)
        due = doubt.share(running_mm, whole_mm)
        stretch.doubt += due - given
        given = due


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Join neighbours that were measured alike and for the same reason. One of no length stays only for its doubt."""
    joined: list[Stretch] = []
    for stretch in stretches:
        if stretch.length_mm < 0:
            _take_back(stretch, joined)
        if not _is_worth_showing(stretch):
            continue
        if joined and joined[-1].method == stretch.method and joined[-1].reason == stretch.reason:
            joined[-1].end_ms = stretch.end_ms
            joined[-1].length_mm += stretch.length_mm
            joined[-1].doubt += stretch.doubt
        else:
            joined.append(stretch)
    return [stretch for stretch in joined if _is_worth_showing(stretch)]


def _is_worth_showing(stretch: Stretch) -> bool:
    return stretch.length_mm != 0 or _stands_out(stretch.doubt, 0)


def _take_back(negative: Stretch, earlier_ones: list[Stretch]) -> None:
    """GPS may take distance back, which comes off the latest stretches that were measured alike."""
    for earlier in reversed(earlier_ones):
        taken_mm = min(earlier.length_mm, -negative.length_mm)
        if earlier.method == negative.method and taken_mm > 0:
            earlier.length_mm -= taken_mm
            negative.length_mm += taken_mm
