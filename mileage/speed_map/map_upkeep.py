"""Keeping the speed map in step with the tracks. A changed day's old passes are taken back, so none counts twice."""

from collections import defaultdict
from datetime import date
from functools import partial
from itertools import chain, groupby
from operator import attrgetter

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.days import day_table, set_aside, tracks
from mileage.days.day import DayKey
from mileage.days.rounds import attempt, load, some_days
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.distance.passes import Pass, Tally
from mileage.speed_map import cells, map_dates, map_schema
from mileage.speed_map.one_path import passes_by_track


def rebuild_asked(store: Store, now_s: int) -> int:
    """Rebuild some of the days that were compacted. Returns how many; call again until that is 0."""
    asked = map_schema.passes.c.judged == sa.false()
    query = sa.select(*map_schema.passes.primary_key).where(asked, set_aside.lacks(map_schema.passes))
    return _rebuild_each(store, some_days(store, query), now_s)


def rebuild_due(store: Store, now_s: int, at_once: bool) -> int:
    """Rebuild some of the days that the change queue has named. Returns how many. `at_once` lets none wait its time."""
    due_s = map_schema.map_due.c.due_s
    query = sa.select(*map_schema.map_due.primary_key).where(set_aside.lacks(map_schema.map_due)).order_by(due_s)
    if not at_once:
        query = query.where(due_s <= now_s)
    return _rebuild_each(store, some_days(store, query), now_s)


def _rebuild_each(store: Store, keys: list[DayKey], now_s: int) -> int:
    attempt(store, keys, now_s, partial(_rebuild, now_s=now_s))
    return len(keys)


def _rebuild(tx: DayTransaction, keys: list[DayKey], now_s: int) -> None:
    """Bring the passes of these days up to date. A day that is sealed or gone loses its own, but the sums stay."""
    load(tx, keys)
    cells.clear_due(tx.connection, keys)
    with_tracks = {key: tx.days[key] for key in keys if key in tx.days and not tx.days[key].is_sealed}
    cells.forget(tx.connection, [key for key in keys if key not in with_tracks])

    outdated = sorted(cells.outdated(tx.connection, with_tracks))
    for day, of_one_date in groupby(outdated, attrgetter("date")):
        _rebuild_date(tx, day, _by_vehicle(tx, day, list(of_one_date)), now_s)


def _rebuild_date(tx: DayTransaction, day: date, vehicles: dict[str, list[DayKey]], now_s: int) -> None:
    """Find the passes of all of a vehicle's tracks on that date together, since they may hold the same drive."""
    every_key = chain.from_iterable(vehicles.values())
    unsealed = {key: tx.days[key] for key in every_key if not tx.days[key].is_sealed}
    old = cells.read_passes(tx.connection, list(unsealed))
    chunks = tracks.read_whole(tx.connection, unsealed)

    new = dict(old)
    for vehicle, keys in vehicles.items():
        # A sealed track's passes are in the sums for good, and may be this drive. So such a vehicle is left as it is.
        if all(key in unsealed for key in keys):
            counted = {key: tx.counted(key, vehicle, tracks.standing(key, chunks[key])) for key in keys}
            new |= passes_by_track(counted, tx.rules(tx.days[keys[0]]))

    to_store = {key: cells.TrackPasses(tx.days[key].token, passes) for key, passes in new.items()}
    cells.write_passes(tx.connection, to_store, now_s)
    changes = _changes_to_sums(tx.store.calendar, old, new)
    cells.add(tx.connection, day, changes)
    if changes:
        map_dates.count_change(tx.connection, day)


def _changes_to_sums(
    calendar: Calendar, old: dict[DayKey, list[Pass]], new: dict[DayKey, list[Pass]]
) -> dict[tuple[str, int], Tally]:
    """Return, by cell and hour, the new passes less the old ones."""
    changes = defaultdict[tuple[str, int], Tally](Tally)
    for taken_back in chain.from_iterable(old.values()):
        changes[taken_back.cell, calendar.hour_of(taken_back.time_ms)].add(taken_back.speed, -1)
    for added in chain.from_iterable(new.values()):
        changes[added.cell, calendar.hour_of(added.time_ms)].add(added.speed, 1)
    return changes


def _by_vehicle(tx: DayTransaction, day: date, keys: list[DayKey]) -> dict[str, list[DayKey]]:
    """Return all the tracks on that date of each vehicle that these days are billed to, locked and loaded.

    Those are the vehicle's own days from every source, and the days of the keys that are bound to it.
    """
    by_vehicle: dict[str, list[DayKey]] = {_billed_to(tx, key): [] for key in keys}
    tx.lock_too(vehicle for vehicle in by_vehicle if vehicle.upper() not in tx.names)
    own_days = day_table.of_every_source(tx.connection, day, list(by_vehicle))
    load(tx, own_days)

    bound_days: list[DayKey] = []
    for key in own_days:
        bound_days += [key.of(member) for member in tx.days[key].members]
    tx.lock_too(key.vehicle for key in bound_days)
    load(tx, bound_days)

    each_once = dict.fromkeys([*own_days, *bound_days, *keys])
    for key in each_once:
        by_vehicle.setdefault(_billed_to(tx, key), []).append(key)
    return by_vehicle


def _billed_to(tx: DayTransaction, key: DayKey) -> str:
    return tx.days[key].counted_in or key.vehicle
