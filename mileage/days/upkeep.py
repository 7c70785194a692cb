"""Compacting tracks that have gone quiet, and deleting those past their retention.

To compact a track is to rewrite it as a few compressed chunks. To seal a day is to delete its track, after which its
figure and its profile stand as they are. Both are done in short rounds, so that live batches do not wait long for a
lock.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing.months import Dates
from mileage.billing.unbilled import Unbilled
from mileage.changes import sequencer
from mileage.corrections import booking
from mileage.days import day_schema, day_table, journal, reparsed_table, saves, set_aside, tracks
from mileage.days.day import Day, DayKey, TrackState
from mileage.days.rounds import Work, attempt, in_rounds, load, some_days
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.db.blobs import Unreadable
from mileage.db.database import KEYS_PER_QUERY, snapshot
from mileage.speed_map import cells, fast_passes, map_upkeep
from mileage.timeline import profile_table, profile_upkeep
from mileage.vehicles import handovers, vehicle_schema

COMPACT_AFTER = timedelta(hours=1)
"""A day that has got no point for this long is quiet."""
MAP_EVERY = timedelta(minutes=10)
"""A date's fast passes are judged again at most this often."""
LOOK_EVERY_S = 30
"""Looking for quiet days reads every live one, so a look that finds none stands for this long."""
SET_ASIDE_S = 3600
"""A day that could not be read is tried again after this long, since its row may have been restored."""

_IS_LOOSE = day_schema.days.c.track_state == TrackState.LOOSE.value


@dataclass
class UpkeepProgress:
    """What the rounds have done so far, and where the next one goes on."""

    compacted: int = 0
    sealed: int = 0
    looked_s: int = 0
    """When a look last found no quiet day."""
    sealed_through: str = ""
    """The vehicle key up to which this pass over the fleet has sealed all that it can."""


def run_round(
    store: Store, now_s: int, done: UpkeepProgress, quiet_for: timedelta = COMPACT_AFTER, maps: bool = True
) -> bool:
    """Do one short round of everything, and count it into `done`. Returns whether more may be due.

    A compacted day always gets its profile and its speed map. `maps` adds the days that are still changing to the map,
    and the fast passes. With a `quiet_for` of zero, nothing waits for its time.
    """
    at_once = not quiet_for
    has_map = store.settings.mileage_speed_map
    sequencer.catch_up(store, None if at_once else now_s * 1000)

    is_time_to_look = at_once or now_s >= done.looked_s + LOOK_EVERY_S
    has_worked = False
    if is_time_to_look:
        set_aside.release(store.engine, now_s - SET_ASIDE_S)
        has_worked = compact(store, now_s, quiet_for, done) > 0 or journal.trim(store.engine, now_s)
        if profile_upkeep.refresh(store, now_s):
            has_worked = True
    if has_map and map_upkeep.rebuild_asked(store, now_s):
        has_worked = True
    if has_worked:
        return True

    # Sealing waits until all is compacted, since compacting finds the damaged days.
    if is_time_to_look:
        has_worked = seal(store, now_s, done) > 0
        if not has_worked:
            done.looked_s = now_s

    if maps and has_map:
        rest_s = int(min(quiet_for, MAP_EVERY).total_seconds())
        if map_upkeep.rebuild_due(store, now_s, at_once=rest_s == 0):
            has_worked = True
        if fast_passes.refresh(store, now_s, rest_s):
            has_worked = True
    return has_worked


def compact(store: Store, now_s: int, quiet_for: timedelta = COMPACT_AFTER, done: UpkeepProgress | None = None) -> int:
    """Rewrite some tracks as a few compressed chunks. Returns how many were due; call again until that is 0."""
    cutoff_s = now_s - int(quiet_for.total_seconds())
    keys = some_days(store, sa.select(*day_schema.days.primary_key).where(_IS_LOOSE, _is_quiet(cutoff_s)))
    damaged = attempt(store, keys, now_s, _if_still_quiet(cutoff_s, _compact))
    if done:
        done.compacted += len(keys) - len(damaged)
    return len(keys)


def seal(store: Store, now_s: int, done: UpkeepProgress | None = None) -> int:
    """Delete some tracks and seal their days. Returns how many it dealt with; call again until that is 0.

    A track ages from its last write as well as its date, so that a backfill of old dates survives. It is kept, however
    old, while it counts toward a day that a customer has not been billed for.
    """
    retention = store.settings.mileage_track_retention
    if retention is None:
        return 0
    done = done or UpkeepProgress()
    cutoff_s = now_s - int(retention.total_seconds())
    reparsed_table.forget(store.engine, cutoff_s)
    kept = set[DayKey]()

    def seal_what_is_billed(tx: DayTransaction, keys: list[DayKey]) -> None:
        kept.update(_seal(tx, keys))

    for keys in _rounds_to_seal(store, cutoff_s, done):
        damaged = attempt(store, keys, now_s, _if_still_quiet(cutoff_s, seal_what_is_billed))
        dealt_with = set(keys) - kept
        if dealt_with:
            done.sealed += len(dealt_with.difference(damaged))
            return len(dealt_with)
    return 0


def days_to_compact(store: Store, now_s: int, quiet_for: timedelta = COMPACT_AFTER) -> int:
    """Count the days that `compact` has yet to do."""
    is_quiet = day_schema.days.c.written_s <= now_s - quiet_for.total_seconds()
    query = sa.select(sa.func.count()).where(_IS_LOOSE, is_quiet, set_aside.lacks(day_schema.days))
    with store.engine.connect() as connection:
        return int(connection.scalar(query) or 0)


def days_past_retention(store: Store, now_s: int) -> int:
    """Count the unsealed days that are too old. Once `seal` has no more to do, those are the unbilled ones."""
    retention = store.settings.mileage_track_retention
    if retention is None:
        return 0
    cutoff_s = now_s - int(retention.total_seconds())
    query = sa.select(sa.func.count()).where(_is_past_retention(store, cutoff_s))
    with store.engine.connect() as connection:
        return int(connection.scalar(query) or 0)


def _is_past_retention(store: Store, cutoff_s: int) -> sa.ColumnElement[bool]:
    """Holds for unsealed days whose date and last write are too old. A bound key's day goes with its vehicle's."""
    day = day_schema.days.c
    return sa.and_(
        day.track_state.in_([TrackState.COMPACT.value, TrackState.LOOSE.value]),
        day.stat_date < store.calendar.date_of(cutoff_s * 1000),
        sa.func.coalesce(day.counted_in, day_table.VOID) == day_table.VOID,
        _is_quiet(cutoff_s),
    )


def _is_quiet(cutoff_s: int) -> sa.ColumnElement[bool]:
    """Holds for the days that have got no point since the cutoff, and are not set aside."""
    return sa.and_(day_schema.days.c.written_s <= cutoff_s, set_aside.lacks(day_schema.days))


def _if_still_quiet(cutoff_s: int, work: Work) -> Work:
    """Return the same work, for only those days that are still quiet: one may change before it is locked."""

    def checked(tx: DayTransaction, keys: list[DayKey]) -> None:
        load(tx, keys)
        unsealed = [key for key in keys if key in tx.days and not tx.days[key].is_sealed]
        work(tx, [key for key in unsealed if tx.days[key].written_s <= cutoff_s])

    return checked


def _rounds_to_seal(store: Store, cutoff_s: int, done: UpkeepProgress) -> Iterator[list[DayKey]]:
    """Yield the days past their retention, a round at a time, but for the unbilled ones.

    Each vehicle is asked only for the dates outside its unbilled assignments. So a look costs the same however many
    days wait for their close.
    """
    day = day_schema.days.c
    cutoff_date = store.calendar.date_of(cutoff_s * 1000)
    is_due = _is_past_retention(store, cutoff_s)
    with snapshot(store.engine) as connection:
        first_date = connection.scalar(sa.select(day.stat_date).where(is_due).order_by(day.stat_date).limit(1))

    if first_date:
        due_dates = Dates(first_date, cutoff_date - timedelta(days=1))
        while page := _next_vehicles(store, done.sealed_through, due_dates):
            for dates, vehicles in page.by_dates.items():
                condition = is_due & day.vehicle_key.in_(vehicles) & day.stat_date.between(*dates)
                yield from _billed_rounds(store, condition)
            done.sealed_through = page.last_lookup_key
    done.sealed_through = ""


class _VehiclePage(NamedTuple):
    by_dates: dict[Dates, list[str]]
    """The vehicles, by each run of dates that lies outside their unbilled assignments."""
    last_lookup_key: str


def _next_vehicles(store: Store, after: str, within: Dates) -> _VehiclePage | None:
    """Return a page of the vehicles after that lookup key, or None at the end of the fleet."""
    lookup_key = vehicle_schema.vehicles.c.lookup_key
    query = sa.select(vehicle_schema.vehicles).where(lookup_key > after).order_by(lookup_key).limit(KEYS_PER_QUERY)
    with snapshot(store.engine) as connection:
        rows = connection.execute(query).all()
        vehicles = {row.vehicle_key for row in rows}
        unbilled = Unbilled(connection, store.calendar, vehicles)
    if not rows:
        return None

    by_dates = defaultdict[Dates, list[str]](list)
    for vehicle in vehicles:
        for dates in unbilled.dates_outside(vehicle, within):
            by_dates[dates].append(vehicle)
    return _VehiclePage(by_dates, rows[-1].lookup_key)


def _billed_rounds(store: Store, condition: sa.ColumnElement[bool]) -> Iterator[list[DayKey]]:
    """Yield the days that meet a condition and are not unbilled, a round at a time, and each once."""
    for keys in in_rounds(store, condition):
        with snapshot(store.engine) as connection:
            unbilled = Unbilled(connection, store.calendar, {key.vehicle for key in keys}).among(keys)
        yield [key for key in keys if key not in unbilled]


def _compact(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Compact these loaded days, and do what their live points left for later."""
    days = {key: tx.rewrite(key) for key in keys}
    if tx.store.settings.mileage_speed_map:
        cells.ask_for_rebuild(tx.connection, cells.outdated(tx.connection, days))
    tracks.compact(tx.connection, days)
    for day in days.values():
        day.track_state = TrackState.COMPACT

    # A vehicle that got its points through a bound key has saves too, which go when that key's track is compacted.
    owner_keys: list[DayKey] = []
    for key, day in days.items():
        if day.is_shared:
            owner_keys += day.billed_in(key)
    tx.lock_too(key.vehicle for key in owner_keys)
    load(tx, owner_keys)
    with_saves = [key for key in owner_keys if key in tx.days and tx.days[key].saved_ms]
    saves.delete(tx.connection, {key: tx.rewrite(key) for key in with_saves})

    with_points = [key for key in {*keys, *owner_keys} if key in tx.days and tx.days[key].estimate.points]
    profile_table.ask_for(tx.connection, [key for key in with_points if not tx.days[key].is_sealed])

    handed_over = handovers.follow(tx, [*keys, *owner_keys])
    booking.book_around(tx, handed_over + booking.with_last_readings(tx, [*keys, *owner_keys]))


def _seal(tx: DayTransaction, keys: list[DayKey]) -> set[DayKey]:
    """Seal these loaded days with their families. Returns those that it had to keep, since a family is unbilled."""
    families = {_family(tx, key) for key in keys if not tx.days[key].counted_in}
    related = set[DayKey]().union(*families)
    unbilled = Unbilled(tx.connection, tx.store.calendar, {key.vehicle for key in related}).among(related)
    billed_families = {family for family in families if family.isdisjoint(unbilled)}
    to_seal = sorted(key for family in billed_families for key in family)

    for key in to_seal:
        if key not in keys and set_aside.has(tx.connection, key):
            raise Unreadable(f"the day of its phone {key.vehicle}", "it is set aside too")

    booking.book_around(tx, booking.with_last_readings(tx, to_seal))
    profile_upkeep.before_sealing(tx, to_seal)
    tracks.delete(tx.connection, {key: tx.rewrite(key) for key in to_seal})
    cells.forget(tx.connection, to_seal)
    for family in billed_families:
        is_empty = all(_is_empty(tx.days[key]) for key in family)
        for key in family:
            if is_empty:  # its imports were undone, so there is no figure to guard
                tx.remove(key)
            else:
                tx.days[key].track_state = TrackState.SEALED
    return related.difference(to_seal)


def _is_empty(day: Day) -> bool:
    """Whether no point stands in its track, and no report shows it."""
    return not (day.points or day.booked) and (day.is_void or bool(day.counted_in))


def _family(tx: DayTransaction, key: DayKey) -> frozenset[DayKey]:
    """Lock, load and return the days that share tracks with this one, directly or through others, itself included.

    They are sealed together, since a figure needs all of its tracks.
    """
    family: set[DayKey] = set()
    newly_found = {key}
    while newly_found:
        family |= newly_found
        relatives: set[DayKey] = set()
        for each in newly_found:
            day = tx.days[each]
            relatives.update(day.billed_in(each))
            relatives.update(each.of(member) for member in day.members)
        newly_found = relatives - family
        tx.lock_too(each.vehicle for each in newly_found)
        load(tx, sorted(newly_found))
    return frozenset(family)
