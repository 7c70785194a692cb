"""Estimating stored days again under today's thresholds."""

from datetime import date, timedelta
from itertools import groupby

import sqlalchemy as sa
from msgspec import Struct, structs

from mileage.changes import log
from mileage.changes.log import Change
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.days import day_schema, day_table
from mileage.days.day import DayKey
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports.withdrawal import sealed
from mileage.days.store import Store
from mileage.days.transaction import day_transaction
from mileage.db.database import batched, transaction
from mileage.db.retry import retrying

JOB_DAYS = 31
"""A job keeps its vehicle locked, so it is kept short."""


class Job(Struct, array_like=True):
    """Some days of one vehicle, which are recomputed in one transaction."""

    vehicle: str
    first: date
    last: date
    entry: int = 0
    """The line of the log that it is a part of."""


class Outcome(Struct, array_like=True):
    days: int
    """How many were recomputed."""
    sealed: int
    """How many could not be, since their tracks are deleted."""
    changes: list[Change]


def plan(store: Store, first: date, last: date, vehicle: str | None = None) -> list[Job]:
    """The jobs that together cover the stored days between these dates, of one vehicle or of all."""
    columns = day_schema.days.c
    query = (
        sa.select(columns.vehicle_key, sa.func.min(columns.stat_date), sa.func.max(columns.stat_date))
        .where(columns.stat_date.between(first, last), columns.counted_in.is_(None))
        .group_by(columns.vehicle_key)
    )
    if vehicle:
        query = query.where(columns.vehicle_key == vehicle)
    with store.engine.connect() as connection:
        spans = connection.execute(query).all()
    jobs = []
    for key, first_stored, last_stored in spans:
        for offset in range(0, (last_stored - first_stored).days + 1, JOB_DAYS):
            start = first_stored + timedelta(offset)
            end = min(last_stored, start + timedelta(JOB_DAYS - 1))
            jobs.append(Job(key, start, end))
    return jobs


def recompute(store: Store, job: Job, dry_run: bool) -> Outcome:
    """Estimate the job's days again from their tracks.

    The changes include a day beside the job, if its share of the stretch between them changed.
    """
    with day_transaction(store, [job.vehicle], dry_run) as tx:
        tx.entry = job.entry
        stored = day_table.keys_of(tx.connection, job.vehicle, job.first, job.last)
        tx.load(stored)
        billed = [key for key in stored if not tx.days[key].counted_in]
        keys = [key for key in billed if not tx.days[key].is_sealed]
        for key in keys:
            tx.edit(key).rules_id = store.rule_sets.current_id
            tx.refold(key)
        assign_boundaries(tx, keys)
    return Outcome(len(keys), len(billed) - len(keys), log.merged(tx.changes))


def logged(store: Store, author: log.Author, jobs: list[Job], first: date, last: date) -> list[Job]:
    """The same jobs, as parts of one new line of the log."""
    names = sorted({job.vehicle for job in jobs})
    vehicles = counted(len(names), "vehicle")
    what = Message("{vehicles} from {first} to {last}", vehicles=vehicles, first=first, last=last)
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "recompute", what)
    return [structs.replace(job, entry=entry) for job in jobs]


def merged(outcomes: list[Outcome]) -> Outcome:
    """The outcomes as one. Two jobs may each change the day where they meet, and it is then listed once."""
    changes = log.merged(change for outcome in outcomes for change in outcome.changes)
    return Outcome(sum(each.days for each in outcomes), sum(each.sealed for each in outcomes), changes)


def undo(store: Store, rules_ids: dict[DayKey, str], entry: int) -> list[Change]:
    """Give each day the thresholds that it had. An earlier method is gone, so today's measures by them.

    Odometer factors are no thresholds: each day keeps those that stand now.
    """
    changes = []
    in_order = sorted(rules_ids, key=lambda key: (key.vehicle, key.source, key.date))
    for vehicle, keys in groupby(in_order, lambda key: key.vehicle):
        for batch in batched(list(keys), JOB_DAYS):
            changes += retrying(_restore, store, vehicle, {key: rules_ids[key] for key in batch}, entry)
    return log.merged(changes)


def left_to_undo(store: Store, connection: sa.Connection, entry: int) -> dict[DayKey, str]:
    """The days of a recompute that have other thresholds now than before it, each with the id of the earlier ones."""
    before = log.rules_before(connection, entry)
    left = {}
    for key, (_, rules_id) in day_table.read_distances(connection, before).items():
        if not store.rule_sets.have_same_thresholds(connection, rules_id, before[key]):
            left[key] = before[key]
    return left


def _restore(store: Store, vehicle: str, rules_ids: dict[DayKey, str], entry: int) -> list[Change]:
    with day_transaction(store, [vehicle]) as tx:
        tx.entry = entry
        tx.load(rules_ids)
        keys = sorted(rules_ids)
        for key in keys:
            if tx.days[key].is_sealed:
                raise MileageError(sealed(key))
            tx.edit(key).rules_id = rules_ids[key]
            tx.refold(key)
        assign_boundaries(tx, keys)
    return tx.changes
