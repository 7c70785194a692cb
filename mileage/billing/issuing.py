"""Storing the documents that were worked out in a snapshot, with all that goes with them, in one short transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from mileage.billing import billed, closes, issued, periods
from mileage.billing.billed import Booking
from mileage.billing.closes import Close
from mileage.billing.issued import Packed
from mileage.billing.periods import ClosedDay
from mileage.changes import log, log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.calendar import Calendar
from mileage.core.errors import Busy
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import transaction

T = TypeVar("T")

TRIES = 5
CLOSE, REISSUE = "close", "reissue"
"""The actions of the log."""


class Overtaken(Exception):
    """Another process has billed one of the customers since the snapshot, perhaps for the same."""


class SoFar(NamedTuple):
    """How far some customers have been billed."""

    last_number: int
    close_of_all: Close | None
    own_closes: dict[str, Close]


@dataclass
class Issue:
    customers: list[str] | None
    """Their folded names, or None for all."""
    so_far: SoFar
    """As the snapshot had it."""
    documents: list[Packed] = field(default_factory=list)
    bookings: list[Booking] = field(default_factory=list)
    close: Close | None = None
    closed_days: list[ClosedDay] = field(default_factory=list)
    from_ms: int = 0
    """From when the customers' findings may have been billed by it."""


class Stored(NamedTuple):
    entry: int
    numbers: list[int]


def so_far(connection: sa.Connection, customers: list[str] | None) -> SoFar:
    only_customer = customers[0] if customers and len(customers) == 1 else None
    last_number = issued.last_number(connection, only_customer)
    return SoFar(last_number, closes.last_of_all(connection), closes.last_of_each(connection, customers))


def time_of_issue(calendar: Calendar, now_ms: int) -> str:
    return calendar.show(now_ms - now_ms % 1000)


def store_all(store: Store, author: log.Author, action: str, what: Message, issue: Issue) -> Stored:
    """Store all of it as one line of the log, or raise `Overtaken` and store nothing."""
    with transaction(store.engine) as connection:
        closes.lock(connection)
        if so_far(connection, issue.customers) != issue.so_far:
            raise Overtaken
        entry = log.append(connection, author, action, what)
        numbers = issued.issue(connection, entry, issue.documents)
        billed.write(connection, issue.bookings)
        if issue.close:
            closes.write(connection, entry, issue.close, issue.customers)
            periods.write_closed_days(connection, issue.closed_days)
        touched = [LogPeriod(Whose.CUSTOMER, key, issue.from_ms) for key in issue.customers or ()]
        log_periods.write(connection, entry, touched)
    return Stored(entry, numbers)


def until_not_overtaken(work: Callable[[], T]) -> T:
    """Do the work, and again from a new snapshot whenever it is overtaken."""
    for _ in range(TRIES):
        try:
            return work()
        except Overtaken:
            continue
    raise Busy(Message("other statements kept being issued meanwhile, and so none of these was: run this again"))
