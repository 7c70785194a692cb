"""Entering and removing a correction's row, and bringing the days that it concerns in line."""

from collections.abc import Iterator
from contextlib import contextmanager

from mileage.changes import log
from mileage.corrections import correction_table
from mileage.corrections.booking import book
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.days import day_table
from mileage.days.day import DayKey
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


def enter(tx: DayTransaction, author: log.Author, action: str, what: str, row: Correction) -> None:
    tx.entry = write(tx, author, action, what, row)
    follow(tx, [row])


def write(tx: DayTransaction, author: log.Author, action: str, what: str, row: Correction) -> int:
    """Returns its line in the log. The days have yet to `follow`."""
    entry = log.append(tx.connection, author, action, what, vehicle_key=row.vehicle_key)
    correction_table.write(tx.connection, row._replace(entry=entry))
    return entry


def follow(tx: DayTransaction, rows: list[Correction]) -> None:
    """After these were written or deleted."""
    tx.reload_corrections()
    for row in (row for row in rows if row.kind == CorrectionKind.EXCLUSION):
        refold_billed(tx, _days_with_points(tx, row))
    book(tx, {row.billed_to for row in rows if row.kind in (CorrectionKind.READING, CorrectionKind.ADJUSTMENT)})


def _days_with_points(tx: DayTransaction, exclusion: Correction) -> list[DayKey]:
    """Those whose tracks may reach into the period. A sealed one's cannot be looked at."""
    dates = map(tx.store.calendar.date_of, (exclusion.from_ms, exclusion.until_ms - 1))
    keys = [
        key
        for key in day_table.keys_of(tx.connection, exclusion.vehicle_key, *dates)
        if exclusion.source in ("", key.source)
    ]
    tx.load(keys)
    return [key for key in keys if tx.days[key].points or tx.days[key].members]
