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
        odometer.last = odometer.before_rise  # only one reading shows the last rise, and GPS saw nothing of it
    last, step = odometer.last, odometer.step
    if last.value_m == step.value_m and checks.has_stalled(0, (last.gps - step.gps).under_power(), rules):
        odometer.flags |= Flag.ODOMETER_STALLED.value
    else:
        end_step(odometer, last, rules)
    _end_leg(odometer, rules)
    return odometer.leg


def end_step(odometer: OdometerState, end: Reading, rules: EstimateRules) -> None:
    """End the open step at this reading. Its leg ends too if the counter has stalled, or the leg is long enough."""
    gps = totals.difference(end.gps, odometer.step.gps)
    read_m = end.value_m - odometer.step.value_m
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
        if gps.least_mm > 0:
            odometer.sparse_steps += 1
        if is_short:
            odometer.short_steps += 1
    if is_short:
        odometer.leg_missed_mm += checks.missed_mm(rise_mm, gps, end.value_m, rules)
    odometer.step = end
    odometer.step_is_blind = False
    odometer.pending = None
    leg_mm = end.gps.seen_mm - odometer.leg.gps.seen_mm
    if leg_mm >= rules.odometer_leg_km * 1e6 and not _awaits_evidence(odometer):
        _end_leg(odometer, rules)


def _awaits_evidence(odometer: OdometerState) -> bool:
    """Whether all of the leg's sparse steps were short, but they are still too few to show a wrong counter."""
    return 0 < odometer.short_steps == odometer.sparse_steps < checks.SHORT_STEPS


def _end_leg(odometer: OdometerState, rules: EstimateRules) -> None:
    """Pay for the open leg, up to the end of its last step: by the odometer if some unit makes it agree with GPS."""
    gps = odometer.step.gps - odometer.leg.gps
    read_m = odometer.step.value_m - odometer.leg.value_m
    watched_m = read_m - odometer.blind_read_m
    watched_mm = gps.seen_mm - odometer.blind_seen_mm
    rise_mm = read_m * 1000 * odometer.unit
    proven = watched_mm >= checks.UNIT_EVIDENCE_STEPS * checks.step_mm(rules)
    if not proven and checks.falls_short(rise_mm, gps, odometer.short_steps, odometer.sparse_steps, rules):
        unit = checks.unit_between_sparse_fixes(read_m, gps)
        proven = True
    else:
        unit = checks.unit_that_fits(watched_m, watched_mm, odometer.unit, rules)
    if unit is None or checks.has_stalled(read_m * 1000 * unit, gps, rules):
        pay(odometer, odometer.step, None, Flag.ODOMETER_DISAGREES)
        return
    if unit == odometer.unit:
        odometer.missed_mm += odometer.leg_missed_mm
    if proven:
        odometer.unit = unit
        odometer.unit_is_open = False
        odometer.first_unit = odometer.first_unit or unit
    odometer.compared_odometer_mm += round(watched_m * 1000 * unit)
    odometer.compared_gps_mm += watched_mm
    flag = None if unit == 1 else Flag.ODOMETER_RESCALED
    pay(odometer, odometer.step, round(read_m * 1000 * unit), flag)


def pay(odometer: OdometerState, end: Reading, odometer_mm: int | None, flag: Flag | None) -> None:
    """Add the way from the open leg's start to `end` to the day, and open a new leg. With no length, GPS's is taken."""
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
    odometer.step_is_blind = False
    odometer.pending = None
    odometer.blind_read_m = odometer.blind_seen_mm = 0
    odometer.sparse_steps = odometer.short_steps = odometer.leg_missed_mm = 0
