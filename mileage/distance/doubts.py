"""What a day's own points leave in doubt. `figure` turns these flags into a grade."""

from mileage.core.rules import EstimateRules
from mileage.distance import odometer_checks
from mileage.distance.gps_state import GpsState
from mileage.distance.odometer_state import OdometerState
from mileage.distance.parts import Flag, Parts

DOUBT_MM, DOUBT_SHARE = 400_000, 0.015
"""A day that one cause may put out by more than both is not GOOD. That leaves room for its ordinary error."""
MIN_WILD, JUMPY_SHARE, WILD_SHARE = 3, 0.05, 0.2
"""From this many, and these shares of the fixes and of the readings, impossible values are worth a look."""
COARSE_BELOW_MM, SPARSE_READINGS_MS = 50_000_000, 900_000
"""Below this, one km is over 2% of the day."""
BEND_ERROR = 1.2
"""The metres added for bends may be out by this many times the root of the sum of their squares."""

_JUMPED, _SPARSE, _UNSEEN, _SPEEDLESS = map(int, (Flag.POSITIONS_JUMPED, Flag.SPARSE, Flag.UNSEEN, Flag.SPEEDLESS))
"""As plain numbers, which combine faster than an enum's members."""


def about_the_odometer(odometer: OdometerState, rules: EstimateRules) -> int:
    """The flags for what the odometer did during the day, and for how it compares with GPS."""
    flags = odometer.flags
    if odometer.first_unit:  # GPS has watched this counter, so a leap of it is believed
        flags &= ~Flag.ODOMETER_UNCONFIRMED.value
    compared_mm = odometer.compared_gps_mm
    difference_mm = abs(odometer.compared_odometer_mm - compared_mm)
    if difference_mm > compared_mm * rules.odometer_flag_above + odometer_checks.step_mm(rules):
        flags |= Flag.ODOMETER_DISAGREES.value
    if _matters(odometer.missed_mm, odometer.paid):
        flags |= Flag.ODOMETER_SHORT.value
    if odometer.passed_over >= max(MIN_WILD, odometer.readings * WILD_SHARE):
        flags |= Flag.ODOMETER_JUMPED.value
    return flags


def about_whole_kilometres(odometer: OdometerState, parts: Parts) -> int:
    """`COARSE` for a short day that rests on a few readings in whole km, and otherwise 0.

    A tachograph's few readings are cut to whole km, with no fixes between them. A long day can bear that.
    """
    first, last = odometer.first, odometer.last
    is_sparse = last.time_ms - first.time_ms >= SPARSE_READINGS_MS * (odometer.readings - 1) and not last.gps.seen_mm
    is_whole = not (first.value_m % 1000 or last.value_m % 1000)
    return Flag.COARSE.value if is_sparse and is_whole and 0 < parts.odometer_mm < COARSE_BELOW_MM else 0


def about_the_positions(gps: GpsState, unplaced_mm: int, parts: Parts, has_odometer: bool) -> int:
    """The flags for what is wrong with the positions. Their errors count only as far as the day rests on them."""
    by_gps_mm = parts.gps_mm + parts.guessed_mm
    if has_odometer and not _matters(by_gps_mm, parts):
        return 0
    share = by_gps_mm / parts.total_mm if has_odometer else 1
    flags = gps.flags
    if parts.gps_mm > parts.odometer_mm and gps.jumps >= max(MIN_WILD, gps.fixes * JUMPY_SHARE):
        flags |= _JUMPED
    for flag, doubt_mm in (
        (_JUMPED, gps.jumped_mm),
        (_SPARSE, gps.sparse_mm + BEND_ERROR * 1000 * gps.bends_m2**0.5),
        (_UNSEEN, gps.unseen_mm + unplaced_mm),
        (_SPEEDLESS, gps.speedless_mm + gps.held_mm),
    ):
        if _matters(doubt_mm * share, parts):
            flags |= flag
    return flags


def _matters(doubt_mm: float, parts: Parts) -> bool:
    return doubt_mm > DOUBT_MM and doubt_mm > parts.total_mm * DOUBT_SHARE
