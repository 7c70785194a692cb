"""The one reader of the change queue. It does two things with each change that it finds committed.

1. It summarises the change: the fleet summary, the jobs, the findings and the statements' news take it in. That is
   cheap, so a reader can have it done first, with `summarise`.
2. It numbers the change for the feed, and deletes it from the queue. `catch_up` does both.
"""

from collections.abc import Callable, Iterable, Iterator

import sqlalchemy as sa

from mileage.billing import statement_news
from mileage.changes import change_queue, folding, revisions
from mileage.changes.change_queue import COUNTED_IN, EVERY_LANE, KEY, VEHICLE, Batch, Cause, Waiting
from mileage.changes.revisions import Key, Revision
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.findings import following
from mileage.jobs import job_watch
from mileage.reports import fleet_summary
from mileage.speed_map import cells

MAP_AFTER_S = 600
"""How long the speed map of a day waits while live traffic goes on changing the day."""
ROUND_CHANGES = 100_000
TURN_MS = 300_000
"""Upkeep numbers each lane's live changes once in this time, so that a day's are folded before they are written."""
SMALL_QUEUE_BYTES = 8192
"""A few hundred changes, which need not wait for their turn."""


def catch_up(store: Store, now_ms: int | None = None) -> None:
    """Number every change that is committed by now. With a time, live ones only if their lane's turn has come."""
    with store.engine.connect() as connection:
        lanes = change_queue.waiting(connection)
    for waiting in lanes:
        if now_ms is None or _has_its_turn(waiting, now_ms):
            _number_lane(store, waiting)


def keep_up(store: Store) -> None:
    """Number the changes if they are few. It is cheap enough to call every few seconds."""
    with store.engine.connect() as connection:
        size = sum(waiting.size for waiting in change_queue.waiting(connection))
    if size <= SMALL_QUEUE_BYTES:
        catch_up(store)


def summarise(store: Store) -> None:
    """Bring only the fleet summary and the jobs' watches up to date, which is far less work than `catch_up`."""
    with store.engine.connect() as connection:
        last_id = _last_unsummarised_id(connection)
    if not last_id:
        return
    while True:
        with transaction(store.engine) as connection:
            revisions.lock(connection)
            waiting = change_queue.read(connection, last_id, EVERY_LANE, unsummarised=True)
            batches = _summarise_some(store, connection, waiting, _first_round)
            change_queue.mark_summarised(connection, [batch.id for batch in batches])
        if not batches or batches[-1].id >= last_id:
            return


def unsummarised_vehicles(connection: sa.Connection) -> set[str]:
    """The vehicles that have a change which is not summarised yet. `EVERY_VEHICLE` may be among them."""
    vehicles: set[str] = set()
    for batch in change_queue.read(connection, _last_unsummarised_id(connection), EVERY_LANE, unsummarised=True):
        vehicles.update(day[VEHICLE] for day in batch.days)
        vehicles.update(note.name for note in batch.notes)
    return vehicles


def queued(connection: sa.Connection) -> Iterator[Batch]:
    """The changes that have no revision yet."""
    last_id = max((waiting.last_id for waiting in change_queue.waiting(connection)), default=0)
    return change_queue.read(connection, last_id, EVERY_LANE)


def _last_unsummarised_id(connection: sa.Connection) -> int:
    return max((waiting.last_id for waiting in change_queue.waiting(connection, unsummarised=True)), default=0)


def _has_its_turn(waiting: Waiting, now_ms: int) -> bool:
    """Whether a turn of this lane has come since its oldest row. The lanes' turns are spread over `TURN_MS`."""
    if waiting.lane == EVERY_LANE:
        return True
    offset_ms = waiting.lane * TURN_MS // change_queue.LANES
    turns_then = (waiting.since_ms + offset_ms) // TURN_MS
    turns_now = (now_ms + offset_ms) // TURN_MS
    return turns_now > turns_then


def _number_lane(store: Store, waiting: Waiting) -> None:
    while True:
        reached_id = retrying(_number_some, store, waiting.lane, waiting.last_id)
        if reached_id is None or reached_id >= waiting.last_id:
            return


def _number_some(store: Store, lane: int, last_id: int) -> int | None:
    """Number the lane's first rows in one transaction. Returns the last id that it took, or None if none waited."""
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        waiting = change_queue.read(connection, last_id, lane)
        batches = _summarise_some(store, connection, waiting, _first_round_thinned)
        newest = revisions.newest(connection, {day[KEY] for batch in batches for day in batch.days})
        if store.settings.mileage_speed_map:
            cells.mark_due(connection, _map_due_s(batches, newest))
        following.follow_numbered(connection, batches)
        folded = folding.folded(batches, newest, store.calendar)
        revisions.append(connection, folded.revisions, folded.superseded)
        change_queue.delete(connection, [batch.id for batch in batches])
    return batches[-1].id if batches else None


def _summarise_some(
    store: Store, connection: sa.Connection, waiting: Iterable[Batch], take: Callable[[Iterable[Batch]], list[Batch]]
) -> list[Batch]:
    """Return what `take` makes of the first batches. What follows the queue takes in those that it has not had."""
    jobs = job_watch.Follower(store, connection)
    fleet = fleet_summary.Follower(connection, store.calendar)
    batches = take(fleet.reading(jobs.reading(waiting)))  # these two see them before any thinning
    fleet.finish()
    jobs.finish()
    new_batches = [batch for batch in batches if not batch.summarised]
    following.follow(store, connection, new_batches)
    statement_news.follow(connection, new_batches)
    return batches


def _first_round(batches: Iterable[Batch]) -> list[Batch]:
    taken = []
    changes = 0
    for batch in batches:
        taken.append(batch)
        changes += len(batch.days) + len(batch.notes)
        if changes >= ROUND_CHANGES:
            break
    return taken


def _first_round_thinned(batches: Iterable[Batch]) -> list[Batch]:
    return folding.thinned(batches, ROUND_CHANGES)


def _map_due_s(batches: list[Batch], numbered: dict[Key, Revision]) -> dict[Key, int]:
    """When each changed day's speed map is due, by its first change: at once, unless live traffic goes on with it."""
    due_s = {}
    for batch in reversed(batches):
        is_live = batch.cause == Cause.LIVE
        for day in batch.days:
            key = day[KEY]
            can_wait = is_live and (day[COUNTED_IN] or key in numbered)
            due_s[key] = batch.at_ms // 1000 + MAP_AFTER_S if can_wait else 0
    return due_s
