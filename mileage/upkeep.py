"""Compacting tracks that have gone quiet, and deleting those past their retention."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from mileage.billing.unbilled import Dates, Unbilled
from mileage.derived import fast_passes, sequencer, speed_map
from mileage.derived.rounds import Work, attempt, load, some_days
from mileage.ingest import handovers
from mileage.ingest.booking import book, follow_readings
from mileage.ingest.transaction import DayTransaction
from mileage.store import cells, days, journal, saves, schema, set_aside, tracks
from mileage.store.chunk import Unreadable
from mileage.store.database import KEYS_PER_QUERY, snapshot
from mileage.store.day import DayKey, TrackState
from mileage.store.store import Store

COMPACT_AFTER = timedelta(hours=1)
MAP_EVERY = timedelta(minutes=10)
LOOK_EVERY_S = 30
"""Looking for quiet days reads every live one, so a look that finds none stands for this long."""
SET_ASIDE_S = 3600
"""Then the day is tried again, since its row may have been restored."""

_IS_LOOSE = schema.days.c.track_state == TrackState.LOOSE.value


@dataclass
class Tended:
    compacted: int = 0
    sealed: int = 0
    looked_s: int = 0
    """When no quiet day was found."""
    sealed_through: str = ""
    """The vehicle key up to which this pass over the fleet has sealed all that it can."""


def tend(store: Store, now_s: int, done: Tended, quiet_for: timedelta = COMPACT_AFTER, maps: bool = True) -> bool:
    """One short round of everything, counted into `done`. Returns whether more may be due.

    A compacted day always gets its speed map; `maps` adds days that are still changing, and the fast passes.
    """
    sequencer.catch_up(store, now_s * 1000 if quiet_for else None)
    has_map = store.settings.mileage_speed_map
    if looks := not quiet_for or now_s >= done.looked_s + LOOK_EVERY_S:
        set_aside.release(store.engine, now_s - SET_ASIDE_S)
    found = looks and (compact(store, now_s, quiet_for, done) or journal.trim(store.engine, now_s))
    if (has_map and speed_map.rebuild_asked(store, now_s)) or found:
        return True
    sealed = looks and seal(store, now_s, done)  # only now, since compacting finds the damaged days
    if looks and not sealed:
        done.looked_s = now_s
    if not (maps and has_map):
        return bool(sealed)
    rest_s = int(min(quiet_for, MAP_EVERY).total_seconds())
    live = speed_map.rebuild_due(store, now_s, at_once=not rest_s)
    return fast_passes.refresh(store, now_s, rest_s) or bool(sealed or live)


def compact(store: Store, now_s: int, quiet_for: timedelta = COMPACT_AFTER, done: Tended | None = None) -> int:
    """Rewrite some tracks as a few compressed chunks. Returns how many were due; call again until that is 0."""
    cutoff_s = now_s - int(quiet_for.total_seconds())
    keys = some_days(store, sa.select(*schema.days.primary_key).where(_IS_LOOSE, _is_quiet(cutoff_s)))
    damaged = attempt(store, keys, now_s, _if_still_quiet(cutoff_s, _compact))
    if done:
        done.compacted += len(keys) - len(damaged)
    return len(keys)


def seal(store: Store, now_s: int, done: Tended | None = None) -> int:
    """Delete some tracks and seal their days. Returns how many it dealt with; call again until that is 0.

    A track ages from its last write as well as its date, so that a backfill of old dates survives. It is kept, however
    old, while it counts toward a day that a customer has not been billed for.
    """
    retention = store.settings.mileage_track_retention
    if retention is None:
        return 0
    done = done or Tended()
    cutoff_s = now_s - int(retention.total_seconds())
    kept = set[DayKey]()

    def seal_what_is_billed(tx: DayTransaction, keys: list[DayKey]) -> None:
        kept.update(_seal(tx, keys))

    for keys in _rounds_to_seal(store, cutoff_s, done):
        damaged = attempt(store, keys, now_s, _if_still_quiet(cutoff_s, seal_what_is_billed))
        if dealt_with := set(keys) - kept:
            done.sealed += len(dealt_with.difference(damaged))
            return len(dealt_with)
    return 0


def days_to_compact(store: Store, now_s: int, quiet_for: timedelta = COMPACT_AFTER) -> int:
    query = sa.select(sa.func.count()).where(_IS_LOOSE, schema.days.c.written_s <= now_s - quiet_for.total_seconds())
    with store.engine.connect() as connection:
        return int(connection.scalar(query.where(set_aside.lacks(schema.days))) or 0)


def days_past_retention(store: Store, now_s: int) -> int:
    """Once `seal` has no more to do, these are the days that are kept because they are not billed."""
    retention = store.settings.mileage_track_retention
    if retention is None:
        return 0
    query = sa.select(sa.func.count()).where(_is_past_retention(store, now_s - int(retention.total_seconds())))
    with store.engine.connect() as connection:
        return int(connection.scalar(query) or 0)


def _is_past_retention(store: Store, cutoff_s: int) -> sa.ColumnElement[bool]:
    day = schema.days.c
    return sa.and_(
        day.track_state.in_([TrackState.COMPACT.value, TrackState.LOOSE.value]),
        day.stat_date < store.calendar.date_of(cutoff_s * 1000),
        sa.func.coalesce(day.counted_in, days.VOID) == days.VOID,
        _is_quiet(cutoff_s),
    )


def _is_quiet(cutoff_s: int) -> sa.ColumnElement[bool]:
    return sa.and_(schema.days.c.written_s <= cutoff_s, set_aside.lacks(schema.days))


def _if_still_quiet(cutoff_s: int, work: Work) -> Work:
    """A day may have changed between being found and being locked."""

    def checked(tx: DayTransaction, keys: list[DayKey]) -> None:
        load(tx, keys)
        unsealed = [key for key in keys if key in tx.days and not tx.days[key].is_sealed]
        work(tx, [key for key in unsealed if tx.days[key].written_s <= cutoff_s])

    return checked


def _rounds_to_seal(store: Store, cutoff_s: int, done: Tended) -> Iterator[list[DayKey]]:
    """The days past their retention, but for the unbilled ones.

    Each vehicle is asked only for the dates outside its unbilled assignments. So a look costs the same however many
    days wait for their close.
    """
    day = schema.days.c
    (vehicle,) = schema.vehicles.primary_key
    cutoff_date = store.calendar.date_of(cutoff_s * 1000)
    is_due = _is_past_retention(store, cutoff_s)
    with snapshot(store.engine) as connection:
        first_date = connection.scalar(sa.select(day.stat_date).where(is_due).order_by(day.stat_date).limit(1))
    while first_date:
        with snapshot(store.engine) as connection:
            query = sa.select(schema.vehicles).where(vehicle > done.sealed_through).order_by(vehicle)
            page = connection.execute(query.limit(KEYS_PER_QUERY)).all()
            names = {row.vehicle_key for row in page}
            unbilled = Unbilled(connection, store.calendar, names)
        if not page:
            break
        by_dates = defaultdict[Dates, list[str]](list)
        for name in names:
            for dates in unbilled.dates_outside(name, Dates(first_date, cutoff_date - timedelta(days=1))):
                by_dates[dates].append(name)
        for dates, some in by_dates.items():
            yield from _billed_rounds(store, is_due & day.vehicle_key.in_(some) & day.stat_date.between(*dates))
        done.sealed_through = page[-1]._mapping[vehicle]
    done.sealed_through = ""


def _billed_rounds(store: Store, condition: sa.ColumnElement[bool]) -> Iterator[list[DayKey]]:
    """The days that meet a condition and are not unbilled, each once."""
    columns = schema.days.primary_key.columns
    query = sa.select(*columns).where(condition).order_by(*columns)
    keys = some_days(store, query)
    while keys:
        with snapshot(store.engine) as connection:
            unbilled = Unbilled(connection, store.calendar, {key.vehicle for key in keys}).among(keys)
        yield [key for key in keys if key not in unbilled]
        keys = some_days(store, query.where(sa.tuple_(*columns) > keys[-1]))


def _compact(tx: DayTransaction, keys: list[DayKey]) -> None:
    due = {key: tx.tidy(key) for key in keys}
    if tx.store.settings.mileage_speed_map:
        cells.ask_for_rebuild(tx.connection, cells.outdated(tx.connection, due))
    tracks.compact(tx.connection, due)
    for day in due.values():
        day.track_state = TrackState.COMPACT
    vins = [each for key, day in due.items() if day.is_shared for each in day.billed_in(key)]
    tx.lock_too(key.vehicle for key in vins)
    load(tx, vins)
    saves.delete(tx.connection, {key: tx.tidy(key) for key in vins if key in tx.days and tx.days[key].saved_ms})
    handovers.follow(tx, [*keys, *vins])
    follow_readings(tx)
    _place_readings(tx, [*keys, *vins])


def _place_readings(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Live points that came long after a reading have left this undone."""
    book(tx, {key.vehicle for key in keys if key in tx.days and tx.days[key].cuts == {}})


def _seal(tx: DayTransaction, keys: list[DayKey]) -> set[DayKey]:
    """Returns the days that it had to keep, since they share tracks with an unbilled one."""
    families = {_family(tx, key) for key in keys if not tx.days[key].counted_in}
    related = {key for family in families for key in family}
    unbilled = Unbilled(tx.connection, tx.store.calendar, {key.vehicle for key in related}).among(related)
    families = {family for family in families if family.isdisjoint(unbilled)}
    every = sorted(key for family in families for key in family)
    if aside := [key.vehicle for key in every if key not in keys and set_aside.has(tx.connection, key)]:
        raise Unreadable(f"the day of its phone {aside[0]}", "it is set aside too")
    _place_readings(tx, every)
    tracks.delete(tx.connection, {key: tx.tidy(key) for key in every})
    cells.forget(tx.connection, every)
    for family in families:
        is_empty = all(not day.points and (day.is_void or day.counted_in) for day in map(tx.days.__getitem__, family))
        for key in family:
            if is_empty:  # its imports were undone, so there is no figure to guard
                tx.remove(key)
            else:
                tx.days[key].track_state = TrackState.SEALED
    return related.difference(every)


def _family(tx: DayTransaction, key: DayKey) -> frozenset[DayKey]:
    """The days that share tracks with it. They are sealed together, since a figure needs all of its tracks."""
    family, new = set[DayKey](), {key}
    while new:
        family |= new
        loaded = [(each, tx.days[each]) for each in new]
        new = {other for each, day in loaded for other in (*day.billed_in(each), *map(each.of, day.members))} - family
        tx.lock_too(each.vehicle for each in new)
        load(tx, sorted(new))
    return frozenset(family)
