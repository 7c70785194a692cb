"""Reading a day's state in formats 1 and 6, whose odometer has another layout.

An earlier method measured every such day, so its figure is the one in its row, and it is refolded before it takes a
point. All that is needed of its odometer is the two edges, which the neighbouring days measure to.
"""

from typing import Any

import msgspec
from msgspec import Struct

from mileage.distance import rises
from mileage.distance.odometer_state import OdometerState, Reading, Rival, Run, Sight, StartLeap
from mileage.distance.parts import Flag


class EarlierOdometer(Struct, array_like=True, gc=False):
    """The fields of those formats, as far as the last that is needed. Format 1 ends with `log`."""

    first: Reading
    leg: Any
    step: Reading
    last: Reading
    pending: Any = None
    step_is_blind: Any = None
    blind_read_m: Any = None
    blind_seen_mm: Any = None
    suspect: Any = None
    suspects: Any = None
    unit: float = 1.0
    unit_is_open: Any = None
    first_unit: Any = None
    paid: Any = None
    compared_odometer_mm: Any = None
    compared_gps_mm: Any = None
    flags: int = 0
    log: Any = None
    before_rise: Reading | None = None
    """If GPS saw nothing of the latest rise, the reading before it."""
    doubtful_readings: int = 0
    """How many readings show that rise, if it is in doubt. With only one, it was not billed."""
    other_start: Reading | None = None
    """Of the day's first two values, the one that is not `first`."""
    first_is_lone: Any = None
    borne_out: bool = False
    old_count: Any = None
    risen_ms: int = 0


def odometer_of(fields: list[Any]) -> OdometerState:
    """Take the decoded array of an earlier odometer, and return a state that has the same edges."""
    earlier = msgspec.convert(fields, EarlierOdometer)
    first, last = earlier.first, earlier.last
    has_risen = last.value_m != first.value_m
    odometer = OdometerState(
        first=first,
        leg=earlier.step,
        step=earlier.step,
        last=last,
        runs=(Run(unit=earlier.unit),),
        scale=earlier.unit,
        resolution_m=min(rises.resolution_m(first.value_m), rises.resolution_m(last.value_m)),
        risen_ms=earlier.risen_ms or (last.time_ms if has_risen else 0),
        is_borne_out=earlier.borne_out,
        newest_m=last.value_m,
    )
    if earlier.before_rise:
        odometer.last = earlier.before_rise
        odometer.rival = Rival(
            first=last,
            last=last,
            readings=earlier.doubtful_readings or 2,
            is_leap=True,
            sight=Sight.UNSURE if earlier.doubtful_readings else Sight.NO_POSITION,
            is_contradicted=False,
        )
    second = earlier.other_start
    if second and second.time_ms > first.time_ms and not earlier.flags & Flag.ODOMETER_JUMPED:
        # The leap from the first value was billed, and the day before may have taken it back.
        odometer.start_leap = StartLeap(first, is_leap=True, is_contradicted=False, is_lone=False)
        odometer.first = second
    return odometer
