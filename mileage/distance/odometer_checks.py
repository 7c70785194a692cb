"""What GPS has to say about a rise of the odometer. No state: `odometer` decides when to ask."""

from math import remainder

from mileage.core.rules import EstimateRules
from mileage.distance.totals import GpsTotals

MILE = 1.609344
UNITS = (1.0, 0.1, 10.0, 0.01, 100.0, 0.001, 1000.0, MILE, 1 / MILE)
"""True metres for each metre read, for a counter that reports in the wrong unit."""
UNIT_MATCH = 0.1
"""Another unit is taken only if it brings the counter this close to GPS."""
UNIT_EVIDENCE_STEPS = 3
"""GPS must have watched this many of the counter's coarsest steps before it can prove a unit."""
MISSED_GAP_STEPS = 5
"""A counter may stand still across a gap for this many of its steps before GPS overrules it."""
MISSED_GAPS = 6
"""Unconfirmed fixes may be spikes, each making two gaps. This many moving gaps are a drive."""
SHORT = 0.93
"""No road is shorter than this share of the straight lines, even with their errors."""
SHORT_STEPS, SHORT_SHARE = 4, 0.7
"""One wrong fix makes two steps look short. This many, and this share of a leg's, show a wrong counter."""
LATE_FIX_MM = 300_000
"""A fix that is older than its time can make a step look this much too short."""
SPARSE_UNIT_MATCH = 0.2


def is_possible(rise_mm: float, elapsed_ms: int, rules: EstimateRules) -> bool:
    """Whether a vehicle can go this far in this time: at top speed for a few minutes, and then at a steady pace."""
    if 0.0 <= rise_mm <= rules.odometer_step_km * 1e6:
        return True
    sprint_ms = min(elapsed_ms, rules.max_gap_s * 1000)
    reach_mm = (rules.max_speed_kmh * sprint_ms + rules.max_sustained_kmh * (elapsed_ms - sprint_ms)) / 3.6
    return 0 <= rise_mm <= reach_mm + step_mm(rules)


def is_catching_up(rise_mm: float, gps: GpsTotals, rules: EstimateRules) -> bool:
    """Whether a sudden rise is what GPS saw while the counter stood still. A guess may be far too short."""
    return rise_mm <= gps.seen_mm * (1 + rules.odometer_tolerance) + 3 * gps.guessed_mm + step_mm(rules)


def has_stalled(rise_mm: float, gps: GpsTotals, rules: EstimateRules) -> bool:
    """Whether the counter missed a drive that GPS is sure of."""
    if rise_mm < gps.seen_mm * (1.0 - rules.odometer_tolerance) - 1.5e6 * rules.odometer_step_km:
        return True
    if not gps.guessed_mm:
        return False
    sure_mm = gps.guessed_mm if gps.gaps >= MISSED_GAPS else min(gps.firm_mm, gps.guessed_mm)
    return sure_mm > MISSED_GAP_STEPS * step_mm(rules) and rise_mm - gps.seen_mm < sure_mm / 10


def unit_that_fits(read_m: int, seen_mm: int, current: float, rules: EstimateRules) -> float | None:
    """The unit in which a rise agrees with what GPS watched, or None."""
    if abs(read_m * 1000 * current - seen_mm) <= seen_mm * rules.odometer_tolerance + step_mm(rules):
        return current
    if seen_mm < UNIT_EVIDENCE_STEPS * step_mm(rules):
        return None
    for unit in UNITS:
        if abs(read_m * 1000 * unit - seen_mm) <= seen_mm * UNIT_MATCH:
            return unit
    return None


def is_short(rise_mm: float, gps: GpsTotals) -> bool:
    """Whether a rise is less than any road between GPS's fixes can be."""
    return rise_mm < (gps.seen_mm + gps.line_mm) * SHORT


def missed_mm(rise_mm: float, gps: GpsTotals, value_m: int, rules: EstimateRules) -> int:
    """What a short step may have left out, unless a late fix or a counter of whole kilometres or miles explains it."""
    is_whole = value_m % 1000 == 0 or abs(remainder(value_m, MILE * 1000)) <= 1
    slack_mm = MILE * step_mm(rules) if is_whole else LATE_FIX_MM
    return round(gps.total_mm - rise_mm) if is_short(rise_mm + slack_mm, gps) else 0


def falls_short(rise_mm: float, gps: GpsTotals, short_steps: int, steps: int, rules: EstimateRules) -> bool:
    """Sparse fixes cannot show that a counter reads too much, but they can that it keeps reading too little."""
    return short_steps >= max(SHORT_STEPS, steps * SHORT_SHARE) and is_short(rise_mm + step_mm(rules), gps)


def unit_between_sparse_fixes(read_m: int, gps: GpsTotals) -> float | None:
    """The unit that puts a rise between the straight lines and a little over GPS's own figure, or None."""
    longest_mm = gps.total_mm * (1 + SPARSE_UNIT_MATCH)
    for unit in UNITS:
        if gps.least_mm * SHORT <= read_m * 1000 * unit <= longest_mm:
            return unit
    return None


def flicker_mm(rules: EstimateRules) -> float:
    """A counter may fall this far, and rise again, without being wrong."""
    return rules.odometer_step_km * 2e6


def step_mm(rules: EstimateRules) -> float:
    """What the coarsest counter adds at a time."""
    return rules.odometer_step_km * 1e6
