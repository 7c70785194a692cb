"""The one reader of the change queue. It numbers the changes that it finds committed, and tells what is derived."""

import logging
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from itertools import chain

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.billing import statement_news
from mileage.changes import change_queue, revisions
from mileage.changes.change_queue import EVERY_LANE, Batch, Cause
from mileage.changes.revisions import Key, Revision
from mileage.days.day_table import Shown
from mileage.days.store import Store
from mileage.db import faults
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.jobs import job_watch
from mileage.reports import fleet_summary
from mileage.speed_map import cells

OPEN_AFTER_END_MS = 3_600_000
"""A day is open until this long after it ends. Until then, its changes by new points are folded together."""
MAP_AFTER_S = 600
ROUND_CHANGES = 100_000
TURN_MS = 300_000
"""Upkeep numbers each lane's live changes once in this time, so that a day's are folded before they are written."""
SMALL_QUEUE_BYTES = 8192
"""A few hundred changes, which need not wait for their turn."""
TELLING_CHANGES = 3
"""Of a day's live changes in a row, only the first, the second and the last leave a trace."""

_Run = list[tuple[Batch, Shown]]

log = logging.getLogger(__name__)


def catch_up(store: Store, now_ms: int | None = None) -> None:
    """Number every change that is committed by now. With a time, live ones only if their lane's turn has come."""
    with store.engine.connect() as connection:
        waiting = change_queue.waiting(connection)
    for lane, last_id, since_ms, _ in waiting:
        offset_ms = lane * TURN_MS // change_queue.LANES
        if now_ms is None or lane == EVERY_LANE or (since_ms + offset_ms) // TURN_MS < (now_ms + offset_ms) // TURN_MS:
            _drain(store, lane, last_id)


def keep_up(store: Store) -> None:
    """For every few seconds."""
    with store.engine.connect() as connection:
        is_small = sum(lane.size for lane in change_queue.waiting(connection)) <= SMALL_QUEUE_BYTES
    if is_small:
        catch_up(store)


def try_catching_up(store: Store) -> None:
    """For a reader, which may be on a replica. It then sees the changes that upkeep has numbered."""
    try:
        catch_up(store)
    except DBAPIError as error:
        log.warning("The newest changes may be missing: %s", faults.describe(error))


def summarise(store: Store) -> None:
    """Bring only the fleet summary and the jobs up to date, which is far less work."""
    with store.engine.connect() as connection:
        last_id = max((lane.last_id for lane in change_queue.waiting(connection, unsummarised=True)), default=0)
    while last_id:
        with transaction(store.engine) as connection:
            revisions.lock(connection)
            waiting = change_queue.read(connection, last_id, EVERY_LANE, unsummarised=True)
            batches = _followed(store, connection, waiting, 1, 2 * ROUND_CHANGES)
            change_queue.mark_summarised(connection, [batch.id for batch in batches])
        if not batches or batches[-1].id >= last_id:
            return


def unsummarised_vehicles(connection: sa.Connection) -> set[str]:
    """An empty name stands for all."""
    last_id = max((lane.last_id for lane in change_queue.waiting(connection, unsummarised=True)), default=0)
    batches = change_queue.read(connection, last_id, EVERY_LANE, unsummarised=True)
    return {name for each in batches for name in (*(day[2] for day in each.days), *(note.name for note in each.notes))}


def _drain(store: Store, lane: int, last_id: int) -> None:
    while 0 < retrying(_round, store, lane, last_id) < last_id:
        pass


def _round(store: Store, lane: int, last_id: int) -> int:
    """Returns the last id that it took, or 0."""
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        waiting = change_queue.read(connection, last_id, lane)
        batches = _followed(store, connection, waiting, TELLING_CHANGES, ROUND_CHANGES)
        newest = revisions.newest(connection, {day[:3] for batch in batches for day in batch.days})
        if store.settings.mileage_speed_map:
            cells.mark_due(connection, _map_due(batches, newest))
        revisions.append(connection, *_folded(store, batches, newest))
        change_queue.delete(connection, [batch.id for batch in batches])
    return batches[-1].id if batches else 0


def _followed(
    store: Store, connection: sa.Connection, waiting: Iterable[Batch], in_a_row: int, most: int
) -> list[Batch]:
    """The first batches, thinned. What is derived from the queue takes in those that it has not had."""
    jobs = job_watch.Follower(store, connection)
    batches = _thinned(jobs.reading(waiting), in_a_row, most)
    new = [batch for batch in batches if not batch.summarised]
    fleet_summary.follow(connection, store.calendar, new)
    jobs.finish()
    statement_news.follow(connection, new)
    return batches


def _thinned(batches: Iterable[Batch], most_in_a_row: int, most: int) -> list[Batch]:
    """The first batches, without the live changes of a day that a later one stands for."""
    taken, runs, open_runs, count = list[Batch](), list[_Run](), dict[Key, _Run](), 0
    for batch in batches:
        if batch.cause != Cause.LIVE:
            taken.append(batch)
            count, open_runs = count + len(batch.days) + len(batch.notes), {} if batch.days else open_runs
        else:
            taken.append(thin := batch._replace(days=[]))
            for day in batch.days:
                if (run := open_runs.get(key := day[:3])) is None:
                    runs.append(run := open_runs.setdefault(key, []))
                elif run[-1][1] == day:
                    continue
                if len(run) < most_in_a_row:
                    run.append((thin, day))
                    count += 1
                else:
                    run[-1] = thin, day
        if count >= most:
            break
    for thin, day in chain.from_iterable(runs):
        thin.days.append(day)
    return taken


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
