"""Working through some days, many to a transaction, but so that one bad day stops no other."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.core.errors import LaterRelease, MileageError
from mileage.days import day_rows, day_schema, set_aside
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db import faults
from mileage.db.blobs import Unreadable
from mileage.db.retry import retrying

Work = Callable[[DayTransaction, list[DayKey]], None]

DAYS_PER_ROUND, POINTS_PER_ROUND = 200, 30_000
"""Live batches wait for the vehicles that a round has locked, so it is kept short."""

log = logging.getLogger(__name__)


def some_days(store: Store, query: sa.Select[*tuple[Any, ...]]) -> list[DayKey]:
    """The first of them, as many as make a round."""
    with store.engine.connect() as connection:
        keys = [DayKey(*row) for row in connection.execute(query.limit(DAYS_PER_ROUND))]
        sizes, points = day_rows.numbers(connection, day_schema.days, "points", keys), 0
    for count, key in enumerate(keys, 1):
        if (points := points + sizes.get(key, 0)) >= POINTS_PER_ROUND:
            return keys[:count]
    return keys


def attempt(store: Store, keys: list[DayKey], now_s: int, work: Work) -> list[DayKey]:
    """Returns the days whose own rows kept the work from being done. Those stay as they are, and are set aside."""
    try:
        if keys:
            retrying(_work_on, store, keys, work)
    except Exception as error:
        if not _may_be_this_days(error):
            raise
        if len(keys) > 1:
            return [key for half in _halves(keys) for key in attempt(store, half, now_s, work)]
        mark = set_aside.SetAside(keys[0], not isinstance(error, LaterRelease), faults.describe(error))
        set_aside.write(store.engine, mark, now_s)  # raises if a later release has migrated the whole database
        log.error("%s", mark, exc_info=not isinstance(error, Unreadable | MileageError | DBAPIError))
        return keys
    return []


def load(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Like `tx.load`, but it says whose state is unreadable."""
    try:
        tx.load(keys)
    except (ValueError, IndexError) as error:
        if len(keys) == 1:
            raise Unreadable(f"the state of {keys[0].vehicle} in mileage_day", error) from None
        for half in _halves(keys):
            load(tx, half)


def _work_on(store: Store, keys: list[DayKey], work: Work) -> None:
    with day_transaction(store, [key.vehicle for key in keys]) as tx:
        work(tx, keys)


def _halves(keys: list[DayKey]) -> Iterator[list[DayKey]]:
    yield keys[: len(keys) // 2]
    yield keys[len(keys) // 2 :]


def _may_be_this_days(error: Exception) -> bool:
    if isinstance(error, DBAPIError):
        return faults.is_about_values(error)
    return not faults.is_passing(error) and (isinstance(error, MileageError) or not faults.is_about_the_setup(error))
