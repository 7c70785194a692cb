"""Reading jobs. Their progress is stored; a vehicle's last few metres are added from its day's own row."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count, islice
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import Scope, of_customer
from mileage.core.errors import NotFound
from mileage.core.identity import folded_name, is_printable, letters
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, snapshot
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.jobs import job_progress, job_schema, job_table, job_updates, rented_jobs
from mileage.jobs.job_json import Where, read_time
from mileage.jobs.job_table import Condition
from mileage.jobs.rented_jobs import HeldJob
from mileage.jobs.rules import steps
from mileage.jobs.rules.answer import Answer, Row
from mileage.jobs.rules.forecast import forecasts
from mileage.jobs.rules.job import Job, Progress, Status
from mileage.timeline import geojson, rented
from mileage.timeline.timeline import Timeline
from mileage.vehicles.register import Register

COLUMNS = [
    *("id", "vehicle", "customer", "status", "started_at", "finished_at", "next_stop"),
    *("done_km", "left_km", "eta", "late", "old_position"),
]
PAGE = 1000

_JOB, _PROGRESS = job_schema.jobs.c, job_schema.progress.c


def one(store: Store, scope: Scope, id: str, now_ms: int) -> Row:
    with store.engine.connect() as connection:
        job = _with_id(connection, scope, id)
    job_updates.try_updating(store, [job.vehicle])
    with snapshot(store.engine) as connection:
        return whole(store, connection, scope, [_with_id(connection, scope, id)], now_ms)[0]


def listed(
    store: Store, scope: Scope, where: Where, now_ms: int, limit: int | None = None, offset: int = 0
) -> Iterator[Row]:
    """By their start."""
    job_updates.try_updating(store)
    with snapshot(store.engine) as connection:
        if scope.customer and where.status:  # the stored status may have come about after its rental
            own = job_table.read(connection, *conditions(store, connection, scope, structs.replace(where, status=None)))
            rows = (row for row in whole(store, connection, scope, own, now_ms) if row["status"] == where.status)
            yield from islice(rows, offset, limit and offset + limit)
            return
        wanted = conditions(store, connection, scope, where)
        for start in count(offset, limit or PAGE):
            found = job_table.read(connection, *wanted, limit=limit or PAGE, offset=start)
            yield from whole(store, connection, scope, found, now_ms)
            if limit or len(found) < PAGE:
                return


def whole(store: Store, connection: sa.Connection, scope: Scope, found: list[Job], now_ms: int) -> list[Row]:
    if scope.customer:
        own = _held(store, connection, scope, {job.vehicle for job in found})
        return [own[job.id].answer.whole(store.calendar, now_ms) for job in found]
    return [each.whole(store.calendar, now_ms) for each in _answers(connection, found)]


def as_row(job: Row) -> Row:
    """For a table or a file."""
    waiting = (stop["name"] for stop in job["stops"] if not (stop["arrived_at"] or job["finished_at"]))
    return job | {"next_stop": next(waiting, None)}


def of_vehicles(store: Store, connection: sa.Connection, scope: Scope, keys: list[str], now_ms: int) -> dict[str, Row]:
    """The job that each is on, or will be on next."""
    if scope.customer:
        return _of_held_vehicles(store, connection, scope, keys, now_ms)
    some = keys if len(keys) <= KEYS_PER_QUERY else None
    if not (queues := job_progress.active(connection, some)):
        return {}
    return {
        each.progress.job.vehicle: each.brief(store.calendar, now_ms) for each in _as_of_now(connection, queues, some)
    }


def finished_for(
    store: Store, connection: sa.Connection, customer: str, from_ms: int, until_ms: int
) -> list[tuple[str, int, str, int]]:
    """The vehicle, the end, the id and the metres of each job that ended in the period, as its customer sees it."""
    keys = _with_own_jobs(connection, Scope(customer, {}))
    if not keys:
        return []
    scope = of_customer(connection, customer)
    own = _held(store, connection, scope, [key for key in keys if scope.during(key, from_ms, until_ms)])
    return sorted(
        (progress.job.vehicle, progress.end_ms, progress.job.id, progress.done_m)
        for progress in (each.answer.progress for each in own.values())
        if progress.end_ms is not None and from_ms <= progress.end_ms < until_ms
    )


def track(store: Store, scope: Scope, id: str) -> Row:
    """A customer sees the way only for the times that it had the vehicle."""
    with snapshot(store.engine) as connection:
        job = _with_id(connection, scope, id)
        timeline = Timeline.read(store, connection, job.vehicle)
        if scope.customer:
            answer, rental = _held(store, connection, scope, [job.vehicle])[job.id]
            progress = answer.progress
            start_ms, end_ms = rental or (END_MS, END_MS)
            timeline = rented.timeline_of(timeline.vehicle, (rental,) if rental else ())
        else:
            progress = job_progress.of_jobs(connection, [job.id]).get(job.id, Progress(job))
            start_ms, end_ms = BEGINNING_MS, END_MS
        from_ms = max(start_ms, progress.begun_ms or END_MS)
        until_ms = min(end_ms, progress.end_ms or END_MS)
        pieces = rented.pieces(timeline, start_ms, end_ms)(from_ms, until_ms) if from_ms < until_ms else ()
        shape = geojson.way([piece.clipped(from_ms, until_ms) for piece in pieces])
    return {"type": "FeatureCollection", "features": [geojson.feature(shape, {"id": job.id})] if shape else []}


def conditions(store: Store, connection: sa.Connection, scope: Scope, where: Where) -> list[Condition]:
    found, zone = _own(scope), store.calendar.zone
    if where.ids is not None:
        found.append(_JOB.id.in_([name for name in map(str, where.ids) if is_printable(name)]))
    if where.vehicle is not None:
        found.append(_JOB.vehicle_key.in_(_vehicles(store, connection, scope, where.vehicle)))
    if where.customer is not None:
        found.append(_JOB.customer == folded_name(where.customer))
    if where.status is not None:
        keys = sa.select(_PROGRESS.vehicle_key, _PROGRESS.job_id).filter_by(status=where.status.value)
        found.append(sa.tuple_(_JOB.vehicle_key, _JOB.id).in_(keys))
    if where.start is not None:
        found.append(_JOB.started_ms >= read_time("from", where.start, zone))
    if where.until is not None:
        found.append(_JOB.started_ms < read_time("until", where.until, zone))
    return found


def _vehicles(store: Store, connection: sa.Connection, scope: Scope, typed: str) -> list[str]:
    if scope.customer:
        own = _with_own_jobs(connection, scope)
        return [*(key for key in own if letters(key) == letters(typed)), *scope.find(connection, typed, 0, END_MS)]
    register = Register(connection, store.calendar)
    return register.find(typed) or [register.one(typed)]


def _with_own_jobs(connection: sa.Connection, scope: Scope) -> set[str]:
    return set(connection.scalars(sa.select(_JOB.vehicle_key).where(*_own(scope)).distinct()))


def _held(store: Store, connection: sa.Connection, scope: Scope, keys: Collection[str]) -> dict[str, HeldJob]:
    """By id, a customer's jobs on these vehicles."""
    found = dict[str, HeldJob]()
    for key in keys:
        found |= rented_jobs.of_vehicle(store, connection, scope.customer or "", key, scope.held.get(key, ()))
    return found


def _of_held_vehicles(
    store: Store, connection: sa.Connection, scope: Scope, keys: list[str], now_ms: int
) -> dict[str, Row]:
    found = dict[str, Row]()
    for answer, rental in _held(store, connection, scope, _with_own_jobs(connection, scope) & set(keys)).values():
        if rental and rental[0] <= now_ms < rental[1] and answer.progress.status is Status.ACTIVE:
            found[answer.progress.job.vehicle] = answer.brief(store.calendar, now_ms)
    return found


def _own(scope: Scope) -> list[Condition]:
    return [_JOB.customer == scope.customer] if scope.customer else []


def _with_id(connection: sa.Connection, scope: Scope, id: str) -> Job:
    if not (is_printable(id) and (found := job_table.read(connection, _JOB.id == id.strip(), *_own(scope)))):
        raise NotFound("there is no job with that id")
    return found[0]


def _answers(connection: sa.Connection, found: list[Job]) -> Iterator[Answer]:
    """One that has not been derived as it now stands shows no progress."""
    keys, stored = {job.vehicle for job in found}, job_progress.of_jobs(connection, [job.id for job in found])
    queues = job_progress.queues(connection, keys)
    for each in (each for each in stored.values() if each.last_ms < END_MS):
        queues[each.job.vehicle].append(each)
    answers: dict[Any, Answer] = {each.progress.job: each for each in _as_of_now(connection, queues, keys)}
    return (answers.get(job) or Answer(Progress(job), None, None, True) for job in found)


def _as_of_now(
    connection: sa.Connection, queues: dict[str, list[Progress]], keys: Collection[str] | None
) -> Iterable[Answer]:
    pace = job_progress.learned(connection).legs
    for vehicle, watch, day in job_progress.with_days(connection, keys):
        queue, seen, is_due = queues.get(vehicle, ()), watch.seen, watch.due_ms is not None
        if is_due and seen and day and day.last_ms > seen.time_ms:
            metres = day.distance_m - seen.day_m
            for each in (each for each in queue if each.status is Status.ACTIVE):
                each.done_m = max(0, each.done_m + metres * ((each.begun_ms or 0) <= seen.time_ms))
            position, position_ms = steps.moved(seen, day, metres)
            seen = structs.replace(seen, position=position, position_ms=position_ms)
        expected = dict(forecasts(queue, seen, pace))
        for each in queue:
            yield Answer(each, expected.get(each.job.id), seen, is_due and each.last_ms >= watch.changed_ms)
