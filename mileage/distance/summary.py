"""A day as it stands: its parts, its doubt, its flags, and its two edges."""

from typing import NamedTuple

from msgspec import Struct, structs

from mileage.core.rules import EstimateRules
from mileage.distance import legs, rises, verdicts
from mileage.distance import odometer as odometer_rules
from mileage.distance.doubt import NO_DOUBT, Doubt, by_chance
from mileage.distance.gps_state import GpsState
from mileage.distance.odometer_state import BLIND, STALLED, OdometerState, Reading, Rival, Sight, StartLeap
from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import Anchor, GpsTotals
from mileage.distance.verdicts import Scale, Verdict

MIN_WILD, JUMPY_SHARE, WILD_SHARE = 3, 0.05, 0.2
"""From this many, and these shares of the fixes and of the readings, impossible values are worth a word."""
JUMPY_ERROR = 0.5
"""Among that many impossible positions, this share of what no speeds vouch for may be wrong."""
JUMPY_ERROR_PER_S = 0.002
"""With speeds, this share may be, for each second between fixes."""
UNSEEN = 3
"""No winding of the road explains a rise of this many times what GPS measured."""
RESOLUTION_ERROR = 0.8
"""Two readings that are each cut to a counter's step are off by at most this share of a step, 19 times in 20."""


class Edge(Struct, frozen=True, gc=False):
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


class _Other(NamedTuple):
    """A second reading for an edge. These are three of the fields of `Edge`."""

    reading: Reading | None = None
    change_mm: int = 0
    in_doubt: bool = False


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
    other_end = _settle_rival(odometer, rules)
    legs.close(odometer, rules)
    if not odometer.risen_ms and any(STALLED in run.legs for run in odometer.runs):
        return _with_a_dead_counter(gps, whole, flags)
    return _by_witnesses(gps, whole, odometer, other_end, flags, rules)


def _by_gps_alone(gps: GpsState, whole: GpsTotals, flags: int) -> Summary:
    doubt = whole.whole_doubt + _among_jumps(gps, whole)
    return Summary(_parts(whole), flags, Edge(gps.first), Edge(gps.anchor()), doubt, _causes(gps, whole))


def _with_a_dead_counter(gps: GpsState, whole: GpsTotals, flags: int) -> Summary:
    """A counter that stood still all day is no witness, unless GPS saw the vehicle move only across gaps."""
    summary = _by_gps_alone(gps, whole, flags | Flag.ODOMETER_STALLED.value)
    if whole.seen_mm >= whole.guessed_mm / 10:
        return summary
    return structs.replace(summary, doubt=summary.doubt + Doubt(below_mm=whole.total_mm))


def _by_witnesses(
    gps: GpsState, whole: GpsTotals, odometer: OdometerState, other_end: _Other, flags: int, rules: EstimateRules
) -> Summary:
    judged = verdicts.judge(odometer.runs, odometer.resolution_m, rules)
    first, other_start = _choose_start(odometer, judged[0], rules)
    last = odometer.last
    tail = whole - last.gps
    by_gps = first.gps + tail
    parts = _parts(by_gps)
    doubt = by_gps.whole_doubt
    causes = 0
    behind_mm = 0
    if first is not odometer.first:
        read_mm = (odometer.first.value_m - first.value_m) * 1000 * rules.odometer_factor(odometer.first.time_ms)
        parts += Parts(judged[0].scale.length_mm(read_mm))
        doubt += judged[0].scale.doubt(read_mm)
    for run, verdict in zip(odometer.runs, judged, strict=True):
        behind_mm = 0
        for kind, testimony in run.legs.items():
            measure = verdicts.measure(kind, testimony, verdict)
            parts += measure.parts
            doubt += measure.doubt
            if measure.flag:
                flags |= measure.flag.value
            if kind in verdict.by_gps:
                by_gps += testimony.gps
                if kind < BLIND and (kind is STALLED or verdict.is_late):
                    behind_mm += testimony.gps.total_mm - round(testimony.read_mm * verdict.unit)
            elif testimony.doubt.above_mm:
                causes |= Flag.ODOMETER_SHORT.value
            if testimony.doubt.below_mm:
                causes |= Flag.ODOMETER_UNCONFIRMED.value

    coarseness = _coarseness(odometer, first, whole.total_mm, parts, judged[0].unit)
    doubt += coarseness + _among_jumps(gps, by_gps)
    if odometer.resolution_m > rises.FINE_M and 50_000 * max(coarseness.below_m, coarseness.above_m) > parts.total_mm / 2:
        causes |= Flag.COARSE.value
    if by_gps.total_mm or by_gps.above_mm or by_gps.above_m2:
        causes |= _causes(gps, by_gps)
    flags |= odometer.flags
    passed_over = odometer.passed_over + (odometer.rival.readings if odometer.rival else 0)
    if passed_over >= max(MIN_WILD, odometer.readings * WILD_SHARE):
        flags |= Flag.ODOMETER_JUMPED.value
    opening = Edge(gps.first, first, *_what_it_proves(judged[0], odometer.runs[0].unit), first.gps, *other_start)
    closing = Edge(
        gps.anchor(), last, *_what_it_proves(judged[-1], odometer.runs[-1].unit), tail, *other_end, max(0, behind_mm)
    )
    return Summary(parts, flags, opening, closing, doubt, causes)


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
    if not _is_jumpy(gps):
        return NO_DOUBT
    if gps.last and gps.last.speed_m_per_h is None:
        error_mm = round(billed.unvouched_mm * JUMPY_ERROR)
    else:
        step_s = (gps.last.time_ms - gps.first.fix.time_ms) / 1000 / gps.fixes if gps.last and gps.first else 0
        error_mm = round(billed.seen_mm * min(JUMPY_ERROR, JUMPY_ERROR_PER_S * step_s))
    return Doubt(error_mm, error_mm)


def _coarseness(odometer: OdometerState, first: Reading, whole_mm: int, parts: Parts, unit: float) -> Doubt:
    """What the counter's own steps leave in doubt at the day's two ends. On a short day, GPS narrows that."""
    gps = odometer.last.gps - first.gps
    if not (parts.odometer_mm or gps.total_mm):
        return NO_DOUBT
    below_m = above_m = odometer.resolution_m * unit * RESOLUTION_ERROR
    if odometer.resolution_m <= rises.FINE_M:
        below_m = above_m = rises.FINE_M * max(1, unit, rises.MILE if odometer.flags & Flag.ODOMETER_RESCALED.value else 1)
    elif gps.seen_mm and not gps.guessed_mm:
        more_m = (whole_mm - parts.total_mm) / 1000
        below_m = min(below_m, max(0, gps.doubt.below_m - more_m))
        above_m = min(above_m, max(0, gps.doubt.above_m + more_m))
    ends = len(odometer.runs) ** 0.5
    return by_chance(below_m * ends, above_m * ends)


def _choose_start(odometer: OdometerState, verdict: Verdict, rules: EstimateRules) -> tuple[Reading, _Other]:
    """The day's first reading, and the one that the day before may prefer.

    A first value from which the counter leapt is believed, unless GPS speaks against it, or only one reading had it,
    or it turned out to be a second counter's.
    """
    start = odometer.start_leap
    after = odometer.first
    if start is None:
        return after, _Other()
    before = start.reading
    if not start.is_leap:
        return after, _Other(before)
    read_mm = (after.value_m - before.value_m) * 1000 * rules.odometer_factor(after.time_ms)
    gps_mm = after.gps.total_mm - before.gps.total_mm
    unseen_mm = verdict.scale.length_mm(read_mm) - gps_mm
    if _is_other_counters(odometer, start, gps_mm, rules):
        return after, _Other(before, unseen_mm)
    is_unseen = unseen_mm > (UNSEEN - 1) * gps_mm + rises.flicker_mm(rules)
    if (start.is_contradicted and gps_mm < unseen_mm / 4) or (start.is_lone and is_unseen and odometer.is_borne_out):
        return after, _Other(before, unseen_mm, in_doubt=True)
    return before, _Other(after, -unseen_mm)


def _is_other_counters(odometer: OdometerState, start: StartLeap, gps_mm: int, rules: EstimateRules) -> bool:
    offset_m = start.reading.value_m - odometer.first.value_m + round(gps_mm / 1000 / odometer.scale)
    return odometer_rules.is_other_counter(odometer, offset_m, rules)


def _settle_rival(odometer: OdometerState, rules: EstimateRules) -> _Other:
    """Decide about a rival that the day ends on, and return the reading that the day after may prefer.

    A leap is billed, unless only one reading shows it and GPS, which the counter otherwise follows, saw nothing of it.
    """
    rival = odometer.rival
    if rival is None:
        return _Other()
    before = odometer.last
    if not rival.is_leap:
        odometer.other_offset_m = odometer_rules.offset_m(odometer, rival.last)
        return _Other(rival.last)
    unseen_mm = odometer_rules.unseen_rise_mm(odometer, before, rival.last)
    is_suspect = odometer.is_borne_out and rival.sight is not Sight.NO_POSITION and _is_unseen(odometer, rival, rules)
    if is_suspect and rival.readings == 1:
        return _Other(rival.last, unseen_mm, in_doubt=True)
    was_at_first_value = not odometer.risen_ms
    odometer_rules.accept_leap(
        odometer, structs.replace(rival, is_contradicted=rival.is_contradicted and was_at_first_value), rules
    )
    return _Other() if was_at_first_value else _Other(before, -unseen_mm, in_doubt=is_suspect)


def _is_unseen(odometer: OdometerState, rival: Rival, rules: EstimateRules) -> bool:
    gps_mm = rival.last.gps.total_mm - odometer.last.gps.total_mm
    return legs.rise_mm(odometer, odometer.last, rival.first) > UNSEEN * gps_mm + rises.flicker_mm(rules)
