"""Keeping the speed map in step with the tracks. A changed day's old passes are taken back, so none counts twice."""

from collections import defaultdict
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import chain, groupby
from operator import attrgetter

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.days import day_schema, day_table, set_aside, tracks
from mileage.days.day import DayKey, TrackState
from mileage.days.rounds import attempt, load, some_days
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.db.blobs import Unreadable
from mileage.db.database import KEYS_PER_QUERY, batched, snapshot, transaction
from mileage.db.retry import retrying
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


def find_afresh(store: Store, keys: list[DayKey], now_s: int) -> dict[DayKey, tuple[int | None, int]]:
    """Find these days' passes again, though they seem up to date. The sums need `sum_afresh` afterwards.

    Where passes that seemed so differ, it returns how many there were, or None if they were damaged, and how many are.
    """
    differing = dict[DayKey, tuple[int | None, int]]()

    def find(tx: DayTransaction, some: list[DayKey]) -> None:
        load(tx, some)
        unsealed = {key: tx.days[key] for key in some if key in tx.days and not tx.days[key].is_sealed}
        current = _up_to_date(tx, sorted(unsealed))
        before = dict[DayKey, list[Pass]]()
        for key in unsealed:
            with suppress(Unreadable):
                before |= cells.read_passes(tx.connection, [key])
        cells.forget(tx.connection, [key for key in unsealed if key not in before])
        cells.ask_for_rebuild(tx.connection, list(unsealed))
        _rebuild(tx, some, now_s)
        for key, passes in cells.read_passes(tx.connection, list(unsealed)).items():
            if key not in before:
                differing[key] = None, len(passes)
            elif key in current and passes != before[key]:
                differing[key] = len(before[key]), len(passes)

    attempt(store, keys, now_s, find)
    return differing


def _up_to_date(tx: DayTransaction, keys: list[DayKey]) -> set[DayKey]:
    """A vehicle's tracks share out its drives, so all their passes wait for upkeep if one of them has changed."""
    found = set[DayKey]()
    for day, of_one_date in groupby(keys, attrgetter("date")):
        of_each_vehicle = _by_vehicle(tx, day, list(of_one_date)).values()
        unsealed = {key: tx.days[key] for key in chain.from_iterable(of_each_vehicle) if not tx.days[key].is_sealed}
        outdated = set(cells.outdated(tx.connection, unsealed))
        for own in of_each_vehicle:
            if outdated.isdisjoint(own):
                found.update(own)
    return found


def sum_afresh(store: Store, day: date) -> int:
    """Make a date's sums those of its tracks' passes. Returns how many of them differed.

    A date with a sealed day is left as it is, since that day's passes are only in the sums.
    """
    days = day_schema.days.c
    changes = defaultdict[tuple[str, int], Tally](Tally)
    with snapshot(store.engine) as connection:
        is_sealed = days.track_state == TrackState.SEALED.value
        if connection.scalar(sa.select(days.source).where(is_sealed, days.stat_date == day).limit(1)):
            return 0
        for cell_and_hour, tally in cells.sums_of(connection, day).items():
            changes[cell_and_hour] = Tally(-tally.passes, -tally.speed_sum, -tally.square_sum)
        passes = map_schema.passes.c
        with_passes = connection.execute(sa.select(passes.source, passes.vehicle_key).filter_by(stat_date=day))
        keys = [DayKey(day, source, vehicle) for source, vehicle in with_passes]
        for some in batched(keys, KEYS_PER_QUERY):
            for each in chain.from_iterable(cells.read_passes(connection, list(some)).values()):
                changes[each.cell, store.calendar.hour_of(each.time_ms)].add(each.speed, 1)

    differing = {cell_and_hour: change for cell_and_hour, change in changes.items() if change != Tally()}
    if differing:
        retrying(_add_to_sums, store, day, differing)
    return len(differing)


def _add_to_sums(store: Store, day: date, changes: dict[tuple[str, int], Tally]) -> None:
    """They are added and not assigned, so that what upkeep has added since they were found stays."""
    with transaction(store.engine) as connection:
        cells.add(connection, day, changes)
        map_dates.count_change(connection, day)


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
