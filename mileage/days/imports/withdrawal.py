"""Taking an import's points out of their days, and putting them back."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.point import in_time_order
from mileage.days import tracks
from mileage.days.day import DayKey
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports import import_table
from mileage.days.imports.spool import BATCH_DAYS, BATCH_POINTS
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db.retry import retrying


class Origin(NamedTuple):
    """The import on whose behalf a transaction works."""

    id: int
    entry: int = 0
    negates: tuple[int, ...] = ()
    """The imports whose points go out of each day that it touches. A negative id's come back."""
    fate: str | None = None

    def hold(self, tx: DayTransaction) -> None:
        """Stop if another process has undone or replaced it meanwhile, and let none do so before the commit."""
        tx.entry = self.entry
        if not tx.store.dry_run_connection and (fate := import_table.locked(tx.connection, self.id).fate) != self.fate:
            raise MileageError(f"import {self.id} is now {fate or 'back'}, by another command: this one has stopped")


def check_has_tracks(connection: sa.Connection, number: int) -> None:
    if key := import_table.without_track(connection, number):
        raise MileageError(f"import {number} cannot be changed, since {sealed(key)}")


def check_has_origin(number: int, entry: int | None) -> None:
    if entry is None:
        raise MileageError(
            f"import {number} was made by an earlier release, which did not mark its points: use `mileage exclude`"
        )


def sealed(key: DayKey) -> str:
    return f"{key.vehicle} is sealed on {key.date}, with its track deleted: `mileage adjust` can still change its km"


def negate_everywhere(store: Store, origin: Origin) -> Iterator[tuple[int, list[log.Change]]]:
    """Yields how many days each transaction took, and what changed. Each is harmless to repeat."""
    for keys in batches(store, origin):
        yield len(keys), retrying(negate, store, origin, keys)


def batches(store: Store, origin: Origin) -> Iterator[list[DayKey]]:
    each_import = (import_table.days_of(store.engine, abs(number)) for number in origin.negates)
    keys, points = list[DayKey](), 0
    for key, rows in groupby(merge(*each_import, key=lambda row: row[0][::-1]), lambda row: row[0]):
        fullness = max(points / BATCH_POINTS, len(keys) / BATCH_DAYS)
        if fullness >= 1 or (fullness >= 0.5 and key.vehicle != keys[-1].vehicle):
            yield keys
            keys, points = [], 0
        keys.append(key)
        points += max(count for _, count in rows)
    if keys:
        yield keys


def negate(store: Store, origin: Origin, keys: list[DayKey]) -> list[log.Change]:
    with day_transaction(store, list({key.vehicle for key in keys})) as tx:
        origin.hold(tx)
        negate_days(tx, origin, keys)
    return tx.changes


def negate_days(tx: DayTransaction, origin: Origin, keys: Iterable[DayKey]) -> None:
    changed = [key for key in keys if tracks.negate(tx.connection, key, list(origin.negates))]
    tx.load(changed)
    for key in changed:
        tx.edit(key).points = len(in_time_order(tx.track(key)))
    refold_billed(tx, changed)


def refold_billed(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Estimate afresh the days that these loaded ones count toward."""
    billed = sorted({each for key in keys for each in tx.days[key].billed_in(key)})
    tx.lock_too(key.vehicle for key in billed if key.vehicle.upper() not in tx.names)
    tx.load(billed)
    for key in billed:
        if tx.days[key].is_sealed:
            raise MileageError(sealed(key))
        tx.refold(key)
    assign_boundaries(tx, billed)
