"""What can be said of a rise of the odometer. No state: `odometer` and `legs` decide when to ask."""

from math import remainder

from mileage.core.rules import EstimateRules
from mileage.distance.totals import GpsTotals

MILE = 1.609344
UNITS = (1.0, MILE, 1 / MILE, 0.1, 10.0, 0.01, 100.0, 0.001, 1000.0)
"""True metres for each metre read, for a counter that reports in the wrong unit."""
UNIT_MATCH = 0.1
"""Another unit is taken only if it brings the counter this close to GPS."""
FLIP_SHARE = 0.01
"""Where GPS cannot say, a reading is taken to be in another unit only if that puts it this near to the counter."""
EVIDENCE_STEPS = 2
"""GPS must have watched this many of the coarsest counter's steps before it can overrule one."""
MISSED_GAP_STEPS = 5
"""A counter may stand still across a gap for this many of its steps before GPS overrules it."""
MISSED_GAPS = 6
"""Unconfirmed fixes may be spikes, each making two gaps. This many moving gaps are a drive."""
SHORT = 0.93
"""No road is shorter than this share of the straight lines, even with their errors."""
LATE_FIX_M = 300
"""A fix that is older than its time can make a step look this much too long or too short."""
FINE_M = 100
"""The step of a counter that shows neither whole kilometres nor whole miles is taken to be this."""
CLOSE_PERCENT, SPARSE_HIDES = 4, 2
"""What GPS's doubt has beyond this share of its length counts this many times more, against an odometer."""


def is_possible(rise_mm: float, elapsed_ms: int, rules: EstimateRules) -> bool:
    """Whether a vehicle can go this far in this time: at top speed for a few minutes, and then at a steady pace."""
    sprint_ms = min(elapsed_ms, rules.max_gap_s * 1000)
    reach_mm = (rules.max_speed_kmh * sprint_ms + rules.max_sustained_kmh * (elapsed_ms - sprint_ms)) / 3.6
    return 0 <= rise_mm <= reach_mm + step_mm(rules)


def most_seen_mm(gps_mm: int, rules: EstimateRules) -> float:
    """The largest rise that GPS explains by having measured this much."""
    return gps_mm * (1.0 + rules.odometer_tolerance) + rules.odometer_step_km * 1e6


def has_stalled(rise_mm: float, gps: GpsTotals, rules: EstimateRules) -> bool:
    """Whether the counter missed a drive that GPS is sure of."""
    if rise_mm < gps.seen_mm * (1.0 - rules.odometer_tolerance) - 1.5e6 * rules.odometer_step_km:
        return True
    if not gps.guessed_mm:
        return False
    sure_mm = gps.guessed_mm if gps.gaps >= MISSED_GAPS else min(gps.firm_mm, gps.guessed_mm)
    return sure_mm > MISSED_GAP_STEPS * step_mm(rules) and rise_mm - gps.seen_mm < sure_mm / 10


def has_stood_at_speed(rise_mm: float, gps: GpsTotals, rules: EstimateRules) -> bool:
    """Whether the counter all but stood still through gaps that were entered and left at road speed."""
    if gps.rolled_mm < EVIDENCE_STEPS * step_mm(rules):
        return False
    one_step_mm = min(step_mm(rules), gps.rolled_mm / 4)  # a coarse counter may tick once without having counted
    return rise_mm - gps.seen_mm < max(gps.rolled_mm / 10, one_step_mm)


def explained_mm(counter_mm: float, gps: GpsTotals) -> int:
    """By how much GPS's own errors can put it off on the counter's side. Sparse fixes hide more than they add."""
    doubt = gps.doubt
    if counter_mm <= gps.total_mm:
        return 1000 * doubt.below_m
    above_mm = 1000 * doubt.above_m
    return above_mm + SPARSE_HIDES * max(0, above_mm - gps.total_mm * CLOSE_PERCENT // 100)


def is_short(rise_mm: float, gps: GpsTotals) -> bool:
    """Whether a rise is less than any road between GPS's fixes can be."""
    return rise_mm < (gps.seen_mm - gps.speedless_mm + gps.line_mm) * SHORT


def unit_that_fits(read_mm: float, gps_mm: int, rules: EstimateRules) -> float | None:
    """The unit in which a rise agrees with what GPS watched, or None. Too short a way proves none."""
    if gps_mm < EVIDENCE_STEPS * step_mm(rules):
        return None
    for unit in UNITS:
        if abs(read_mm * unit - gps_mm) <= gps_mm * UNIT_MATCH:
            return unit
    return None


def resolution_m(value_m: int) -> int:
    """The coarsest counter that can show this value: one of whole miles, of whole kilometres, or a fine one."""
    if value_m % 1000 == 0:
        return 1000
    if abs(remainder(value_m, MILE * 1000)) <= 1:
        return round(MILE * 1000)
    return FINE_M


def flicker_mm(rules: EstimateRules) -> float:
    """A counter may fall this far, and rise again, without being wrong."""
    return rules.odometer_step_km * 2e6


def step_mm(rules: EstimateRules) -> float:
    """What the coarsest counter adds at a time."""
    return rules.odometer_step_km * 1e6
