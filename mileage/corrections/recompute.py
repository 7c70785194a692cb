"""Estimating stored days again under today's thresholds."""

from collections.abc import Iterable
from datetime import date, timedelta

import sqlalchemy as sa
from msgspec import Struct

from mileage.ingest.day_boundaries import settle
from mileage.ingest.transaction import day_transaction
from mileage.store import days, schema
from mileage.store.store import Store

JOB_DAYS = 31
"""A job keeps its vehicle locked, so it is kept short."""


class Job(Struct, array_like=True):
    vehicle: str
    first: date
    last: date


class Change(Struct, array_like=True):
    vehicle: str
    source: str
    date: date
    before_m: int
    after_m: int


class Outcome(Struct, array_like=True):
    days: int
    sealed: int
    changes: list[Change]


def plan(store: Store, first: date, last: date, vehicle: str | None = None) -> list[Job]:
    table = schema.days.c
    query = sa.select(table.vehicle_key, sa.func.min(table.stat_date), sa.func.max(table.stat_date))
    query = query.where(table.stat_date.between(first, last), table.counted_in.is_(None)).group_by(table.vehicle_key)
    with store.engine.connect() as connection:
        spans = connection.execute(query.where(table.vehicle_key == vehicle) if vehicle else query).all()
    return [
        Job(key, start + timedelta(offset), min(end, start + timedelta(offset + JOB_DAYS - 1)))
        for key, start, end in spans
        for offset in range(0, (end - start).days + 1, JOB_DAYS)
    ]


def recompute(store: Store, job: Job, dry_run: bool) -> Outcome:
    """The changes include a day beside the job, if its share of the stretch between them changed."""
    with day_transaction(store, [job.vehicle], dry_run) as tx:
        stored = days.keys_of(tx.connection, job.vehicle, job.first, job.last)
        tx.load(stored)
        billed = [key for key in stored if not tx.days[key].counted_in]
        keys = [key for key in billed if not tx.days[key].is_sealed]
        for key in keys:
            tx.edit(key).rules_id = store.rule_sets.current_id
            tx.refold(key)
        settle(tx, keys)
        before = days.read_distances(tx.connection, tx.edited)
        after = {key: day.figure(tx.summary(key)) for key, day in tx.edited.items()}
    changes = [Change(key.vehicle, key.source, key.date, before[key], after[key].distance_m) for key in after]
    return Outcome(len(keys), len(billed) - len(keys), [c for c in changes if c.before_m != c.after_m])


def merged(outcomes: Iterable[Outcome]) -> Outcome:
    """Two jobs may each change the day where they meet; their differences add up."""
    total = Outcome(0, 0, [])
    changes: dict[tuple[str, str, date], Change] = {}
    for outcome in outcomes:
        total.days += outcome.days
        total.sealed += outcome.sealed
        for change in outcome.changes:
            first = changes.setdefault((change.vehicle, change.source, change.date), change)
            if first is not change:
                first.after_m += change.after_m - change.before_m
    total.changes = [change for _, change in sorted(changes.items()) if change.before_m != change.after_m]
    return total
