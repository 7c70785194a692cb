"""Keeping the speed map in step with the tracks. A changed day's old passes are taken back, so none counts twice."""

from collections import defaultdict
from functools import partial

import sqlalchemy as sa

from mileage.derived.one_path import passes_by_track
from mileage.derived.rounds import attempt, load, some_days
from mileage.distance.passes import Tally
from mileage.ingest.transaction import DayTransaction
from mileage.store import cells, days, map_dates, schema, set_aside, tracks
from mileage.store.day import DayKey
from mileage.store.store import Store


def rebuild_asked(store: Store, now_s: int) -> int:
    """Do some days that were compacted. Returns how many; call again until that is 0."""
    asked = schema.passes.c.judged == sa.false()
    query = sa.select(*schema.passes.primary_key).where(asked, set_aside.lacks(schema.passes))
    return _rebuild_each(store, some_days(store, query), now_s)


def rebuild_due(store: Store, now_s: int, at_once: bool) -> int:
    """Do some days that the change queue has named. Returns how many."""
    due_s = schema.map_due.c.due_s
    query = sa.select(*schema.map_due.primary_key).where(set_aside.lacks(schema.map_due)).order_by(due_s)
    return _rebuild_each(store, some_days(store, query if at_once else query.where(due_s <= now_s)), now_s)


def _rebuild_each(store: Store, keys: list[DayKey], now_s: int) -> int:
    for key in keys:
        attempt(store, key, now_s, partial(_rebuild, now_s=now_s))
    return len(keys)


def _rebuild(tx: DayTransaction, key: DayKey, now_s: int) -> None:
    """All of the vehicle's tracks on that date together, since they may hold the same drive."""
    load(tx, [key])
    cells.clear_due(tx.connection, key)
    if key not in tx.days or tx.days[key].is_sealed:
        cells.forget(tx.connection, key)
        return
    if cells.is_current(tx.connection, key, tx.days[key].token):
        return
    keys = _same_vehicle(tx, key)
    old = new = {each: cells.read_passes(tx.connection, each)[1] for each in keys if not tx.days[each].is_sealed}
    if len(old) == len(keys):  # a sealed track's passes are in the sums for good, and may be this very drive
        counted = {each: tx.counted(each, keys[0].vehicle, tracks.read(tx.connection, each)) for each in keys}
        new = passes_by_track(counted, tx.rules(tx.days[keys[0]]))
    changes = defaultdict[tuple[str, int], Tally](Tally)
    for each in old:
        for sign, some in ((-1, old[each]), (1, new[each])):
            for one in some:
                changes[one.cell, tx.store.calendar.wall_time(one.time_ms).hour].add(one.speed, sign)
        cells.write_passes(tx.connection, each, tx.days[each].token, now_s, new[each])
    cells.add(tx.connection, key.date, changes)
    if changes:
        map_dates.count_change(tx.connection, key.date)


def _same_vehicle(tx: DayTransaction, key: DayKey) -> list[DayKey]:
    """Lock and load the date's days of the billed vehicle, from every source, and then those of its phones."""
    vehicle = tx.days[key].counted_in or key.vehicle
    tx.lock_too([vehicle])
    billed = days.keys_of(tx.connection, vehicle, key.date, key.date)
    load(tx, billed)
    phones = [each.of(member) for each in billed for member in tx.days[each].members]
    tx.lock_too(each.vehicle for each in phones)
    load(tx, phones)
    return list(dict.fromkeys([*billed, *phones, key]))
