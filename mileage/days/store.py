"""One database with its state cache, opened from the settings.

The state cache and the JT808 table are imported on first use. They bring the distance rules, which no report needs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.settings import Settings
from mileage.days import day_schema
from mileage.days.rule_sets import RuleSets
from mileage.db.database import connect, transaction
from mileage.db.dialects import dialect_of
from mileage.db.migrate import awaits_rebooking, prepare

if TYPE_CHECKING:
    from mileage.days.day import Day, DayKey
    from mileage.days.jt808_table import Jt808Table
    from mileage.days.state import State


@dataclass(frozen=True, eq=False)
class Store:
    """What every read and write of the library is given. Threads may share one."""

    settings: Settings
    calendar: Calendar
    engine: sa.Engine
    state: State
    """The cache of the days' states."""
    rule_sets: RuleSets
    dry_run_connection: sa.Connection | None = None
    """In a dry run, the one transaction that every other is a savepoint of."""

    @cached_property
    def top_kmh(self) -> float:
        """The highest pace that a vehicle may keep up through a silence."""
        return self.settings.estimate_rules().max_sustained_kmh

    @cached_property
    def jt808(self) -> Jt808Table | None:
        """None if that table is switched off."""
        from mileage.days.jt808_table import Jt808Table

        if not self.settings.jt808_mileage_enabled:
            return None
        table = day_schema.jt808_table(self.settings.jt808_mileage_mysql_table, dialect_of(self.engine))
        return Jt808Table(table, self.calendar, self.settings.segment_rules())


class _StateOnDemand:
    """The state that the settings name, which is opened when it is first used."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _state(self) -> State:
        from mileage.days.state import open_state

        return open_state(self._settings)

    def locked(self, vehicles: Iterable[str]) -> AbstractContextManager[object]:
        return self._state.locked(vehicles)

    def load(self, keys: list[DayKey]) -> Iterable[Day | None]:
        return self._state.load(keys)

    def save(self, days: dict[DayKey, Day]) -> None:
        self._state.save(days)


def open_store(settings: Settings) -> Store:
    """Connect to the database that the settings name, and prepare it. The caller disposes of the engine."""
    engine = connect(settings.database_url())
    try:
        prepare(engine, settings)
        store = store_on(engine, settings)
        if awaits_rebooking(engine):
            from mileage.changes import rebooking  # it builds on this module

            rebooking.finish(store)
    except BaseException:
        engine.dispose()
        raise
    return store


def store_on(engine: sa.Engine, settings: Settings) -> Store:
    """A store on an engine that is open already. The caller has checked that the database fits the settings."""
    rule_sets = RuleSets(engine, settings.estimate_rules())
    return Store(settings, settings.calendar(), engine, _StateOnDemand(settings), rule_sets)


@contextmanager
def for_a_dry_run(store: Store) -> Iterator[Store]:
    """The same store, but its transactions see each other's changes and all are rolled back in the end."""
    from mileage.days.state import MemoryState

    store.rule_sets.register()
    with transaction(store.engine) as connection:
        yield replace(store, state=MemoryState(), dry_run_connection=connection)
        connection.rollback()
