"""The speed that a fix shows against the one before it, as fixes arrive."""

from msgspec import Struct

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import SegmentRules


class Previous(Struct, array_like=True, gc=False):
    """The last fix that was believed. It is stored, so fields are only ever added at the end."""

    fix: Point
    suspect: Point | None = None
    """A later one that could not be reached from it. If the next fix follows on from this, `fix` was the wrong one."""


def follow(previous: Previous, fix: Point, rules: SegmentRules) -> float | None:
    """The speed from the previous fix to this one, in km/h. It moves `previous` on, in place.

    The result is None for a fix that is late or impossible, or that comes after a gap.
    """
    if fix.time_ms <= (previous.suspect or previous.fix).time_ms:
        return None
    for before in filter(None, (previous.fix, previous.suspect)):
        elapsed_ms = fix.time_ms - before.time_ms
        speed_kmh = chord_m(before, fix) * 3600 / elapsed_ms
        if speed_kmh <= rules.max_speed_kmh:
            previous.fix, previous.suspect = fix, None
            return speed_kmh if elapsed_ms <= rules.max_gap_ms else None
    previous.suspect = fix
    return None
