"""Recording any number of events, in any order, in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from mileage.core.point import Event
from mileage.days.imports.spool import Spool
from mileage.days.isolation import record_isolating
from mileage.days.receipt import Receipt
from mileage.days.store import Store
from mileage.db.retry import retrying


def record_all(store: Store, events: Iterable[Event]) -> Iterator[tuple[Receipt, int, int]]:
    """Yields each transaction's receipt, with how many points are done and how many there are."""
    with closing(Spool(store.calendar)) as spool:
        spool.add(events)
        done = 0
        for batch in spool.batches():
            done += sum(len(arrival.points) for arrival in batch)
            yield retrying(record_isolating, store, batch), done, spool.points
