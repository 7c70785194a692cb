"""What goes wrong with a truck in a month, or is done to it. Each changes the reports, and never what was driven."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from random import Random

from benchmarks.findings.trucks import LAST, Truck
from benchmarks.grades import faults as dirt
from benchmarks.grades.drives import Drive
from mileage.billing.months import Dates

Dirt = Callable[[Drive, Random], None]
ONE_DAY = timedelta(days=1)
LONGEST_SILENCE = 10
"""In working days."""
MOST_DIRTY_DAYS = 5
_KEEPS_ITS_COUNT = (
    dirt.odometer_steadily_off,
    dirt.odometer_frozen,
    dirt.frozen_across_a_gap,
    dirt.odometer_reset,
    dirt.odometer_slips,
    dirt.odometer_steps_once,
)
"""After these, the odometer goes on from where the day left it."""


def unplugged(truck: Truck, rng: Random) -> Dates:
    """The tracker is off for some working days, and the odometer goes on counting."""
    days = [day for day in truck.days if day <= LAST]
    count = rng.randint(1, min(LONGEST_SILENCE, len(days) - 2))
    start = rng.randint(1, len(days) - count - 1)
    dates = Dates(days[start], days[start + count - 1])
    for row in truck.rows(*dates):
        row.is_sent = False
    return dates


def wound_back(truck: Truck, rng: Random) -> Dates:
    """After a silence, the odometer shows 10 to 5,000 km less than before it."""
    dates = unplugged(truck, rng)
    _shift(truck, dates.last, -_counted_km(truck, dates) - 10 * 500 ** rng.random())
    return dates


def wound_back_in_part(truck: Truck, rng: Random) -> Dates:
    """Half or more of a silence's km are taken off, so the odometer still shows no less than before it."""
    dates = unplugged(truck, rng)
    _shift(truck, dates.last, -_counted_km(truck, dates) * rng.uniform(0.5, 1))
    return dates


def wound_back_exactly(truck: Truck, rng: Random) -> Dates:
    """After a silence, the odometer shows what it did before. At a depot, these are the reports of a holiday."""
    dates = unplugged(truck, rng)
    _shift(truck, dates.last, -_counted_km(truck, dates))
    return dates


def reset(truck: Truck, rng: Random) -> Dates:
    dates = unplugged(truck, rng)
    _shift(truck, dates.last, rng.uniform(0, 50) - (next(truck.rows(dates.last + ONE_DAY)).odometer_km or 0))
    return dates


def odometer_missing(truck: Truck, rng: Random) -> Dates:
    """After a silence, the tracker sends no odometer any more."""
    dates = unplugged(truck, rng)
    for row in truck.rows(dates.last):
        row.odometer_km = None
    return dates


def dead(truck: Truck, rng: Random) -> Dates:
    """The tracker never reports again."""
    first = _some_day(truck, rng)
    for row in truck.rows(first):
        row.is_sent = False
    return Dates(first, LAST)


def scaled(truck: Truck, rng: Random) -> Dates:
    """From its first day on, the odometer counts 5 to 30% more or less than is driven."""
    return _count_from(truck, min(truck.days), _wrong_scale(rng))


def scaled_later(truck: Truck, rng: Random) -> Dates:
    return _count_from(truck, _some_day(truck, rng), _wrong_scale(rng))


def stalled(truck: Truck, rng: Random) -> Dates:
    return _count_from(truck, _some_day(truck, rng), 0)


def spoofed(truck: Truck, rng: Random) -> Dates:
    return _soil(truck, rng.choice([dirt.spoofing, dirt.spoofed_from_the_start]), rng)


def strays(truck: Truck, rng: Random) -> Dates:
    kinds = [dirt.position_spikes, dirt.strays_while_parked, dirt.stray_first_or_last_fix, dirt.cell_towers]
    return _soil(truck, rng.choice(kinds), rng)


def dirty_days(truck: Truck, rng: Random) -> Dates:
    """Any one fault of `benchmarks.grades`."""
    return _soil(truck, rng.choice(dirt.FAULTS + dirt.HELD_OUT), rng)


FAULTS: list[Callable[[Truck, Random], Dates]] = [
    wound_back,
    reset,
    odometer_missing,
    dead,
    scaled,
    scaled_later,
    unplugged,
    stalled,
    spoofed,
    strays,
    dirty_days,
    dirty_days,
    wound_back_in_part,
    wound_back_exactly,
]
"""The faulty trucks take these in turn."""


def _some_day(truck: Truck, rng: Random) -> date:
    return rng.choice([day for day in truck.days if day <= LAST][1:])


def _wrong_scale(rng: Random) -> float:
    return 1 + rng.choice([-1, 1]) * rng.uniform(0.05, 0.3)


def _counted_km(truck: Truck, dates: Dates) -> float:
    rows = list(truck.rows(*dates))
    return (rows[-1].odometer_km or 0) - (rows[0].odometer_km or 0)


def _shift(truck: Truck, after: date, km: float) -> None:
    for row in truck.rows(after + ONE_DAY):
        if row.odometer_km is not None:
            row.odometer_km += km


def _count_from(truck: Truck, first: date, scale: float) -> Dates:
    start_km = next(truck.rows(first)).odometer_km or 0
    for row in truck.rows(first):
        row.odometer_km = start_km + ((row.odometer_km or 0) - start_km) / truck.bias * scale
    return Dates(first, LAST)


def _soil(truck: Truck, fault: Dirt, rng: Random) -> Dates:
    """Give a few working days in a row one fault."""
    first = _some_day(truck, rng)
    days = [day for day in truck.days if first <= day <= LAST][: rng.randint(1, MOST_DIRTY_DAYS)]
    for day in days:
        drive = truck.days[day]
        end = drive.rows[-1]
        before = replace(end)
        fault(drive, rng)
        if fault in _KEEPS_ITS_COUNT:
            _shift(truck, day, (end.odometer_km or 0) - (before.odometer_km or 0))
        if fault is dirt.ferry:
            for row in truck.rows(day + ONE_DAY):
                row.north_m += end.north_m - before.north_m
                row.east_m += end.east_m - before.east_m
        for other in truck.days.values():  # a lost minus sign takes the truck to the west
            other.origin = drive.origin
    return Dates(days[0], days[-1])
