"""Deciding, when a day ends, what was waiting for the next fix."""

from copy import copy

from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance import gaps, legs, strays
from mileage.distance.gps_state import Excursion, GpsState
from mileage.distance.odometer import takes_up
from mileage.distance.odometer_state import OdometerState


def end_day(gps: GpsState, odometer: OdometerState | None, points: int, rules: EstimateRules) -> None:
    """Close both states, in place, so give it copies. An open excursion counts now, unless the odometer measured it."""
    if (excursion := gps.excursion) is None:
        return
    if not excursion.confirmed:
        _judge_last_leap(gps, excursion, odometer, rules)
        _note_lost_end(gps, excursion)
    since_ms = excursion.home.fix.time_ms
    if odometer is None or not _is_billed_since(odometer, since_ms, rules):
        strays.end_excursion(gps)
        if odometer and odometer.last.time_ms > since_ms:
            odometer.last = structs.replace(odometer.last, gps=gps.totals(points))


def _judge_last_leap(gps: GpsState, excursion: Excursion, odometer: OdometerState | None, rules: EstimateRules) -> None:
    """A frozen position that leaps in the last fix is a spike or a drive. Only a counter that leaps too can say."""
    if gps.last is None:
        return
    leap = strays.kept_back(excursion, gps.last, rules)
    if not leap.guessed_mm:
        return
    if odometer and odometer.suspect and not odometer.pending and takes_up(odometer, odometer.suspect, leap, rules):
        gps.go_on_from(gps.last)
    else:
        gps.unseen_mm += leap.guessed_mm


def _note_lost_end(gps: GpsState, excursion: Excursion) -> None:
    """With no speeds, nothing measures the jump from a moving vehicle to a last fix that is wrong."""
    home = excursion.home
    was_moving = home.confirmed and excursion.home_since_ms == home.fix.time_ms
    if gps.last and was_moving and not excursion.held.seen_mm:
        gps.unseen_mm += round(gaps.TOWN_KMH / 3.6 * (gps.last.time_ms - home.fix.time_ms))


def _is_billed_since(odometer: OdometerState, since_ms: int, rules: EstimateRules) -> bool:
    """Whether the odometer measures the time since an instant.

    A counter that has risen may still be overruled, by what GPS saw earlier in its leg. So a copy is closed to see.
    """
    if min(odometer.last.time_ms, odometer.risen_ms) <= since_ms:
        return False
    trial = copy(odometer)
    trial.log = None
    legs.close(trial, rules)
    return trial.paid.gps_mm <= odometer.paid.gps_mm
