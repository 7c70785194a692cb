"""Working through some days, many to a transaction, but so that one bad day stops no other."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.core.errors import LaterRelease, MileageError
from mileage.days import day_rows, day_schema, set_aside
from mileage.days.bad_rows import may_come_from_the_data, work_around_bad_items
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db import faults
from mileage.db.blobs import Unreadable
from mileage.db.retry import retrying

Work = Callable[[DayTransaction, list[DayKey]], None]

# Live batches wait for the vehicles that a round has locked, so a round is kept short.
DAYS_PER_ROUND = 200
POINTS_PER_ROUND = 30_000

log = logging.getLogger(__name__)


def some_days(store: Store, query: sa.Select[*tuple[Any, ...]]) -> list[DayKey]:
    """The first days that the query finds, as many as make a round. The query must select a day's key."""
    with store.engine.connect() as connection:
        keys = [DayKey(*row) for row in connection.execute(query.limit(DAYS_PER_ROUND))]
        points_by_day = day_rows.numbers(connection, day_schema.days, "points", keys)
    points = 0
    for count, key in enumerate(keys, 1):
        points += points_by_day.get(key, 0)
        if points >= POINTS_PER_ROUND:
            return keys[:count]
    return keys


def in_rounds(store: Store, condition: sa.ColumnElement[bool]) -> Iterator[list[DayKey]]:
    """Yield the days that meet a condition, a round at a time, and each once."""
    columns = day_schema.days.primary_key.columns
    query = sa.select(*columns).where(condition).order_by(*columns)
    keys = some_days(store, query)
    while keys:
        yield keys
        keys = some_days(store, query.where(sa.tuple_(*columns) > keys[-1]))


def attempt(store: Store, keys: list[DayKey], now_s: int, work: Work) -> list[DayKey]:
    """Do the work on these days, in one transaction if none of them is bad.

    Returns the days whose own rows kept the work from being done. Those stay as they are, and are set aside.
    """
    bad_days: list[DayKey] = []

    def work_on(some: list[DayKey]) -> None:
        retrying(_in_a_transaction, store, some, work)

    def set_day_aside(key: DayKey, error: Exception) -> None:
        is_damage = not isinstance(error, LaterRelease)
        mark = set_aside.SetAside(key, is_damage, faults.describe(error))
        set_aside.write(store.engine, mark, now_s)  # raises if a later release has migrated the whole database
        needs_traceback = not isinstance(error, Unreadable | MileageError | DBAPIError)
        log.error("%s", mark, exc_info=needs_traceback)
        bad_days.append(key)

    if keys:
        work_around_bad_items(keys, work_on, _may_be_one_days_fault, set_day_aside)
    return bad_days


def load(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Like `tx.load`, but if a day's state is damaged it raises `Unreadable`, naming the vehicle."""

    def is_damage(error: Exception) -> bool:
        return isinstance(error, ValueError | IndexError)

    def name_the_day(key: DayKey, error: Exception) -> None:
        raise Unreadable(f"the state of {key.vehicle} in mileage_day", error) from None

    def load_days(some: list[DayKey]) -> None:
        tx.load(some)

    work_around_bad_items(keys, load_days, is_damage, name_the_day)


def _in_a_transaction(store: Store, keys: list[DayKey], work: Work) -> None:
    with day_transaction(store, [key.vehicle for key in keys]) as tx:
        work(tx, keys)


def _may_be_one_days_fault(error: Exception) -> bool:
    """One of our own errors may be about a single day too, such as a day that a later release wrote."""
    if isinstance(error, MileageError):
        return not faults.is_passing(error)
    return may_come_from_the_data(error)
