"""Deriving the progress that is due, the most urgent first, and storing it.

It reads in a snapshot, and locks only to write. If a vehicle's watch has a new token by then, a newer change has
overtaken the result, which is dropped.
"""

import logging
import math
import random
import time
from collections.abc import Collection
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import news, revisions, sequencer
from mileage.changes.change_queue import EVERY_VEHICLE
from mileage.core import clock
from mileage.days.bad_rows import work_around_bad_items
from mileage.days.store import Store
from mileage.db.blobs import Unreadable
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.distance.pieces import END_MS
from mileage.jobs import fleet_pace, job_progress, job_watch, live_days
from mileage.jobs.job_derivation import Derived, derive
from mileage.jobs.job_progress import NOW, SOON, Watch

VEHICLES_A_ROUND = 100
FEW = 10
"""The vehicles of a round when there is under a second left."""
TRIES = 3
"""How often one call derives a vehicle that newer changes keep overtaking."""

log = logging.getLogger(__name__)


class Effort(NamedTuple):
    """After how many seconds in all it leaves the vehicles that are due now, soon, and when there is time."""

    now_s: float
    soon_s: float
    later_s: float
    only_few: bool = False
    """It leaves the last kind alone if there are more than `FEW`."""


READER = Effort(now_s=10, soon_s=0.5, later_s=0.3, only_few=True)
WRITER = Effort(now_s=60, soon_s=1, later_s=0.3, only_few=True)
WORKER = Effort(now_s=2, soon_s=1, later_s=0.1)
ALL = Effort(now_s=math.inf, soon_s=math.inf, later_s=math.inf)


class _Urgency(NamedTuple):
    """The watches whose `due_ms` is from `first_ms` to `last_ms`."""

    first_ms: int
    last_ms: int
    most_vehicles: int | None
    """How many one call takes, unless its effort is `ALL`."""


_DUE_NOW = _Urgency(NOW, NOW, None)
_DUE_SOON = _Urgency(SOON, SOON, 5 * VEHICLES_A_ROUND)
_DUE_LATER = _Urgency(SOON + 1, END_MS, VEHICLES_A_ROUND)


class Redone(NamedTuple):
    derived: Derived
    was_up_to_date: bool
    """Whether its stored progress was meant to be up to date."""


class _DayTokens(NamedTuple):
    """A live change that needs no track leaves a watch's token as it is, so the days themselves show if one came."""

    since: date
    sums: dict[str, int]


def update_due(store: Store, effort: Effort, vehicles: Collection[str] | None = None, before_ms: int = END_MS) -> None:
    """Take in the change queue, and derive the progress that is due for as long as the effort allows.

    It may be kept to some vehicles, and to those that have changed by `before_ms`.
    """
    retrying(sequencer.summarise, store)
    with store.engine.connect() as connection:
        if not job_progress.any_watched(connection):
            return
    fleet_pace.refresh(store, is_in_a_hurry=effort is READER)

    began = time.monotonic()
    for urgency, seconds in ((_DUE_NOW, effort.now_s), (_DUE_SOON, effort.soon_s), (_DUE_LATER, effort.later_s)):
        with store.engine.connect() as connection:
            if vehicles is None and before_ms == END_MS:
                limit = None if effort is ALL else urgency.most_vehicles
                due = job_progress.due(connection, urgency.first_ms, urgency.last_ms, limit)
            else:
                due = _due_among(job_progress.watches(connection, vehicles), urgency, before_ms)
        if urgency is not _DUE_LATER:
            random.shuffle(due)  # so that two processes seldom do the same
        elif effort.only_few and len(due) > FEW:
            return
        _work_through(store, due, deadline=began + seconds)


def redo(store: Store, vehicles: list[str]) -> list[Redone]:
    """Derive these vehicles from nothing, whether or not they are due, and store the result."""
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        unwatched = set(vehicles) - job_progress.watches(connection, vehicles).keys()
        job_progress.write_watches(connection, {vehicle: Watch() for vehicle in unwatched})
    with snapshot(store.engine) as connection:
        watches = job_progress.watches(connection, vehicles)
        in_the_queue = sequencer.unsummarised_vehicles(connection)
        results = list(derive(store, connection, dict.fromkeys(watches, 0)))
        day_tokens = _day_tokens(connection, results)
    retrying(_write, store, results, watches, day_tokens)

    redone = []
    for derived in results:
        has_a_queued_change = derived.vehicle in in_the_queue or EVERY_VEHICLE in in_the_queue
        was_due = watches[derived.vehicle].due_ms is not None
        redone.append(Redone(derived, was_up_to_date=not (was_due or has_a_queued_change)))
    return redone


def _due_among(watches: dict[str, Watch], urgency: _Urgency, before_ms: int) -> list[str]:
    due = []
    for vehicle, watch in watches.items():
        is_so_urgent = watch.due_ms is not None and urgency.first_ms <= watch.due_ms <= urgency.last_ms
        if is_so_urgent and watch.changed_ms <= before_ms:
            due.append(vehicle)
    return due


def _work_through(store: Store, due: list[str], deadline: float) -> None:
    """Derive these vehicles in rounds, until none is left or the monotonic clock has reached the deadline."""
    tries_left = dict.fromkeys(due, TRIES)
    round_size = VEHICLES_A_ROUND if deadline > time.monotonic() + 1 else FEW

    def run_round(vehicles: list[str]) -> None:
        if time.monotonic() >= deadline:
            return
        overtaken = _derive_and_write(store, vehicles, deadline)
        for vehicle in vehicles:
            tries = tries_left.pop(vehicle) - 1
            if tries and vehicle in overtaken:
                tries_left[vehicle] = tries  # it is now the last in line

    def is_unreadable(error: Exception) -> bool:
        return isinstance(error, Unreadable)

    def put_off(vehicle: str, error: Exception) -> None:
        log.error("The jobs of %s wait, since %s", vehicle, error)
        retrying(_make_least_urgent, store, vehicle)
        del tries_left[vehicle]

    while tries_left and time.monotonic() < deadline:
        work_around_bad_items(list(islice(tries_left, round_size)), run_round, is_unreadable, put_off)


def _derive_and_write(store: Store, vehicles: list[str], deadline: float) -> list[str]:
    """Returns the vehicles that a newer change overtook. Those that it has not reached by the deadline stay due."""
    with snapshot(store.engine) as connection:
        watches = job_progress.watches(connection, vehicles)
        still_due = [vehicle for vehicle in vehicles if vehicle in watches and watches[vehicle].due_ms is not None]
        changed_ms = {vehicle: watches[vehicle].changed_ms for vehicle in still_due}
        results = []
        for derived in derive(store, connection, changed_ms):
            results.append(derived)
            if time.monotonic() > deadline:
                break
        day_tokens = _day_tokens(connection, results)
    if not results:
        return []
    return retrying(_write, store, results, watches, day_tokens)


def _day_tokens(connection: sa.Connection, results: list[Derived]) -> _DayTokens:
    """Of these vehicles' days, from the day before the earliest on which one of them was last seen."""
    since = date.max
    for derived in results:
        since = min(since, derived.seen.date - timedelta(1) if derived.seen else date.min)
    vehicles = [derived.vehicle for derived in results]
    return _DayTokens(since, live_days.token_sums(connection, vehicles, since))


def _write(store: Store, results: list[Derived], watches_then: dict[str, Watch], tokens_then: _DayTokens) -> list[str]:
    """Store and announce the results that are still current. Returns the vehicles of the others.

    The watches and the tokens are those of the snapshot that the results were derived in.
    """
    vehicles = [derived.vehicle for derived in results]
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        now_ms = clock.now_ms()
        watches_now = job_progress.watches(connection, vehicles)
        token_sums_now = live_days.token_sums(connection, vehicles, tokens_then.since)

        current: dict[str, job_watch.WatchedQueue] = {}
        deletions: dict[tuple[str, str], dict[str, object]] = {}
        for derived in results:
            vehicle = derived.vehicle
            if vehicle not in watches_now or watches_now[vehicle].token != watches_then[vehicle].token:
                continue
            watch = _watch_after(store, derived, now_ms)
            has_newer_points = token_sums_now.get(vehicle) != tokens_then.sums.get(vehicle)
            if has_newer_points:
                watch.mark_due(now_ms, watches_now[vehicle].changed_ms)
            current[vehicle] = job_watch.WatchedQueue(watch, derived.queue)

            gone = derived.before.keys() - {progress.job.id for progress in derived.queue}
            if gone:
                job_progress.delete(connection, vehicle, gone)
            for job_id in gone:
                deletions[vehicle, job_id] = {"id": job_id, "deleted": True}

        job_progress.write(connection, [progress for each in current.values() for progress in each.queue])
        job_progress.write_watches(connection, {vehicle: each.watch for vehicle, each in current.items()})
        job_watch.announce(store, connection, current)
        news.announce(connection, news.Subject.JOB, deletions)
    return [vehicle for vehicle in vehicles if vehicle not in current]


def _watch_after(store: Store, derived: Derived, now_ms: int) -> Watch:
    """The watch of a vehicle that has just been derived, and so is not due."""
    watch = Watch(job_progress.new_token(), seen=derived.seen, last_day=derived.last_day, announced_ms=now_ms)
    if derived.seen:
        watch.steady_ms = min(derived.free_ms, derived.seen.time_ms) - job_watch.SLIGHTLY_LATE_MS
    job_watch.set_live_thresholds(watch, derived.queue, store.calendar)
    return watch


def _make_least_urgent(store: Store, vehicle: str) -> None:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        watches = job_progress.watches(connection, [vehicle])
        for watch in watches.values():
            watch.due_ms = clock.now_ms()
        job_progress.write_watches(connection, watches)
