"""Judging each odometer reading: whether it fits, is wild, or begins a new count. `legs` pays for those that fit."""

from mileage.core.rules import EstimateRules
from mileage.distance import legs
from mileage.distance import odometer_checks as checks
from mileage.distance.odometer_state import MeasuredLeg, OdometerState, Reading
from mileage.distance.parts import Flag
from mileage.distance.steps import WATCHED_S
from mileage.distance.totals import GpsTotals

NEW_COUNT_READINGS = 3
"""It takes this many readings in a row that do not fit to begin a new count."""
UNSEEN = 3
"""No winding of the road explains a rise of this many times what GPS measured."""


def starting_at(reading: Reading, log: list[MeasuredLeg] | None = None) -> OdometerState:
    """The state after a day's first reading."""
    return OdometerState(reading, reading, reading, reading, log=log)


def add_reading(
    odometer: OdometerState,
    reading: Reading,
    has_fix: bool,
    gps_is_final: bool,
    rules: EstimateRules,
    held: GpsTotals | None,
) -> None:
    """Fold in the next reading. It repeats the last, flickers just below it, rises by what fits, or is doubted.

    `gps_is_final` is false while GPS may still revise the latest gap. `held` is what GPS has not counted yet.
    """
    last = odometer.last
    odometer.readings += 1
    if reading.value_m == last.value_m:
        odometer.last = reading
        odometer.suspect = None
        if odometer.doubtful_readings > 0:
            odometer.doubtful_readings += 1
        return
    if odometer.before_rise and _shows_a_wild_rise(odometer, odometer.before_rise, reading, rules):
        _undo_rise(odometer, odometer.before_rise)
        last = odometer.last
    rise_mm = _rise_mm(odometer, last, reading)
    if 0.0 >= rise_mm >= -checks.flicker_mm(rules):  # a flicker: keep the high-water mark
        odometer.last = Reading(last.value_m, reading.time_ms, reading.gps)
        odometer.suspect = None
    elif rise_mm > 0.0 and _fits(odometer, reading, rise_mm, gps_is_final, held, rules):
        _rise(odometer, reading, rise_mm, has_fix and not held, gps_is_final, rules)
    else:
        _doubt(odometer, reading, rules)


def takes_up(odometer: OdometerState, suspect: Reading, leap: GpsTotals, rules: EstimateRules) -> bool:
    """Accept a reading that was passed over, if it rose by what the position leapt. Returns whether it did."""
    rise_mm = _rise_mm(odometer, odometer.last, suspect)
    if checks.is_short(rise_mm, leap) or not checks.is_catching_up(rise_mm, leap, rules):
        return False
    odometer.flags |= Flag.ODOMETER_UNCONFIRMED.value
    _rise(odometer, suspect, rise_mm, has_fix=False, gps_is_final=False, rules=rules)
    return True


def _shows_a_wild_rise(odometer: OdometerState, before: Reading, reading: Reading, rules: EstimateRules) -> bool:
    """Whether the counter has fallen back, to a value that follows on from the one before its latest rise."""
    fell = -_rise_mm(odometer, odometer.last, reading) > checks.flicker_mm(rules)
    return fell and checks.is_possible(_rise_mm(odometer, before, reading), reading.time_ms - before.time_ms, rules)


def _undo_rise(odometer: OdometerState, before: Reading) -> None:
    if odometer.other_start == odometer.last:
        odometer.other_start = None
    odometer.last = before
    odometer.before_rise = None
    odometer.doubtful_readings = 0
    odometer.pending = None


def _fits(
    odometer: OdometerState,
    reading: Reading,
    rise_mm: float,
    gps_is_final: bool,
    held: GpsTotals | None,
    rules: EstimateRules,
) -> bool:
    """Whether a rise can be believed for now. Its step and its leg are still checked against GPS later."""
    possible = checks.is_possible(rise_mm, reading.time_ms - odometer.last.time_ms, rules)
    if possible and not odometer.unit_is_open:
        return True
    gps = reading.gps - odometer.step.gps
    is_watched = gps_is_final and not (odometer.step_is_blind or gps.blind_steps)
    if odometer.unit_is_open and is_watched and _gps_moved(odometer, reading):
        return True  # its leg will say in which unit it counts
    if held:
        gps = gps + held
    if possible and (gps.guessed_mm or rise_mm <= UNSEEN * gps.seen_mm + checks.flicker_mm(rules) or not gps.seen_mm):
        return True
    since_last_rise_ms = reading.time_ms - (odometer.risen_ms or odometer.first.time_ms)
    if gps.guessed_mm and checks.is_possible(rise_mm, since_last_rise_ms, rules):
        odometer.flags |= Flag.ODOMETER_UNCONFIRMED.value
        return True  # it was kept back during a drive that GPS did not see either
    return checks.is_catching_up(_rise_mm(odometer, odometer.step, reading), gps, rules)


def _rise_mm(odometer: OdometerState, start: Reading, end: Reading) -> float:
    return (end.value_m - start.value_m) * 1000 * odometer.unit


def _gps_moved(odometer: OdometerState, reading: Reading) -> bool:
    """Whether GPS has measured anything since the last reading."""
    now, before = reading.gps, odometer.last.gps
    return now.seen_mm > before.seen_mm or now.guessed_mm > before.guessed_mm


def _rise(
    odometer: OdometerState, reading: Reading, rise_mm: float, has_fix: bool, gps_is_final: bool, rules: EstimateRules
) -> None:
    """Accept a reading that rose, and end the open step at it if that can be done.

    A step ends only where GPS is level with the counter; else a tunnel's length would count twice.
    """
    if odometer.pending and reading.gps.gaps > odometer.pending.gps.gaps:
        legs.end_step(odometer, odometer.pending, rules)
        rise_mm = _rise_mm(odometer, odometer.last, reading)  # that may have changed the unit
    level = _gps_moved(odometer, reading)
    odometer.before_rise = None
    odometer.doubtful_readings = 0
    odometer.old_count = None
    odometer.risen_ms = reading.time_ms
    if _is_explained(odometer, reading, rise_mm, rules):
        if level and not odometer.borne_out:
            _bear_out(odometer)
    elif not (odometer.unit_is_open and level):
        _note_unseen_rise(odometer, reading, has_fix, rules)
        level = False
    odometer.last = reading
    odometer.suspect = None
    odometer.pending = None
    if not level:
        odometer.step_is_blind = True
    elif gps_is_final:
        legs.end_step(odometer, reading, rules)
    else:
        odometer.pending = reading


def _is_explained(odometer: OdometerState, reading: Reading, rise_mm: float, rules: EstimateRules) -> bool:
    """Whether a rise is too small to doubt, or is what GPS has seen since the last step ended."""
    if rise_mm <= checks.flicker_mm(rules):
        return True
    step_start = odometer.pending or odometer.step
    return checks.is_catching_up(rise_mm, reading.gps - step_start.gps, rules)


def _note_unseen_rise(odometer: OdometerState, reading: Reading, has_fix: bool, rules: EstimateRules) -> None:
    """Keep the reading before a rise that GPS did not see, since a later one may show that the rise was wild."""
    last = odometer.last
    odometer.before_rise = last
    has_paused = has_fix and reading.time_ms - last.time_ms > WATCHED_S * 1000
    explicable_mm = UNSEEN * (reading.gps - last.gps).total_mm + checks.flicker_mm(rules)
    leapt_in_a_pause = has_paused and _rise_mm(odometer, last, reading) > explicable_mm
    odometer.doubtful_readings = 1 if leapt_in_a_pause and odometer.borne_out else 0
    if _is_at_first_value(odometer):
        odometer.other_start = reading
        odometer.first_is_lone = leapt_in_a_pause and last == odometer.first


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
        odometer.suspect = reading
        odometer.suspects = 0
    odometer.suspects += 1
    odometer.passed_over += 1
    elapsed_ms = reading.time_ms - odometer.suspect.time_ms
    if odometer.suspects < NEW_COUNT_READINGS or elapsed_ms < rules.odometer_settle_s * 1000:
        return
    steady = checks.is_possible(_rise_mm(odometer, odometer.suspect, reading), elapsed_ms, rules)
    odometer.passed_over -= odometer.suspects
    _start_new_count(odometer, odometer.suspect if steady else reading, rules)
    has_risen = reading.value_m > odometer.step.value_m
    odometer.step_is_blind = has_risen and reading.gps.seen_mm == odometer.step.gps.seen_mm
    odometer.last = reading
    odometer.suspect = None
    odometer.pending = None
    odometer.before_rise = None


def _start_new_count(odometer: OdometerState, start: Reading, rules: EstimateRules) -> None:
    """Go on from a reading that does not follow from the last. GPS measures the way between the two counts."""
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
