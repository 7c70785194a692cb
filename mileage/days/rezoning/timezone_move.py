"""Moving a database to another time zone.

The first transaction shuts out every other process, and the last lets in those with the new zone. In between, each
records how far the move has come, so running it again finishes one that was cut short.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import closes, issued
from mileage.changes import catching_up, change_queue, log
from mileage.changes.change_queue import About, Cause, Note
from mileage.core import clock
from mileage.core.calendar import Calendar, zone_named
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days import day_schema, day_table
from mileage.days.rezoning import local_times, moving_days
from mileage.days.state import MemoryState
from mileage.days.store import Store, store_on
from mileage.days.transaction import DayTransaction
from mileage.db import migrate, schema, timezone
from mileage.db.database import connect, snapshot, transaction, upsert
from mileage.db.retry import retrying
from mileage.jobs import job_schema
from mileage.speed_map import fast_passes, map_schema, map_upkeep
from mileage.vehicles import vehicle_schema

VEHICLES_PER_TRANSACTION = 10

Progress = Callable[[int, int], None]

_MAP_TABLES = (
    map_schema.cells,
    map_schema.passes,
    map_schema.passes_parts,
    map_schema.fast_passes,
    map_schema.map_dates,
    map_schema.map_due,
)


class _Position(NamedTuple):
    """How far a move has come. Each field is a row of `mileage_meta` until it ends."""

    move_from_zone: str
    move_step: str = "0"
    """An index into `moving_days.STEPS`."""
    move_after_key: str = ""


def move(
    settings: Settings,
    zone: str,
    author: log.Author,
    keep: local_times.Keep | None = None,
    on_progress: Progress = lambda done, total: None,
) -> str | None:
    """Returns the zone that the database had, or None if it had this one. The settings' own zone plays no part."""
    settings = settings.model_copy(update={"mileage_timezone": zone_named(zone).key})
    engine = connect(settings.database_url())
    try:
        migrate.bring_up_to_date(engine, settings)
        store = replace(store_on(engine, settings), state=MemoryState())
        _check(store)
        store.rule_sets.register()
        old_zone = retrying(_begin, store, author, keep)
        if old_zone is None:
            return None
        _clear_speed_map(store)
        with snapshot(engine) as connection:
            total = len(_vehicles(connection)) * len(moving_days.STEPS)
        done = 0
        while (count := retrying(_advance, store)) is not None:
            done += count
            on_progress(done, total)
        timezone.expect(engine, zone)
        _derive(store)
        return old_zone
    finally:
        engine.dispose()


def _check(store: Store) -> None:
    """Refuse, with nothing changed, a database that could not be moved to the end."""
    with snapshot(store.engine) as connection:
        recorded = timezone.read(connection)
        if recorded is None or recorded.is_moving or recorded.zone == store.calendar.zone.key:
            return
        _refuse_what_is_final(connection)
        for vehicle in _vehicles(connection):
            moving_days.check_movable(store, connection, vehicle)


def _refuse_what_is_final(connection: sa.Connection) -> None:
    billed_months = [*closes.months(connection), *(head.month for head in issued.heads(connection))]
    billed_months += [str(each.month) for each in closes.last_of_each(connection, None).values()]
    if billed_months:
        raise MileageError(
            Message(
                "{month} is closed, and an issued statement never changes: use another database",
                month=max(billed_months),
            )
        )
    if sealed := day_table.newest_sealed(connection):
        message = Message(
            "days up to {date} are sealed, and with their tracks deleted they cannot be cut at other "
            "midnights: import the points into another database",
            date=sealed,
        )
        raise MileageError(message)


def _begin(store: Store, author: log.Author, keep: local_times.Keep | None) -> str | None:
    """Returns the zone that the days are leaving, unless there is nothing to do."""
    zone = store.calendar.zone.key
    with transaction(store.engine) as connection:
        recorded = timezone.locked(connection)
        if recorded.is_moving:
            if recorded.zone != zone:
                raise MileageError(timezone.unfinished_move(recorded.zone))
            return _read_position(connection).move_from_zone
        if recorded.zone == zone:
            timezone.write(connection, zone)
            return None
        _refuse_what_is_final(connection)
        local_times.move(connection, Calendar(zone_named(recorded.zone)), store.calendar, keep)
        for table in (vehicle_schema.handovers, day_schema.set_aside, job_schema.paces):
            connection.execute(table.delete())
        what = Message("from {old_zone} to {new_zone}", old_zone=recorded.zone, new_zone=zone)
        log.append(connection, author, timezone.ACTION, what)
        timezone.write(connection, zone, is_moving=True)
        _write_position(connection, _Position(recorded.zone))
    return recorded.zone


def _clear_speed_map(store: Store) -> None:
    """It is built again from the change queue, which will name every day."""

    def clear_a_date(table: sa.Table) -> bool:
        with transaction(store.engine) as connection:
            day = connection.scalar(sa.select(sa.func.min(table.c.stat_date)))
            if day is None or not _is_under_way(store, connection):
                return False
            connection.execute(table.delete().filter_by(stat_date=day))
        return True

    for table in _MAP_TABLES:
        while retrying(clear_a_date, table):
            pass


def _advance(store: Store) -> int | None:
    """Take the next few vehicles through the current step. Returns how many, or None once the move has ended."""
    with transaction(store.engine) as connection:
        if not _is_under_way(store, connection):
            return None
        position = _read_position(connection)
        step = int(position.move_step)
        if step == len(moving_days.STEPS):
            _finish(store, connection)
            return None
        key = vehicle_schema.vehicles.c.lookup_key
        query = sa.select(vehicle_schema.vehicles).where(key > position.move_after_key).order_by(key)
        page = connection.execute(query.limit(VEHICLES_PER_TRANSACTION)).all()
        if not page:
            _write_position(connection, position._replace(move_step=str(step + 1), move_after_key=""))
            return 0
        # A padded phone has a second row, which only leads to its own.
        vehicles = [row.vehicle_key for row in page if row.lookup_key == row.vehicle_key.upper()]
        old_calendar = Calendar(zone_named(position.move_from_zone))
        for vehicle in vehicles:
            tx = DayTransaction(store, connection, [vehicle], Cause.CORRECTION)
            moving_days.STEPS[step](tx, vehicle, old_calendar)
            tx.flush()
        _write_position(connection, position._replace(move_after_key=page[-1].lookup_key))
    return len(vehicles)


def _finish(store: Store, connection: sa.Connection) -> None:
    every_job_from_its_start = Note(About.TIMELINE, "", 0)
    change_queue.put_notes(connection, [every_job_from_its_start])
    connection.execute(schema.meta.delete().where(schema.meta.c.name.in_(_Position._fields)))
    timezone.write(connection, store.calendar.zone.key)


def _derive(store: Store) -> None:
    """All of this is queued, so upkeep does whatever is left if the process ends here."""
    catching_up.catch_up(store, catching_up.REVISIONS)
    catching_up.catch_up(store, catching_up.ALL_JOBS)
    now_s = clock.now_s()
    if store.settings.mileage_speed_map:
        while map_upkeep.rebuild_due(store, now_s, at_once=True):
            pass
        while fast_passes.refresh(store, now_s, rest_s=0):
            pass


def _is_under_way(store: Store, connection: sa.Connection) -> bool:
    """It takes the lock, so two runs of the same move take turns."""
    recorded = timezone.locked(connection)
    return recorded.is_moving and recorded.zone == store.calendar.zone.key


def _vehicles(connection: sa.Connection) -> list[str]:
    return sorted(set(connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key))))


def _read_position(connection: sa.Connection) -> _Position:
    rows = connection.execute(sa.select(schema.meta).where(schema.meta.c.name.in_(_Position._fields)))
    return _Position(**{row.name: row.value for row in rows})


def _write_position(connection: sa.Connection, position: _Position) -> None:
    upsert(connection, schema.meta, ["name"], ["value"], list(position._asdict().items()))
