"""What an import would do: the real transactions, a few vehicles at a time, and then rolled back."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from mileage.identity import folded
from mileage.ingest import withdrawal
from mileage.ingest.isolation import record_isolating
from mileage.ingest.receipt import Receipt
from mileage.ingest.spool import Spool
from mileage.point import Arrival
from mileage.store import imports, log, vehicles
from mileage.store.database import batched
from mileage.store.day import DayKey
from mileage.store.store import Store, rehearsing

T = TypeVar("T", list[Arrival], list[DayKey])

DAYS_PER_TRANSACTION = 200


def receipts(store: Store, spool: Spool, negates: tuple[int, ...]) -> Iterator[Receipt]:
    origin, seen = withdrawal.Origin(log.MAX_ID, negates=negates), set[tuple[str, str]]()
    for trial, batch in _rehearsed(store, spool.batches()):
        if negates:
            assert trial.rehearsal
            names = vehicles.lock(trial.rehearsal, [arrival.vehicle for arrival in batch])
            tracks = {(arrival.source, names[arrival.vehicle.upper()]) for arrival in batch} - seen
            stored = imports.days_of_vehicles(trial.rehearsal, negates, [vehicle for _, vehicle in tracks])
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
                trial = stack.enter_context(rehearsing(store))
            last = folded(batch[-1].vehicle)
            yield trial, batch
