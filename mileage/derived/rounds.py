"""Working through a few days, each in a transaction of its own, so that one bad day stops no other."""

import logging
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.errors import LaterRelease, MileageError
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.store import faults, set_aside
from mileage.store.chunk import Unreadable
from mileage.store.day import DayKey
from mileage.store.store import Store

DAYS_PER_ROUND = 20

log = logging.getLogger(__name__)


def some_days(store: Store, query: sa.Select[*tuple[Any, ...]]) -> list[DayKey]:
    with store.engine.connect() as connection:
        return [DayKey(*row) for row in connection.execute(query.limit(DAYS_PER_ROUND))]


def attempt(store: Store, key: DayKey, now_s: int, work: Callable[[DayTransaction, DayKey], None]) -> bool:
    """Whether the work was done. If the day's own rows are why not, they stay as they are, and the day is set aside."""
    try:
        with day_transaction(store, [key.vehicle]) as tx:
            work(tx, key)
    except Exception as error:
        if not _may_be_this_days(error):
            raise
        mark = set_aside.Mark(key, not isinstance(error, LaterRelease), faults.describe(error))
        set_aside.write(store.engine, mark, now_s)  # raises if a later release has migrated the whole database
        log.error("%s", mark, exc_info=not isinstance(error, Unreadable | MileageError | DBAPIError))
        return False
    return True


def load(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Like `tx.load`, but it says whose state is unreadable."""
    for key in keys:
        try:
            tx.load([key])
        except (ValueError, IndexError) as error:
            raise Unreadable(f"the state of {key.vehicle} in mileage_day", error) from None


def _may_be_this_days(error: Exception) -> bool:
    if isinstance(error, DBAPIError):
        return faults.is_about_values(error)
    return not faults.is_passing(error) and (isinstance(error, MileageError) or not faults.is_about_the_setup(error))
