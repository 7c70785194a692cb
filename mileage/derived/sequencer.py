"""The one reader of the change queue. It numbers the changes that it finds committed, and tells what is derived."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache

import sqlalchemy as sa

from mileage.derived import fleet_summary
from mileage.ingest.retry import retrying
from mileage.store import cells, change_queue, changes
from mileage.store.change_queue import Batch, Cause
from mileage.store.changes import Key, Revision
from mileage.store.database import transaction
from mileage.store.days import Shown
from mileage.store.store import Store

OPEN_AFTER_END_MS = 3_600_000
"""A day is open until this long after it ends. Until then, its changes by new points are folded together."""
MAP_AFTER_S = 600
ROUND_CHANGES = 200_000


def catch_up(store: Store, older_than_ms: int | None = None) -> None:
    """Number every change that is committed by now. With a time, only if one has waited since then."""
    with store.engine.connect() as connection:
        waiting = change_queue.waiting(connection)
    if waiting and (older_than_ms is None or waiting[1] <= older_than_ms):
        while 0 < retrying(_round, store) < waiting[0]:
            pass


def summarise(store: Store) -> None:
    """Bring only the fleet summary up to date, which is far less work."""
    with store.engine.connect() as connection:
        waiting, done = change_queue.waiting(connection, unsummarised=True), 0
    while waiting and done < waiting[0]:
        with transaction(store.engine) as connection:
            batches = _take(connection, unsummarised=True)
            fleet_summary.follow(connection, batches)
            change_queue.mark_summarised(connection, [batch.id for batch in batches])
        done = batches[-1].id if batches else waiting[0]


def _round(store: Store) -> int:
    """Returns the last id that it took, or 0."""
    with transaction(store.engine) as connection:
        batches = _take(connection)
        newest = changes.newest(connection, {day[:3] for batch in batches for day in batch.days})
        fleet_summary.follow(connection, (batch for batch in batches if not batch.summarised))
        if store.settings.mileage_speed_map:
            cells.mark_due(connection, _map_due(batches, newest))
        changes.append(connection, *_folded(store, batches, newest))
        change_queue.delete(connection, [batch.id for batch in batches])
    return batches[-1].id if batches else 0


def _take(connection: sa.Connection, unsummarised: bool = False) -> list[Batch]:
    changes.lock(connection)
    batches, count = [], 0
    for batch in change_queue.read(connection, unsummarised):
        batches.append(batch)
        if (count := count + len(batch.days)) >= ROUND_CHANGES:
            break
    return batches


def _map_due(batches: list[Batch], known: dict[Key, Revision]) -> dict[Key, int]:
    """A day that live traffic goes on changing can wait."""
    return {
        day[:3]: batch.at_ms // 1000 + MAP_AFTER_S if batch.cause == Cause.LIVE and (day[3] or day[:3] in known) else 0
        for batch in reversed(batches)
        for day in batch.days
    }


def _folded(store: Store, batches: list[Batch], newest: dict[Key, Revision]) -> tuple[Iterable[Revision], list[int]]:
    """The revisions to add, and the numbers of those whose place they take. A day's first is always kept."""
    closes_ms = lru_cache(None)(lambda day: store.calendar.end_ms(date.fromisoformat(day)) + OPEN_AFTER_END_MS)
    added, superseded = dict[int, Revision](), list[int]()
    for batch in batches:
        is_live, by_points = batch.cause == Cause.LIVE, batch.cause != Cause.CORRECTION
        for day in batch.days:
            last = newest.get(day[:3])
            if _shown(day) == (last and _shown(last.day)):
                continue
            is_open = by_points and batch.at_ms < closes_ms(day[0])
            new = newest[day[:3]] = Revision(day, batch.at_ms, batch.at_ms, last is not None and (is_open or is_live))
            if last and last.folds and (is_open or (is_live and not last.number)):
                new.since_ms, new.since_revision = last.since_ms, last.since_revision
                if added.pop(id(last), None) is None:
                    superseded.append(last.number)
            added[id(new)] = new
    return added.values(), superseded


def _shown(day: Shown) -> Shown | None:
    return day[4:] if day[3] is None else None
