"""Recording any number of events, in any order, in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from mileage.core.point import Event
from mileage.days.imports.spool import Spool
from mileage.days.isolation import record_isolating
from mileage.days.receipt import Receipt
from mileage.days.store import Store
from mileage.db.retry import retrying
from mileage.inputs.event_batch import in_batches


class Recorded(NamedTuple):
    """One transaction's receipt, and how far the whole has come."""

    receipt: Receipt
    points_done: int
    points_in_all: int


def record_all(store: Store, events: Iterable[Event]) -> Iterator[Recorded]:
    """Read all the events, and then store them as live points, yielding after each transaction."""
    with closing(Spool(store.calendar)) as spool:
        spool.add(in_batches(events))
        points_done = 0
        for batch in spool.batches():
            receipt = retrying(record_isolating, store, batch)
            points_done += sum(len(arrival.points) for arrival in batch)
            yield Recorded(receipt, points_done, spool.points)
