"""Keeping the speed map in step with the tracks. A changed day's old passes are taken back, so none counts twice."""

from collections import defaultdict
from datetime import date
from functools import partial
from itertools import chain, groupby
from operator import attrgetter

import sqlalchemy as sa

from mileage.days import day_table, set_aside, tracks
from mileage.days.day import DayKey
from mileage.days.rounds import attempt, load, some_days
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.distance.passes import Tally
from mileage.speed_map import cells, map_dates, map_schema
from mileage.speed_map.one_path import passes_by_track


def rebuild_asked(store: Store, now_s: int) -> int:
    """Do some days that were compacted. Returns how many; call again until that is 0."""
    asked = map_schema.passes.c.judged == sa.false()
    query = sa.select(*map_schema.passes.primary_key).where(asked, set_aside.lacks(map_schema.passes))
    return _rebuild_each(store, some_days(store, query), now_s)


def rebuild_due(store: Store, now_s: int, at_once: bool) -> int:
    """Do some days that the change queue has named. Returns how many."""
    due_s = map_schema.map_due.c.due_s
    query = sa.select(*map_schema.map_due.primary_key).where(set_aside.lacks(map_schema.map_due)).order_by(due_s)
    return _rebuild_each(store, some_days(store, query if at_once else query.where(due_s <= now_s)), now_s)


def _rebuild_each(store: Store, keys: list[DayKey], now_s: int) -> int:
    attempt(store, keys, now_s, partial(_rebuild, now_s=now_s))
    return len(keys)


def _rebuild(tx: DayTransaction, keys: list[DayKey], now_s: int) -> None:
    load(tx, keys)
    cells.clear_due(tx.connection, keys)
    standing = {key: tx.days[key] for key in keys if key in tx.days and not tx.days[key].is_sealed}
    cells.forget(tx.connection, [key for key in keys if key not in standing])
    for day, some in groupby(sorted(cells.outdated(tx.connection, standing)), attrgetter("date")):
        _rebuild_date(tx, day, _by_vehicle(tx, day, list(some)), now_s)


def _rebuild_date(tx: DayTransaction, day: date, vehicles: dict[str, list[DayKey]], now_s: int) -> None:
    """All of a vehicle's tracks on that date together, since they may hold the same drive."""
    unsealed = {key: tx.days[key] for keys in vehicles.values() for key in keys if not tx.days[key].is_sealed}
    old, chunks = cells.read_passes(tx.connection, list(unsealed)), tracks.read_whole(tx.connection, unsealed)
    new = dict(old)
    for vehicle, keys in vehicles.items():
        if all(key in old for key in keys):  # a sealed track's passes are in the sums for good, and may be this drive
            counted = {key: tx.counted(key, vehicle, tracks.standing(key, chunks[key])) for key in keys}
            new |= passes_by_track(counted, tx.rules(tx.days[keys[0]]))
    changes = defaultdict[tuple[str, int], Tally](Tally)
    for sign, found in ((-1, old), (1, new)):
        for one in chain.from_iterable(found.values()):
            changes[one.cell, tx.store.calendar.hour_of(one.time_ms)].add(one.speed, sign)
    cells.write_passes(tx.connection, {key: (tx.days[key].token, some) for key, some in new.items()}, now_s)
    cells.add(tx.connection, day, changes)
    if changes:
        map_dates.count_change(tx.connection, day)


def _by_vehicle(tx: DayTransaction, day: date, keys: list[DayKey]) -> dict[str, list[DayKey]]:
    """Lock and load the date's days of each billed vehicle, from every source, and then those of its phones."""
    vehicles = {tx.days[key].counted_in or key.vehicle: list[DayKey]() for key in keys}
    tx.lock_too(vehicle for vehicle in vehicles if vehicle.upper() not in tx.names)
    billed = day_table.of_every_source(tx.connection, day, list(vehicles))
    load(tx, billed)
    phones = [key.of(member) for key in billed for member in tx.days[key].members]
    tx.lock_too(key.vehicle for key in phones)
    load(tx, phones)
    for key in dict.fromkeys([*billed, *phones, *keys]):
        vehicles.setdefault(tx.days[key].counted_in or key.vehicle, []).append(key)
    return vehicles
