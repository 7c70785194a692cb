"""Compacting tracks that have gone quiet, and deleting those past their retention."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from mileage.derived import speed_map
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.store import cells, schema, tracks
from mileage.store.day import DayKey, TrackState
from mileage.store.store import Store

COMPACT_AFTER = timedelta(hours=1)
MAP_EVERY = timedelta(minutes=10)
DAYS_PER_ROUND = 20


@dataclass
class Tended:
    compacted: int = 0
    sealed: int = 0


def tend(store: Store, now_s: int, done: Tended, quiet_for: timedelta = COMPACT_AFTER, maps: bool = True) -> bool:
    """One short round of everything, counted into `done`. Returns whether more may be due.

    Compaction always brings its day's speed map up to date; `maps` does so for days that are still changing.
    """
    compacted = compact(store, now_s, quiet_for)
    sealed = 0 if compacted else seal(store, now_s)
    rest_s = int(min(quiet_for, MAP_EVERY).total_seconds())
    maps = maps and store.settings.mileage_speed_map and not compacted
    mapped = speed_map.refresh(store, now_s, rest_s) if maps else 0
    done.compacted += compacted
    done.sealed += sealed
    return bool(compacted or sealed or mapped)


def compact(store: Store, now_s: int, quiet_for: timedelta = COMPACT_AFTER) -> int:
    """Rewrite some tracks as a few compressed chunks. Returns how many; call again until that is 0."""
    due = schema.days.c.track_state == TrackState.LOOSE.value
    return _for_days_written_before(store, now_s - int(quiet_for.total_seconds()), due, _compact)


def seal(store: Store, now_s: int) -> int:
    """Delete some tracks and seal their days. Returns how many; call again until that is 0.

    A track ages from its last write as well as its date, so that a backfill of old dates survives.
    """
    retention = store.settings.mileage_track_retention
    if retention is None:
        return 0
    cutoff_s, table = now_s - int(retention.total_seconds()), schema.days.c
    due = sa.and_(
        table.track_state.in_([TrackState.COMPACT.value, TrackState.LOOSE.value]),
        table.stat_date < store.calendar.date_of(cutoff_s * 1000),
        table.counted_in.is_(None),
    )
    return _for_days_written_before(store, cutoff_s, due, _seal)


def _for_days_written_before(
    store: Store, cutoff_s: int, due: sa.ColumnElement[bool], tend: Callable[[DayTransaction, DayKey], None]
) -> int:
    table = schema.days.c
    query = sa.select(table.stat_date, table.source, table.vehicle_key).where(due, table.written_s <= cutoff_s)
    with store.engine.connect() as connection:
        keys = [DayKey(*row) for row in connection.execute(query.limit(DAYS_PER_ROUND))]
    for key in keys:
        with day_transaction(store, [key.vehicle]) as tx:
            tx.load([key])
            day = tx.days.get(key)
            if day and not day.is_sealed and day.written_s <= cutoff_s:  # it may have changed before the lock
                tend(tx, key)
    return len(keys)


def _compact(tx: DayTransaction, key: DayKey) -> None:
    day, points = tx.edit(key), tracks.read(tx.connection, key)
    if tx.store.settings.mileage_speed_map:
        speed_map.rebuild(tx, key, points, day.written_s)
    tracks.delete(tx.connection, key)
    day.chunks, day.points, day.track_state = 0, 0, TrackState.COMPACT
    tracks.write(tx.connection, tracks.extend(key, day, points, compress=True))


def _seal(tx: DayTransaction, key: DayKey) -> None:
    """A VIN's day and its phones' go together, since the figure needs all of their tracks."""
    if tx.days[key].counted_in:
        return
    members = [key.of(member) for member in tx.days[key].members]
    tx.lock_too(member.vehicle for member in members)
    tx.load(members)
    for part in (key, *members):
        tracks.delete(tx.connection, part)
        cells.forget(tx.connection, part)
        tx.edit(part).track_state = TrackState.SEALED
