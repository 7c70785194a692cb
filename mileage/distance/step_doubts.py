"""What one step between fixes leaves in doubt. The shares were fitted to real drives, thinned out."""

import math

from mileage.core import geo
from mileage.distance import steps
from mileage.distance.doubt import Doubt, by_chance
from mileage.distance.gps_state import NAMED_M, GpsState
from mileage.distance.parts import Flag
from mileage.distance.steps import Heading

TOWN_M_PER_S, OPEN_M_PER_S, OPEN_SHARE = 11.0, 17.0, 0.12
"""Up to the first pace a step is in town. From the second it is on an open road, with this share of the corners."""
CHANCE_PER_S, CHANCE_OF_ADDED = 0.0036, 0.15
"""By chance, a step in town may be off by this share of its length for each second, and by this of what was added."""
CHANCE_OF_SPEEDS = 0.35
"""It may also be longer by this share of what its speeds say beyond its length."""
LASTING_OF_ADDED, LASTING_OF_ADDED_PER_S = 0.1, 0.003
"""Roads differ in how they wind. So what is added to all steps may be off alike by this share, and more with time."""
LASTING_PER_S, LASTING_FROM_S = 0.001, 60.0
"""All steps may be too short by this share of their length, for each second past the first minute."""
STRAIGHT_BY_SPEEDS, STRAIGHT_BY_TURN = 0.01, 0.0005
"""A step leaves no doubt if its speeds, or else the turn into it, put its road this near to the chord."""
BY_SPEEDS_PER_S, BY_SPEEDS_MOST, BY_SPEEDS_LASTING = 0.02, 0.8, 0.01
"""The same for a step that only its two speeds measure."""
SHARP_TURN, SPIKE_KMH = 1.2, 45.0
"""A fix at which the track turns this sharply, at this pace, may be a spike that the vehicle could have reached."""
STEADY = 0.05
"""A step that keeps the vehicle's pace to within this share leads to no spike."""
SPIKE_FROM_S = 17.0
"""Within a shorter step, a spike that matters is a jump."""
SPIKE_MORE = 1.2
"""A spike adds this many times its detour, since its turn adds bends too."""
CRAWL_ERROR = 0.05
"""Speeds at a walking pace may be off by this share."""


def note_long_step(gps: GpsState, chord: float, length_m: float, by_speed_m: float, step_s: float) -> None:
    """Note the doubt of a step that is long enough to cut off bends. It cannot be shorter than its chord."""
    added_m = length_m - chord
    if _is_straight(chord, added_m, by_speed_m):
        return
    in_town = _in_town(chord / step_s)
    above_m = length_m * in_town * CHANCE_PER_S * step_s + added_m * CHANCE_OF_ADDED
    below_m = above_m if above_m < added_m else added_m
    if by_speed_m > length_m:
        above_m += (by_speed_m - length_m) * CHANCE_OF_SPEEDS
    gps.below_m2 += math.floor(below_m * below_m)
    gps.above_m2 += math.floor(above_m * above_m)
    if added_m > 0.0:
        gps.below_mm += math.floor(1e3 * added_m * (LASTING_OF_ADDED + LASTING_OF_ADDED_PER_S * step_s))
    if step_s > steps.BEND_FULL_S:
        gps.above_mm += math.floor(1e3 * added_m * in_town * LASTING_OF_ADDED_PER_S * step_s)
    if step_s > LASTING_FROM_S:
        gps.above_mm += math.floor(1e3 * length_m * LASTING_PER_S * (step_s - LASTING_FROM_S))


def _is_straight(chord: float, added_m: float, by_speed_m: float) -> bool:
    """Whether no witness says that the road bent: neither the turn into the step, nor its speeds if it has any."""
    if by_speed_m:
        return added_m <= chord * STRAIGHT_BY_SPEEDS and abs(by_speed_m - chord) <= chord * STRAIGHT_BY_SPEEDS
    return added_m <= chord * STRAIGHT_BY_TURN


def _in_town(m_per_s: float) -> float:
    """How many corners a step at this pace has, as a share of a town's."""
    share = (OPEN_M_PER_S - m_per_s) / (OPEN_M_PER_S - TOWN_M_PER_S)
    if share > 1.0:
        return 1.0
    return share if share > OPEN_SHARE else OPEN_SHARE


def note_by_speeds_alone(gps: GpsState, length_m: float, step_s: float) -> None:
    """Note the doubt of a step whose positions were impossible."""
    share = step_s * BY_SPEEDS_PER_S
    chance_m = length_m * (share if share < BY_SPEEDS_MOST else BY_SPEEDS_MOST)
    chance_m2 = math.floor(chance_m * chance_m)
    lasting_mm = math.floor(length_m * 1e3 * BY_SPEEDS_LASTING)
    gps.below_m2 += chance_m2
    gps.above_m2 += chance_m2
    gps.below_mm += lasting_mm
    gps.above_mm += lasting_mm
    gps.unvouched_mm += math.floor(length_m * 1e3)
    if chance_m >= NAMED_M:
        gps.flags |= Flag.POSITIONS_JUMPED.value


def note_crawl(gps: GpsState, length_m: float) -> None:
    """Note the doubt of a slow way that its speeds measured."""
    error_mm = round(length_m * 1000 * CRAWL_ERROR)
    gps.below_mm += error_mm
    gps.above_mm += error_mm


def note_sharp_turn(gps: GpsState, before: Heading, after: Heading, bend_m: float) -> None:
    """The way to the fix between two steps and back may not have been driven, unless the vehicle stopped there.

    A slow vehicle can turn on the spot, so none of `bend_m` need have been driven either.
    """
    is_slow = after.length_m * 3.6 < steps.SLOW_KMH * after.seconds
    if is_slow and after.seconds < steps.WATCHED_S:
        gps.note(Doubt(below_mm=round(1000 * SPIKE_MORE * bend_m)), Flag.CRAWLED)
    if after.seconds <= SPIKE_FROM_S:
        return
    has_stopped = gps.trusted != gps.last and not gps.held_mm
    if has_stopped or min(before.length_m, after.length_m) * 3.6 < SPIKE_KMH * after.seconds:
        return
    if _has_kept_its_pace(gps, before):
        return
    gps.note(by_chance(spike_m(before, after), 0), Flag.POSITIONS_JUMPED)


def _has_kept_its_pace(gps: GpsState, step: Heading) -> bool:
    """Whether the step to the last fix was as long as its speed, or else the step before it, would have it."""
    if gps.last is None or gps.last.speed_m_per_h is None:
        return gps.pace is not None and gps.pace.is_steady
    by_speed_m = gps.last.speed_m_per_h / 3600 * step.seconds
    return abs(step.length_m - by_speed_m) <= by_speed_m * STEADY


def spike_m(before: Heading, after: Heading) -> float:
    """How much longer two steps are than the straight line that leaves out the fix between them."""
    direct_m = geo.length_m(before.north_m + after.north_m, before.east_m + after.east_m)
    return SPIKE_MORE * (before.length_m + after.length_m - direct_m)
