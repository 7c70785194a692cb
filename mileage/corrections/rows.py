"""Entering and removing a correction's row, and bringing the days that it concerns in line."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from mileage.changes import log, log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.corrections import correction_table
from mileage.corrections.booking import Changed, book_around
from mileage.corrections.correction_table import ON_A_TIMELINE, Correction, CorrectionKind
from mileage.corrections.locked_vehicle import Checked
from mileage.days import day_table
from mileage.days.day import DayKey
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports.withdrawal import refold_billed
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.vehicles import bindings


@contextmanager
def correcting(store: Store, key: str) -> Iterator[DayTransaction]:
    """A transaction on the vehicle, and on every vehicle that it is bound to."""
    with day_transaction(store, [key]) as tx:
        tx.lock_too(binding.vin for binding in bindings.of_key(tx.connection, key))
        yield tx


def enter(tx: DayTransaction, author: log.Author, action: str, what: Message, row: Correction) -> None:
    """Store one correction with its line in the log, and bring the days in line."""
    tx.entry = write(tx, author, action, what, row)
    follow(tx, [row])


def write(tx: DayTransaction, author: log.Author, action: str, what: Message, row: Correction) -> int:
    """Store the correction, and return its line in the log. The days have yet to `follow`."""
    entry = log.append(tx.connection, author, action, what, vehicle_key=row.vehicle_key)
    correction_table.write(tx.connection, row._replace(entry=entry))
    log_periods.write(tx.connection, entry, _log_periods(row))
    return entry


def _log_periods(row: Correction) -> list[LogPeriod]:
    """Where it may move km between customers and yet change no day, as any of these does where a reading settles."""
    if row.kind == CorrectionKind.READING:
        return [LogPeriod(Whose.READING, row.vehicle_key)]
    if row.kind in (CorrectionKind.STANDSTILL, CorrectionKind.ADJUSTMENT):
        return [LogPeriod(Whose.VEHICLE, row.billed_to, row.from_ms, max(row.until_ms, row.from_ms + 1))]
    return []


def follow(tx: DayTransaction, rows: list[Correction]) -> dict[str, Checked]:
    """Bring the days in line after these corrections were written or deleted. Returns the booked vehicles' checks."""
    tx.reload_corrections()
    for row in rows:
        if row.kind == CorrectionKind.EXCLUSION:
            refold_billed(tx, _days_with_points(tx, row))
    follow_factors(tx, rows)
    return follow_on_timelines(tx, rows, [])


def follow_on_timelines(tx: DayTransaction, rows: list[Correction], handed_over: Changed) -> dict[str, Checked]:
    """Book the days again around those of the corrections that act on a timeline, and around changed handovers."""
    date_of = tx.store.calendar.date_of
    changed = list(handed_over)
    for row in rows:
        if row.kind in ON_A_TIMELINE:
            changed.append((row.billed_to, date_of(row.from_ms)))
            changed.append((row.billed_to, date_of(row.until_ms)))
    has_changed_readings = any(row.kind == CorrectionKind.READING for row in rows)
    return book_around(tx, changed, has_changed_readings)


def follow_factors(tx: DayTransaction, rows: list[Correction]) -> None:
    """Refold the days that those of the corrections which are calibrations have given other odometer factors.

    Raises if one of them is sealed, and names the last such day.
    """
    calibrations = [row for row in rows if row.kind == CorrectionKind.CALIBRATION]
    outdated = sorted({key for row in calibrations for key in _days_with_other_factors(tx, row)})
    if sealed := [key for key in outdated if tx.days[key].is_sealed]:
        message = Message(
            "{vehicle} is sealed on {date}, with its track deleted: its odometer factor can change only after that day",
            vehicle=max(sealed).vehicle,
            date=max(sealed).date,
        )
        raise MileageError(message)
    for key in outdated:
        tx.refold(key)
    if outdated:
        assign_boundaries(tx, outdated)


def _days_with_other_factors(tx: DayTransaction, calibration: Correction) -> list[DayKey]:
    """A day in which no points count has no factors, and gets them with its first points."""
    vehicle = calibration.billed_to
    first = tx.store.calendar.date_of(calibration.from_ms)
    tx.load(day_table.keys_of(tx.connection, vehicle, first, date.max))
    measured = [key for key, day in tx.days.items() if key.vehicle == vehicle and day.estimate.points]
    return [key for key in measured if tx.rules(tx.days[key]).odometer_factors != tx.factors_of_day(key)]


def _days_with_points(tx: DayTransaction, exclusion: Correction) -> list[DayKey]:
    """The days whose tracks may reach into the excluded period. A sealed day's cannot be looked at."""
    first = tx.store.calendar.date_of(exclusion.from_ms)
    last = tx.store.calendar.date_of(exclusion.until_ms - 1)
    of_every_source = day_table.keys_of(tx.connection, exclusion.vehicle_key, first, last)
    keys = [key for key in of_every_source if exclusion.source in ("", key.source)]
    tx.load(keys)
    return [key for key in keys if tx.days[key].points or tx.days[key].members]
