"""Entering and removing a correction's row, and bringing the days that it concerns in line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date

from mileage.changes import log, log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.corrections import correction_table
from mileage.corrections.booking import book
from mileage.corrections.correction_table import Correction, CorrectionKind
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


def follow(tx: DayTransaction, rows: list[Correction]) -> None:
    """Bring the days in line after these corrections were written or deleted."""
    tx.reload_corrections()
    to_book = set()
    for row in rows:
        if row.kind == CorrectionKind.EXCLUSION:
            refold_billed(tx, _days_with_points(tx, row))
        elif row.kind == CorrectionKind.CALIBRATION:
            follow_factors(tx, [row.billed_to])
        elif row.kind in (CorrectionKind.READING, CorrectionKind.ADJUSTMENT, CorrectionKind.STANDSTILL):
            to_book.add(row.billed_to)
    book(tx, to_book)


def follow_factors(tx: DayTransaction, vehicles: Iterable[str]) -> None:
    """Refold those days of these locked vehicles whose rules have other odometer factors than now stand.

    Raises if one of them is sealed, and names the last such day.
    """
    outdated = [key for vehicle in sorted(vehicles) for key in _days_with_other_factors(tx, vehicle)]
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


def _days_with_other_factors(tx: DayTransaction, vehicle: str) -> list[DayKey]:
    """A day in which no points count has no factors, and gets them with its first points."""
    tx.load(day_table.keys_of(tx.connection, vehicle, date.min, date.max))
    measured = [key for key, day in tx.days.items() if key.vehicle == vehicle and day.estimate.points]
    return sorted(key for key in measured if tx.rules(tx.days[key]).odometer_factors != tx.factors_of_day(key))


def _days_with_points(tx: DayTransaction, exclusion: Correction) -> list[DayKey]:
    """The days whose tracks may reach into the excluded period. A sealed day's cannot be looked at."""
    first = tx.store.calendar.date_of(exclusion.from_ms)
    last = tx.store.calendar.date_of(exclusion.until_ms - 1)
    of_every_source = day_table.keys_of(tx.connection, exclusion.vehicle_key, first, last)
    keys = [key for key in of_every_source if exclusion.source in ("", key.source)]
    tx.load(keys)
    return [key for key in keys if tx.days[key].points or tx.days[key].members]
