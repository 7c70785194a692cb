"""Making and storing the days' profiles. Nothing but upkeep and `rebuild` does."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from mileage.core.errors import MileageError
from mileage.core.point import in_time_order
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import Day, DayKey, TrackState
from mileage.days.rounds import attempt, load, some_days
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.db import blobs
from mileage.db.database import snapshot
from mileage.distance import day_pieces
from mileage.distance.day_pieces import Outline
from mileage.timeline import profile_table, profiles, zone_outlines
from mileage.timeline.profiles import Stamped

if TYPE_CHECKING:
    from mileage.distance.zones import Zones


class _Made(NamedTuple):
    token: int
    """The token of the day that it was made from."""
    data: bytes | None
    """None if the day has nothing to make one of."""


class ProfileMaker:
    """Makes profiles under the zones that stand as it is created. If they change meanwhile, upkeep makes them again."""

    def __init__(self, store: Store, connection: sa.Connection) -> None:
        self._store = store
        self._outlines = zone_outlines.read(connection)
        self._stop_ms = profiles.stop_ms_of(store)
        self._zones_stamp = zone_outlines.stamp(self._outlines)
        self.made_under = f"{self._stop_ms}:{self._zones_stamp}"

    def make(self, connection: sa.Connection, days: Mapping[DayKey, Day]) -> dict[DayKey, bytes]:
        """Replay these unsealed days. Those that have neither a fix nor an odometer value get no profile."""
        points_of = correction_table.counted_tracks(connection, days)
        found = {}
        for key, day in days.items():
            if outline := self._outline(connection, key, day):
                points = in_time_order(points_of(key))
                found[key] = profiles.packed(profiles.made(day, outline, points, self._stop_ms, self._zones))
        return found

    def up_to_date(self, connection: sa.Connection, days: Mapping[DayKey, Day]) -> dict[DayKey, bytes]:
        """The stored profiles of these unsealed days, where a replay would give the same."""
        found = {}
        for key, data in profile_table.read(connection, days).items():
            outline = self._outline(connection, key, days[key])
            stored = profiles.fresh(data, days[key], outline) if outline else None
            if stored and stored.zones_stamp == self._zones_stamp and stored.profile.stop_ms == self._stop_ms:
                found[key] = data
        return found

    def _outline(self, connection: sa.Connection, key: DayKey, day: Day) -> Outline | None:
        rules = self._store.rule_sets.get(connection, day.rules_id)
        summary = day.summarise(rules)
        if not summary.has_edges:
            return None
        alone = day_pieces.alone(key.date, key.source, summary, rules, self._store.calendar)
        return alone._replace(has_range=day.kept is None)

    @cached_property
    def _zones(self) -> "Zones | None":
        return zone_outlines.as_zones(self._outlines) if self._outlines else None


def refresh(store: Store, now_s: int) -> int:
    """Make some of the profiles that are due. Returns how many; call again until that is 0.

    The tracks are replayed before their vehicles are locked, so that no live batch waits for that.
    """
    with snapshot(store.engine) as connection:
        maker = ProfileMaker(store, connection)
    keys = some_days(store, profile_table.due(maker.made_under))
    if not keys:
        return 0
    ahead = _made_ahead(store, maker, keys)

    def store_them(tx: DayTransaction, some: list[DayKey]) -> None:
        load(tx, some)
        days = _compacted({key: tx.days[key] for key in some if key in tx.days})
        unchanged = {key: ahead[key].data for key in days if key in ahead and ahead[key].token == days[key].token}
        packed = {key: data for key, data in unchanged.items() if data}
        packed |= maker.make(tx.connection, {key: day for key, day in days.items() if key not in unchanged})

        sealed_meanwhile = [key for key in some if key in tx.days and tx.days[key].is_sealed]
        profile_table.keep_for_good(tx.connection, sealed_meanwhile)
        profile_table.delete(tx.connection, set(some).difference(packed, sealed_meanwhile))
        profile_table.write(tx.connection, packed, maker.made_under)

    attempt(store, keys, now_s, store_them)
    return len(keys)


def before_sealing(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Give each of these loaded days its last profile, while it still has its track."""
    days = {key: tx.days[key] for key in keys if not tx.days[key].is_sealed}
    if not days:
        return
    maker = ProfileMaker(tx.store, tx.connection)
    outdated = days.keys() - maker.up_to_date(tx.connection, days).keys()
    packed = maker.make(tx.connection, {key: days[key] for key in outdated})
    profile_table.delete(tx.connection, outdated)
    profile_table.write(tx.connection, packed, maker.made_under)
    profile_table.keep_for_good(tx.connection, days)


def rebuild(store: Store, keys: list[DayKey], now_s: int) -> dict[DayKey, tuple[Stamped | None, Stamped | None]]:
    """Replay these days, and store their profiles. Returns the stored and the new, where a finished one differed."""
    differing = {}

    def store_afresh(tx: DayTransaction, some: list[DayKey]) -> None:
        load(tx, some)
        days = _compacted({key: tx.days[key] for key in some if key in tx.days})
        maker = ProfileMaker(store, tx.connection)
        stored = profile_table.read(tx.connection, days)
        up_to_date = maker.up_to_date(tx.connection, days)
        packed = maker.make(tx.connection, days)
        profile_table.delete(tx.connection, days.keys() - packed.keys())
        profile_table.write(tx.connection, packed, maker.made_under)
        for key, data in stored.items():
            before = profiles.unpacked(data)
            after = profiles.unpacked(packed.get(key))
            if before is None or (key in up_to_date and before != after):
                differing[key] = before, after

    attempt(store, keys, now_s, store_afresh)
    return differing


def _made_ahead(store: Store, maker: ProfileMaker, keys: list[DayKey]) -> dict[DayKey, _Made]:
    """If a day cannot be read, there are none. The transaction then finds which day that is, and sets it aside."""
    with suppress(blobs.Unreadable, MileageError, IndexError, *blobs.DAMAGE), snapshot(store.engine) as connection:
        days = _compacted(day_table.read(connection, keys))
        packed = maker.make(connection, days)
        return {key: _Made(day.token, packed.get(key)) for key, day in days.items()}
    return {}


def _compacted(days: Mapping[DayKey, Day]) -> dict[DayKey, Day]:
    """A day that has got points since it was compacted waits, since its next compaction asks for its profile."""
    return {key: day for key, day in days.items() if day.track_state is TrackState.COMPACT}
