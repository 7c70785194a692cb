"""The days that one transaction reads and changes."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from mileage.distance.estimate import Estimate
from mileage.distance.summary import Summary
from mileage.point import in_time_order
from mileage.rules import EstimateRules
from mileage.store import days, fleet_summary, tracks, vehicles
from mileage.store.database import transaction
from mileage.store.day import Day, DayKey
from mileage.store.rule_sets import has_earlier_method
from mileage.store.store import Store


class DayTransaction:
    """Change a day only through `edit`, and only while its vehicle is locked."""

    def __init__(self, store: Store, connection: sa.Connection, names: dict[str, str]) -> None:
        self.store, self.connection = store, connection
        self.names = names
        """The stored spelling of each locked vehicle, by its key in upper case."""
        self.days: dict[DayKey, Day] = {}
        self.edited: dict[DayKey, Day] = {}
        self.refolds = 0
        self.copies: set[int] = set()
        """The ids of new points whose reports were already received, which the segment rules pass over."""
        self.rebound = False
        """A binding has changed, so each locked vehicle may have other days or another plate."""
        self._summaries: dict[DayKey, Summary] = {}

    def lock_too(self, keys: Iterable[str]) -> None:
        self.names |= vehicles.lock(self.connection, keys)

    def load(self, keys: Iterable[DayKey]) -> None:
        """Bring those that exist into `days`: from the cache if its token is the row's, else from the row."""
        tokens = days.read_tokens(self.connection, [key for key in keys if key not in self.days])
        for (key, token), cached in zip(tokens.items(), self.store.state.load(list(tokens)), strict=True):
            if cached and cached.token == token and not has_earlier_method(cached.rules_id):
                self.days[key] = cached
        self.days |= days.read(self.connection, [key for key in tokens if key not in self.days])

    def edit(self, key: DayKey) -> Day:
        """A loaded day, or a new one, that will be written."""
        if key not in self.days:
            self.days[key] = Day(self.store.rule_sets.current_id)
        self._summaries.pop(key, None)
        day = self.edited[key] = self.days[key]
        return day

    def remove(self, key: DayKey) -> None:
        days.delete(self.connection, key)
        del self.days[key]
        self.edited.pop(key, None)

    def rules(self, day: Day) -> EstimateRules:
        return self.store.rule_sets.get(self.connection, day.rules_id)

    def summary(self, key: DayKey) -> Summary:
        if key not in self._summaries:
            day = self.days[key]
            self._summaries[key] = day.summarise(self.rules(day))
        return self._summaries[key]

    def refold(self, key: DayKey) -> None:
        """Estimate the day afresh from the tracks that count toward it, by today's method."""
        day = self.edit(key)
        day.rules_id = self.store.rule_sets.with_current_method(self.connection, day.rules_id)
        day.estimate, day.checkpoint, day.kept = Estimate(), None, None
        day.estimate.add(in_time_order(tracks.counted(self.connection, key, day)), self.rules(day))
        self.refolds += 1

    def write(self) -> None:
        token = secrets.randbits(63)  # a counter would repeat after a rollback or a restore
        for day in self.edited.values():
            day.token = token
        days.write(self.connection, [(key, day, self.summary(key)) for key, day in sorted(self.edited.items())])
        if self.rebound:
            fleet_summary.refresh_all_sources(self.connection, list(set(self.names.values())))
        else:
            fleet_summary.follow(self.connection, [key for key, day in self.edited.items() if not day.counted_in])


@contextmanager
def day_transaction(store: Store, keys: list[str], dry_run: bool = False) -> Iterator[DayTransaction]:
    """One transaction on these vehicles.

    The state's locks keep workers apart. The row locks keep the data right when one of those has expired.
    """
    store.rule_sets.register()
    with store.state.locked(keys):
        with transaction(store.engine) as connection:
            tx = DayTransaction(store, connection, vehicles.lock(connection, keys))
            yield tx
            tx.write()
            if dry_run:
                connection.rollback()
                return
        store.state.save(tx.edited)
