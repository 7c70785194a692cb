"""Guessing the road across a gap in the positions."""

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.steps import (
    LEAST_ROAD,
    MOST_ROAD,
    changes_datum,
    is_reachable,
    seconds_between,
    speeds_kmh,
)

SPEEDS_GUESS_S = 1800
"""Across a gap up to this long, the speeds are still better than positions that are known to be wrong."""
SHAKY_SHARE = 0.9
"""Of what the speeds at its ends say of such a gap, this is driven. The vehicle also waits."""
LATER_DRIVING = 0.1
"""Of the rest of a longer gap, a vehicle is taken to drive for this share."""
MAX_DETOUR = 3
"""No guess is more than this many times the straight line. A line under 2 km gets less: once more for each km."""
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
    if has_stayed(before, after, chord, rules):
        return 0
    speeds = speeds_kmh(before, after, rules)
    by_speed_m = (speeds.low + speeds.high) / 7.2 * gap_s if speeds else 0
    by_chord_m = chord * rules.detour_factor
    limit_kmh = max(rules.max_sustained_kmh, speeds.high if speeds else 0)
    reachable = is_reachable(chord, gap_s, limit_kmh)
    if speeds and gap_s <= SPEEDS_GUESS_S and (shaky or not reachable):
        return min(by_speed_m * SHAKY_SHARE, by_chord_m)
    if not reachable:
        return 0
    if shaky and speeds:  # the line may be far too long, and the vehicle may have stood for most of the time
        return min(by_chord_m, max(speeds.high, TOWN_KMH) / 3.6 * _driving_s(gap_s))
    if abs(by_speed_m - chord) <= chord * STRAIGHT:
        return chord
    if speeds and speeds.low >= rules.drift_speed_kmh:  # it was moving at both ends
        halfway_m = (chord + by_speed_m) / 2
        road_m = min(max(halfway_m, chord * LEAST_ROAD), chord * MOST_ROAD)
    elif speeds:  # it was moving at one end only, so it sped up or slowed down somewhere in the gap
        believed_m = by_speed_m * _driving_s(gap_s) / gap_s
        most_detour = min(MAX_DETOUR, rules.detour_factor + chord / 1000)
        road_m = max(by_chord_m, min(believed_m, chord * most_detour))
    else:
        road_m = by_chord_m
    reach_m = rules.max_sustained_kmh * gap_s / 3.6
    return max(chord, min(road_m, reach_m))


def _driving_s(gap_s: float) -> float:
    """How long a vehicle is taken to drive in a gap: all of its first half hour, and a little of the rest."""
    return min(gap_s, SPEEDS_GUESS_S + (gap_s - SPEEDS_GUESS_S) * LATER_DRIVING)


def has_stayed(before: Point, after: Point, chord: float, rules: EstimateRules) -> bool:
    """Whether a parked receiver's wandering, or a change of coordinate system, explains the move."""
    return chord <= 2 * rules.parked_radius_m or (chord <= DATUM_SHIFT_M and changes_datum(before, after))
