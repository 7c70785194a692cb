"""How far a vehicle went between two fixes. No state: `gps` decides which rule applies."""

import math

from msgspec import Struct

from mileage.core import geo
from mileage.core.point import STATUS_OFFSET_DATUM, STATUS_OTHER_DATUM, Point
from mileage.core.rules import EstimateRules

NOISE_M = 25.0
"""Two fixes of one spot differ by up to this."""
SPEED_MARGIN_KMH = 20.0
"""Between two reports the vehicle may have gone this much faster, plus 1 km/h for each second between them, to 60."""
WATCHED_S = 60.0
"""Speeds at most this far apart follow the driving closely enough to measure it."""
SLOW_KMH = 15.0
"""A parked receiver's noise stays below this."""
NOISY_STEP_S = 5.0
"""Over a step this short, noise makes the chord too long about as often as bends make it too short."""
CLOSE_S = 2.5
"""Fixes this close in time show how the road goes round a corner."""
LEAST_ROAD, MOST_ROAD = 1.05, 1.8
"""For each metre of a chord."""
SPEED_STEP_KMH = 1.0
"""Many terminals drop the fraction of a speed, so the true one may be this much higher."""
BEND_FROM_S, BEND_FULL_S = 10.0, 34.0
"""Over a shorter step a turn is mostly noise."""
BEND, MAX_BEND = 0.32, 4
"""Of a step's length, for a right angle. A road that wanders at random would give 0.25; streets have corners."""
BEND_SHARE, SPEEDS_SHARE = 0.42, 0.9
"""How much is believed of what the turn, and of what the speeds, say that a long step's chord cut off."""
STEADY_CUT, BEND_CUT = 0.33, 1.1
"""The speeds are believed up to this share of the chord, by how alike the two are, plus this many times the bend."""
WINDING, WINDING_FROM_S = 0.0006, 16.0
"""For each further second of a step, up to this share of its chord is added, as far as its speeds differ."""
MAX_CREDIT_STEPS = 3
"""The credit in `long_step_m` is at most this many times the chord."""


class Speeds(Struct, frozen=True, gc=False):
    """What the two ends of a step reported, in km/h."""

    low: float
    high: float


class Heading(Struct, frozen=True, array_like=True, gc=False):
    """The latest step, for measuring the turn into the next."""

    north_m: int
    east_m: int
    length_m: int
    seconds: float


def seconds_between(a: Point, b: Point) -> float:
    return (b.time_ms - a.time_ms) / 1000


def speeds_kmh(a: Point, b: Point, rules: EstimateRules) -> Speeds | None:
    """The speeds at a step's two ends, or None unless both points have a believable one."""
    if a.speed_m_per_h is None or b.speed_m_per_h is None:
        return None
    first, second = a.speed_m_per_h, b.speed_m_per_h
    low, high = first / 1000, second / 1000
    if low > high:
        low, high = high, low
    return Speeds(low, high) if high <= rules.max_speed_kmh else None


def is_reachable(distance_m: float, step_s: float, speed_kmh: float) -> bool:
    """Whether this speed covers the distance in the time, allowing for the noise of two fixes."""
    return distance_m <= speed_kmh * step_s / 3.6 + NOISE_M


def by_speed_m(a: Point, b: Point, speeds: Speeds) -> float:
    """The step's length at the mean of its two speeds: 40 and 80 km/h, a minute apart, give 1,000 m."""
    return (speeds.low + speeds.high) * (b.time_ms - a.time_ms) / 7200


def by_speed_alone_m(a: Point, b: Point, speeds: Speeds) -> float:
    """`by_speed_m` for a run of steps with no positions to go by. A dropped fraction is half a km/h on average."""
    are_whole = not (speeds.low % 1 or speeds.high % 1)
    if are_whole and speeds.low and speeds.low != speeds.high:
        return by_speed_m(a, b, speeds) + SPEED_STEP_KMH / 2 * seconds_between(a, b) / 3.6
    return by_speed_m(a, b, speeds)


def is_possible(a: Point, b: Point, chord: float, step_s: float, speeds: Speeds | None, rules: EstimateRules) -> bool:
    """Whether one vehicle can have made both fixes."""
    limit_kmh = rules.max_speed_kmh
    if step_s > rules.max_gap_s:
        limit_kmh = max(rules.max_sustained_kmh, speeds.high if speeds else 0)
    elif speeds is not None and speeds.high >= rules.drift_speed_kmh:
        by_speeds_kmh = speeds.high + SPEED_MARGIN_KMH + (step_s if step_s < WATCHED_S else WATCHED_S)
        if by_speeds_kmh < limit_kmh:
            limit_kmh = by_speeds_kmh
    return chord <= limit_kmh * step_s / 3.6 + NOISE_M and (a.status == b.status or not changes_datum(a, b))


def can_follow(a: Point, b: Point, rules: EstimateRules) -> bool:
    """`is_possible`, for a caller that has only the two fixes."""
    return is_possible(a, b, geo.chord_m(a, b), seconds_between(a, b), speeds_kmh(a, b, rules), rules)


def changes_datum(a: Point, b: Point) -> bool:
    """Whether the status words of two fixes say that they are in different coordinate systems."""
    if a.status is None or b.status is None:
        return False
    both_offset = a.status & b.status & STATUS_OFFSET_DATUM
    telling_bit = STATUS_OTHER_DATUM if both_offset else STATUS_OFFSET_DATUM
    return (a.status & telling_bit) != (b.status & telling_bit)


def short_step_m(chord: float, by_speed_m: float, step_s: float) -> float:
    """Over a few seconds, positions and speeds are about as noisy as each other, so they meet half-way."""
    if by_speed_m < chord:
        at_most_m = by_speed_m + SPEED_STEP_KMH * step_s / 3.6
        return chord if chord <= at_most_m else (chord + at_most_m) / 2
    halfway_m = (chord + by_speed_m) * 0.5
    longest_m = chord * MOST_ROAD
    return halfway_m if halfway_m < longest_m else longest_m  # min() would cost more than the rest of this rule


def heading(a: Point, b: Point, step_s: float) -> Heading:
    north_m, east_m = geo.offset_m(a, b)
    return Heading(round(north_m), round(east_m), round(geo.length_m(north_m, east_m)), step_s)


def turn(before: Heading, after: Heading) -> float:
    """From 0 for straight on to 2 for straight back."""
    lengths = geo.length_m(before.north_m, before.east_m) * geo.length_m(after.north_m, after.east_m)
    if not lengths:
        return 0
    cosine = (before.north_m * after.north_m + before.east_m * after.east_m) / lengths
    return max(0.0, 1 - cosine)


def bend_m(before: Heading, after: Heading) -> float:
    """The road that two chords cut off at the turn between them. Cutting a corner shows as a change of pace."""
    step_s = min(before.seconds, after.seconds)
    first_m = before.length_m * step_s / before.seconds
    second_m = after.length_m * step_s / after.seconds
    if step_s <= BEND_FROM_S:
        return 0
    weight = min(1.0, (step_s - BEND_FROM_S) / (BEND_FULL_S - BEND_FROM_S))
    by_turn_m = BEND * weight * turn(before, after) * math.sqrt(first_m * second_m)
    by_change_of_pace_m = MAX_BEND * abs(first_m - second_m)
    return min(by_turn_m, by_change_of_pace_m)


def long_step_m(chord: float, bend_m: float, speeds: Speeds, step_s: float, credit_m: int) -> tuple[float, int]:
    """The turn and the speeds each say how much the chord cut off. Returns the length and the new credit.

    Two speeds say little about one step, and a fix may be older than its time. So what the chords gave over the
    speeds is a credit, against which the speeds' next excess is set. In stop-and-go driving an excess more likely
    means that the vehicle waited between the two fixes, so it counts only as far as the turn bears it out.
    """
    by_speed_m = (speeds.low + speeds.high) / 7.2 * step_s
    excess_m = by_speed_m - chord - credit_m
    length_m = chord + bend_m * BEND_SHARE
    steadiness = speeds.low / speeds.high
    if step_s > WINDING_FROM_S:
        length_m += chord * WINDING * (step_s - WINDING_FROM_S) * (1.0 - steadiness)
    if excess_m >= 0.0:
        most_m = chord * STEADY_CUT * steadiness + bend_m * BEND_CUT
        length_m += (excess_m if excess_m < most_m else most_m) * SPEEDS_SHARE
        credit_m = 0
    else:
        most_credit_m = MAX_CREDIT_STEPS * chord
        credit_m = math.floor(0.5 + (-excess_m if -excess_m < most_credit_m else most_credit_m))
    longest_m = chord * MOST_ROAD
    if length_m > longest_m:
        length_m = longest_m
    return length_m, credit_m
