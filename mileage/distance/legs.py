"""Cutting the odometer's readings into legs, and sorting those by how they compare with GPS. Nothing is billed yet.

A *step* runs from one rise of the counter to the next. A *leg* is about ten kilometres of steps that GPS followed, or
else one step. The legs of one kind are added up within their run, so a day's state does not grow with its length.
"""

from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance import rises, totals
from mileage.distance.doubt import NO_DOUBT, Doubt, towards
from mileage.distance.odometer_state import (
    BLIND,
    BRIDGED,
    CATCHING_UP,
    DISPUTED,
    FOLLOWED,
    NO_TESTIMONY,
    STALLED,
    WATCHED,
    Leg,
    LegKind,
    OdometerState,
    Reading,
    Run,
    Testimony,
)
from mileage.distance.parts import Flag
from mileage.distance.totals import GpsTotals

MOST_RUNS = 8
"""Past this many, the last run takes all further legs."""
ODD_SHARE = 0.1
"""A leg on which the counter is further than this share from GPS, and than their errors explain, is in doubt."""
STANDING_LEAP_TIMES = 20
"""A counter that leaps by more than this many times what GPS saw has leapt while the vehicle stood."""
BEHIND_MORE = 1.1
"""A counter may catch up by this many times what GPS says that it has missed."""
MISSED_MORE = 1.2
"""A doubt reaches this many times as far as the other witness says, which has its own errors."""


def rise_mm(odometer: OdometerState, start: Reading, end: Reading) -> float:
    """The rise between two readings, in the best guess at true millimetres."""
    return (end.value_m - start.value_m) * 1000.0 * odometer.scale


def slack_mm(odometer: OdometerState) -> float:
    """By how much one step may differ from GPS only because each of the two reports a little late."""
    return 1000.0 * max(odometer.resolution_m * odometer.scale, rises.LATE_FIX_M)


def behind_mm(odometer: OdometerState) -> float:
    """How much a late counter may still catch up: what it has risen less than GPS in this run."""
    behind = odometer.step.gps.total_mm - odometer.leg.gps.total_mm - rise_mm(odometer, odometer.leg, odometer.step)
    for kind, testimony in odometer.runs[-1].legs.items():
        if kind in FOLLOWED:
            behind += testimony.gps.total_mm - testimony.read_mm * odometer.scale / odometer.calibration
    return max(0.0, behind) * BEHIND_MORE


def end_step(odometer: OdometerState, end: Reading, rules: EstimateRules) -> None:
    """End the open step at this reading. A plain one joins the open leg, and any other is a leg of its own."""
    before, after = odometer.step.gps, end.gps
    if after.misplaced_mm > before.misplaced_mm:
        end_leg(odometer, rules)
        _start_run(odometer, Run(unit=odometer.runs[-1].unit, follows_teleport=True))
    rise = rise_mm(odometer, odometer.step, end)
    is_followed = after.blind_steps == before.blind_steps and after.guessed_mm == before.guessed_mm
    surplus_m = (rise - (after.seen_mm - before.seen_mm)) / 1000
    if is_followed and -rises.LATE_FIX_M <= surplus_m <= rises.LATE_FIX_M:  # as nearly every step is
        kind = WATCHED
    else:
        kind = _kind_of_step(odometer, rise, totals.difference(after, before), rules)
    odometer.pending = None
    if kind is WATCHED:
        odometer.step = end
        if after.seen_mm - odometer.leg.gps.seen_mm >= rules.odometer_leg_km * 1e6:
            end_leg(odometer, rules)
    else:
        end_leg(odometer, rules)
        odometer.step = end
        _book_step(odometer, kind, rules)
    if odometer.leapt_mm:
        odometer.leapt_mm = 0
        odometer.step_doubt = NO_DOUBT


def _kind_of_step(odometer: OdometerState, rise: float, gps: GpsTotals, rules: EstimateRules) -> LegKind:
    """Sort one step. On a ferry the counter and the speeds overrule the positions, which so count as blind."""
    if rises.has_stalled(rise, gps, rules):
        if rises.has_stalled(rise, gps.under_power(), rules):
            return STALLED
        odometer.flags |= Flag.TRANSPORTED.value
        return BLIND
    surplus_mm = rise - gps.total_mm
    explained_mm = 0 if gps.guessed_mm else rises.explained_mm(rise, gps)
    is_sudden = surplus_mm > max(gps.total_mm * rules.odometer_tolerance, explained_mm) + slack_mm(odometer)
    if is_sudden and gps.guessed_mm < rise / 2 and surplus_mm <= behind_mm(odometer) + slack_mm(odometer):
        return CATCHING_UP
    blind_steps = gps.blind_steps - 1 if gps.misplaced_mm else gps.blind_steps  # a teleport is one jump
    if blind_steps > 0 or gps.guessed_mm:
        return BLIND
    is_contradicted = odometer.step_doubt.below_mm > 0
    if is_contradicted and STALLED in odometer.runs[-1].legs:  # it may have been behind before the day began, too
        return CATCHING_UP
    has_leapt = odometer.leapt_mm > 0 and rise > rises.most_seen_mm(gps.seen_mm, rules)
    was_watched_moving = is_contradicted and odometer.leapt_mm <= STANDING_LEAP_TIMES * gps.seen_mm
    return BLIND if has_leapt and not was_watched_moving else WATCHED


def end_leg(odometer: OdometerState, rules: EstimateRules) -> None:
    """Book the steps that GPS followed since the last leg, and learn from them in which unit the counter counts."""
    if odometer.step == odometer.leg:
        return
    gps = totals.difference(odometer.step.gps, odometer.leg.gps)
    counter_mm = _read_mm(odometer) * odometer.runs[-1].unit
    misfit_mm = abs(counter_mm - gps.total_mm)
    is_odd = misfit_mm > gps.total_mm * ODD_SHARE and misfit_mm > rises.explained_mm(counter_mm, gps) + slack_mm(
        odometer
    )
    is_disputed = is_odd and misfit_mm > gps.total_mm * rules.odometer_tolerance + slack_mm(odometer)
    if is_disputed:
        _book(odometer, DISPUTED, NO_DOUBT)
    elif is_odd:
        _book(odometer, WATCHED, towards(round((gps.total_mm - counter_mm) * MISSED_MORE)))
    else:
        _book(odometer, WATCHED, NO_DOUBT)
    if is_disputed or odometer.scale != odometer.calibration:
        legs = odometer.runs[-1].legs
        followed = legs.get(WATCHED, NO_TESTIMONY) + legs.get(DISPUTED, NO_TESTIMONY)
        unit = rises.unit_that_fits(followed.read_mm, followed.gps.total_mm, rules)
        odometer.scale = odometer.calibration * (unit or odometer.runs[-1].unit)


def _read_mm(odometer: OdometerState) -> int:
    """What the counter has risen in the open leg, in its own unit."""
    return round((odometer.step.value_m - odometer.leg.value_m) * 1000 * odometer.calibration)


def close(odometer: OdometerState, rules: EstimateRules) -> None:
    """Book everything up to the counter's last reading."""
    end_step(odometer, odometer.last, rules)
    end_leg(odometer, rules)


def bridge(odometer: OdometerState, start: Reading, unit: float, doubt: Doubt, rules: EstimateRules) -> None:
    """Close the run, and begin another at the first reading of a new counter."""
    close(odometer, rules)
    odometer.step = start
    _book(odometer, BRIDGED, doubt)
    _start_run(odometer, Run(unit=unit))


def calibrate(odometer: OdometerState, factor: float, rules: EstimateRules) -> None:
    """Close the run, and begin another in which the counter's rises are multiplied by this factor."""
    close(odometer, rules)
    odometer.calibration = factor
    _start_run(odometer, Run(unit=odometer.runs[-1].unit))


def assume_unit(odometer: OdometerState, unit: float) -> None:
    """Take the open run's counter to be in this unit, unless GPS shows otherwise."""
    _change_run(odometer, structs.replace(odometer.runs[-1], unit=unit))
    odometer.scale = odometer.calibration * unit


def _start_run(odometer: OdometerState, run: Run) -> None:
    if len(odometer.runs) < MOST_RUNS:
        odometer.runs = (*odometer.runs, run)
    odometer.scale = odometer.calibration * odometer.runs[-1].unit


def _book_step(odometer: OdometerState, kind: LegKind, rules: EstimateRules) -> None:
    """Book a leg of one step. A blind one can still show that the counter rose too little."""
    if kind is not BLIND:
        _book(odometer, kind, NO_DOUBT)
        return
    gps = totals.difference(odometer.step.gps, odometer.leg.gps)
    rise = rise_mm(odometer, odometer.leg, odometer.step)
    _book(odometer, BLIND, odometer.step_doubt + _missed(odometer, rise, gps, rules))
    if gps.line_mm > 0:
        run = odometer.runs[-1]
        short_legs = run.short_legs + rises.is_short(rise, gps)
        _change_run(odometer, structs.replace(run, moved_legs=run.moved_legs + 1, short_legs=short_legs))


def _change_run(odometer: OdometerState, run: Run) -> None:
    odometer.runs = (*odometer.runs[:-1], run)


def _book(odometer: OdometerState, kind: LegKind, doubt: Doubt) -> None:
    """Add the way from the open leg's start to the open step's start to the open run, and begin a new leg there."""
    start, end = odometer.leg, odometer.step
    read_mm = 0 if kind is BRIDGED else _read_mm(odometer)
    testimony = Testimony(read_mm, totals.difference(end.gps, start.gps), 1, doubt)
    run = odometer.runs[-1]
    of_its_kind = run.legs[kind] + testimony if kind in run.legs else testimony
    _change_run(odometer, structs.replace(run, legs={**run.legs, kind: of_its_kind}))
    if odometer.log is not None:
        odometer.log.append(Leg(start, end, kind, testimony, len(odometer.runs) - 1))
    odometer.leg = end


def _missed(odometer: OdometerState, rise: float, gps: GpsTotals, rules: EstimateRules) -> Doubt:
    """What the counter may have left out of a blind step.

    It may have stood still through a gap that was entered and left at road speed. Or it may have risen less than the
    straight lines, which is either its fault or a wrong fix's.
    """
    if rises.has_stood_at_speed(rise, gps, rules):
        odometer.flags |= Flag.ODOMETER_STALLED.value
        return Doubt(above_mm=round(gps.seen_mm + gps.rolled_mm * MISSED_MORE - rise))
    if rises.is_short(rise + slack_mm(odometer), gps):
        most_mm = gps.under_power().total_mm + min(1000 * gps.doubt.above_m, gps.guessed_mm // 2)
        return Doubt(above_mm=max(0, round(most_mm - rise)))
    return NO_DOUBT
