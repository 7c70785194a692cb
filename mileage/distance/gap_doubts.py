"""What a gap in the positions adds to GPS's totals: its guess, and how much less or more it may hide.

The least is the straight line. The most is what the vehicle could have driven, as far as its two ends suggest a drive.
"""

from msgspec import Struct

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import gaps
from mileage.distance.doubt import by_chance
from mileage.distance.steps import SLOW_KMH, Speeds, seconds_between, speeds_kmh
from mileage.distance.totals import Anchor, GpsTotals

ROAD_KMH = 45
"""The pace that a vehicle may have kept up through a gap, unless it reported a higher speed."""
ROLLING_S, ROLLED_FASTER = 4 * 3600, 1.2
"""It may drive on through a gap up to this long, and this many times as fast as at the gap's ends."""
DRIVES_ON_S = 900
"""One that falls silent on its way may drive on for this long, even if it is next seen standing."""
ROUND_ABOUT_S = 3600
"""One that has moved in a long gap may have driven round about for this long."""
LEAST_DETOUR, MOST_DETOUR, DETOUR_STEP_M = 1.4, 8, 400
"""Its road may be between these two times the straight line: twice, and once more for each of these metres of it."""
MOST_SHAKY = 2
"""Between positions that cannot be trusted, the road may be this many times the guess."""
LASTING_SHARE, LASTING_IF_REGULAR = 0.1, 0.7
"""A vehicle's guesses err alike by this share of their doubt. That is more where gap follows gap along one road."""


class _Ends(Struct, frozen=True, gc=False):
    """What the two ends of a gap say of it."""

    chord_m: float
    seconds: float
    speeds: Speeds | None
    has_stayed: bool
    pace_m_per_s: float
    """The pace that the vehicle may have kept up."""


def guess_between(before: Anchor, after: Anchor, rules: EstimateRules) -> GpsTotals:
    """What a gap adds to GPS's totals. Its guess is firm only if both ends can be trusted."""
    ends = _ends(before.fix, after.fix, rules)
    shaky = before.shaky or after.shaky
    guessed_m = gaps.guess_m(before.fix, after.fix, shaky, rules)
    rolled_m = _rolled_m(ends)
    round_about_m = _round_about_m(ends, guessed_m, shaky, rules)
    most_m = max(guessed_m, rolled_m * ROLLED_FASTER, round_about_m, _driven_on_m(before, after, ends))
    if not most_m:
        return GpsTotals()

    guessed_mm = round(guessed_m * 1000)
    line_m = 0 if shaky else min(guessed_m, ends.chord_m)
    chance = by_chance(guessed_m - line_m, most_m - guessed_m)
    lasting_above = LASTING_SHARE if before.confirmed else LASTING_IF_REGULAR
    return GpsTotals(
        guessed_mm=guessed_mm,
        firm_mm=guessed_mm if before.confirmed and after.confirmed and not shaky else 0,
        gaps=int(guessed_mm > 0),
        line_mm=round(line_m * 1000),
        below_mm=round((guessed_m - line_m) * 1000 * LASTING_SHARE),
        above_mm=round((most_m - guessed_m) * 1000 * lasting_above),
        below_m2=chance.below_m2,
        above_m2=chance.above_m2,
        rolled_mm=round(rolled_m * 1000),
    )


def _ends(before: Point, after: Point, rules: EstimateRules) -> _Ends:
    chord = chord_m(before, after)
    speeds = speeds_kmh(before, after, rules)
    pace_kmh = max(ROAD_KMH, speeds.high if speeds else 0)
    has_stayed = gaps.has_stayed(before, after, chord, rules)
    return _Ends(chord, seconds_between(before, after), speeds, has_stayed, pace_kmh / 3.6)


def _rolled_m(ends: _Ends) -> float:
    """How far the speeds say that the vehicle went, if it entered and left the gap at road speed. Else 0.

    A fix that is repeated to the digit repeats its speed too, and says nothing.
    """
    speeds = ends.speeds
    if speeds is None or speeds.low < SLOW_KMH or ends.seconds > ROLLING_S or not ends.chord_m:
        return 0
    return (speeds.low + speeds.high) / 7.2 * ends.seconds


def _round_about_m(ends: _Ends, guessed_m: float, shaky: bool, rules: EstimateRules) -> float:
    """The longest road between the two ends that there was time for. The longer the line, the more it may hide."""
    if ends.has_stayed:
        return 0
    if shaky or not guessed_m:  # the straight line means nothing
        return max(guessed_m * MOST_SHAKY, ends.pace_m_per_s * min(ends.seconds, ROUND_ABOUT_S))
    chord = ends.chord_m
    detour = min(MOST_DETOUR, 2 + chord / DETOUR_STEP_M)
    by_line_m = max(chord * gaps.MAX_DETOUR, min(chord * detour, ends.pace_m_per_s * ROUND_ABOUT_S))
    by_pace_m = max(ends.pace_m_per_s * ends.seconds, chord * LEAST_DETOUR)
    return min(by_line_m, by_pace_m, rules.max_sustained_kmh / 3.6 * ends.seconds)


def _driven_on_m(before: Anchor, after: Anchor, ends: _Ends) -> float:
    """How far a vehicle may have gone, wherever it turns up, because the gap began while it was on its way.

    If its fixes show it on its way at the far end too, it may have driven all the time. Otherwise it soon stopped.
    """
    if before.is_moving and after.is_moving and ends.seconds <= ROLLING_S:
        return ends.pace_m_per_s * ends.seconds
    may_have_gone_round = before.is_halted and _is_on_its_way(after) and ends.seconds <= ROLLING_S
    if ends.has_stayed and not may_have_gone_round:
        return 0
    if ends.seconds <= DRIVES_ON_S and (before.is_halted or _is_on_its_way(before)):
        return ends.pace_m_per_s * ends.seconds
    return gaps.TOWN_KMH / 3.6 * DRIVES_ON_S if _is_on_its_way(before) else 0


def _is_on_its_way(end: Anchor) -> bool:
    return end.is_moving or (end.fix.speed_m_per_h or 0) >= SLOW_KMH * 1000
