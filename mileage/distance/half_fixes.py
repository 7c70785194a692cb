"""A latitude and a longitude that arrive apart. Each fix is then first reported with one coordinate out of date.

Such a *half fix* is a corner of a staircase, which is up to 1.4 times as long as the road.
"""

from mileage.core import geo
from mileage.core.point import Point
from mileage.distance import steps
from mileage.distance.gps_state import GpsState, HalfFixes

LEAST_STEP_MS = 1000
COMPLETED_WITHIN_MS = 3000
PROOF = 2
"""After this many half fixes in a row were completed at once, the next is taken for one too."""


def is_half(gps: GpsState, last: Point, fix: Point) -> bool:
    """Whether the fix is one to pass over, since the next point will complete it, or it completes one."""
    known = gps.half_fixes
    changes_latitude = fix.lat_e7 != last.lat_e7
    changes_one = changes_latitude != (fix.lon_e7 != last.lon_e7)
    step_ms = fix.time_ms - last.time_ms
    if known is not None and known.step_ms:  # the point before this one may have been a half fix
        if _completes(known, changes_one, changes_latitude, step_ms):
            gps.half_fixes = HalfFixes(known.is_latitude_first, 0, min(PROOF, known.completed + 1))
            return known.completed < PROOF and _cut_the_corner(gps, known, last, fix)
        gps.half_fixes = known = None
    if not changes_one or step_ms < LEAST_STEP_MS:
        return False
    completed = known.completed if known is not None and known.is_latitude_first == changes_latitude else 0
    gps.half_fixes = HalfFixes(changes_latitude, step_ms, completed, round(geo.chord_m(last, fix)), gps.seen_mm)
    return completed >= PROOF


def _completes(known: HalfFixes, changes_one: bool, changes_latitude: bool, step_ms: int) -> bool:
    """Whether this step completes the half fix before it."""
    if known.completed >= PROOF:  # that one was passed over, so this step begins at the fix before it
        return step_ms - known.step_ms <= COMPLETED_WITHIN_MS
    changes_the_other = changes_one and changes_latitude != known.is_latitude_first
    return changes_the_other and step_ms <= min(COMPLETED_WITHIN_MS, known.step_ms)


def _cut_the_corner(gps: GpsState, known: HalfFixes, half: Point, fix: Point) -> bool:
    """Make the step to a half fix that was counted as long as the way to the whole one. Returns whether it did."""
    rest_m = geo.chord_m(half, fix)
    if rest_m <= steps.NOISE_M or gps.trusted != half or gps.excursion or not gps.confirmed:
        return False
    whole_mm = round(geo.length_m(known.length_m, rest_m) * 1000)
    gps.seen_mm = max(gps.seen_mm, known.seen_mm + whole_mm)
    gps.go_on_from(fix)
    gps.pace = None
    return True
