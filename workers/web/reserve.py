"""Threads and database connections that no report can take, for the checks that must answer under any load."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from mileage.days.store import Store
from mileage.db.database import connect

T = TypeVar("T")

THREADS = 4


class Reserve:
    def __init__(self, store: Store) -> None:
        self._store = replace(store, engine=connect(store.engine.url))
        self._threads = CapacityLimiter(THREADS)

    async def run(self, read: Callable[[Store], T]) -> T:
        """Calls it on one of these threads, with a store that has these connections."""
        return await to_thread.run_sync(read, self._store, limiter=self._threads)
