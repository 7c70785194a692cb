"""Deciding, stretch by stretch, whether the odometer or GPS measures a day.

A *step* runs from one rise of the counter to the next. A *leg* is about ten kilometres of steps. Each step is
checked for a stalled counter and each leg against GPS; whatever fails is billed by GPS instead.
"""

from mileage.core.rules import EstimateRules
from mileage.distance import odometer_checks as checks
from mileage.distance import totals
from mileage.distance.odometer_state import MeasuredLeg, OdometerState, Reading
from mileage.distance.parts import Flag, Parts


def close(odometer: OdometerState, rules: EstimateRules) -> Reading:
    """Pay up to the last reading that can be billed, and return it. GPS measures whatever follows."""
    if odometer.before_rise and odometer.doubtful_readings == 1:
        odometer.last = odometer.before_rise
    last, step = odometer.last, odometer.step
    if last.value_m == step.value_m and checks.has_stalled(0, (last.gps - step.gps).under_power(), rules):
        odometer.flags |= Flag.ODOMETER_STALLED.value
    else:
        end_step(odometer, last, rules)
    _end_leg(odometer, rules)
    return odometer.leg


def end_step(odometer: OdometerState, end: Reading, rules: EstimateRules) -> None:
    gps, read_m = totals.difference(end.gps, odometer.step.gps), end.value_m - odometer.step.value_m
    rise_mm = read_m * 1000 * odometer.unit
    if checks.has_stalled(rise_mm, gps, rules):
        _end_leg(odometer, rules)
        if checks.has_stalled(rise_mm, gps.under_power(), rules):
            pay(odometer, end, None, Flag.ODOMETER_STALLED)
        else:
            pay(odometer, end, round(rise_mm), Flag.TRANSPORTED)
        return
    is_short = checks.is_short(rise_mm, gps)
    if odometer.step_is_blind or gps.blind_steps:
        odometer.blind_read_m += read_m
        odometer.blind_seen_mm += gps.seen_mm
        odometer.sparse_steps += gps.least_mm > 0
        odometer.short_steps += is_short
    if is_short:
        odometer.leg_missed_mm += checks.missed_mm(rise_mm, gps, end.value_m, rules)
    odometer.step, odometer.step_is_blind, odometer.pending = end, False, None
    if end.gps.seen_mm - odometer.leg.gps.seen_mm >= rules.odometer_leg_km * 1e6 and not _awaits_evidence(odometer):
        _end_leg(odometer, rules)


def _awaits_evidence(odometer: OdometerState) -> bool:
    return 0 < odometer.short_steps == odometer.sparse_steps < checks.SHORT_STEPS


def _end_leg(odometer: OdometerState, rules: EstimateRules) -> None:
    gps, read_m = odometer.step.gps - odometer.leg.gps, odometer.step.value_m - odometer.leg.value_m
    watched_m, watched_mm = read_m - odometer.blind_read_m, gps.seen_mm - odometer.blind_seen_mm
    proven = watched_mm >= checks.UNIT_EVIDENCE_STEPS * checks.step_mm(rules)
    if not proven and checks.falls_short(
        read_m * 1000 * odometer.unit, gps, odometer.short_steps, odometer.sparse_steps, rules
    ):
        unit, proven = checks.unit_between_sparse_fixes(read_m, gps), True
    else:
        unit = checks.unit_that_fits(watched_m, watched_mm, odometer.unit, rules)
    if unit is None or checks.has_stalled(read_m * 1000 * unit, gps, rules):
        pay(odometer, odometer.step, None, Flag.ODOMETER_DISAGREES)
        return
    odometer.missed_mm += odometer.leg_missed_mm if unit == odometer.unit else 0
    if proven:
        odometer.unit, odometer.unit_is_open, odometer.first_unit = unit, False, odometer.first_unit or unit
    odometer.compared_odometer_mm += round(watched_m * 1000 * unit)
    odometer.compared_gps_mm += watched_mm
    pay(odometer, odometer.step, round(read_m * 1000 * unit), None if unit == 1 else Flag.ODOMETER_RESCALED)


def pay(odometer: OdometerState, end: Reading, odometer_mm: int | None, flag: Flag | None) -> None:
    if odometer_mm is None:
        gps = end.gps - odometer.leg.gps
        odometer.paid += Parts(gps_mm=gps.seen_mm, guessed_mm=gps.guessed_mm)
    else:
        odometer.paid += Parts(odometer_mm)
    if flag:
        odometer.flags |= flag.value
    if odometer.log is not None:
        odometer.log.append(MeasuredLeg(odometer.leg, end, odometer_mm, flag))
    odometer.leg = odometer.step = end
    odometer.step_is_blind, odometer.blind_read_m, odometer.blind_seen_mm, odometer.pending = False, 0, 0, None
    odometer.sparse_steps = odometer.short_steps = odometer.leg_missed_mm = 0
