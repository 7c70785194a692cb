"""What the odometer rules remember of a day. It is stored, so fields are only ever added at the end."""

from typing import NamedTuple

from msgspec import Struct

from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import GpsTotals


class Reading(Struct, frozen=True, array_like=True, gc=False):
    """An odometer's value at an instant, with GPS's totals as they stood then."""

    value_m: int
    time_ms: int
    gps: GpsTotals


class MeasuredLeg(NamedTuple):
    """Who measured the points after `start`, up to `end`. With no `odometer_mm`, it was GPS, because of `flag`."""

    start: Reading
    end: Reading
    odometer_mm: int | None
    flag: Flag | None


class OdometerState(Struct, array_like=True, gc=False):
    """See `legs` for what a step and a leg are."""

    first: Reading
    leg: Reading
    """Where the open leg began. Everything before it is in `paid`."""
    step: Reading
    """Where the open step began."""
    last: Reading
    """The latest reading that fitted, at the highest value so far."""
    pending: Reading | None = None
    """The latest rise, if the step could end there but GPS may still revise the gap before it."""
    step_is_blind: bool = False
    """GPS did not follow the open step closely enough to judge the counter by it."""
    blind_read_m: int = 0
    blind_seen_mm: int = 0
    """What the counter read, and what GPS saw, during the open leg's blind steps."""
    suspect: Reading | None = None
    suspects: int = 0
    """The first of the latest readings in a row that did not fit, and how many they are."""
    unit: float = 1.0
    """True metres for each metre read."""
    unit_is_open: bool = False
    """After a break the unit is unknown, so a rise that GPS watched is left for its leg to judge."""
    first_unit: float | None = None
    """The first unit that GPS proved."""
    paid: Parts = Parts()
    compared_odometer_mm: int = 0
    compared_gps_mm: int = 0
    """What each of the two measured of the steps that GPS watched."""
    flags: int = 0
    log: list[MeasuredLeg] | None = None
    before_rise: Reading | None = None
    """If GPS saw nothing of the latest rise, the reading before it: a later one may yet show that it was wild."""
    doubtful_readings: int = 0
    """How many readings show that rise, if it came during a pause of a counter that otherwise follows GPS."""
    other_start: Reading | None = None
    """The day's first value may have been wild or stale. Of it and the next, this is the one that is not `first`."""
    first_is_lone: bool = False
    """Only one reading had the first value, and the counter leapt from it during a pause."""
    borne_out: bool = False
    """GPS has seen some rise of this day."""
    old_count: Reading | None = None
    """The last reading before a new count that has not risen yet."""
    risen_ms: int = 0
    """When the counter last rose."""
    sparse_steps: int = 0
    short_steps: int = 0
    """Of the open leg: its steps between sparse fixes, and those that were shorter than the straight line."""
    leg_missed_mm: int = 0
    missed_mm: int = 0
    """By how much the steps that it was paid for fell short of the straight lines."""
    readings: int = 1
    passed_over: int = 0
    """How many readings were taken for spikes."""
