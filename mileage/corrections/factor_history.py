"""Which odometer factor holds for a vehicle at each instant, and which of its factors bear on one day."""

from collections.abc import Iterable
from datetime import date

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.history import Dated, History, histories_by_key
from mileage.core.rules import Factors
from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind

FactorHistory = History[Dated[float]]
"""One vehicle's factors. Of two from the same instant, it has the one that was entered last."""

_PER_METRES = 1_000_000
"""A calibration's `value_m` is what counts for this many metres of the odometer."""


def as_stored(factor: float) -> int:
    """The `value_m` of a calibration. It keeps six decimals."""
    return round(factor * _PER_METRES)


def as_text(factor: float) -> str:
    """A factor with as many of its six decimals as it needs, such as `1.05` or `1`."""
    return f"{factor:.6f}".rstrip("0").rstrip(".")


def read(connection: sa.Connection, vehicles: Iterable[str]) -> dict[str, FactorHistory]:
    """The factors of those of the vehicles that have any."""
    by_vehicle = correction_table.read(connection, CorrectionKind.CALIBRATION, vehicles)
    return _histories(row for rows in by_vehicle.values() for row in rows)


def read_all(connection: sa.Connection) -> dict[str, FactorHistory]:
    """The factors of every vehicle that has any."""
    return _histories(correction_table.find(connection, kind=CorrectionKind.CALIBRATION.value))


def at(history: FactorHistory, time_ms: int) -> float:
    """The factor that holds at the instant. Before a vehicle's first, that is 1."""
    entry = history.at(time_ms)
    return entry.value if entry else 1.0


def of_day(history: FactorHistory, day: date, calendar: Calendar) -> Factors:
    """The factors for one day's rules: the one that it begins with, from the instant 0, and each change during it.

    What changes nothing is left out. So all days under one factor share their rules, and a factor of 1 gives none.
    """
    start_ms = calendar.midnight_ms(day)
    first = Dated(0, at(history, start_ms - 1))
    during = history.changes_within(start_ms - 1, calendar.end_ms(day))

    factors = []
    holding = 1.0
    for from_ms, factor in [first, *during]:
        if factor != holding:
            factors.append((from_ms, factor))
        holding = factor
    return tuple(factors)


def _histories(calibrations: Iterable[Correction]) -> dict[str, FactorHistory]:
    """Those from one instant must come in the order in which they were entered."""
    return histories_by_key((row.billed_to, Dated(row.from_ms, row.value_m / _PER_METRES)) for row in calibrations)
