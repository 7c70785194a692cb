"""What an import would do: the real transactions, a few vehicles at a time, and then rolled back."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from mileage.core.identity import folded
from mileage.core.point import Arrival
from mileage.days.day import DayKey
from mileage.days.imports import import_table, withdrawal
from mileage.days.imports.spool import Spool
from mileage.days.isolation import record_isolating
from mileage.days.receipt import Receipt
from mileage.days.store import Store, for_a_dry_run
from mileage.days.tracks import LAST_IMPORT_ORIGIN
from mileage.db.database import batched
from mileage.vehicles import vehicle_keys

T = TypeVar("T", list[Arrival], list[DayKey])

DAYS_PER_TRANSACTION = 200


class _Sender(NamedTuple):
    """One key of one source, on any date."""

    source: str
    vehicle: str


def receipts(store: Store, spool: Spool, negates: tuple[int, ...]) -> Iterator[Receipt]:
    """Yield what each transaction of the import would do. `negates` are the imports that it would replace."""
    origin = withdrawal.Origin(LAST_IMPORT_ORIGIN, negates=negates)
    taken_out: set[_Sender] = set()
    for trial, batch in _each_in_a_dry_run(store, spool.batches()):
        if negates:
            yield from _take_out_replaced(trial, origin, batch, taken_out)
        yield record_isolating(trial, batch, origin._replace(negates=()))

    for trial, keys in _each_in_a_dry_run(store, _remaining_days(store, origin, taken_out)):
        yield Receipt(changes=withdrawal.negate(trial, origin, keys))


def _take_out_replaced(
    trial: Store, origin: withdrawal.Origin, batch: list[Arrival], taken_out: set[_Sender]
) -> Iterator[Receipt]:
    """Take the replaced imports out of all days of the batch's senders, and add those senders to `taken_out`."""
    connection = trial.dry_run_connection
    assert connection
    names = vehicle_keys.lock(connection, [arrival.vehicle for arrival in batch]).names
    senders = {_Sender(arrival.source, names[arrival.vehicle.upper()]) for arrival in batch} - taken_out
    taken_out |= senders

    of_any_source = import_table.days_of_vehicles(connection, origin.negates, [each.vehicle for each in senders])
    days = [key for key in of_any_source if _Sender(key.source, key.vehicle) in senders]
    for keys in batched(days, DAYS_PER_TRANSACTION):
        yield Receipt(changes=withdrawal.negate(trial, origin, list(keys)))


def _remaining_days(store: Store, origin: withdrawal.Origin, taken_out: set[_Sender]) -> Iterator[list[DayKey]]:
    """Yield batches of the replaced imports' days, for the senders that the new import does not have."""
    for keys in withdrawal.batches(store, origin):
        remaining = [key for key in keys if _Sender(key.source, key.vehicle) not in taken_out]
        if remaining:
            yield remaining


def _each_in_a_dry_run(store: Store, batches: Iterable[T]) -> Iterator[tuple[Store, T]]:
    """Yield each batch with a store whose changes will be rolled back.

    A vehicle's batches share one such store, since each day's figure depends on its neighbours.
    """
    with ExitStack() as open_dry_run:
        trial = store
        last_vehicle = None
        for batch in batches:
            if folded(batch[0].vehicle) != last_vehicle:
                open_dry_run.close()
                trial = open_dry_run.enter_context(for_a_dry_run(store))
            last_vehicle = folded(batch[-1].vehicle)
            yield trial, batch
