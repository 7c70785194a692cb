"""A *short gap*: one step that is far longer than the one before it, but too short to be guessed as a gap.

It is measured like any other step. If the vehicle was on its way at both ends, it may have driven all the time.
"""

from mileage.distance import steps
from mileage.distance.doubt import by_chance
from mileage.distance.gap_doubts import ROLLED_FASTER
from mileage.distance.gps_state import GpsState
from mileage.distance.parts import Flag
from mileage.distance.steps import Speeds

LONGER = 3
"""A short gap lasts at least this many times as long as the step before it."""
STRAIGHT = 0.95
"""A chord that is this share of what the pace gives was the road."""


def follow(gps: GpsState, chord: float, step_s: float, speeds: Speeds | None, before_mm: int, before_ms: int) -> None:
    """Take a step of over a minute. `before_mm` and `before_ms` are the move before it, or 0 if there was none.

    With no speeds, the doubt waits for `resume`, since a terminal may also report less often once it has parked.
    """
    if not gps.confirmed or step_s * 1000 < LONGER * before_ms:
        return
    if speeds is None and before_ms:
        gps.hidden_m = _hidden_m(chord, before_mm / before_ms * 3.6, step_s)
    elif speeds is not None and speeds.low >= steps.SLOW_KMH:
        _note(gps, _hidden_m(chord, (speeds.low + speeds.high) / 2, step_s))


def resume(gps: GpsState, chord: float, step_s: float) -> None:
    """Take the step after a short gap with no speeds, which shows whether the vehicle was still on its way."""
    if chord * 3.6 >= steps.SLOW_KMH * step_s:
        _note(gps, gps.hidden_m)
    gps.hidden_m = 0


def _hidden_m(chord: float, pace_kmh: float, step_s: float) -> int:
    """How much further than the chord the vehicle may have gone at this pace."""
    by_pace_m = pace_kmh / 3.6 * step_s
    if pace_kmh < steps.SLOW_KMH or chord >= by_pace_m * STRAIGHT:
        return 0
    return round((by_pace_m - chord) * ROLLED_FASTER)


def _note(gps: GpsState, hidden_m: int) -> None:
    gps.note(by_chance(0, hidden_m), Flag.GAP)
