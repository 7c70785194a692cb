"""Reading jobs. Their progress is stored; a vehicle's last few metres are added from its day's own row.

A customer's token sees only that customer's jobs, and their progress as `rented_jobs` gives it.
"""

from collections.abc import Collection, Iterator
from itertools import count, islice
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import Scope, of_customer
from mileage.changes import catching_up
from mileage.core.errors import NotFound
from mileage.core.identity import folded_name, is_printable, letters
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, snapshot
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from mileage.jobs import job_progress, job_schema, job_table, live_days, rented_jobs
from mileage.jobs.job_json import Where, read_time
from mileage.jobs.job_progress import LiveDay, WatchedVehicle
from mileage.jobs.job_table import Condition
from mileage.jobs.rented_jobs import Rental, RentedJob
from mileage.jobs.rules import steps
from mileage.jobs.rules.answer import Answer, Row
from mileage.jobs.rules.forecast import forecasts
from mileage.jobs.rules.job import Job, Progress, Seen, Status
from mileage.jobs.rules.pace import Pace
from mileage.timeline import geojson, rented
from mileage.timeline.timeline import Timeline
from mileage.vehicles.register import Register

COLUMNS = [
    "id",
    "vehicle",
    "customer",
    "status",
    "started_at",
    "finished_at",
    "next_stop",
    "done_km",
    "left_km",
    "eta",
    "late",
    "old_position",
]
PAGE = 1000

_JOB = job_schema.jobs.c
_PROGRESS = job_schema.progress.c


class EndedJob(NamedTuple):
    vehicle: str
    end_ms: int
    id: str
    done_m: int


def one(store: Store, scope: Scope, id: str, now_ms: int) -> Row:
    """The job with this id, brought up to date. Raises `NotFound` if the scope has none."""
    with store.engine.connect() as connection:
        job = _with_id(connection, scope, id)
    catching_up.catch_up(store, catching_up.FOR_READING, [job.vehicle])
    with snapshot(store.engine) as connection:
        job = _with_id(connection, scope, id)
        (row,) = whole(store, connection, scope, [job], now_ms)
    return row


def listed(
    store: Store, scope: Scope, where: Where, now_ms: int, limit: int | None = None, offset: int = 0
) -> Iterator[Row]:
    """The jobs that meet the condition, brought up to date, in the order of their starts."""
    catching_up.catch_up(store, catching_up.FOR_READING)
    with snapshot(store.engine) as connection:
        if scope.customer and where.status:
            # The stored status may have come about after the rental, so the query cannot go by it.
            of_any_status = conditions(store, connection, scope, structs.replace(where, status=None))
            rows = whole(store, connection, scope, job_table.read(connection, *of_any_status), now_ms)
            in_status = (row for row in rows if row["status"] == where.status)
            yield from islice(in_status, offset, limit and offset + limit)
            return
        wanted = conditions(store, connection, scope, where)
        page_size = limit or PAGE
        for start in count(offset, page_size):
            jobs = job_table.read(connection, *wanted, limit=page_size, offset=start)
            yield from whole(store, connection, scope, jobs, now_ms)
            if limit or len(jobs) < page_size:
                return


def whole(store: Store, connection: sa.Connection, scope: Scope, jobs: list[Job], now_ms: int) -> list[Row]:
    """Each of these jobs with all of its results, in the same order."""
    if scope.customer:
        by_id = _rented_jobs(store, connection, scope, {job.vehicle for job in jobs})
        answers = [by_id[job.id].answer for job in jobs]
    else:
        answers = _answers(connection, jobs)
    return [answer.whole(store.calendar, now_ms) for answer in answers]


def as_row(job: Row) -> Row:
    """A whole job with the name of its `next_stop`, for a table or a file."""
    next_stop = None
    if not job["finished_at"]:
        next_stop = next((stop["name"] for stop in job["stops"] if not stop["arrived_at"]), None)
    return job | {"next_stop": next_stop}


def of_vehicles(store: Store, connection: sa.Connection, scope: Scope, keys: list[str], now_ms: int) -> dict[str, Row]:
    """By vehicle, the job that it is on or will be on next, in brief. The result may have other vehicles too."""
    if scope.customer:
        return _of_rented_vehicles(store, connection, scope, keys, now_ms)
    vehicles = keys if len(keys) <= KEYS_PER_QUERY else None  # for more, reading all takes fewer queries
    pace = job_progress.learned(connection).legs
    found = {}
    for progress, watched in job_progress.active(connection, vehicles):
        (answer,) = _as_of_now([progress], watched, pace)
        found[progress.job.vehicle] = answer.brief(store.calendar, now_ms)
    return found


def any_has_a_customer(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(_JOB.vehicle_key).where(_JOB.customer != "").limit(1)) is not None


def finished_for(store: Store, connection: sa.Connection, customer: str, from_ms: int, until_ms: int) -> list[EndedJob]:
    """The customer's jobs that ended in the period, as that customer sees them, by vehicle and end."""
    with_jobs = _vehicles_with_jobs(connection, Scope(customer, {}))
    if not with_jobs:
        return []
    scope = of_customer(connection, customer)
    vehicles = [vehicle for vehicle in with_jobs if scope.during(vehicle, from_ms, until_ms)]
    ended = []
    for rented_job in _rented_jobs(store, connection, scope, vehicles).values():
        progress = rented_job.answer.progress
        if progress.end_ms is not None and from_ms <= progress.end_ms < until_ms:
            ended.append(EndedJob(progress.job.vehicle, progress.end_ms, progress.job.id, progress.done_m))
    return sorted(ended)


def track(store: Store, scope: Scope, id: str) -> Row:
    """The way driven on a job, as GeoJSON. A customer sees it only for the time that it had the vehicle."""
    with snapshot(store.engine) as connection:
        job = _with_id(connection, scope, id)
        timeline = Timeline.read(store, connection, job.vehicle).with_positions()
        if scope.customer:
            answer, rental = _rented_jobs(store, connection, scope, [job.vehicle])[job.id]
            pieces = []
            if rental:
                pieces = _pieces_of_job(rented.timeline_of(timeline.vehicle, (rental,)), answer.progress, rental)
        else:
            progress = job_progress.of_jobs(connection, [job.id]).get(job.id, Progress(job))
            pieces = _pieces_of_job(timeline, progress, Rental(BEGINNING_MS, END_MS))
        shape = geojson.way(pieces)
    features = [geojson.feature(shape, {"id": job.id})] if shape else []
    return {"type": "FeatureCollection", "features": features}


def conditions(store: Store, connection: sa.Connection, scope: Scope, where: Where) -> list[Condition]:
    """The SQL conditions for the jobs of this scope that `where` asks for."""
    zone = store.calendar.zone
    found = _in_scope(scope)
    if where.ids is not None:
        found.append(_JOB.id.in_([job_id for job_id in map(str, where.ids) if is_printable(job_id)]))
    if where.vehicle is not None:
        found.append(_JOB.vehicle_key.in_(_vehicles_named(store, connection, scope, where.vehicle)))
    if where.customer is not None:
        found.append(_JOB.customer == folded_name(where.customer))
    if where.status is not None:
        in_status = sa.select(_PROGRESS.vehicle_key, _PROGRESS.job_id).filter_by(status=where.status.value)
        found.append(sa.tuple_(_JOB.vehicle_key, _JOB.id).in_(in_status))
    if where.start is not None:
        found.append(_JOB.started_ms >= read_time("from", where.start, zone))
    if where.until is not None:
        found.append(_JOB.started_ms < read_time("until", where.until, zone))
    return found


def _answers(connection: sa.Connection, jobs: list[Job]) -> list[Answer]:
    """One for each job. A job that has not been derived as it now stands shows no progress, and is provisional."""
    vehicles = {job.vehicle for job in jobs}
    stored = job_progress.of_jobs(connection, [job.id for job in jobs])
    queues = job_progress.queues(connection, vehicles)  # all that are not over, since an ETA rests on the jobs before
    for progress in stored.values():
        if progress.last_ms < END_MS:
            queues[progress.job.vehicle].append(progress)
    pace = job_progress.learned(connection).legs
    by_job: dict[Job, Answer] = {}
    for vehicle, watched in job_progress.watches_with_days(connection, vehicles).items():
        by_job |= {answer.progress.job: answer for answer in _as_of_now(queues[vehicle], watched, pace)}
    return [by_job.get(job) or Answer(Progress(job), None, None, is_provisional=True) for job in jobs]


def _as_of_now(queue: list[Progress], watched: WatchedVehicle, pace: Pace) -> list[Answer]:
    """An answer for each of a vehicle's stored jobs, with the metres that it has driven since and its forecast."""
    watch = watched.watch
    seen = watch.seen
    if watch.due_ms is not None and seen:
        seen = _add_the_way_since(seen, watched.day, queue)
    forecast_by_id = forecasts(queue, seen, pace)
    return [Answer(each, forecast_by_id.get(each.job.id), seen, watch.is_provisional(each)) for each in queue]


def _add_the_way_since(seen: Seen, day: LiveDay, queue: list[Progress]) -> Seen:
    """Add the metres that the day has gained to the active job, if it had begun. Returns where the vehicle is now."""
    if day.distance_m is None or day.last_ms is None or day.last_ms <= seen.time_ms:
        return seen
    gained_m = day.distance_m - seen.day_m
    for progress in queue:
        if progress.status is Status.ACTIVE:
            if (progress.begun_ms or 0) <= seen.time_ms:
                progress.done_m += gained_m
            progress.done_m = max(0, progress.done_m)
    row = live_days.day_row(seen.date, day.distance_m, day.last_ms, day.lat_e7, day.lon_e7)
    now = steps.whereabouts(seen, row, gained_m)
    return structs.replace(seen, position=now.position, position_ms=now.position_ms)


def _pieces_of_job(timeline: Timeline, progress: Progress, visible: Rental) -> list[Piece]:
    """The pieces from the job's beginning to its end, as far as they lie in the visible period."""
    from_ms = max(visible.start_ms, progress.begun_ms or END_MS)
    until_ms = min(visible.end_ms, progress.end_ms or END_MS)
    if from_ms >= until_ms:
        return []
    pieces = rented.pieces(timeline, visible.start_ms, visible.end_ms)
    return [piece.clipped(from_ms, until_ms) for piece in pieces(from_ms, until_ms)]


def _with_id(connection: sa.Connection, scope: Scope, id: str) -> Job:
    if is_printable(id):
        for job in job_table.read(connection, _JOB.id == id.strip(), *_in_scope(scope)):
            return job
    raise NotFound(Message("there is no job with that id"))


def _in_scope(scope: Scope) -> list[Condition]:
    return [_JOB.customer == scope.customer] if scope.customer else []


def _vehicles_named(store: Store, connection: sa.Connection, scope: Scope, typed: str) -> list[str]:
    """The keys that a typed name may stand for. A customer finds only vehicles that it rents or has jobs on."""
    if scope.customer:
        by_key = [key for key in _vehicles_with_jobs(connection, scope) if letters(key) == letters(typed)]
        return [*by_key, *scope.find(connection, typed, 0, END_MS)]
    register = Register(connection, store.calendar)
    return register.find(typed) or [register.one(typed)]


def _vehicles_with_jobs(connection: sa.Connection, scope: Scope) -> set[str]:
    return set(connection.scalars(sa.select(_JOB.vehicle_key).where(*_in_scope(scope)).distinct()))


def _rented_jobs(
    store: Store, connection: sa.Connection, scope: Scope, vehicles: Collection[str]
) -> dict[str, RentedJob]:
    """By id, a customer's jobs on these vehicles."""
    found: dict[str, RentedJob] = {}
    for vehicle in vehicles:
        rentals = scope.held.get(vehicle, ())
        found |= rented_jobs.of_vehicle(store, connection, scope.customer or "", vehicle, rentals)
    return found


def _of_rented_vehicles(
    store: Store, connection: sa.Connection, scope: Scope, keys: list[str], now_ms: int
) -> dict[str, Row]:
    """Like `of_vehicles`, for a customer. It has only the jobs of rentals that are running now."""
    vehicles = _vehicles_with_jobs(connection, scope) & set(keys)
    found = {}
    for answer, rental in _rented_jobs(store, connection, scope, vehicles).values():
        is_rented_now = rental is not None and rental.start_ms <= now_ms < rental.end_ms
        if is_rented_now and answer.progress.status is Status.ACTIVE:
            found[answer.progress.job.vehicle] = answer.brief(store.calendar, now_ms)
    return found
