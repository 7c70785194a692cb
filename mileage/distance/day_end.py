"""Deciding, when a day ends, what was waiting for the next fix."""

from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance import gap_doubts, legs, lone_fixes, rises, strays
from mileage.distance.doubt import Doubt
from mileage.distance.gps_state import Excursion, GpsState
from mileage.distance.odometer_state import OdometerState
from mileage.distance.parts import Flag
from mileage.distance.rivals import may_have_driven
from mileage.distance.totals import GpsTotals

LEAP_DETOUR = 3
"""A counter bears out a leap of the position if it leaps by at most this many times the guess."""


def end_day(gps: GpsState, odometer: OdometerState | None, points: int, unplaced_mm: int, rules: EstimateRules) -> None:
    """Close both states, in place, so give it copies. An open excursion counts now.

    `unplaced_mm` is what the speeds say of the way since the last usable fix.
    """
    lone_fixes.end_day(gps, rules)
    if unplaced_mm:
        gps.note(Doubt(above_mm=unplaced_mm + unplaced_mm // 10), Flag.UNSEEN)
    since_ms = gps.last.time_ms - 1 if gps.last else 0
    if excursion := gps.excursion:
        if not excursion.confirmed:
            _judge_last_leap(gps, excursion, odometer, rules)
            _note_lost_end(gps, excursion)
        strays.end_excursion(gps)
        since_ms = excursion.home.fix.time_ms
    if odometer is not None and (excursion or gps.pace or gps.held_mm or unplaced_mm):
        _tell_readings(odometer, since_ms, gps.totals(points), rules)


def _tell_readings(odometer: OdometerState, since_ms: int, totals: GpsTotals, rules: EstimateRules) -> None:
    """The readings since an instant measure the same way as what GPS has only now counted, so they get its totals."""
    rival = odometer.rival
    if odometer.last.time_ms > since_ms and (rival is None or not rival.is_leap):
        odometer.last = structs.replace(odometer.last, gps=totals)
    elif rival is not None and rival.last.time_ms > since_ms:
        first = structs.replace(rival.first, gps=totals) if rival.first.time_ms > since_ms else rival.first
        is_leap = rival.is_leap or may_have_driven(odometer, first, False, rules)
        last = structs.replace(rival.last, gps=totals)
        odometer.rival = structs.replace(rival, first=first, last=last, is_leap=is_leap)


def _judge_last_leap(gps: GpsState, excursion: Excursion, odometer: OdometerState | None, rules: EstimateRules) -> None:
    """A frozen position that leaps in the last fix is a spike or a drive. Only a counter that leaps too can say."""
    if gps.last is None:
        return
    leap = strays.kept_back(excursion, gps.last, rules)
    if not leap.guessed_mm:
        return
    rise_mm = legs.rise_mm(odometer, odometer.last, odometer.rival.last) if odometer and odometer.rival else 0
    if not rises.is_short(rise_mm, leap) and rise_mm <= LEAP_DETOUR * leap.guessed_mm + rises.step_mm(rules):
        gps.count(leap)
        gps.go_on_from(gps.last)
    else:
        gps.note(Doubt(above_mm=leap.guessed_mm + 1000 * leap.doubt.above_m), Flag.UNSEEN)


def _note_lost_end(gps: GpsState, excursion: Excursion) -> None:
    """With no speeds, nothing measures the jump from a moving vehicle to a last fix that is wrong."""
    home = excursion.home
    was_moving = home.confirmed and excursion.home_since_ms == home.fix.time_ms
    if gps.last and was_moving and not excursion.held.seen_mm:
        gps.note(
            Doubt(above_mm=round(2 * gap_doubts.ROAD_KMH / 3.6 * (gps.last.time_ms - home.fix.time_ms))), Flag.UNSEEN
        )
