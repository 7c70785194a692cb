"""Guessing the road across a gap in the positions."""

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.steps import LEAST_ROAD, MOST_ROAD, changes_datum, is_reachable, seconds_between, speeds_kmh
from mileage.distance.totals import Anchor, GpsTotals

SPEEDS_GUESS_S = 1800
"""Across a gap up to this long, the speeds are still better than positions that are known to be wrong."""
MAX_DETOUR = 3
"""No guess is more than this many times the straight line."""
TOWN_KMH = 25
"""The pace that is assumed where no speed was reported."""
DATUM_SHIFT_M = 800
"""A change of coordinate system moves a position by up to this."""
STRAIGHT = 0.01
"""Speeds that give the straight line this closely say that the road was straight."""


def guess_m(before: Point, after: Point, shaky: bool, rules: EstimateRules) -> float:
    """The length of the road across a gap. `shaky` says that the positions on either side were jumping about.

    With no speeds it is the straight line times the detour factor, so 10 km give 13. It is 0 if the vehicle stayed
    where it was, or cannot have gone that far and has no speeds to go by.
    """
    chord = chord_m(before, after)
    gap_s = seconds_between(before, after)
    if _has_stayed(before, after, chord, rules):
        return 0
    speeds = speeds_kmh(before, after, rules)
    by_speed_m = (speeds.low + speeds.high) / 7.2 * gap_s if speeds else 0
    by_chord_m = chord * rules.detour_factor
    limit_kmh = max(rules.max_sustained_kmh, speeds.high if speeds else 0)
    reachable = is_reachable(chord, gap_s, limit_kmh)
    if speeds and gap_s <= SPEEDS_GUESS_S and (shaky or not reachable):
        return min(by_speed_m, by_chord_m)
    if not reachable:
        return 0
    if abs(by_speed_m - chord) <= chord * STRAIGHT:
        return chord
    if speeds and speeds.low >= rules.drift_speed_kmh:  # it was moving at both ends
        halfway_m = (chord + by_speed_m) / 2
        road_m = min(max(halfway_m, chord * LEAST_ROAD), chord * MOST_ROAD)
    elif speeds:  # it was moving at one end only, so it sped up or slowed down somewhere in the gap
        believed_m = by_speed_m * min(1, SPEEDS_GUESS_S / gap_s)
        road_m = max(by_chord_m, min(believed_m, chord * MAX_DETOUR))
    else:
        road_m = by_chord_m
    reach_m = rules.max_sustained_kmh * gap_s / 3.6
    return max(chord, min(road_m, reach_m))


def guess_between(before: Anchor, after: Anchor, rules: EstimateRules) -> GpsTotals:
    """What a gap adds to GPS's totals. Its guess is firm only if both ends can be trusted."""
    shaky = before.shaky or after.shaky
    guessed_mm = round(guess_m(before.fix, after.fix, shaky, rules) * 1000)
    firm_mm = guessed_mm if before.confirmed and after.confirmed and not shaky else 0
    line_mm = min(guessed_mm, round(chord_m(before.fix, after.fix) * 1000))
    return GpsTotals(guessed_mm=guessed_mm, firm_mm=firm_mm, gaps=int(guessed_mm > 0), line_mm=line_mm)


def unseen_mm(before: Point, after: Point, guessed_mm: int, rules: EstimateRules) -> int:
    """How much more a gap may hide than was guessed: a move too far to believe, or a drive that went round."""
    chord = chord_m(before, after)
    if _has_stayed(before, after, chord, rules):
        return 0
    gap_s = seconds_between(before, after)
    speeds = speeds_kmh(before, after, rules)
    speed_kmh = (speeds.low + speeds.high) / 2 if speeds else TOWN_KMH
    by_speed_m = speed_kmh / 3.6 * gap_s if gap_s <= SPEEDS_GUESS_S else 0
    possible_m = by_speed_m if guessed_mm else chord
    return round(max(0, possible_m * 1000 - guessed_mm))


def _has_stayed(before: Point, after: Point, chord: float, rules: EstimateRules) -> bool:
    """Whether a parked receiver's wandering, or a change of coordinate system, explains the move."""
    return chord <= 2 * rules.parked_radius_m or (chord <= DATUM_SHIFT_M and changes_datum(before, after))
