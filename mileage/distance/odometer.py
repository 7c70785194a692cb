"""Following the odometer from reading to reading. `legs` cuts the accepted ones into legs, which `verdicts` judges.

A reading is accepted at once if GPS explains its rise, perhaps in another unit. Any other begins a *rival*: a spike, a
stale value, a second counter, a reset, or a drive that GPS did not see. Only the next readings can tell which. If the
counter comes back, the rival is dropped. If the rival goes on rising, it takes over.
"""

from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance import legs, rises
from mileage.distance.doubt import Doubt
from mileage.distance.odometer_state import Leg, OdometerState, Reading, Rival, Sight, StartLeap
from mileage.distance.parts import Flag

NEW_COUNT_READINGS = 3
"""A rival that no vehicle can have driven to needs this many readings in a row to take over."""
WATCHED_MS = 120_000
"""Between fixes this close, a vehicle cannot have driven far unseen."""
SAME_OFFSET = 0.15
"""Two counters of one vehicle stay this near to the same distance apart, give or take a step."""
FLIP_SHARE = 0.01
"""Where GPS cannot say, a reading is taken to be in another unit only if that puts it this near to the counter."""


def starting_at(reading: Reading, rules: EstimateRules, log: list[Leg] | None = None) -> OdometerState:
    """The state after a day's first reading."""
    odometer = OdometerState(reading, reading, reading, reading, log=log)
    odometer.newest_m = reading.value_m
    odometer.resolution_m = rises.resolution_m(reading.value_m)
    odometer.scale = odometer.calibration = rules.odometer_factor(reading.time_ms)
    return odometer


def add_reading(
    odometer: OdometerState,
    reading: Reading,
    sight: Sight,
    is_final: bool,
    held_mm: int,
    rules: EstimateRules,
) -> None:
    """Fold in the next reading.

    `is_final` says that GPS will not revise the latest gap.
    `held_mm` is what GPS has measured and not yet counted.
    """
    odometer.readings += 1
    if rules.odometer_factors:
        _calibrate(odometer, reading, rules)
    as_read = reading
    if odometer.ratio != 1.0:
        reading = _converted(reading, odometer.ratio)
    if reading.value_m == odometer.last.value_m and odometer.rival is None:
        odometer.last = reading
    elif _follows_on(odometer, reading, held_mm, rules):
        if odometer.rival is not None:
            _drop_rival(odometer, odometer.rival, reading)
        _accept(odometer, reading, is_final, rules)
    elif flipped := _in_another_unit(odometer, as_read, held_mm, rules):
        _add_unexplained(odometer, flipped, sight, is_final, held_mm, rules)
    else:
        _add_unexplained(odometer, reading, sight, is_final, held_mm, rules)


def _calibrate(odometer: OdometerState, reading: Reading, rules: EstimateRules) -> None:
    """If a person's factor has changed since the last reading, begin a new run there. A leap before that is the old one's."""
    factor = rules.odometer_factor(reading.time_ms)
    if factor == odometer.calibration:
        return
    rival = odometer.rival
    if rival is not None and rival.is_leap and _goes_on(odometer, rival, reading, rules):
        accept_leap(odometer, rival, rules)
    legs.calibrate(odometer, factor, rules)


def _follows_on(odometer: OdometerState, reading: Reading, held_mm: int, rules: EstimateRules) -> bool:
    """Whether the reading repeats the last, flickers just below it, or has risen by no more than GPS explains."""
    if reading.value_m <= odometer.last.value_m:
        return -legs.rise_mm(odometer, odometer.last, reading) <= rises.flicker_mm(rules)
    start = odometer.pending or odometer.step
    gps_mm = reading.gps.seen_mm - start.gps.seen_mm
    if reading.gps.guessed_mm > start.gps.guessed_mm:  # a guess that has been revised down takes nothing away
        gps_mm += reading.gps.guessed_mm - start.gps.guessed_mm
    beyond_mm = legs.rise_mm(odometer, start, reading) - rises.most_seen_mm(gps_mm + held_mm, rules) - odometer.leapt_mm
    return beyond_mm <= 0.0 or beyond_mm <= legs.behind_mm(odometer)


def _accept(odometer: OdometerState, reading: Reading, is_final: bool, rules: EstimateRules) -> None:
    """Make it the counter's last reading. A rise ends the open step, if GPS is level with it: else a tunnel counts twice."""
    last = odometer.last
    if reading.value_m <= last.value_m:
        odometer.last = Reading(last.value_m, reading.time_ms, reading.gps)
        return
    if odometer.resolution_m > rises.FINE_M:
        odometer.resolution_m = min(odometer.resolution_m, rises.resolution_m(reading.value_m))
    if odometer.pending is not None and reading.gps.gaps > odometer.pending.gps.gaps:
        legs.end_step(odometer, odometer.pending, rules)
    odometer.last = reading
    odometer.risen_ms = reading.time_ms
    odometer.pending = None
    is_level = reading.gps.seen_mm > last.gps.seen_mm or reading.gps.guessed_mm > last.gps.guessed_mm
    if not is_level:
        return
    odometer.is_borne_out = True
    if is_final:
        legs.end_step(odometer, reading, rules)
    else:
        odometer.pending = reading


def _converted(reading: Reading, ratio: float) -> Reading:
    return Reading(round(reading.value_m * ratio), reading.time_ms, reading.gps)


def _in_another_unit(odometer: OdometerState, as_read: Reading, held_mm: int, rules: EstimateRules) -> Reading | None:
    """If the reading is the same counter's in another unit, note that and return it in the unit of the day's first."""
    last = odometer.last
    if abs(as_read.value_m * odometer.ratio - last.value_m) <= last.value_m * FLIP_SHARE:
        return None
    is_watched = as_read.gps.guessed_mm == last.gps.guessed_mm
    for ratio in rises.UNITS:
        reading = _converted(as_read, ratio)
        is_near = 0 <= reading.value_m - last.value_m <= last.value_m * FLIP_SHARE
        rise_mm = legs.rise_mm(odometer, last, reading)
        may_have_driven = is_near and rises.is_possible(rise_mm, reading.time_ms - last.time_ms, rules)
        is_large = last.value_m * odometer.scale * 1000 > 100 * rises.step_mm(rules)
        if ratio != odometer.ratio and is_large and (may_have_driven or (is_watched and _follows_on(odometer, reading, held_mm, rules))):
            odometer.ratio = ratio
            odometer.flags |= Flag.ODOMETER_RESCALED.value
            if ratio == 1 / rises.MILE:  # of a value in kilometres and in miles, the smaller is in miles
                legs.assume_unit(odometer, rises.MILE)
            return reading
    return None


def _add_unexplained(
    odometer: OdometerState,
    reading: Reading,
    sight: Sight,
    is_final: bool,
    held_mm: int,
    rules: EstimateRules,
) -> None:
    """The reading goes on from the rival, which may then take over, or else begins a new one."""
    rival = odometer.rival
    if rival is not None and _goes_on(odometer, rival, reading, rules):
        if not _take_over(odometer, rival, reading, held_mm, rules):
            value_m = max(reading.value_m, rival.last.value_m)
            last = Reading(value_m, reading.time_ms, reading.gps)
            odometer.rival = structs.replace(rival, last=last, readings=rival.readings + 1)
            return
    elif rival is not None:
        odometer.passed_over += rival.readings
    odometer.rival = None
    if _follows_on(odometer, reading, held_mm, rules):
        _accept(odometer, reading, is_final, rules)
        return
    last = odometer.last
    is_close = reading.time_ms - last.time_ms <= WATCHED_MS and reading.gps.blind_steps == last.gps.blind_steps
    is_contradicted = sight is Sight.WATCHING and is_close and not held_mm
    is_leap = may_have_driven(odometer, reading, sight is Sight.THAWED or (sight is Sight.UNSURE and held_mm > 0), rules)
    odometer.rival = Rival(reading, reading, 1, is_leap, sight, is_contradicted)


def may_have_driven(odometer: OdometerState, reading: Reading, has_leapt: bool, rules: EstimateRules) -> bool:
    """Whether a drive that GPS did not see can explain the reading.

    A counter may have kept back its rise for as long as it has stood still, if GPS shows that the vehicle did not
    stand: by a gap, or by a position that `has_leapt` too.
    """
    last = odometer.last
    rise_mm = legs.rise_mm(odometer, last, reading)
    if is_other_counter(odometer, offset_m(odometer, reading), rules):
        return False
    if rises.is_possible(rise_mm, reading.time_ms - last.time_ms, rules):
        return True
    has_moved_unseen = has_leapt or reading.gps.guessed_mm > odometer.step.gps.guessed_mm
    since_ms = odometer.risen_ms or odometer.first.time_ms
    return has_moved_unseen and rises.is_possible(rise_mm, reading.time_ms - since_ms, rules)


def is_other_counter(odometer: OdometerState, above_m: int, rules: EstimateRules) -> bool:
    """Whether a value this far above the counter lies where the last rival did, which the counter came back from."""
    known_m = odometer.other_offset_m
    return known_m != 0 and abs(above_m - known_m) <= abs(known_m) * SAME_OFFSET + rules.odometer_step_km * 1000


def offset_m(odometer: OdometerState, reading: Reading) -> int:
    """How far a reading lies above where GPS would have the counter by now."""
    last = odometer.last
    driven_m = (reading.gps.total_mm - last.gps.total_mm) / 1000 / odometer.scale
    return round(reading.value_m - last.value_m - driven_m)


def _drop_rival(odometer: OdometerState, rival: Rival, reading: Reading) -> None:
    """The reading follows on from the counter. If it does from a leap as well, that was only ahead of GPS."""
    odometer.rival = None
    if not (rival.is_leap and reading.value_m >= rival.last.value_m):
        odometer.other_offset_m = offset_m(odometer, rival.last)
        odometer.passed_over += rival.readings


def _goes_on(odometer: OdometerState, rival: Rival, reading: Reading, rules: EstimateRules) -> bool:
    """Whether the reading can be the rival's next. While GPS watches it move, it may count in any unit."""
    last = rival.last
    rise_mm = legs.rise_mm(odometer, last, reading)
    if rise_mm <= 0:
        return -rise_mm <= rises.flicker_mm(rules)
    if rises.is_possible(rise_mm, reading.time_ms - last.time_ms, rules):
        return True
    return not rival.is_leap and reading.gps.total_mm > last.gps.total_mm


def _take_over(odometer: OdometerState, rival: Rival, reading: Reading, held_mm: int, rules: EstimateRules) -> bool:
    """Let the rival take over up to its last reading, if the one that goes on from it proves it. Returns whether it did."""
    rise_mm = legs.rise_mm(odometer, rival.first, reading)
    if rise_mm < rises.step_mm(rules):
        return False
    if rival.is_leap or _was_kept_back(odometer, rival, reading, held_mm, rules):
        accept_leap(odometer, rival, rules)
        return True
    elapsed_ms = reading.time_ms - rival.first.time_ms
    if rival.readings + 1 < NEW_COUNT_READINGS or elapsed_ms < rules.odometer_settle_s * 1000:
        return False
    unit = odometer.runs[-1].unit
    if not rises.is_possible(rise_mm, elapsed_ms, rules):
        gps_mm = reading.gps.total_mm - rival.first.gps.total_mm
        fitting = rises.unit_that_fits(rise_mm / odometer.scale * odometer.calibration, gps_mm, rules)
        if fitting is None:
            if gps_mm < rises.EVIDENCE_STEPS * rises.step_mm(rules):
                return False
            odometer.rival = None
            return True
        unit = fitting
    _start_new_count(odometer, rival, unit, rules)
    return True


def _was_kept_back(odometer: OdometerState, rival: Rival, reading: Reading, held_mm: int, rules: EstimateRules) -> bool:
    """A position that stood frozen and then jumped is believed only with the next fix, which comes after the leap."""
    since = Reading(rival.first.value_m, rival.first.time_ms, reading.gps)
    has_gap_since = held_mm > 0 or reading.gps.guessed_mm > rival.first.gps.guessed_mm
    has_jumped = rival.first.gps.blind_steps > odometer.last.gps.blind_steps
    return has_jumped and has_gap_since and may_have_driven(odometer, since, True, rules)


def accept_leap(odometer: OdometerState, rival: Rival, rules: EstimateRules) -> None:
    """Take the rival for the counter's own readings, after a drive that GPS did not see."""
    odometer.rival = None
    if _is_at_first_value(odometer):
        _start_at(odometer, structs.replace(rival, is_leap=True))
    else:
        if odometer.pending is not None:
            legs.end_step(odometer, odometer.pending, rules)
        unseen_mm = unseen_rise_mm(odometer, odometer.last, rival.first)
        odometer.leapt_mm += unseen_mm
        if rival.is_contradicted:
            odometer.step_doubt += Doubt(below_mm=unseen_mm)
    odometer.last = rival.last
    odometer.risen_ms = rival.last.time_ms


def unseen_rise_mm(odometer: OdometerState, start: Reading, end: Reading) -> int:
    """How much more the counter rose than GPS measured."""
    return max(0, round(legs.rise_mm(odometer, start, end)) - (end.gps.total_mm - start.gps.total_mm))


def _start_new_count(odometer: OdometerState, rival: Rival, unit: float, rules: EstimateRules) -> None:
    """Go on with the rival as the counter. GPS measures the way between the two."""
    odometer.other_offset_m = -offset_m(odometer, rival.first)
    odometer.rival = None
    if _is_at_first_value(odometer):
        if odometer.last.time_ms - odometer.first.time_ms >= rules.odometer_settle_s * 1000:
            odometer.flags |= Flag.ODOMETER_JUMPED.value
        _start_at(odometer, rival)
        legs.assume_unit(odometer, unit)
    else:
        odometer.flags |= Flag.ODOMETER_JUMPED.value
        legs.bridge(odometer, rival.first, unit, rules)
    odometer.last = rival.last
    odometer.leapt_mm = 0
    unseen_mm = unseen_rise_mm(odometer, rival.first, rival.last)
    if unseen_mm > rises.step_mm(rules):
        odometer.leapt_mm = unseen_mm
    odometer.risen_ms = rival.last.time_ms


def _is_at_first_value(odometer: OdometerState) -> bool:
    return not odometer.risen_ms


def _start_at(odometer: OdometerState, rival: Rival) -> None:
    """Begin the day's readings at the rival. The rest of the day decides about the value before it."""
    is_lone = rival.sight is not Sight.NO_POSITION and odometer.last.time_ms == odometer.first.time_ms
    odometer.start_leap = StartLeap(odometer.first, rival.is_leap, rival.is_contradicted, is_lone)
    odometer.first = odometer.leg = odometer.step = rival.first
