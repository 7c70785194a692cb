"""Readings that do not follow on from the counter.

Such a reading begins a *rival*: a spike, a stale value, a second counter, a reset, or a drive that GPS did not see.
Only the next readings can tell which. If the counter comes back, the rival is dropped. If the rival goes on rising, it
takes over. Where a vehicle can have driven from the counter to it, that is a *leap*, and the odometer measures the way.
Otherwise it is a new count, and GPS does.
"""

from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance import gap_doubts, legs, rises
from mileage.distance.doubt import NO_DOUBT, Doubt, by_chance
from mileage.distance.odometer_state import OdometerState, Reading, Rival, Sight, StartLeap
from mileage.distance.parts import Flag

NEW_COUNT_READINGS = 3
"""A rival that is no leap needs this many readings in a row to take over."""
WATCHED_MS = 120_000
"""Between fixes this close, a vehicle cannot have driven far unseen. Between sparser ones, GPS's doubt says."""
SAME_OFFSET = 0.15
"""Two counters of one vehicle stay this near to the same distance apart, give or take a step."""


def begin(odometer: OdometerState, reading: Reading, sight: Sight, held_mm: int, rules: EstimateRules) -> None:
    """Make the reading the first of a new rival."""
    is_contradicted = sight is Sight.WATCHING and not held_mm and _leaves_no_room(odometer, reading)
    position_has_leapt = sight is Sight.THAWED or (sight is Sight.UNSURE and held_mm > 0)
    is_leap = may_have_driven(odometer, reading, position_has_leapt, rules)
    odometer.rival = Rival(reading, reading, 1, is_leap, sight, is_contradicted)


def _leaves_no_room(odometer: OdometerState, reading: Reading) -> bool:
    """Whether GPS followed the vehicle since the last reading, too closely for this one's rise to have gone unseen."""
    last = odometer.last
    if reading.gps.blind_steps != last.gps.blind_steps:
        return False
    if reading.time_ms - last.time_ms <= WATCHED_MS:
        return True
    gps = reading.gps - last.gps
    rise_mm = legs.rise_mm(odometer, last, reading)
    return rise_mm - gps.total_mm > rises.explained_mm(rise_mm, gps) + legs.slack_mm(odometer)


def takes(odometer: OdometerState, rival: Rival, reading: Reading, held_mm: int, rules: EstimateRules) -> bool:
    """Offer the rival a reading that does not follow on from the counter, and return whether it has taken it.

    If not, there is no rival any more: the reading has either shown it to be wrong, or has let it take over.
    """
    if not goes_on(odometer, rival, reading, rules):
        _displace(odometer, rival, reading, rules)
    elif legs.rise_mm(odometer, rival.first, reading) >= rises.step_mm(rules):
        _try_to_take_over(odometer, rival, reading, held_mm, rules)
    if odometer.rival is None:
        return False
    last = Reading(max(reading.value_m, rival.last.value_m), reading.time_ms, reading.gps)
    odometer.rival = structs.replace(rival, last=last, readings=rival.readings + 1)
    return True


def _displace(odometer: OdometerState, rival: Rival, reading: Reading, rules: EstimateRules) -> None:
    """The reading follows on from neither. If it cannot be the counter's either, it says nothing against a leap."""
    is_believable = rival.is_leap and not rival.is_contradicted
    if is_believable and not may_have_driven(odometer, reading, False, rules):
        is_lone = rival.readings == 1 and rival.sight is not Sight.NO_POSITION
        accept_leap(odometer, structs.replace(rival, is_contradicted=is_lone), rules)
    else:
        odometer.passed_over += rival.readings
        odometer.rival = None


def replaces_first_value(odometer: OdometerState, rival: Rival, reading: Reading) -> bool:
    """Whether the reading carries on a rival that showed the day's first value to be stale.

    As the vehicle drives on, GPS explains ever more of a rise. That must not excuse a leap which it has contradicted.
    """
    carries_on = odometer.last.value_m < rival.last.value_m <= reading.value_m
    return _is_at_first_value(odometer) and rival.is_contradicted and rival.readings > 1 and carries_on


def drop(odometer: OdometerState, rival: Rival, reading: Reading) -> None:
    """The reading follows on from the counter. If it does from a leap as well, that was only ahead of GPS."""
    odometer.rival = None
    if not (rival.is_leap and reading.value_m >= rival.last.value_m):
        odometer.other_offset_m = offset_m(odometer, rival.last)
        odometer.passed_over += rival.readings


def goes_on(odometer: OdometerState, rival: Rival, reading: Reading, rules: EstimateRules) -> bool:
    """Whether the reading can be the rival's next. While GPS watches it move, it may count in any unit."""
    last = rival.last
    rise_mm = legs.rise_mm(odometer, last, reading)
    if rise_mm <= 0:
        return -rise_mm <= rises.flicker_mm(rules)
    if rises.is_possible(rise_mm, reading.time_ms - last.time_ms, rules):
        return True
    return not rival.is_leap and reading.gps.total_mm > last.gps.total_mm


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


def _try_to_take_over(
    odometer: OdometerState, rival: Rival, reading: Reading, held_mm: int, rules: EstimateRules
) -> None:
    """The rival has risen. A leap takes over at once, and a new count when it has lasted and its unit is known."""
    if rival.is_leap or _was_kept_back(odometer, rival, reading, held_mm, rules):
        accept_leap(odometer, rival, rules)
        return
    elapsed_ms = reading.time_ms - rival.first.time_ms
    if rival.readings + 1 < NEW_COUNT_READINGS or elapsed_ms < rules.odometer_settle_s * 1000:
        return
    rise_mm = legs.rise_mm(odometer, rival.first, reading)
    gps_mm = reading.gps.total_mm - rival.first.gps.total_mm
    if rises.is_possible(rise_mm, elapsed_ms, rules):
        _start_new_count(odometer, rival, odometer.runs[-1].unit, rules)
    elif unit := rises.unit_that_fits(rise_mm / odometer.scale * odometer.calibration, gps_mm, rules):
        _start_new_count(odometer, rival, unit, rules)
    elif gps_mm >= rises.EVIDENCE_STEPS * rises.step_mm(rules):
        odometer.rival = None  # it counts nothing that the vehicle did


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
    _go_on_from(odometer, rival.last)


def _go_on_from(odometer: OdometerState, reading: Reading) -> None:
    odometer.last = reading
    odometer.risen_ms = reading.time_ms
    odometer.resolution_m = min(odometer.resolution_m, rises.resolution_m(reading.value_m))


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
        legs.bridge(odometer, rival.first, unit, _unwitnessed(odometer, rival), rules)
    _go_on_from(odometer, rival.last)
    odometer.leapt_mm = 0
    unseen_mm = unseen_rise_mm(odometer, rival.first, rival.last)
    if unseen_mm > rises.step_mm(rules):
        odometer.leapt_mm = unseen_mm


def change_device(odometer: OdometerState, first: Reading, sight: Sight, rules: EstimateRules) -> None:
    """Go on with another device's counter, whatever its value. GPS measures the way between the two."""
    newcomer = Rival(first, first, 1, is_leap=False, sight=sight, is_contradicted=False)
    odometer.rival = None
    legs.bridge(odometer, first, 1.0, _unwitnessed(odometer, newcomer), rules)
    _go_on_from(odometer, first)
    odometer.newest_m = first.value_m
    odometer.ratio = 1.0
    odometer.other_offset_m = 0


def _unwitnessed(odometer: OdometerState, rival: Rival) -> Doubt:
    """What may have been driven between two counters, if GPS has nothing to say of that time."""
    if rival.sight is not Sight.NO_POSITION or rival.first.gps.total_mm > odometer.last.gps.total_mm:
        return NO_DOUBT
    return between_counters(rival.first.time_ms - odometer.last.time_ms)


def between_counters(elapsed_ms: int) -> Doubt:
    """The doubt of a time that no counter measured and GPS did not see."""
    driving_s = min(elapsed_ms / 1000, gap_doubts.ROUND_ABOUT_S)
    return by_chance(0, gap_doubts.ROAD_KMH / 3.6 * driving_s)


def left_over(odometer: OdometerState, rules: EstimateRules) -> Doubt:
    """What a new count that the day ends on has risen unseen. It has not lasted long enough to be billed."""
    rival = odometer.rival
    if rival is None or rival.is_leap:
        return NO_DOUBT
    unseen_mm = unseen_rise_mm(odometer, rival.first, rival.last)
    is_possible = rises.is_possible(unseen_mm, rival.last.time_ms - rival.first.time_ms, rules)
    return Doubt(above_mm=unseen_mm) if is_possible and unseen_mm > rises.step_mm(rules) else NO_DOUBT


def _is_at_first_value(odometer: OdometerState) -> bool:
    return not odometer.risen_ms


def _start_at(odometer: OdometerState, rival: Rival) -> None:
    """Begin the day's readings at the rival. The rest of the day decides about the value before it."""
    is_lone = rival.sight is not Sight.NO_POSITION and odometer.last.time_ms == odometer.first.time_ms
    odometer.start_leap = StartLeap(odometer.first, rival.is_leap, rival.is_contradicted, is_lone)
    odometer.first = odometer.leg = odometer.step = rival.first
