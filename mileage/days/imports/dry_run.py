"""What an import would do: the real transactions, a few vehicles at a time, and then rolled back."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from mileage.changes import log
from mileage.core.identity import folded
from mileage.core.point import Arrival
from mileage.days.day import DayKey
from mileage.days.imports import import_table, withdrawal
from mileage.days.imports.spool import Spool
from mileage.days.isolation import record_isolating
from mileage.days.receipt import Receipt
from mileage.days.store import Store, for_a_dry_run
from mileage.db.database import batched
from mileage.vehicles import vehicle_keys

T = TypeVar("T", list[Arrival], list[DayKey])

DAYS_PER_TRANSACTION = 200


def receipts(store: Store, spool: Spool, negates: tuple[int, ...]) -> Iterator[Receipt]:
    origin, seen = withdrawal.Origin(log.MAX_ID, negates=negates), set[tuple[str, str]]()
    for trial, batch in _rehearsed(store, spool.batches()):
        if negates:
            assert trial.dry_run_connection
            names = vehicle_keys.lock(trial.dry_run_connection, [arrival.vehicle for arrival in batch])
            tracks = {(arrival.source, names[arrival.vehicle.upper()]) for arrival in batch} - seen
            stored = import_table.days_of_vehicles(
                trial.dry_run_connection, negates, [vehicle for _, vehicle in tracks]
            )
            seen |= tracks
            for keys in batched([key for key in stored if key[1:] in tracks], DAYS_PER_TRANSACTION):
                yield Receipt(changes=withdrawal.negate(trial, origin, list(keys)))
        yield record_isolating(trial, batch, origin._replace(negates=()))
    rest = ([key for key in keys if key[1:] not in seen] for keys in withdrawal.batches(store, origin))
    for trial, keys in _rehearsed(store, filter(None, rest)):
        yield Receipt(changes=withdrawal.negate(trial, origin, keys))


def _rehearsed(store: Store, batches: Iterable[T]) -> Iterator[tuple[Store, T]]:
    """A vehicle's batches share one rehearsal, since each day's figure depends on its neighbours."""
    with ExitStack() as stack:
        trial, last = store, None
        for batch in batches:
            if folded(batch[0].vehicle) != last:
                stack.close()
                trial = stack.enter_context(for_a_dry_run(store))
            last = folded(batch[-1].vehicle)
            yield trial, batch
