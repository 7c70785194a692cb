"""Booking again the days that an earlier release stored.

They hold each silence whole on its day of return, and a plate under each spelling of its nation.

Migrations leave a mark, and every process that opens the database works it off before it does anything else. So
nothing else changes a day meanwhile, and the revisions between its start and its end are all its own.
"""

import hashlib
import logging
import time
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import revisions, sequencer
from mileage.core.errors import LaterRelease
from mileage.corrections import booking
from mileage.days import day_schema
from mileage.days.bad_rows import may_come_from_the_data, work_around_bad_items
from mileage.days.state import MemoryState
from mileage.days.store import Store
from mileage.days.transaction import day_transaction
from mileage.db import faults, schema
from mileage.db.database import batched, insert_missing, transaction
from mileage.db.migrate import PASSED_OVER, REBOOKING_ROW
from mileage.db.retry import retrying
from mileage.events import event_table
from mileage.vehicles import plate_keys

VEHICLES_PER_ROUND = 100
DAYS_PER_ROUND = 2000
"""A round ends with the vehicle that brings it to this many days."""
PLATES_PER_ROUND = 10
LOG_EVERY_S = 10

_MARK = sa.select(schema.meta.c.value).filter_by(name=REBOOKING_ROW)
_VEHICLE = day_schema.days.c.vehicle_key
_logger = logging.getLogger(__name__)


class _Progress(NamedTuple):
    """What the mark says, once the work has begun."""

    head: int
    """The newest revision before it began."""
    last_vehicle: str
    """The vehicles up to this one are done."""

    @classmethod
    def read(cls, mark: str) -> "_Progress":
        head, _, last_vehicle = mark.partition(":")
        return cls(int(head), last_vehicle)

    def __str__(self) -> str:
        return f"{self.head}:{self.last_vehicle}"


def finish(store: Store) -> None:
    """Do what is left of it. It goes on after a crash, and several processes may run it at once.

    A vehicle with a day that cannot be read is passed over, and tried again at each later start. Until then its
    rows are not its timeline's, so it holds up every close.
    """
    store = replace(store, state=MemoryState())  # it needs no Redis, whose copies lapse with their days' tokens
    _retry_passed_over(store)
    sequencer.catch_up(store)
    retrying(_begin, store)
    log_at_s = 0.0
    while vehicles := _next_round(store):
        if time.monotonic() >= log_at_s:
            _log_progress(store, vehicles[0])
            log_at_s = time.monotonic() + LOG_EVERY_S
        _book_around_damage(store, vehicles)
    _bind_plates(store)
    sequencer.catch_up(store)
    retrying(_end, store)


def _begin(store: Store) -> None:
    with transaction(store.engine) as connection:
        if connection.scalar(_MARK.with_for_update()) == "":
            _write(connection, _Progress(revisions.head(connection), ""))


def _next_round(store: Store) -> list[str]:
    """The next vehicles in order, or none if all are done."""
    with store.engine.connect() as connection:
        mark = connection.scalar(_MARK)
        if mark is None:
            return []
        still_to_do = sa.select(_VEHICLE, sa.func.count()).where(_Progress.read(mark).last_vehicle < _VEHICLE)
        rows = connection.execute(still_to_do.group_by(_VEHICLE).order_by(_VEHICLE).limit(VEHICLES_PER_ROUND)).all()
    vehicles = []
    days = 0
    for vehicle, its_days in rows:
        vehicles.append(vehicle)
        days += its_days
        if days >= DAYS_PER_ROUND:
            break
    return vehicles


def _log_progress(store: Store, next_vehicle: str) -> None:
    with store.engine.connect() as connection:
        left = connection.scalar(sa.select(sa.func.count(_VEHICLE.distinct())).where(next_vehicle <= _VEHICLE))
    _logger.warning("Upgrading the stored days, so that silences are shared by time. Vehicles left: %d", left)


def _book_around_damage(store: Store, vehicles: list[str]) -> None:
    def book(some: list[str]) -> None:
        retrying(_book, store, some, some[-1])

    def pass_over(vehicle: str, error: Exception) -> None:
        _log_damage(vehicle, error)
        with transaction(store.engine) as connection:
            insert_missing(connection, schema.meta, [(_row_for(vehicle), vehicle)])
        retrying(_book, store, list[str](), vehicle)

    work_around_bad_items(vehicles, book, _may_be_damage, pass_over)


def _bind_plates(store: Store) -> None:
    def bind(plates: list[str]) -> None:
        with day_transaction(store, []) as tx:
            event_table.lock(tx.connection)
            plate_keys.follow(tx, plates)

    with store.engine.connect() as connection:
        every_plate = plate_keys.every_key(connection)
    for plates in batched(every_plate, PLATES_PER_ROUND):
        work_around_bad_items(list(plates), lambda some: retrying(bind, some), _may_be_damage, _log_damage)


def _retry_passed_over(store: Store) -> None:
    def book(vehicles: list[str]) -> None:
        with day_transaction(store, vehicles) as tx:
            booking.book(tx, vehicles)
            tx.connection.execute(schema.meta.delete().where(schema.meta.c.name.in_(map(_row_for, vehicles))))

    with store.engine.connect() as connection:
        passed_over = list(connection.scalars(PASSED_OVER))
    for vehicle in passed_over:
        work_around_bad_items([vehicle], lambda vehicles: retrying(book, vehicles), _may_be_damage, _log_damage)


def _row_for(vehicle: str) -> str:
    """A row's name is too short to hold a vehicle's key."""
    return f"{REBOOKING_ROW}:{hashlib.sha256(vehicle.encode()).hexdigest()[:20]}"


def _may_be_damage(error: Exception) -> bool:
    return may_come_from_the_data(error) and not isinstance(error, LaterRelease)


def _log_damage(vehicle: str, error: Exception) -> None:
    _logger.error("The days of %s cannot be upgraded until a row is restored: %s", vehicle, faults.describe(error))


def _book(store: Store, vehicles: list[str], last_vehicle: str) -> None:
    """Book these vehicles and note that all up to the last one are done, unless another process has got that far."""
    with day_transaction(store, vehicles) as tx:
        mark = tx.connection.scalar(_MARK.with_for_update())
        if mark is None:
            return
        progress = _Progress.read(mark)
        if progress.last_vehicle < last_vehicle:
            booking.book(tx, vehicles)
            _write(tx.connection, progress._replace(last_vehicle=last_vehicle))


def _end(store: Store) -> None:
    with transaction(store.engine) as connection:
        mark = connection.scalar(_MARK.with_for_update())
        if mark is not None:
            revisions.note_upgrade(connection, after=_Progress.read(mark).head)
            connection.execute(schema.meta.delete().filter_by(name=REBOOKING_ROW))


def _write(connection: sa.Connection, progress: _Progress) -> None:
    connection.execute(schema.meta.update().filter_by(name=REBOOKING_ROW).values(value=str(progress)))
