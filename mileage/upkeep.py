"""Compacting tracks that have gone quiet, and deleting those past their retention."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from mileage.derived import fast_passes, sequencer, speed_map
from mileage.derived.rounds import attempt, load, some_days
from mileage.ingest.booking import book
from mileage.ingest.transaction import DayTransaction
from mileage.store import cells, days, schema, set_aside, tracks
from mileage.store.chunk import Unreadable
from mileage.store.day import DayKey, TrackState
from mileage.store.store import Store

COMPACT_AFTER = timedelta(hours=1)
MAP_EVERY = timedelta(minutes=10)
QUEUE_WAIT_S = 30
"""Changes gather this long, so that a live day's are folded before they are written."""
SET_ASIDE_S = 3600
"""Then the day is tried again, since its row may have been restored."""


@dataclass
class Tended:
    compacted: int = 0
    sealed: int = 0


def tend(store: Store, now_s: int, done: Tended, quiet_for: timedelta = COMPACT_AFTER, maps: bool = True) -> bool:
    """One short round of everything, counted into `done`. Returns whether more may be due.

    A compacted day always gets its speed map; `maps` adds days that are still changing, and the fast passes.
    """
    set_aside.release(store.engine, now_s - SET_ASIDE_S)
    sequencer.catch_up(store, (now_s - QUEUE_WAIT_S) * 1000 if quiet_for else None)
    has_map = store.settings.mileage_speed_map
    compacted = compact(store, now_s, quiet_for, done)
    rebuilt = speed_map.rebuild_asked(store, now_s) if has_map else 0
    if compacted or rebuilt:
        return True
    sealed = seal(store, now_s, done)
    if not (maps and has_map):
        return bool(sealed)
    rest_s = int(min(quiet_for, MAP_EVERY).total_seconds())
    live = speed_map.rebuild_due(store, now_s, at_once=not rest_s)
    return fast_passes.refresh(store, now_s, rest_s) or bool(sealed or live)


def compact(store: Store, now_s: int, quiet_for: timedelta = COMPACT_AFTER, done: Tended | None = None) -> int:
    """Rewrite some tracks as a few compressed chunks. Returns how many were due; call again until that is 0."""
    due = schema.days.c.track_state == TrackState.LOOSE.value
    outcomes = _for_days_written_before(store, now_s, now_s - int(quiet_for.total_seconds()), due, _compact)
    if done:
        done.compacted += sum(outcomes)
    return len(outcomes)


def seal(store: Store, now_s: int, done: Tended | None = None) -> int:
    """Delete some tracks and seal their days. Returns how many were due; call again until that is 0.

    A track ages from its last write as well as its date, so that a backfill of old dates survives.
    """
    retention = store.settings.mileage_track_retention
    if retention is None:
        return 0
    cutoff_s, table = now_s - int(retention.total_seconds()), schema.days.c
    due = sa.and_(
        table.track_state.in_([TrackState.COMPACT.value, TrackState.LOOSE.value]),
        table.stat_date < store.calendar.date_of(cutoff_s * 1000),
        sa.func.coalesce(table.counted_in, days.VOID) == days.VOID,
    )
    outcomes = _for_days_written_before(store, now_s, cutoff_s, due, _seal)
    if done:
        done.sealed += sum(outcomes)
    return len(outcomes)


def _for_days_written_before(
    store: Store, now_s: int, cutoff_s: int, due: sa.ColumnElement[bool], tend: Callable[[DayTransaction, DayKey], None]
) -> list[bool]:
    """For each day that was due, whether it could be read."""

    def tend_if_still_due(tx: DayTransaction, key: DayKey) -> None:
        load(tx, [key])
        day = tx.days.get(key)
        if day and not day.is_sealed and day.written_s <= cutoff_s:  # it may have changed before the lock
            tend(tx, key)

    query = sa.select(*schema.days.primary_key).where(due, schema.days.c.written_s <= cutoff_s)
    keys = some_days(store, query.where(set_aside.lacks(schema.days)))
    return [attempt(store, key, now_s, tend_if_still_due) for key in keys]


def _compact(tx: DayTransaction, key: DayKey) -> None:
    day = tx.tidy(key)
    if tx.store.settings.mileage_speed_map and not cells.is_current(tx.connection, key, day.token):
        cells.ask_for_rebuild(tx.connection, [key])
    tracks.compact(tx.connection, key, day)
    day.track_state = TrackState.COMPACT
    _place_readings(tx, key.of(day.counted_in or key.vehicle))


def _place_readings(tx: DayTransaction, key: DayKey) -> None:
    """Live points that came long after a reading have left this undone."""
    if key not in tx.days:
        tx.lock_too([key.vehicle])
        load(tx, [key])
    if key in tx.days and tx.days[key].cuts == {}:
        book(tx, [key.vehicle])


def _seal(tx: DayTransaction, key: DayKey) -> None:
    """A VIN's day and its phones' go together, since the figure needs all of their tracks."""
    if tx.days[key].counted_in:
        return
    members = [key.of(member) for member in tx.days[key].members]
    tx.lock_too(member.vehicle for member in members)
    load(tx, members)
    if aside := [member.vehicle for member in members if set_aside.has(tx.connection, member)]:
        raise Unreadable(f"the day of its phone {aside[0]}", "it is set aside too")
    _place_readings(tx, key)
    is_empty = tx.days[key].is_void and not any(tx.days[part].points for part in (key, *members))
    for part in (key, *members):
        tracks.delete(tx.connection, part)
        cells.forget(tx.connection, part)
        if is_empty:  # its imports were undone, so there is no figure to guard
            tx.remove(part)
        else:
            tx.tidy(part).track_state = TrackState.SEALED
