"""A day as it stands: its parts, its doubt, its flags, and its two edges."""

from math import sqrt

from msgspec import Struct, structs

from mileage.core.rules import EstimateRules
from mileage.distance import end_readings, legs, rises, rivals, totals, verdicts
from mileage.distance.counters import OWN
from mileage.distance.doubt import NO_DOUBT, Doubt, by_chance
from mileage.distance.end_readings import Other
from mileage.distance.gps_state import GpsState
from mileage.distance.odometer_state import BLIND, FOLLOWED, STALLED, OdometerState, Reading, Run
from mileage.distance.parts import NAMED_FROM, Flag, Parts
from mileage.distance.totals import Anchor, GpsTotals
from mileage.distance.verdicts import Scale, Verdict

MIN_WILD, JUMPY_SHARE, WILD_SHARE = 3, 0.05, 0.2
"""From this many, and these shares of the fixes and of the readings, impossible values are worth a word."""
JUMPY_ERROR = 0.5
"""Among that many impossible positions, this share of what no speeds vouch for may be wrong."""
JUMPY_ERROR_PER_S = 0.002
"""With speeds, this share may be, for each second between fixes."""
RESOLUTION_ERROR = 0.8
"""Two readings that are each cut to a counter's step are off by at most this share of a step, 19 times in 20."""


class Edge(Struct, frozen=True, array_like=True, gc=False):
    """The start or the end of a day, as its neighbour needs to know it."""

    anchor: Anchor | None
    """The fix at this end, if the day has any."""
    reading: Reading | None = None
    """The odometer reading nearest to this end that was billed from or to."""
    unit: float | None = None
    """The odometer's unit, if GPS has proved it."""
    scale: Scale | None = None
    """What its rises are billed at, if the day has anything to say of that. It includes the unit."""
    beyond: GpsTotals = GpsTotals()
    """What GPS measured between `reading` and this end of the day."""
    other: Reading | None = None
    """The reading that stands in for `reading`, if the neighbouring day agrees with it better."""
    other_mm: int = 0
    """What that changes of this day."""
    in_doubt: bool = False
    """Only the neighbour can say which of the two is right."""
    behind_mm: int = 0
    """At the day's end: what GPS was billed for beyond the counter, which a late one may yet make up."""
    ahead_mm: int = 0
    """At the day's start: what the counter was billed for against GPS. A late one may have owed that."""
    device: str = OWN
    """Whose counter its readings are from."""


class Summary(Struct, frozen=True, gc=False):
    """A day's own distance, without its shares of the stretches to its neighbours."""

    parts: Parts
    flags: int
    opening: Edge
    closing: Edge
    doubt: Doubt = NO_DOUBT
    causes: int = 0
    """The flags of what lies behind the doubt. They are the day's reasons only if its range is wide."""

    @property
    def has_odometer(self) -> bool:
        return self.opening.reading is not None

    @property
    def has_edges(self) -> bool:
        """Whether the day has a fix or a reading, so that a neighbour can measure to it."""
        return self.opening.anchor is not None or self.opening.reading is not None

    def of_devices(self, first: str, last: str) -> "Summary":
        """The same day, begun on one device's counter and ended on another's, or on the same."""
        opening = structs.replace(self.opening, device=first)
        closing = structs.replace(self.closing, device=last)
        return structs.replace(self, opening=opening, closing=closing)


def summarise(
    gps: GpsState, odometer: OdometerState | None, points: int, measured: int, rules: EstimateRules
) -> Summary:
    """Sum up a day of `points` points, of which `measured` had a fix or a reading.

    The odometer's legs measure from its first reading to its last, and GPS measures before and after. It closes the
    odometer's open leg, so give it a copy.
    """
    whole = gps.totals(points)
    flags = 0 if measured >= 2 else Flag.TOO_FEW_POINTS.value
    if odometer is None:
        return _by_gps_alone(gps, whole, flags)
    by_second_counter = end_readings.join_second_counter(odometer)
    other_end = end_readings.choose_last(odometer, rules)
    legs.close(odometer, rules)
    if not odometer.risen_ms and any(STALLED in run.legs for run in odometer.runs):
        return _with_a_dead_counter(gps, whole, flags)
    summary = _by_witnesses(gps, whole, odometer, other_end, flags | _flags_of(odometer, measured), rules)
    return _offering(summary, *by_second_counter) if by_second_counter else summary


def _offering(summary: Summary, first: Reading, last: Reading) -> Summary:
    """The summary with a second counter's readings on offer at its edges, since a neighbour may have only those."""
    opening = structs.replace(summary.opening, other=first, other_mm=0)
    closing = structs.replace(summary.closing, other=last, other_mm=0)
    return structs.replace(summary, opening=opening, closing=closing)


def _by_gps_alone(gps: GpsState, whole: GpsTotals, flags: int) -> Summary:
    doubt = whole.whole_doubt + _among_jumps(gps, whole)
    causes = _causes(gps, whole) if doubt != NO_DOUBT else 0
    return Summary(_parts(whole), flags, Edge(gps.first), Edge(gps.anchor()), doubt, causes)


def _with_a_dead_counter(gps: GpsState, whole: GpsTotals, flags: int) -> Summary:
    """A counter that stood still all day is no witness, unless GPS saw the vehicle move only across gaps."""
    summary = _by_gps_alone(gps, whole, flags | Flag.ODOMETER_STALLED.value)
    closing = Edge(gps.anchor(), behind_mm=whole.total_mm)  # it may only be late
    summary = structs.replace(summary, closing=closing)
    if whole.seen_mm >= whole.guessed_mm / 10:
        return summary
    return structs.replace(summary, doubt=summary.doubt + Doubt(below_mm=whole.total_mm))


class _Bill(Struct, gc=False):
    """What the witnesses have been billed for so far."""

    by_gps: GpsTotals
    odometer_mm: int = 0
    doubt: Doubt = NO_DOUBT
    flags: int = 0
    causes: int = 0
    behind_mm: int = 0
    """What GPS was billed for beyond the latest run's counter."""
    ahead_mm: int = 0
    """What the counter was billed for although GPS saw that it was not driven."""

    @property
    def parts(self) -> Parts:
        return Parts(self.odometer_mm, self.by_gps.seen_mm, self.by_gps.guessed_mm)


def _by_witnesses(
    gps: GpsState, whole: GpsTotals, odometer: OdometerState, other_end: Other, flags: int, rules: EstimateRules
) -> Summary:
    """Bill each run by its verdict, and GPS before the first reading and after the last."""
    judged = verdicts.judge(odometer.runs, odometer.resolution_m, rules)
    first, other_start = end_readings.choose_first(odometer, judged[0].scale, rules)
    tail = totals.difference(whole, odometer.last.gps)
    beyond_readings = totals.added(first.gps, tail)
    bill = _Bill(beyond_readings, doubt=beyond_readings.whole_doubt, flags=flags)
    by_other_counts = rivals.left_over(odometer, rules) + end_readings.start_on_other_counter(odometer, whole)
    if by_other_counts != NO_DOUBT:
        bill.doubt += by_other_counts
        bill.causes |= Flag.ODOMETER_JUMPED.value
    if first is not odometer.first:
        leap_mm = end_readings.read_mm(first, odometer.first, rules)
        bill.odometer_mm += judged[0].scale.length_mm(leap_mm)
        bill.doubt += judged[0].scale.doubt(leap_mm)
    for run, verdict in zip(odometer.runs, judged, strict=True):
        _bill_run(bill, run, verdict)

    parts = bill.parts
    coarseness = _coarseness(odometer, whole, parts, judged[0].unit)
    jumps = _among_jumps(gps, bill.by_gps) + _beside_a_teleport(whole, bill.by_gps)
    bill.doubt += coarseness + jumps
    if odometer.resolution_m * judged[0].unit > 2 * rises.FINE_M and _matters(coarseness, bill.doubt):
        bill.causes |= Flag.COARSE.value
    if _matters(bill.by_gps.whole_doubt + jumps, bill.doubt):
        bill.causes |= _causes(gps, bill.by_gps)

    first_unit, first_scale = _what_it_proves(judged[0], odometer.runs[0].unit)
    last_unit, last_scale = _what_it_proves(judged[-1], odometer.runs[-1].unit)
    opening = Edge(gps.first, first, first_unit, first_scale, first.gps, *other_start, ahead_mm=max(0, bill.ahead_mm))
    closing = Edge(gps.anchor(), odometer.last, last_unit, last_scale, tail, *other_end, max(0, bill.behind_mm))
    return Summary(parts, bill.flags, opening, closing, bill.doubt, bill.causes)


def _matters(part: Doubt, whole: Doubt) -> bool:
    """Whether one doubt is enough of a day's to be named among its causes."""
    return 0 < whole.reach_m <= NAMED_FROM * part.reach_m


def _bill_run(bill: _Bill, run: Run, verdict: Verdict) -> None:
    """Add each kind of leg to the bill, and note how far that puts the counter behind GPS or ahead of it."""
    bill.behind_mm = 0
    for kind, testimony in run.legs.items():
        measure = verdicts.measure(kind, testimony, verdict)
        bill.doubt += measure.doubt
        if measure.flag:
            bill.flags |= measure.flag.value
        if kind in verdict.by_gps:
            bill.by_gps += testimony.gps
            if kind is STALLED or (verdict.is_late and kind in FOLLOWED):
                bill.behind_mm += testimony.gps.total_mm - round(testimony.read_mm * verdict.unit)
            continue
        bill.odometer_mm += measure.parts.odometer_mm
        if kind is BLIND and testimony.gps.blind_steps:
            bill.ahead_mm += testimony.doubt.below_mm
        elif kind is BLIND or not verdict.is_sound:
            bill.ahead_mm += measure.parts.odometer_mm - testimony.gps.total_mm
        if testimony.doubt.above_mm:
            bill.causes |= Flag.ODOMETER_SHORT.value
        if testimony.doubt.below_mm:
            bill.causes |= Flag.ODOMETER_UNCONFIRMED.value


def _flags_of(odometer: OdometerState, measured: int) -> int:
    passed_over = odometer.passed_over + (odometer.rival.readings if odometer.rival else 0)
    if passed_over >= max(MIN_WILD, measured * WILD_SHARE):
        return odometer.flags | Flag.ODOMETER_JUMPED.value
    return odometer.flags


def _what_it_proves(verdict: Verdict, assumed_unit: float) -> tuple[float | None, Scale | None]:
    """The unit and the scale for an edge."""
    if verdict.is_proven or assumed_unit != 1 or verdict.unit != 1:
        return verdict.unit, verdict.scale
    return None, None


def _parts(stretch: GpsTotals) -> Parts:
    return Parts(0, stretch.seen_mm, stretch.guessed_mm)


def _causes(gps: GpsState, billed: GpsTotals) -> int:
    """The flags for the doubts of what GPS is billed for."""
    causes = gps.flags
    if _is_jumpy(gps):
        causes |= Flag.POSITIONS_JUMPED.value
    if billed.speedless_mm:
        causes |= Flag.SPEEDLESS.value
    return causes or Flag.SPARSE.value


def _is_jumpy(gps: GpsState) -> bool:
    return gps.jumps >= max(MIN_WILD, gps.fixes * JUMPY_SHARE)


def _among_jumps(gps: GpsState, billed: GpsTotals) -> Doubt:
    """Where many positions are impossible, many of the possible ones are wrong too. Only speeds can stand in."""
    if gps.first is None or gps.last is None or not _is_jumpy(gps):
        return NO_DOUBT
    if gps.last.speed_m_per_h is None:
        error_mm = round(billed.unvouched_mm * JUMPY_ERROR)
    else:
        mean_step_s = (gps.last.time_ms - gps.first.fix.time_ms) / 1000 / gps.fixes
        error_mm = round(billed.seen_mm * min(JUMPY_ERROR, JUMPY_ERROR_PER_S * mean_step_s))
    return Doubt(error_mm, error_mm)


def _beside_a_teleport(whole: GpsTotals, billed: GpsTotals) -> Doubt:
    """The fixes on one side of a teleport are false. What GPS is billed for on such a day may be on that side."""
    if whole.misplaced_mm <= 0 or billed.misplaced_mm > 0:
        return NO_DOUBT
    return Doubt(below_mm=max(0, billed.seen_mm))


def _coarseness(odometer: OdometerState, whole: GpsTotals, parts: Parts, unit: float) -> Doubt:
    """What the counter's own steps leave in doubt at the two ends of each run. On a short day, GPS narrows that."""
    if not (parts.total_mm or whole.total_mm):
        return NO_DOUBT
    if odometer.resolution_m > rises.FINE_M:
        step_m = odometer.resolution_m * unit * RESOLUTION_ERROR
    elif odometer.flags & Flag.ODOMETER_RESCALED.value:  # some of its readings may be in tenths of a mile
        step_m = rises.FINE_M * max(unit, rises.MILE)
    else:
        step_m = rises.FINE_M * max(unit, 1)
    below_m = above_m = step_m * sqrt(len(odometer.runs))
    gps_has_more_m = (whole.total_mm - parts.total_mm) / 1000
    has_seen_it_all = whole.seen_mm > 0 and not whole.guessed_mm and abs(gps_has_more_m) <= 2 * step_m
    if step_m > 2 * rises.FINE_M and has_seen_it_all:
        by_gps = whole.whole_doubt
        below_m = min(below_m, max(0, by_gps.below_m - gps_has_more_m))
        above_m = min(above_m, max(0, by_gps.above_m + gps_has_more_m))
    return by_chance(below_m, above_m)
