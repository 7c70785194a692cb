"""How far a vehicle went between two fixes. No state: `gps` decides which rule applies."""

from mileage.geo import chord_m
from mileage.point import STATUS_OFFSET_DATUM, Point
from mileage.rules import EstimateRules

NOISE_M = 25.0
"""Two fixes of one spot differ by up to this."""
SPEED_MARGIN_KMH = 20.0
"""Between two reports the vehicle may have gone this much faster, plus 1 km/h for each second between them."""
SPEEDS_DESCRIBE_S = 120.0
"""Over a longer step, the speeds at its ends say little about the middle."""
SPEEDS_GUESS_S = 1800
"""Across a gap up to this long they are still better than positions that are known to be wrong."""
NOISY_STEP_S = 5.0
"""Over a step this short, noise makes the chord too long about as often as bends make it too short."""
DETOUR_RANGE = (1.05, 1.8)
MAX_DETOUR = 3
SPEED_STEP_KMH = 1.0
"""Many terminals drop the fraction of a speed, so the true one may be this much higher."""


def seconds_between(a: Point, b: Point) -> float:
    return (b.time_ms - a.time_ms) / 1000


def speeds_kmh(a: Point, b: Point, rules: EstimateRules) -> tuple[float, float] | None:
    """The lower and the higher reported speed, if both points have a believable one."""
    if a.speed_m_per_h is None or b.speed_m_per_h is None:
        return None
    low, high = a.speed_m_per_h / 1000, b.speed_m_per_h / 1000
    if low > high:
        low, high = high, low
    return (low, high) if high <= rules.max_speed_kmh else None


def is_reachable(distance_m: float, step_s: float, speed_kmh: float) -> bool:
    return distance_m <= speed_kmh * step_s / 3.6 + NOISE_M


def changes_datum(a: Point, b: Point) -> bool:
    return a.status is not None and b.status is not None and (a.status ^ b.status) & STATUS_OFFSET_DATUM != 0


def driven_m(chord: float, by_speed_m: float, step_s: float) -> float:
    """The chord cuts corners and the speeds miss stops, so where the speeds say more, meet them half-way."""
    if step_s > SPEEDS_DESCRIBE_S or (by_speed_m < chord and step_s > NOISY_STEP_S):
        return chord
    if by_speed_m < chord:
        at_most_m = by_speed_m + SPEED_STEP_KMH * step_s / 3.6
        return chord if chord <= at_most_m else (chord + at_most_m) / 2
    halfway_m, longest_m = (chord + by_speed_m) * 0.5, chord * DETOUR_RANGE[1]
    return halfway_m if halfway_m < longest_m else longest_m  # min() would cost more than the rest of this rule


def guess_m(before: Point, after: Point, shaky: bool, rules: EstimateRules) -> float:
    """The road across a gap. `shaky` says that the positions on either side were jumping about."""
    chord, gap_s = chord_m(before, after), seconds_between(before, after)
    if chord <= 2 * rules.parked_radius_m:
        return 0
    speeds = speeds_kmh(before, after, rules)
    by_speed_m = sum(speeds) / 7.2 * gap_s if speeds else 0
    by_chord_m = chord * rules.detour_factor
    reachable = is_reachable(chord, gap_s, max(rules.max_sustained_kmh, speeds[1] if speeds else 0))
    if speeds and gap_s <= SPEEDS_GUESS_S and (shaky or not reachable):
        return min(by_speed_m, by_chord_m)
    if not reachable:
        return 0
    if speeds and speeds[0] >= rules.drift_speed_kmh:
        by_chord_m = min(max((chord + by_speed_m) / 2, chord * DETOUR_RANGE[0]), chord * DETOUR_RANGE[1])
    elif speeds:  # it was moving at one end only, so it sped up or slowed down somewhere in the gap
        by_chord_m = max(by_chord_m, min(by_speed_m * min(1, SPEEDS_GUESS_S / gap_s), chord * MAX_DETOUR))
    return max(chord, min(by_chord_m, rules.max_sustained_kmh * gap_s / 3.6))
