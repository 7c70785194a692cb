"""Guessing the road across a gap in the positions."""

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.doubt import by_chance
from mileage.distance.steps import (
    LEAST_ROAD,
    MOST_ROAD,
    SLOW_KMH,
    changes_datum,
    is_reachable,
    seconds_between,
    speeds_kmh,
)
from mileage.distance.totals import Anchor, GpsTotals

SPEEDS_GUESS_S = 1800
"""Across a gap up to this long, the speeds are still better than positions that are known to be wrong."""
SHAKY_SHARE = 0.9
"""Of what the speeds at its ends say of such a gap, this is driven. The vehicle also waits."""
LATER_DRIVING = 0.1
MAX_DETOUR = 3
"""No guess is more than this many times the straight line."""
TOWN_KMH = 25
"""The pace that is assumed where no speed was reported."""
DATUM_SHIFT_M = 800
"""A change of coordinate system moves a position by up to this."""
STRAIGHT = 0.01
"""Speeds that give the straight line this closely say that the road was straight."""
ROLLING_S, ROLLED_FASTER = 4 * 3600, 1.2
"""A vehicle may drive on through a gap up to this long, and this many times as fast as at its ends."""
DRIVES_ON_S = 900
"""One that falls silent on its way may drive on for this long, even if it is next seen standing."""
ROAD_KMH = 45
"""The pace that a vehicle may have kept up through a gap, unless it reported a higher speed."""
LEAST_MOST, MOST_DETOUR, DETOUR_STEP_M = 1.4, 8, 400
"""A road may be from the first to the second times its straight line: twice, and once more for each of these metres."""
MOST_SHAKY = 2
"""Between positions that cannot be trusted, the road may be this many times the guess."""
LASTING_SHARE, LASTING_IF_REGULAR = 0.1, 0.7
"""One vehicle's guesses err alike by this share of their doubt, and by more if gap follows gap along one kind of road."""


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
        road_m = max(by_chord_m, min(believed_m, chord * min(MAX_DETOUR, rules.detour_factor + chord / 1000)))
    else:
        road_m = by_chord_m
    reach_m = rules.max_sustained_kmh * gap_s / 3.6
    return max(chord, min(road_m, reach_m))


def _driving_s(gap_s: float) -> float:
    """How long a vehicle is taken to have driven in a long gap: all of its first half hour, and a little of the rest."""
    return min(gap_s, SPEEDS_GUESS_S + (gap_s - SPEEDS_GUESS_S) * LATER_DRIVING)


def guess_between(before: Anchor, after: Anchor, rules: EstimateRules) -> GpsTotals:
    """What a gap adds to GPS's totals. Its guess is firm only if both ends can be trusted."""
    shaky = before.shaky or after.shaky
    chord = chord_m(before.fix, after.fix)
    guessed_m = guess_m(before.fix, after.fix, shaky, rules)
    guessed_mm = round(guessed_m * 1000)
    least_m = 0 if shaky else min(guessed_m, chord)
    rolled_m = _rolled_m(before.fix, after.fix, rules)
    most_m = max(guessed_m, rolled_m * ROLLED_FASTER, _most_m(before.fix, after.fix, guessed_m, shaky, rules), _driven_on_m(before, after, rules))
    chance = by_chance(guessed_m - least_m, most_m - guessed_m)
    return GpsTotals(
        guessed_mm=guessed_mm,
        firm_mm=guessed_mm if before.confirmed and after.confirmed and not shaky else 0,
        gaps=int(guessed_mm > 0),
        line_mm=round(least_m * 1000),
        below_mm=round((guessed_m - least_m) * 1000 * LASTING_SHARE),
        above_mm=round((most_m - guessed_m) * 1000 * (LASTING_SHARE if before.confirmed else LASTING_IF_REGULAR)),
        below_m2=chance.below_m2,
        above_m2=chance.above_m2,
        rolled_mm=round(rolled_m * 1000),
    )


def _rolled_m(before: Point, after: Point, rules: EstimateRules) -> float:
    """How far the speeds say that the vehicle went, if it entered and left the gap at road speed. Else 0."""
    speeds = speeds_kmh(before, after, rules)
    gap_s = seconds_between(before, after)
    is_repeated = (before.lat_e7, before.lon_e7) == (after.lat_e7, after.lon_e7)
    if speeds is None or speeds.low < SLOW_KMH or gap_s > ROLLING_S or is_repeated:
        return 0
    return (speeds.low + speeds.high) / 7.2 * gap_s


def _driven_on_m(before: Anchor, after: Anchor, rules: EstimateRules) -> float:
    """How far a vehicle may have gone, wherever it turns up, because the gap began while it was on its way.

    If it is on its way at the far end too, it may have driven all the time. Otherwise it has stopped, and soon.
    """
    gap_s = seconds_between(before.fix, after.fix)
    speeds = speeds_kmh(before.fix, after.fix, rules)
    was_moving = before.is_moving or (before.fix.speed_m_per_h or 0) >= SLOW_KMH * 1000
    is_moving = after.is_moving or (after.fix.speed_m_per_h or 0) >= SLOW_KMH * 1000
    if before.is_moving and after.is_moving and gap_s <= ROLLING_S:
        return ROAD_KMH / 3.6 * gap_s
    if _has_stayed(before.fix, after.fix, chord_m(before.fix, after.fix), rules) and not (before.is_halted and is_moving):
        return 0
    if gap_s <= DRIVES_ON_S and (was_moving or before.is_halted):
        return max(ROAD_KMH, speeds.high if speeds else 0) / 3.6 * gap_s
    return TOWN_KMH / 3.6 * DRIVES_ON_S if was_moving else 0


def _most_m(before: Point, after: Point, guessed_m: float, shaky: bool, rules: EstimateRules) -> float:
    """How far the vehicle may have gone in the gap: round about, but no further than its pace allows.

    The longer the straight line, the more of a detour it may hide. A vehicle that has not moved was parked.
    """
    chord = chord_m(before, after)
    gap_s = seconds_between(before, after)
    speeds = speeds_kmh(before, after, rules)
    if _has_stayed(before, after, chord, rules):
        return 0
    pace_kmh = max(ROAD_KMH, speeds.high if speeds else 0)
    if shaky or not guessed_m:  # the straight line means nothing
        return max(guessed_m * MOST_SHAKY, pace_kmh / 3.6 * min(gap_s, 2 * SPEEDS_GUESS_S))
    by_pace_m = max(pace_kmh / 3.6 * gap_s, chord * LEAST_MOST)
    detour = min(MOST_DETOUR, 2 + chord / DETOUR_STEP_M)
    driving_m = pace_kmh / 3.6 * 2 * SPEEDS_GUESS_S
    return min(
        by_pace_m, max(chord * MAX_DETOUR, min(chord * detour, driving_m)), rules.max_sustained_kmh / 3.6 * gap_s
    )


def _has_stayed(before: Point, after: Point, chord: float, rules: EstimateRules) -> bool:
    """Whether a parked receiver's wandering, or a change of coordinate system, explains the move."""
    return chord <= 2 * rules.parked_radius_m or (chord <= DATUM_SHIFT_M and changes_datum(before, after))
