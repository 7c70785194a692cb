"""Recording any number of events, in any order, in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from mileage.ingest.isolation import record_isolating
from mileage.ingest.receipt import Receipt
from mileage.ingest.retry import retrying
from mileage.ingest.spool import Spool
from mileage.point import Event
from mileage.store.store import Store


def record_all(store: Store, events: Iterable[Event]) -> Iterator[tuple[Receipt, int, int]]:
    """Yields each transaction's receipt, with how many points are done and how many there are."""
    with closing(Spool(store.calendar)) as spool:
        spool.add(events)
        done = 0
        for batch in spool.batches():
            done += sum(len(arrival.points) for arrival in batch)
            yield retrying(record_isolating, store, batch), done, spool.points
