"""Which readings a day begins and ends with, where the counter leapt or fell just there.

Later readings settle such a doubt in the middle of a day. At its ends only the neighbouring day can, so the day bills
by one reading and offers the other.
"""

from typing import NamedTuple

from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance import legs, rises, rivals
from mileage.distance.doubt import NO_DOUBT, Doubt, towards
from mileage.distance.odometer_state import BLIND, NO_TESTIMONY, OdometerState, Reading, Rival, Sight, StartLeap
from mileage.distance.shares import shared
from mileage.distance.totals import GpsTotals
from mileage.distance.verdicts import Scale

UNSEEN_TIMES = 3
"""No winding of the road explains a rise of this many times what GPS measured."""


class Other(NamedTuple):
    """The reading that a day offers its neighbour at one end. `Edge` has it as `other`, `other_mm` and `in_doubt`."""

    reading: Reading | None = None
    change_mm: int = 0
    in_doubt: bool = False


def choose_first(odometer: OdometerState, scale: Scale, rules: EstimateRules) -> tuple[Reading, Other]:
    """The day's first reading, and the one that the day before may prefer.

    A first value from which the counter leapt is believed, unless GPS speaks against most of the leap, or only one
    reading had it, or it turned out to be a second counter's.
    """
    start = odometer.start_leap
    after = odometer.first
    if start is None:
        return after, Other()
    before = start.reading
    if not start.is_leap:
        return after, Other(before)
    gps_mm = after.gps.total_mm - before.gps.total_mm
    unseen_mm = scale.length_mm(read_mm(before, after, rules)) - gps_mm
    if _is_other_counters(odometer, start, gps_mm, rules):
        return after, Other(before, unseen_mm)
    is_unseen = unseen_mm > (UNSEEN_TIMES - 1) * gps_mm + rises.flicker_mm(rules)
    has_teleported = any(run.follows_teleport for run in odometer.runs)  # so its first fixes may be false
    is_contradicted = start.is_contradicted and unseen_mm > rises.step_mm(rules) and not has_teleported
    is_mostly_contradicted = is_contradicted and unseen_mm > gps_mm
    if is_mostly_contradicted or (start.is_lone and is_unseen and odometer.is_borne_out):
        return after, Other(before, unseen_mm, in_doubt=True)
    return before, Other(after, -unseen_mm, in_doubt=is_contradicted)


def _is_other_counters(odometer: OdometerState, start: StartLeap, gps_mm: int, rules: EstimateRules) -> bool:
    offset_m = start.reading.value_m - odometer.first.value_m + round(gps_mm / 1000 / odometer.scale)
    return rivals.is_other_counter(odometer, offset_m, rules)


def join_second_counter(odometer: OdometerState) -> tuple[Reading, Reading] | None:
    """If the day begins and ends on a second counter, let that measure its two ends, and return those two readings.

    It has then risen by as much as the counter, and by the way to the counter's first reading and from its last.
    """
    start, rival = odometer.start_leap, odometer.rival
    if start is None or rival is None or not odometer.risen_ms:
        return None
    first, last = odometer.first, odometer.last
    head = first.gps - start.reading.gps
    ends = head + (rival.last.gps - last.gps)
    ends_m = (rival.last.value_m - start.reading.value_m) - (last.value_m - first.value_m)
    ends_mm = ends_m * 1000 * odometer.scale
    slack_mm = 2 * legs.slack_mm(odometer)
    if not ends.least_mm * rises.SHORT - slack_mm <= ends_mm <= ends.total_mm + slack_mm:
        return None

    ends_m = max(0, ends_m)
    head_m, tail_m = shared(ends_m, [head.least_mm, ends.least_mm - head.least_mm])
    opening = structs.replace(start.reading, value_m=first.value_m - head_m)
    odometer.start_leap = StartLeap(opening, is_leap=True, is_contradicted=False, is_lone=False)
    odometer.last = structs.replace(rival.last, value_m=last.value_m + tail_m)
    odometer.passed_over += rival.readings
    odometer.other_offset_m = 0
    odometer.rival = None
    return start.reading, rival.last


def start_on_other_counter(odometer: OdometerState, whole: GpsTotals) -> Doubt:
    """The doubt that the day began on a second counter, which it has shown since.

    The change from that one would have been noticed, unless GPS left room for the distance between the two.
    """
    readings = odometer.passed_over + (odometer.rival.readings if odometer.rival else 0)
    if odometer.start_leap is not None or readings < rivals.NEW_COUNT_READINGS:
        return NO_DOUBT
    offset_mm = round(odometer.other_offset_m * 1000 * odometer.scale)
    blind_mm = odometer.runs[0].legs.get(BLIND, NO_TESTIMONY).read_mm
    room_mm = blind_mm + 1000 * whole.doubt.reach_m
    return towards(round(offset_mm * legs.MISSED_MORE)) if abs(offset_mm) <= room_mm else NO_DOUBT


def choose_last(odometer: OdometerState, rules: EstimateRules) -> Other:
    """Decide about a rival that the day ends on, and return the reading that the day after may prefer.

    A leap is billed, unless only one reading shows it and GPS, which the counter otherwise follows, saw nothing of it.
    """
    rival = odometer.rival
    if rival is None:
        return Other()
    before = odometer.last
    if not rival.is_leap:
        odometer.other_offset_m = rivals.offset_m(odometer, rival.last)
        return Other(rival.last)
    unseen_mm = rivals.unseen_rise_mm(odometer, before, rival.last)
    is_suspect = odometer.is_borne_out and rival.sight is not Sight.NO_POSITION and _is_unseen(odometer, rival, rules)
    if is_suspect and rival.readings == 1:
        return Other(rival.last, unseen_mm, in_doubt=True)
    if not odometer.risen_ms:
        rivals.accept_leap(odometer, rival, rules)
        return Other()  # `choose_first` decides about this leap
    rivals.accept_leap(odometer, structs.replace(rival, is_contradicted=False), rules)  # its doubt is the edge's
    return Other(before, -unseen_mm, in_doubt=is_suspect)


def _is_unseen(odometer: OdometerState, rival: Rival, rules: EstimateRules) -> bool:
    gps_mm = rival.last.gps.total_mm - odometer.last.gps.total_mm
    return legs.rise_mm(odometer, odometer.last, rival.first) > UNSEEN_TIMES * gps_mm + rises.flicker_mm(rules)


def read_mm(start: Reading, end: Reading, rules: EstimateRules) -> float:
    """The rise between two readings in the counter's own unit, times any factor that a person has given it."""
    return (end.value_m - start.value_m) * 1000 * rules.odometer_factor(end.time_ms)
