"""A latitude and a longitude that arrive apart. Each fix is then first reported with one coordinate out of date.

Such a *half fix* is a corner of a staircase, which is up to 1.4 times as long as the road.
"""

from mileage.core.point import Point
from mileage.distance.gps_state import GpsState, HalfFixes

COMPLETED_WITHIN_MS = 3000
PROOF = 2
"""After this many half fixes in a row were completed at once, the next is taken for one too."""


def is_half(gps: GpsState, last: Point, fix: Point) -> bool:
    """Whether the fix is one to pass over, since the next point will complete it."""
    known = gps.half_fixes
    changes_latitude = fix.lat_e7 != last.lat_e7
    changes_one = changes_latitude != (fix.lon_e7 != last.lon_e7)
    step_ms = fix.time_ms - last.time_ms
    if known and known.step_ms:  # the point before this one may have been a half fix
        return _follows_half(gps, known, changes_one, changes_latitude, step_ms)
    if not changes_one or step_ms <= 1000:
        return False
    completed = known.completed if known and known.is_latitude_first == changes_latitude else 0
    gps.half_fixes = HalfFixes(changes_latitude, step_ms, completed)
    return completed >= PROOF


def _follows_half(gps: GpsState, known: HalfFixes, changes_one: bool, changes_latitude: bool, step_ms: int) -> bool:
    if known.completed >= PROOF:  # that one was passed over, so this step begins at the fix before it
        is_completed = step_ms - known.step_ms <= COMPLETED_WITHIN_MS
    else:
        changes_the_other = changes_one and changes_latitude != known.is_latitude_first
        is_completed = changes_the_other and step_ms <= COMPLETED_WITHIN_MS and 2 * step_ms <= known.step_ms
    gps.half_fixes = HalfFixes(known.is_latitude_first, 0, min(PROOF, known.completed + 1)) if is_completed else None
    return False
