"""Deriving the progress that is due, the most urgent first. It reads in a snapshot, and locks only to write."""

import logging
import math
import random
import secrets
import time
from collections.abc import Collection
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.changes import news, revisions, sequencer
from mileage.core import clock
from mileage.days.store import Store
from mileage.db import faults
from mileage.db.blobs import Unreadable
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.distance.pieces import END_MS
from mileage.jobs import fleet_pace, job_progress, job_watch
from mileage.jobs.job_derivation import Derived, derive
from mileage.jobs.job_progress import NOW, SOON, Watch

VEHICLES_A_ROUND, FEW, TRIES = 100, 10, 3

log = logging.getLogger(__name__)


class Effort(NamedTuple):
    """The seconds after which it leaves those that are due now, soon, and when there is time."""

    now_s: float
    soon_s: float
    later_s: float
    only_few: bool = False
    """It leaves the last kind alone if there are many."""


READER, WORKER, ALL = Effort(10, 0.5, 0.3, True), Effort(2, 1, 0.1), Effort(math.inf, math.inf, math.inf)


def update_due(store: Store, effort: Effort, vehicles: Collection[str] | None = None, before_ms: int = END_MS) -> None:
    """Those of these vehicles, or else of all, that have changed before that instant or are due for no change."""
    retrying(sequencer.summarise, store)
    with store.engine.connect() as connection:
        if not job_progress.any_watched(connection):
            return
    _learn(store, effort is not READER)
    began = time.monotonic()
    for first_ms, last_ms, seconds in zip((NOW, SOON, SOON + 1), (NOW, SOON, END_MS), effort[:3], strict=True):
        with store.engine.connect() as connection:
            if vehicles is None and before_ms == END_MS:
                limit = None if first_ms == NOW or effort is ALL else VEHICLES_A_ROUND * (5 if first_ms == SOON else 1)
                due = job_progress.due(connection, first_ms, last_ms, limit)
            else:
                found = job_progress.watches(connection, vehicles).items()
                found_due = ((key, each) for key, each in found if each.changed_ms <= before_ms)
                due = [key for key, each in found_due if each.due_ms is not None and first_ms <= each.due_ms <= last_ms]
        if last_ms <= SOON:
            random.shuffle(due)  # so that two processes seldom do the same
        elif effort.only_few and len(due) > FEW:
            return
        _work_through(store, due, began + seconds)


def try_updating(store: Store, vehicles: Collection[str] | None = None) -> None:
    """For a reader, which may be on a replica. What it could not settle is marked as provisional."""
    try:
        update_due(store, READER, vehicles)
    except DBAPIError as error:
        log.warning("The newest changes may be missing: %s", faults.describe(error))


def redo(store: Store, vehicles: list[str]) -> list[tuple[Derived, bool]]:
    """Derive these from nothing. Gives each with whether its stored progress was meant to be up to date."""
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        missing = set(vehicles) - job_progress.watches(connection, vehicles).keys()
        job_progress.write_watches(connection, {vehicle: Watch() for vehicle in missing})
    with snapshot(store.engine) as connection:
        watches, waiting = job_progress.watches(connection, vehicles), sequencer.unsummarised_vehicles(connection)
        found = list(derive(store, connection, dict.fromkeys(watches, 0)))
        tokens = _Tokens.of(connection, found)
    retrying(_write, store, watches, found, tokens)
    return [(each, watches[each.vehicle].due_ms is None and not waiting & {each.vehicle, ""}) for each in found]


class _Tokens(NamedTuple):
    """A live change that needs no track leaves a watch as it is, so the days themselves show whether one came."""

    since: date
    sums: dict[str, int]

    @classmethod
    def of(cls, connection: sa.Connection, found: list[Derived]) -> "_Tokens":
        since = min((each.seen.date - timedelta(1) if each.seen else date.min for each in found), default=date.max)
        return cls(since, job_progress.day_tokens(connection, [each.vehicle for each in found], since))


def _work_through(store: Store, due: list[str], stop: float) -> None:
    tries, size = dict.fromkeys(due, TRIES), VEHICLES_A_ROUND if stop > time.monotonic() + 1 else FEW
    while tries and time.monotonic() < stop:
        some = [vehicle for vehicle, _ in zip(tries, range(size), strict=False)]
        try:
            done, overtaken = _round(store, some, stop)
        except Unreadable as error:
            done, overtaken, size = some * (size == 1), [], 1
            for vehicle in done:
                log.error("The jobs of %s wait, since %s", vehicle, error)
                retrying(_put_off, store, vehicle)
        for vehicle in done:
            if (left := tries.pop(vehicle) - 1) and vehicle in overtaken:
                tries[vehicle] = left


def _round(store: Store, vehicles: list[str], stop: float) -> tuple[list[str], list[str]]:
    """Returns those that it dealt with, and of them those that a newer change overtook."""
    with snapshot(store.engine) as connection:
        watches, found = job_progress.watches(connection, vehicles), list[Derived]()
        due = {key: watches[key].changed_ms for key in vehicles if key in watches and watches[key].due_ms is not None}
        for each in derive(store, connection, due):
            found.append(each)
            if time.monotonic() > stop:
                break
        tokens = _Tokens.of(connection, found)
    done = [*(vehicle for vehicle in vehicles if vehicle not in due), *(each.vehicle for each in found)]
    return done, retrying(_write, store, watches, found, tokens) if found else []


def _write(store: Store, read: dict[str, Watch], found: list[Derived], tokens: _Tokens) -> list[str]:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        now_ms, keys = clock.now_ms(), [each.vehicle for each in found]
        watches, sums = job_progress.watches(connection, keys), job_progress.day_tokens(connection, keys, tokens.since)
        current = [
            each
            for each in found
            if each.vehicle in watches and watches[each.vehicle].token == read[each.vehicle].token
        ]
        new, gone = dict[str, Watch](), dict[tuple[str, str], dict[str, object]]()
        for vehicle, before, queue, seen, reach, free_ms in current:
            watch = new[vehicle] = Watch(secrets.randbits(63), seen=seen, reach=reach, told_ms=now_ms)
            watch.steady_ms = min(free_ms, seen.time_ms) - job_watch.SLIGHTLY_LATE_MS if seen else END_MS
            job_watch.aim(store, watch, queue)
            if sums.get(vehicle) != tokens.sums.get(vehicle):
                watch.mark(now_ms, watches[vehicle].changed_ms)
            if ids := before.keys() - {each.job.id for each in queue}:
                job_progress.delete(connection, vehicle, ids)
                gone |= {(vehicle, name): {"id": name, "deleted": True} for name in ids}
        job_progress.write(connection, (progress for each in current for progress in each.queue))
        job_progress.write_watches(connection, new)
        job_watch.announce(store, connection, {each.vehicle: (new[each.vehicle], each.queue) for each in current})
        news.announce(connection, news.Subject.JOB, gone)
    return [vehicle for vehicle in keys if vehicle not in new]


def _put_off(store: Store, vehicle: str) -> None:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        watches = job_progress.watches(connection, [vehicle])
        for watch in watches.values():
            watch.due_ms = clock.now_ms()
        job_progress.write_watches(connection, watches)


def _learn(store: Store, is_patient: bool) -> None:
    """A new pace shows at once, and reaches the change feed as each vehicle is derived."""
    with snapshot(store.engine) as connection:
        known = job_progress.learned(connection)
        if known.is_ample and not is_patient:
            return
        try:
            new = fleet_pace.learn(store, connection, clock.today(store.calendar.zone), known)
        except Unreadable as error:
            log.error("The fleet's pace stays as it is today, since %s", error)
            new = job_progress.Learned(known.legs, clock.today(store.calendar.zone), True, "")
    if new:
        retrying(_write_pace, store, new, new.legs != known.legs)


def _write_pace(store: Store, new: job_progress.Learned, has_changed: bool) -> None:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        job_progress.write_learned(connection, new)
        watches = job_progress.watches(connection, job_progress.active(connection, None)) if has_changed else {}
        for watch in watches.values():
            watch.mark(clock.now_ms(), END_MS)
        job_progress.write_watches(connection, watches)
