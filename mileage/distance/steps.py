"""How far a vehicle went between two fixes. No state: `gps` decides which rule applies."""

from mileage.point import STATUS_OFFSET_DATUM, Point
from mileage.rules import EstimateRules

NOISE_M = 25.0
"""Two fixes of one spot differ by up to this."""
SPEED_MARGIN_KMH = 20.0
"""Between two reports the vehicle may have gone this much faster, plus 1 km/h for each second between them."""
SPEEDS_DESCRIBE_S = 120.0
"""Over a longer step, the speeds at its ends say little about the middle."""
NOISY_STEP_S = 5.0
"""Over a step this short, noise makes the chord too long about as often as bends make it too short."""
DETOUR_RANGE = (1.05, 1.8)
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
