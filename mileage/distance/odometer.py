"""Judging each odometer reading: whether it fits, is wild, or begins a new count. `legs` pays for those that fit."""

from mileage.core.rules import EstimateRules
from mileage.distance import legs
from mileage.distance import odometer_checks as checks
from mileage.distance.odometer_state import MeasuredLeg, OdometerState, Reading
from mileage.distance.parts import Flag
from mileage.distance.steps import WATCHED_S
from mileage.distance.totals import GpsTotals

NEW_COUNT_READINGS = 3
UNSEEN = 3
"""No winding of the road explains a rise of this many times what GPS measured."""


def starting_at(reading: Reading, log: list[MeasuredLeg] | None = None) -> OdometerState:
    return OdometerState(reading, reading, reading, reading, log=log)


def add_reading(
    odometer: OdometerState,
    reading: Reading,
    has_fix: bool,
    gps_is_final: bool,
    rules: EstimateRules,
    held: GpsTotals | None,
) -> None:
    """`gps_is_final` is false while GPS may still revise the latest gap. `held` is what it has not counted yet."""
    last = odometer.last
    odometer.readings += 1
    if reading.value_m == last.value_m:
        odometer.last, odometer.suspect = reading, None
        odometer.doubtful_readings += odometer.doubtful_readings > 0
        return
    if odometer.before_rise and _shows_a_wild_rise(odometer, odometer.before_rise, reading, rules):
        odometer.other_start = None if odometer.other_start == last else odometer.other_start
        last = odometer.last = odometer.before_rise
        odometer.before_rise, odometer.doubtful_readings, odometer.pending = None, 0, None
    rise_mm = _rise_mm(odometer, last, reading)
    if 0.0 >= rise_mm >= -checks.flicker_mm(rules):  # a flicker: keep the high-water mark
        odometer.last, odometer.suspect = Reading(last.value_m, reading.time_ms, reading.gps), None
    elif rise_mm > 0.0 and _fits(odometer, reading, rise_mm, gps_is_final, held, rules):
        _rise(odometer, reading, rise_mm, has_fix and not held, gps_is_final, rules)
    else:
        _doubt(odometer, reading, rules)


def takes_up(odometer: OdometerState, suspect: Reading, leap: GpsTotals, rules: EstimateRules) -> bool:
    """Accept a reading that was passed over, if it rose by what the position leapt."""
    rise_mm = _rise_mm(odometer, odometer.last, suspect)
    if checks.is_short(rise_mm, leap) or not checks.is_catching_up(rise_mm, leap, rules):
        return False
    odometer.flags |= Flag.ODOMETER_UNCONFIRMED.value
    _rise(odometer, suspect, rise_mm, False, False, rules)
    return True


def _shows_a_wild_rise(odometer: OdometerState, before: Reading, reading: Reading, rules: EstimateRules) -> bool:
    fell = -_rise_mm(odometer, odometer.last, reading) > checks.flicker_mm(rules)
    return fell and checks.is_possible(_rise_mm(odometer, before, reading), reading.time_ms - before.time_ms, rules)


def _fits(
    odometer: OdometerState,
    reading: Reading,
    rise_mm: float,
    gps_is_final: bool,
    held: GpsTotals | None,
    rules: EstimateRules,
) -> bool:
    possible = checks.is_possible(rise_mm, reading.time_ms - odometer.last.time_ms, rules)
    if possible and not odometer.unit_is_open:
        return True
    gps = reading.gps - odometer.step.gps
    if (
        odometer.unit_is_open
        and gps_is_final
        and not (odometer.step_is_blind or gps.blind_steps)
        and _gps_moved(odometer, reading)
    ):
        return True
    gps = gps + held if held else gps
    if possible and (gps.guessed_mm or rise_mm <= UNSEEN * gps.seen_mm + checks.flicker_mm(rules) or not gps.seen_mm):
        return True
    if gps.guessed_mm and checks.is_possible(
        rise_mm, reading.time_ms - (odometer.risen_ms or odometer.first.time_ms), rules
    ):
        odometer.flags |= Flag.ODOMETER_UNCONFIRMED.value
        return True  # it was kept back during a drive that GPS did not see either
    return checks.is_catching_up(_rise_mm(odometer, odometer.step, reading), gps, rules)


def _rise_mm(odometer: OdometerState, start: Reading, end: Reading) -> float:
    return (end.value_m - start.value_m) * 1000 * odometer.unit


def _gps_moved(odometer: OdometerState, reading: Reading) -> bool:
    now, before = reading.gps, odometer.last.gps
    return now.seen_mm > before.seen_mm or now.guessed_mm > before.guessed_mm


def _rise(
    odometer: OdometerState, reading: Reading, rise_mm: float, has_fix: bool, gps_is_final: bool, rules: EstimateRules
) -> None:
    """A step ends only where GPS is level with the counter; else a tunnel's length would count twice."""
    if odometer.pending and reading.gps.gaps > odometer.pending.gps.gaps:
        legs.end_step(odometer, odometer.pending, rules)
        rise_mm = _rise_mm(odometer, odometer.last, reading)  # that may have changed the unit
    level = _gps_moved(odometer, reading)
    odometer.before_rise, odometer.doubtful_readings, odometer.old_count, odometer.risen_ms = (
        None,
        0,
        None,
        reading.time_ms,
    )
    if rise_mm <= checks.flicker_mm(rules) or checks.is_catching_up(
        rise_mm, reading.gps - (odometer.pending or odometer.step).gps, rules
    ):
        if level and not odometer.borne_out:
            _bear_out(odometer)
    elif not (odometer.unit_is_open and level):
        _note_unseen_rise(odometer, reading, has_fix, rules)
        level = False
    odometer.last, odometer.suspect, odometer.pending = reading, None, None
    if not level:
        odometer.step_is_blind = True
    elif gps_is_final:
        legs.end_step(odometer, reading, rules)
    else:
        odometer.pending = reading


def _note_unseen_rise(odometer: OdometerState, reading: Reading, has_fix: bool, rules: EstimateRules) -> None:
    last = odometer.before_rise = odometer.last
    after_a_pause = has_fix and reading.time_ms - last.time_ms > WATCHED_S * 1000
    after_a_pause &= _rise_mm(odometer, last, reading) > UNSEEN * (reading.gps - last.gps).total_mm + checks.flicker_mm(
        rules
    )
    odometer.doubtful_readings = int(after_a_pause and odometer.borne_out)
    if _is_at_first_value(odometer):
        odometer.other_start, odometer.first_is_lone = reading, after_a_pause and last == odometer.first


def _bear_out(odometer: OdometerState) -> None:
    """The counter follows GPS, so a lone first reading from which it leapt during a pause was probably wrong."""
    odometer.borne_out = True
    if odometer.first_is_lone and odometer.other_start and odometer.step == odometer.first:
        odometer.first, odometer.other_start = odometer.other_start, odometer.first
        odometer.leg = odometer.step = odometer.first


def _is_at_first_value(odometer: OdometerState) -> bool:
    return odometer.last.value_m == odometer.first.value_m and odometer.leg == odometer.first


def _doubt(odometer: OdometerState, reading: Reading, rules: EstimateRules) -> None:
    """A reading that does not fit is passed over as a spike, until such readings persist."""
    if odometer.suspect is None:
        odometer.suspect, odometer.suspects = reading, 0
    odometer.suspects += 1
    odometer.passed_over += 1
    elapsed_ms = reading.time_ms - odometer.suspect.time_ms
    if odometer.suspects < NEW_COUNT_READINGS or elapsed_ms < rules.odometer_settle_s * 1000:
        return
    steady = checks.is_possible(_rise_mm(odometer, odometer.suspect, reading), elapsed_ms, rules)
    odometer.passed_over -= odometer.suspects
    _start_new_count(odometer, odometer.suspect if steady else reading, rules)
    odometer.step_is_blind = (
        reading.value_m > odometer.step.value_m and reading.gps.seen_mm == odometer.step.gps.seen_mm
    )
    odometer.last, odometer.suspect, odometer.pending, odometer.before_rise = reading, None, None, None


def _start_new_count(odometer: OdometerState, start: Reading, rules: EstimateRules) -> None:
    if odometer.step.value_m <= start.value_m < odometer.last.value_m:
        return  # the open step's rise was the spike, and has not been paid
    if _is_at_first_value(odometer) and _is_early(odometer, rules):
        odometer.first = odometer.leg = odometer.step = start  # the day's first readings were the spike
    else:
        if _is_at_first_value(odometer):
            odometer.other_start = start
        odometer.old_count = legs.close(odometer, rules)
        legs.pay(odometer, start, None, Flag.ODOMETER_JUMPED)
    odometer.unit_is_open = True


def _is_early(odometer: OdometerState, rules: EstimateRules) -> bool:
    return odometer.last.time_ms - odometer.first.time_ms < rules.odometer_settle_s * 1000
