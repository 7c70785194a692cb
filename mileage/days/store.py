"""One database with its state cache, opened from the settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.settings import Settings
from mileage.days import day_schema
from mileage.days.jt808_table import Jt808Table
from mileage.days.rule_sets import RuleSets
from mileage.days.state import MemoryState, State, open_state
from mileage.db.database import connect, transaction
from mileage.db.dialects import dialect_of
from mileage.db.migrate import awaits_rebooking, prepare


@dataclass(frozen=True, eq=False)
class Store:
    """What every read and write of the library is given. Threads may share one."""

    settings: Settings
    calendar: Calendar
    engine: sa.Engine
    state: State
    """The cache of the days' states."""
    rule_sets: RuleSets
    jt808: Jt808Table | None
    """None if that table is switched off."""
    dry_run_connection: sa.Connection | None = None
    """In a dry run, the one transaction that every other is a savepoint of."""

    @cached_property
    def top_kmh(self) -> float:
        """The highest pace that a vehicle may keep up through a silence."""
        return self.settings.estimate_rules().max_sustained_kmh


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
    calendar = settings.calendar()
    table = day_schema.jt808_table(settings.jt808_mileage_mysql_table, dialect_of(engine))
    jt808 = None
    if settings.jt808_mileage_enabled:
        jt808 = Jt808Table(table, calendar, settings.segment_rules())
    state = open_state(settings)
    rule_sets = RuleSets(engine, settings.estimate_rules())
    return Store(settings, calendar, engine, state, rule_sets, jt808)


@contextmanager
def for_a_dry_run(store: Store) -> Iterator[Store]:
    """The same store, but its transactions see each other's changes and all are rolled back in the end."""
    store.rule_sets.register()
    with transaction(store.engine) as connection:
        yield replace(store, state=MemoryState(), dry_run_connection=connection)
        connection.rollback()
