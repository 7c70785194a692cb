"""What a tracker missed by waking late, or by dying in mid-drive, belongs to that drive and not to the whole silence.

Say a van is silent all night, and its first report has it at 60 km/h and 2 km further on. Those 2 km are pinned into
the two minutes before that report. Metres that such ends cannot explain are all shared by time.
"""

from mileage.distance.parts import NOTABLE_MM
from mileage.distance.pieces import Piece, Pin

MOVING_KMH = 5
"""A vehicle is on a drive from this speed on."""
LEAST_KMH = 30
"""A missed part of a drive is taken to have at least this pace, since a vehicle is slow where it sets off."""
WAKING_MS = 600_000
DYING_MS = 3_600_000
"""The most of a drive that a tracker is taken to have missed at its start, and at its end."""
RESTING_MS = 900_000
"""A silence that leaves less than this time for a stop is all one drive."""


def pins(silence: Piece, before_kmh: float, after_kmh: float) -> tuple[Pin, ...]:
    """Where a silence's metres lie, given the speeds at its two ends. With no pins, they are shared by time.

    Up to a kilometre goes with the next drive whatever the speeds, since odometers count whole kilometres.
    """
    if silence.metres <= 0 or silence.doubt is None:  # a day of an earlier method stays as it was billed
        return ()
    waking_kmh = max(LEAST_KMH, after_kmh)
    dying_kmh = max(LEAST_KMH, before_kmh)
    was_moving = before_kmh >= MOVING_KMH
    waking_m = 0
    if after_kmh >= MOVING_KMH:
        waking_m = _missed_by_waking_m(silence, waking_kmh)
    elif not was_moving and 1000 * silence.metres <= NOTABLE_MM:
        waking_m = silence.metres
    dying_m = silence.metres - waking_m
    if dying_m > was_moving * dying_kmh * DYING_MS / 3600:
        return ()

    stopped_ms = silence.start_ms + round(dying_m * 3600 / dying_kmh)
    set_off_ms = silence.end_ms - round(waking_m * 3600 / waking_kmh)
    if set_off_ms - stopped_ms < RESTING_MS:
        return ()
    ends = (stopped_ms, dying_m), (set_off_ms, dying_m)
    return tuple(pin for pin in ends if silence.start_ms < pin[0] < silence.end_ms)


def _missed_by_waking_m(silence: Piece, kmh: float) -> int:
    """A guess is longer than the straight line, so it goes to the drive whole if the least that it may be does."""
    most_m = round(kmh * WAKING_MS / 3600)
    least_m = silence.metres
    if silence.guessed_m and silence.doubt:
        least_m -= silence.doubt.below_m
    return silence.metres if least_m <= most_m else most_m
