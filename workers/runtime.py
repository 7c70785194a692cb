"""The settings and the store of this process, each made on first use."""

import os
from functools import cache

from mileage.core.settings import Settings, load_settings
from mileage.days.store import Store, open_store

_chosen: list[Settings] = []


def settings() -> Settings:
    """Return the settings that `use` was given, or else the environment's."""
    if not _chosen:
        _chosen.append(load_settings())
    return _chosen[0]


def use(chosen: Settings) -> None:
    """Replace the environment's settings. The demo does, so that it cannot touch a real server."""
    _chosen[:] = [chosen]
    store.cache_clear()


@cache
def store() -> Store:
    return open_store(settings())


def close() -> None:
    """Close the store's connections, if it was opened. SQLite then moves its log into the database's own file."""
    if store.cache_info().currsize:
        store().engine.dispose()


def _forget_connections() -> None:
    if store.cache_info().currsize:
        store().engine.dispose(close=False)  # they belong to the parent


os.register_at_fork(after_in_child=_forget_connections)
