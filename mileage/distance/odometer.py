"""Following the odometer from reading to reading.

A reading is accepted at once if GPS explains its rise, perhaps in another unit. `rivals` deals with any other. `legs`
cuts the accepted ones into legs, which `verdicts` judges when the day is summed up.
"""

from mileage.core.rules import EstimateRules
from mileage.distance import legs, rises, rivals
from mileage.distance.odometer_state import Leg, OdometerState, Reading, Sight
from mileage.distance.parts import Flag

FLIP_FROM_M = 100_000
"""A counter that has less than this is too small for the ratio of two values to show anything."""


def starting_at(reading: Reading, rules: EstimateRules, log: list[Leg] | None = None) -> OdometerState:
    """The state after a day's first reading."""
    odometer = OdometerState(reading, reading, reading, reading, log=log)
    odometer.newest_m = reading.value_m
    odometer.resolution_m = rises.resolution_m(reading.value_m)
    odometer.scale = odometer.calibration = rules.odometer_factor(reading.time_ms)
    return odometer


def add_reading(
    odometer: OdometerState, as_read: Reading, sight: Sight, is_final: bool, held_mm: int, rules: EstimateRules
) -> None:
    """Fold in the next reading.

    `is_final` says that GPS will not revise the way up to it. `held_mm` is what GPS has measured and not yet counted.
    """
    if rules.odometer_factors:
        _calibrate(odometer, as_read, rules)
    reading = as_read if odometer.ratio == 1.0 else _converted(as_read, odometer.ratio)
    if reading.value_m == odometer.last.value_m and odometer.rival is None:
        odometer.last = reading
        return

    follows_on = _follows_on(odometer, reading, held_mm, rules)
    if not follows_on and (flipped := _in_another_unit(odometer, as_read, held_mm, rules)):
        reading = flipped
        follows_on = _follows_on(odometer, reading, held_mm, rules)
    rival = odometer.rival
    if rival is not None:
        if follows_on and not rivals.replaces_first_value(odometer, rival, reading):
            rivals.drop(odometer, rival, reading)
        elif rivals.takes(odometer, rival, reading, held_mm, rules):
            return
        else:  # the rival may have taken over
            follows_on = _follows_on(odometer, reading, held_mm, rules)
    if follows_on:
        _accept(odometer, reading, is_final, rules)
    else:
        rivals.begin(odometer, reading, sight, held_mm, rules)


def _follows_on(odometer: OdometerState, reading: Reading, held_mm: int, rules: EstimateRules) -> bool:
    """Whether the reading repeats the last, flickers just below it, or has risen by no more than GPS explains."""
    if reading.value_m <= odometer.last.value_m:
        return -legs.rise_mm(odometer, odometer.last, reading) <= rises.flicker_mm(rules)
    start = odometer.pending or odometer.step
    gps_mm = reading.gps.seen_mm - start.gps.seen_mm
    if reading.gps.guessed_mm > start.gps.guessed_mm:  # a guess that has been revised down takes nothing away
        gps_mm += reading.gps.guessed_mm - start.gps.guessed_mm
    explained_mm = rises.most_seen_mm(gps_mm + held_mm, rules) + odometer.leapt_mm
    beyond_mm = legs.rise_mm(odometer, start, reading) - explained_mm
    return beyond_mm <= 0.0 or beyond_mm <= legs.behind_mm(odometer)


def _accept(odometer: OdometerState, reading: Reading, is_final: bool, rules: EstimateRules) -> None:
    """Make it the counter's last reading.

    A rise ends the open step only if GPS is level with it. Else a tunnel's length would count twice.
    """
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


def _in_another_unit(odometer: OdometerState, as_read: Reading, held_mm: int, rules: EstimateRules) -> Reading | None:
    """If the reading is the same counter's in another unit, note that, and return it in the unit of the day's first."""
    last = odometer.last
    near_m = last.value_m * rises.FLIP_SHARE
    if last.value_m * odometer.scale < FLIP_FROM_M or abs(as_read.value_m * odometer.ratio - last.value_m) <= near_m:
        return None
    is_watched = as_read.gps.guessed_mm == last.gps.guessed_mm
    for ratio in rises.UNITS:
        reading = _converted(as_read, ratio)
        is_near = 0 <= reading.value_m - last.value_m <= near_m
        is_possible = rises.is_possible(legs.rise_mm(odometer, last, reading), reading.time_ms - last.time_ms, rules)
        if (is_near and is_possible) or (is_watched and _follows_on(odometer, reading, held_mm, rules)):
            odometer.ratio = ratio
            odometer.flags |= Flag.ODOMETER_RESCALED.value
            if ratio == 1 / rises.MILE:  # of a value in kilometres and in miles, the smaller is in miles
                legs.assume_unit(odometer, rises.MILE)
            return reading
    return None


def _converted(reading: Reading, ratio: float) -> Reading:
    return Reading(round(reading.value_m * ratio), reading.time_ms, reading.gps)


def _calibrate(odometer: OdometerState, reading: Reading, rules: EstimateRules) -> None:
    """If a person's factor has changed since the last reading, begin a new run. An open leap belongs to the old one."""
    factor = rules.odometer_factor(reading.time_ms)
    if factor == odometer.calibration:
        return
    rival = odometer.rival
    if rival is not None and rival.is_leap and rivals.goes_on(odometer, rival, reading, rules):
        rivals.accept_leap(odometer, rival, rules)
    legs.calibrate(odometer, factor, rules)
