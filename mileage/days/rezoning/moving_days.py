"""The steps that bring one vehicle key's days to another time zone. Each is done for all keys before the next begins.

A transaction's store has the new zone. The key is locked.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import groupby

import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.identity import JT808, is_plate_key
from mileage.core.messages import Message
from mileage.core.point import Point, in_time_order, measured
from mileage.corrections.booking import book
from mileage.days import chunk, day_schema, day_table, owners, tracks
from mileage.days.day import Day, DayKey, date_text
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports import import_table
from mileage.days.rezoning.recutting import Track, recut
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.db.database import insert_missing
from mileage.distance.segments import Segments
from mileage.timeline import profile_table
from mileage.vehicles import bindings, plate_keys, rebinding

Days = dict[DayKey, Day]


def check_movable(store: Store, connection: sa.Connection, vehicle: str) -> None:
    """Read all that the steps will, so that a move never stops half-way for damage or for another service's rows."""
    for old in _by_source(day_table.read(connection, day_table.keys_of(connection, vehicle, date.min, date.max))):
        new_keys = [key for key, _ in recut(connection, store.calendar, old)]
        if store.jt808 is None:
            continue
        ours = {key for key, day in old.items() if day.segments and not day.segments.adopted_until_ms}
        wanted = [key for key in {*new_keys, *old} - ours if key.source == JT808]
        theirs = store.jt808.adopt(connection, [key for key in wanted if key in new_keys or old[key].segments])
        if theirs:
            message = Message(
                "the JT808 table's row of {vehicle} on {date} holds another service's km, whose points are "
                "not here: with JT808_MILEAGE_ENABLED=false, the days move and that table stays as it is",
                vehicle=vehicle,
                date=min(theirs).date,
            )
            raise MileageError(message)


def recut_tracks(tx: DayTransaction, vehicle: str, old_calendar: Calendar) -> None:
    """Step 1: its tracks, its rows of the JT808 table, and the figures of the days that are bound to nothing.

    A day that loses all of its points stays, empty and unannounced, since a later step may fill it again.
    """
    keys = day_table.keys_of(tx.connection, vehicle, date.min, date.max)
    tx.load(keys)
    _extend_recomputes(tx, vehicle, old_calendar)
    new_keys = list[DayKey]()
    for old in _by_source({key: tx.days[key] for key in keys}):
        new_keys += _replace_tracks(tx, old)
    tx.flush()

    bound = owners.of_bound(tx, new_keys)
    unbound = [key for key in new_keys if key not in bound]
    for key in unbound:
        tx.refold(key)
    assign_boundaries(tx, unbound, handed_over=())


def follow_bindings(tx: DayTransaction, vehicle: str, _: Calendar) -> None:
    """Step 2: an alias's days join those of its vehicles, and its handovers are measured."""
    if history := list(bindings.of_key(tx.connection, vehicle)):
        tx.lock_too(binding.vin for binding in history)
        rebinding.change(tx, [vehicle], old=[], new=history)
        tx.flush()
    if is_plate_key(vehicle):
        plate_keys.follow(tx, [vehicle])


def book_and_clear(tx: DayTransaction, vehicle: str, _: Calendar) -> None:
    """Step 3: its readings and adjustments are booked, and the days that are still empty go, in the change feed too."""
    book(tx, [vehicle])
    empty = [key for key, day in tx.days.items() if key.vehicle == vehicle and _is_empty(day)]
    for key in empty:
        tx.edit(key)
    tx.flush()
    for key in empty:
        tx.remove(key)


STEPS = (recut_tracks, follow_bindings, book_and_clear)


def _by_source(every: Days) -> Iterator[Days]:
    for _, keys in groupby(sorted(every, key=lambda key: key.source), lambda key: key.source):
        yield {key: every[key] for key in keys}


def _is_empty(day: Day) -> bool:
    return day.is_void and not (day.chunks or day.members or day.booked)


def _replace_tracks(tx: DayTransaction, old: Days) -> list[DayKey]:
    """For one source. Returns the days that have tracks now."""
    for key, day in old.items():
        tx.days[key] = Day(_rules_of(tx, key, day), written_s=day.written_s)
        tx.rewrite(key)
    _forget_import_days(tx.connection, list(old))
    profile_table.delete(tx.connection, old)

    new_keys = list[DayKey]()
    for key, track in recut(tx.connection, tx.store.calendar, old):
        tracks.delete(tx.connection, {key: _start_day(tx, key, track, old)})
        _store_track(tx, key, track)
        new_keys.append(key)
    tracks.delete(tx.connection, {key: tx.days[key] for key in old.keys() - set(new_keys)})

    if tx.store.jt808:
        counted = {key: day for key in new_keys if (day := tx.days[key]).segments and day.segments.accepted}
        tx.store.jt808.delete(tx.connection, [key for key, day in old.items() if day.segments and key not in counted])
        tx.store.jt808.write(tx.connection, counted)
    return new_keys


def _rules_of(tx: DayTransaction, key: DayKey, day: Day) -> str:
    """The thresholds that measured its points, by today's method. A recompute changes only those of the billed day."""
    billed_key = key.of(day.counted_in or key.vehicle)
    rules_id = day.rules_id
    if billed_key != key:
        _, rules_id = day_table.read_distances(tx.connection, [billed_key]).get(billed_key, (0, rules_id))
    return tx.store.rule_sets.with_current_method(tx.connection, rules_id)


def _start_day(tx: DayTransaction, key: DayKey, track: Track, old: Days) -> Day:
    if key not in tx.days:
        tx.days[key] = Day(tx.days[track.old_keys[0]].rules_id)
    day = tx.rewrite(key)
    for old_key in track.old_keys:
        day.phone = old[old_key].phone or day.phone
        day.written_s = max(day.written_s, old[old_key].written_s)
    return day


def _store_track(tx: DayTransaction, key: DayKey, track: Track) -> None:
    day = tx.days[key]
    rows = list[tracks.ChunkRow]()
    for origin, run in groupby(track.chunks, lambda each: each.origin):
        points = list[Point]()
        for each in run:
            if each.data == chunk.AS_BEFORE:
                rows += tracks.extend(key, day, points, origin, compress=True)
                rows.append(tracks.next_row(key, day, each.first_ms, each.last_ms, chunk.AS_BEFORE, origin))
                points = []
            points += each.points(key)
        rows += tracks.extend(key, day, points, origin, compress=True)
    tracks.write(tx.connection, rows)
    day.points = len(in_time_order(tracks.standing(key, track.chunks)))

    brought = Counter[int]()
    for each in track.chunks:
        brought[abs(each.origin)] += len(each.points(key))
    for origin in brought.keys() - {tracks.LIVE}:
        # Undoing an import refolds the whole day, so that is the size by which its work is batched.
        size = max(day.points, brought[origin]) if tracks.is_of_an_import(origin) else brought[origin]
        import_table.add_days(tx.connection, origin, {key: size})

    if key.source == JT808:
        day.segments = Segments()
        day.segments.add(_first_arrivals(key, track), tx.store.settings.segment_rules())


def _first_arrivals(key: DayKey, track: Track) -> list[Point]:
    """What the segment rules took: each report once, whether or not it was taken out later."""
    reports = dict[tuple[int | None, ...], Point]()
    for point in tracks.arrived(key, track.chunks):
        reports.setdefault(measured(point), point)
    return list(reports.values())


def _forget_import_days(connection: sa.Connection, keys: list[DayKey]) -> None:
    """The table is keyed by import, so the imports are taken from the days' chunks."""
    chunks, table = day_schema.chunks.c, day_schema.import_days
    dates = [key.date for key in keys]
    own = {"source": keys[0].source, "vehicle_key": keys[0].vehicle}
    origins = sa.select(sa.func.abs(chunks.origin)).filter_by(**own).where(chunks.stat_date.in_(dates)).distinct()
    of_origins = table.c.import_id.in_(list(connection.scalars(origins)))
    connection.execute(table.delete().filter_by(**own).where(of_origins, table.c.stat_date.in_(dates)))


def _extend_recomputes(tx: DayTransaction, vehicle: str, old_calendar: Calendar) -> None:
    """A new date takes its thresholds from the old day that it overlaps, so undoing that day's recompute covers it."""
    logged = change_schema.log_days.c
    query = sa.select(change_schema.log_days).join(change_schema.log, change_schema.log.c.id == logged.entry)
    query = query.where(logged.vehicle_key == vehicle, change_schema.log.c.action == "recompute")
    rows = []
    for row in tx.connection.execute(query):
        ends_ms = old_calendar.midnight_ms(row.stat_date), old_calendar.end_ms(row.stat_date) - 1
        for day in map(tx.store.calendar.date_of, ends_ms):
            if DayKey(day, row.source, vehicle) not in tx.days:
                rows.append((row.entry, date_text(day), row.source, vehicle, 0, 0, row.rules_before))
    insert_missing(tx.connection, change_schema.log_days, rows)
